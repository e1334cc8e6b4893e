"""A label image as a TIFF of the input's shape, calibration and place on the map."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from imagecodecs import deflate_encode

from boostviz.data.annotations.masks import aligned_windows
from boostviz.data.exports import save_raster
from boostviz.errors import BoostvizError
from boostviz.results.columns import Subject, Tables, ids_in, planes_of
from boostviz.results.labels import LabelPainter
from boostviz.window import Window

# ImageJ opens BigTIFF and tiles only through Bio-Formats, so files up to this size have neither.
_MOST_PLAIN_BYTES = 2**31
_STRIP_PIXELS, _TILE = 2**20, 512


def write(path: Path, tables: Tables, size: float, _class_names: Sequence[str]) -> None:
    image = tables[0][0]
    if any(other.shape != image.shape for other, _ in tables):
        raise BoostvizError(f"{image}: its pages differ in size, so they make no one label image.")
    most = max(ids_in(table).max(initial=0) for _, table in tables)
    dtype = np.uint16 if most < 2**16 else np.uint32
    painters = (LabelPainter(table, image, size) for _, table in tables)
    if len(tables) == 1 and image.georeference:
        painter = next(painters)
        save_raster(path, lambda part: painter.tile(0, part).astype(dtype), planes_of(image)[0])
        return
    shape = (*[len(tables)] * (len(tables) > 1), *image.shape)
    height, width = shape[-2:]
    big = math.prod(shape) * dtype().itemsize > _MOST_PLAIN_BYTES
    rows = min(height, math.ceil(_STRIP_PIXELS / width))
    strips = [Window(top, 0, min(top + rows, height), width) for top in range(0, height, rows)]
    windows = aligned_windows((height, width), _TILE) if big else strips

    def blocks() -> Iterator[Any]:
        for painter in painters:
            for z in range(len(planes_of(image))):
                for block in (block.astype(dtype) for block in painter.tiles(z, windows)):
                    # tifffile takes a plane strip by strip only if the strips are compressed.
                    yield block if big else deflate_encode(block.tobytes(), level=1)

    sides = _micrometres(image)
    axes = "T" * (len(tables) > 1) + "ZYX"[-len(image.shape) :]
    tifffile.imwrite(
        path,
        blocks(),
        shape=shape,
        dtype=dtype,
        photometric="minisblack",
        bigtiff=big,
        tile=(_TILE, _TILE) if big else None,
        rowsperstrip=rows,
        compression="zlib",
        compressionargs={"level": 1},
        buffersize=2**24,
        **(_imagej_header if dtype == np.uint16 and not big else _ome_header)(sides, axes),
    )


def _micrometres(image: Subject) -> dict[str, float]:
    """The length of a pixel along each axis for which it is known."""
    stated = image.calibration
    if stated is None:
        return {}
    depth = stated.plane_spacing if len(image.shape) == 3 else None
    lengths = {"X": stated.width, "Y": stated.height, "Z": depth}
    return {axis: float(f"{metres * 1e6:.9g}") for axis, metres in lengths.items() if metres}


def _imagej_header(sides: dict[str, float], axes: str) -> dict[str, Any]:
    if not sides:
        return {"imagej": True, "metadata": {"axes": axes}}
    metadata = {"axes": axes, "unit": "um", **({"spacing": sides["Z"]} if "Z" in sides else {})}
    return {"imagej": True, "metadata": metadata, "resolution": (1 / sides["X"], 1 / sides["Y"])}


def _ome_header(sides: dict[str, float], axes: str) -> dict[str, Any]:
    """ImageJ reads no OME, so the pixel size is in the TIFF's own tags too, per centimetre."""
    metadata = {"axes": axes} | {f"PhysicalSize{axis}": length for axis, length in sides.items()}
    tags = (
        {"resolution": (1e4 / sides["X"], 1e4 / sides["Y"]), "resolutionunit": 3} if sides else {}
    )
    return {"ome": True, "metadata": metadata, **tags}
