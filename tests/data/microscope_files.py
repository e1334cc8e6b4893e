"""Small files in the layouts of three makers' microscopes. Only Zeiss offers a writer."""

import struct

import numpy as np


def write_czi(path, tiles, names=(), size=0.0, spacing=0.0):
    """Each tile is (T, Z, C, Y, X, samples), and lies 20 pixels to the right of the last."""
    from pylibCZIrw import czi

    with czi.create_czi(str(path)) as file:
        for number, array in enumerate(tiles):
            for place in np.ndindex(array.shape[:3]):
                plane = dict(zip("TZC", place, strict=True))
                file.write(array[place], (20 * number - 40, 7), plane)
        lengths = {"scale_x": size, "scale_y": size, "scale_z": spacing}
        file.write_metadata(channel_names=dict(enumerate(names)), **lengths)
    return path


def write_lif(path, scenes, names, size, spacing):
    """Each scene is (T, Z, C, Y, X). A length runs from the first pixel's centre to the last's."""
    elements, blocks = "", b""
    for number, array in enumerate(scenes):
        stored = array.tobytes()
        if in_colour := names == ("Blue", "Green", "Red"):  # these lie side by side in each pixel
            array = np.moveaxis(np.moveaxis(array, 2, -1).copy(), -1, 2)
            stored = np.moveaxis(array, 2, -1).tobytes()
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="{(3 - k) * in_colour}" '
            f'Resolution="16" Min="0" Max="65535" '
            f'NameOfMeasuredQuantity="" Unit="" LUTName="{name}" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{k * array.strides[2]}"/>'
            for k, name in enumerate(names)
        )
        axes = "".join(
            f'<DimensionDescription DimID="{code}" NumberOfElements="{array.shape[axis]}" '
            f'Origin="0" Length="{step * (array.shape[axis] - 1)}" Unit="{unit}" BitInc="0" '
            f'BytesInc="{array.strides[axis]}"/>'
            for code, axis, step, unit in (
                (1, 4, size, "m"),
                (2, 3, size, "m"),
                (3, 1, -spacing, "m"),
                (4, 0, 1, "s"),
            )
        )
        elements += (
            f'<Element Name="Series{number}"><Data><Image><ImageDescription><Channels>{channels}'
            f"</Channels><Dimensions>{axes}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{array.nbytes}" MemoryBlockID="Block{number}"/></Element>'
        )
        name = f"Block{number}".encode("utf-16-le")
        header = struct.pack("<IIBQBI", 112, 14 + len(name), 42, array.nbytes, 42, len(name) // 2)
        blocks += header + name + stored
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data/>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    ).encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 112, len(xml) + 5, 42, len(xml) // 2) + xml + blocks)
    return path


def _variant(name, value):
    """Nikon's binary form of named values."""
    if isinstance(value, dict):
        items = b"".join(_variant(*item) for item in value.items())
        length = 2 * len(name) + 16 + len(items)
        kind, data = 11, struct.pack("<IQ", len(value), length) + items + bytes(8 * len(value))
    elif isinstance(value, str):
        kind, data = 8, f"{value}\0".encode("utf-16-le")
    else:
        kind, code = {bool: (1, "?"), int: (3, "I"), float: (6, "d")}[type(value)]
        data = struct.pack(f"<{code}", value)
    return bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le") + data


def _nd2_loops(scenes, times, depths, spacing):
    def loop(kind, settings, inner):
        below = {"ppNextLevelEx": {"i0000000000": inner}} if inner else {}
        return {"eType": kind, "uLoopPars": settings} | below

    stack = loop(4, {"uiCount": depths, "dZStep": spacing * 1e6, "iType": 2}, None)
    points = {f"i{k:010}": {"dPosX": 99.0 * k, "dPosName": f"P{k}"} for k in range(scenes)}
    clock = {"uiCount": times, "dStart": 0.0, "dPeriod": 1.0, "dDuration": 1.0}
    return loop(1, clock, loop(2, {"Points": points}, stack))


def write_nd2(path, scenes, names, size=0.0, spacing=0.0):
    """Each scene is (T, Z, C, Y, X). With one name, three channels are blue, green and red."""
    array = np.moveaxis(np.stack(scenes, axis=1), 3, -1)
    *loops, height, width, bands = array.shape
    frames = array.reshape(-1, height, width, bands)
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": width * bands * 2}
    attributes |= {"uiComp": bands, "uiBpcInMemory": 16, "uiBpcSignificant": 16}
    channel = {"uiCompCount": bands // len(names), "pFluorescentProbe": {"m_sName": ""}}
    planes = {f"a{k}": channel | {"sDescription": name} for k, name in enumerate(names)}
    picture = {"bCalibrated": bool(size), "dCalibration": size * 1e6, "dTimeAbsolute": 2.46e6}
    picture["sPicturePlanes"] = {"uiCount": len(names), "sPlaneNew": planes}
    experiment = _nd2_loops(len(scenes), loops[0], loops[2], spacing)
    chunks = {
        "ImageAttributesLV!": _variant(
            "SLxImageAttributes", attributes | {"uiSequenceCount": len(frames)}
        ),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        "ImageMetadataLV!": _variant("SLxExperiment", experiment),
        "CustomData|AcqTimesCache!": np.arange(len(frames), dtype=float).tobytes(),
    }
    chunks |= {f"ImageDataSeq|{k}!": bytes(8) + frame.tobytes() for k, frame in enumerate(frames)}

    def chunk(name, data, room=4072):
        return struct.pack(f"<IIQ{room}s", 0x0ABECEDA, room, len(data), name.encode()) + data

    content, index = chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, data in chunks.items():
        index += name.encode() + struct.pack("<QQ", len(content), len(data))
        content += chunk(name, data)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk("ND2 FILEMAP SIGNATURE NAME 0001!", index, 32))
    return path
