"""Windows of a TIFF series, from only the strips or tiles that they touch."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from boostviz.data.files.decoded import remembered
from boostviz.data.files.reading import check_fits

_WHOLE_BYTES = 2**26  # a series up to this size is decoded in one piece

Version = tuple[str, int, int]


class _Page(NamedTuple):
    path: str
    offsets: tuple[int, ...]
    sizes: tuple[int, ...]


class _Layout(NamedTuple):
    keyframe: Any
    start: int | None  # of the whole series, if it is stored as one plain array
    pages: list[_Page]


@lru_cache(maxsize=16)
def _layouts(version: Version) -> list[_Layout]:
    with tifffile.TiffFile(version[0]) as file:
        return [_layout(series) for series in file.series]


def _layout(series: Any) -> _Layout:
    keyframe = series.keyframe
    _ = keyframe.decode  # made on first use, which needs the open file
    if series.dataoffset is not None:
        return _Layout(keyframe, series.dataoffset, [])
    pages = [
        _Page(p.parent.filehandle.path, p.dataoffsets, p.databytecounts) for p in _pages(series)
    ]
    return _Layout(keyframe, None, pages)


def _pages(series: Any) -> list[Any]:
    pages = list(series.pages)
    if any(page is None for page in pages):  # tifffile would fill them with zeros
        raise ValueError("some of its planes are missing")
    return pages


@dataclass(frozen=True)
class TiffArray:
    """A series that is indexed with one integer or slice per axis. It keeps no file open."""

    version: Version
    number: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, key: tuple[Any, ...]) -> np.ndarray:
        # Finding a later series means parsing all before it, so their layouts are kept instead.
        if self.number == 0 and math.prod(self.shape) * self.dtype.itemsize <= _WHOLE_BYTES:
            return remembered(self, self._decode_whole)[key]
        keyframe, start, pages = _layouts(self.version)[self.number]
        if start is not None:
            return self._mapped(self.version[0], start, self.shape, keyframe, key)
        leading = len(self.shape) - keyframe.ndim
        chosen = np.arange(len(pages)).reshape(self.shape[:leading])[key[:leading]]
        blocks = [self._read_page(keyframe, pages[k], key[leading:]) for k in np.ravel(chosen)]
        return np.stack(blocks).reshape(np.shape(chosen) + blocks[0].shape)

    def _decode_whole(self) -> np.ndarray:
        with tifffile.TiffFile(self.version[0]) as file:
            series = file.series[self.number]
            check_fits(self.version[0], math.prod(_pages(series)[0].chunks))
            return series.asarray(maxworkers=1).reshape(self.shape)

    def _mapped(
        self, path: str, start: int, shape: tuple[int, ...], keyframe: Any, key: tuple[Any, ...]
    ) -> np.ndarray:
        # Mapped anew for each window, so that what was read does not stay in resident memory.
        stored = self.dtype.newbyteorder(keyframe.parent.byteorder)
        return np.array(np.memmap(path, stored, "r", start, shape)[key], self.dtype)

    def _read_page(self, keyframe: Any, page: _Page, key: tuple[Any, ...]) -> np.ndarray:
        if keyframe.is_final and len(page.offsets) == 1:
            return self._mapped(page.path, page.offsets[0], keyframe.shape, keyframe, key)
        check_fits(page.path, math.prod(keyframe.chunks))
        layers, _, height, width, samples = keyframe.shaped
        tall = keyframe.tilelength or min(keyframe.rowsperstrip, height)
        wide = keyframe.tilewidth or width
        down, across = -(-height // tall), -(-width // wide)
        wanted = dict(zip(keyframe.axes, key, strict=True))
        rows, columns = (
            range(size)[at] if isinstance(at, slice) else range(at, at + 1)
            for size, at in ((height, wanted["Y"]), (width, wanted["X"]))
        )
        block = np.full((layers, len(rows), len(columns), samples), keyframe.nodata, self.dtype)
        for layer in range(layers if block.size else 0):
            for top in range(rows.start // tall * tall, rows.stop, tall):
                for left in range(columns.start // wide * wide, columns.stop, wide):
                    index = (layer * down + top // tall) * across + left // wide
                    if not page.sizes[index]:  # a sparse file leaves out its empty tiles
                        continue
                    piece = remembered(
                        (self.version, page.path, page.offsets[index]),
                        partial(_decode_piece, keyframe, page, index),
                    )
                    y, x = max(top, rows.start), max(left, columns.start)
                    part = piece[y - top : rows.stop - top, x - left : columns.stop - left]
                    y, x = y - rows.start, x - columns.start
                    block[layer, y : y + part.shape[0], x : x + part.shape[1]] = part
        sizes = {"Y": len(rows), "X": len(columns), "S": layers * samples}
        rest = {"Y": slice(None), "X": slice(None), "S": wanted.get("S")}
        return block.reshape([sizes[axis] for axis in keyframe.axes])[
            tuple(rest[axis] if isinstance(wanted[axis], slice) else 0 for axis in keyframe.axes)
        ]


def _decode_piece(keyframe: Any, page: _Page, index: int) -> np.ndarray:
    """(rows, columns, samples) of one strip or tile."""
    if page.offsets[index] + page.sizes[index] > Path(page.path).stat().st_size:
        raise ValueError("it ends before its pixels do")
    with open(page.path, "rb") as file:
        file.seek(page.offsets[index])
        data = file.read(page.sizes[index])
    tables = {"jpegtables": keyframe.jpegtables, "jpegheader": keyframe.jpegheader}
    return keyframe.decode(data, index, **tables)[0][0]
