"""Palette PNGs of labels, written and read in bands so that their size does not matter."""

import colorsys
import json
import struct
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from boostviz.data.annotations.masks import LABEL_COLOURS, TILE, Mask, new_mask, painted_blocks
from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.reading import MAX_SIDE
from boostviz.errors import BoostvizError

NOTE_KEY = "boostviz"
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ADLER_MODULUS = 65521
_BAND_BYTES = 2**24
_MOST_PIXELS = 2**35


def _palette() -> bytes:
    """Black, the label colours, and then well-spread hues for region numbers."""
    fixed = bytes(3) + b"".join(bytes.fromhex(colour[1:]) for colour in LABEL_COLOURS.values())
    hues = (colorsys.hsv_to_rgb(k * 0.618034 % 1, 0.7, 0.9) for k in range(256 - len(fixed) // 3))
    return fixed + bytes(int(255 * part) for colour in hues for part in colour)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _deflated(data: Any) -> bytes:
    """A piece of a deflate stream that stands alone, and so can be repeated."""
    packer = zlib.compressobj(6, wbits=-15, strategy=zlib.Z_RLE)
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


@lru_cache(maxsize=8)
def _deflated_blank(length: int) -> bytes:
    return _deflated(bytes(length))


def _bands(mask: Mask) -> Iterator[np.ndarray | int]:
    """Scanlines from top to bottom: a painted band, or the byte count of a blank one."""
    height, width = mask.shape

    def blank(rows: int) -> list[int]:
        return [min(TILE, rows - row) * (width + 1) for row in range(0, rows, TILE)]

    done = 0
    for (top, bottom), blocks in groupby(painted_blocks(mask), lambda b: (b[0].top, b[0].bottom)):
        yield from blank(top - done)
        band = np.zeros((bottom - top, width + 1), np.uint8)  # column 0 says "no filter"
        for window, block in blocks:
            if block.min() < 0 or block.max() > 255:
                raise BoostvizError("A mask's values must lie from 0 to 255. Number them anew.")
            band[:, window.left + 1 : window.right + 1] = block
        yield band
        done = bottom
    yield from blank(height - done)


def write_label_png(path: Path, mask: Mask, note: dict[str, Any]) -> None:
    """Write `mask` with `note` as JSON text. The time goes by the painted rows alone."""
    height, width = mask.shape
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        file.write(_SIGNATURE + _chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 3, 0, 0, 0)))
        file.write(_chunk(b"PLTE", _palette()))
        file.write(_chunk(b"tEXt", f"{NOTE_KEY}\0{json.dumps(note)}".encode()))
        file.write(_chunk(b"IDAT", b"\x78\x01"))
        checksum = 1
        for band in _bands(mask):
            if isinstance(band, int):  # zeros leave the low half of an Adler sum as it is
                high, low = divmod(checksum, 2**16)
                checksum = (high + low * band) % _ADLER_MODULUS * 2**16 + low
                file.write(_chunk(b"IDAT", _deflated_blank(band)))
            else:
                checksum = zlib.adler32(band.data, checksum)
                file.write(_chunk(b"IDAT", _deflated(band)))
        last_block = b"\x03\x00"
        file.write(_chunk(b"IDAT", last_block + struct.pack(">I", checksum)) + _chunk(b"IEND", b""))


def _scanlines(path: Path, length: int) -> Iterator[bytes]:
    """The inflated pixel data in pieces of `length` bytes, and then what is left."""
    unpacker, pending = zlib.decompressobj(), bytearray()
    with path.open("rb") as file:
        file.seek(len(_SIGNATURE))
        while not unpacker.eof:
            size, kind = struct.unpack(">I4s", file.read(8))
            data = file.read(min(size, path.stat().st_size) + 4)[:-4]
            while kind == b"IDAT" and data and not unpacker.eof:
                pending += unpacker.decompress(data, length - len(pending))
                data = unpacker.unconsumed_tail
                if len(pending) == length:
                    yield bytes(pending)
                    pending.clear()
    yield bytes(pending)


def read_sparse(path: Path, shape: tuple[int, int]) -> Mask:
    """The values of an 8-bit grey or palette PNG that is not interlaced, as a sparse mask."""
    height, width = shape
    if max(shape) > MAX_SIDE or height * width > _MOST_PIXELS:
        raise ValueError(f"it has over {_MOST_PIXELS:,} pixels, or {MAX_SIDE:,} on a side")
    mask, rows = new_mask(shape, sparse=True), min(TILE, _BAND_BYTES // width)
    above, pieces = bytes(width), _scanlines(path, rows * (width + 1))
    for top in range(0, height, rows):
        count, data = min(rows, height - top), next(pieces, b"")
        band = np.frombuffer(data, np.uint8, count * (width + 1)).reshape(count, width + 1)
        if band[:, 0].any():  # Pillow undoes the filters, given the row above as a first line
            stream = zlib.compress(b"\0" + above + band.tobytes(), 0)
            band = np.asarray(PIL.Image.frombytes("L", (width, count + 1), stream, "zip", "L"))[1:]
        else:
            band = band[:, 1:]
        above = band[-1].tobytes()
        for tile in np.unique(np.flatnonzero(band.max(axis=0)) // TILE).tolist():
            columns = slice(tile * TILE, (tile + 1) * TILE)
            mask[top : top + count, columns] = band[:, columns]
    next(pieces, None)  # reaches the checksum
    return mask
