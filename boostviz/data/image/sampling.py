"""Samples of an image's pixels.

A sample is the same set of pixels when the image is mirrored or given a quarter turn.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boostviz.window import Window

SMALL_AREA = 2**24  # images up to this size are read whole, and larger ones in blocks
_CELL, _BLOCK = 16, 48  # sides, in pixels
_VOLUME_SAMPLE = 2**23  # pixels, in the planes that are sampled


class PixelSample(NamedTuple):
    pixels: np.ndarray  # (n, bands), spread evenly
    cells: np.ndarray  # (m, h, w, bands): small squares, which tell detail from noise
    places: np.ndarray  # (m, 2): each cell's row and column among the cells


def samples(read: Callable[[Window], np.ndarray], shape: tuple[int, int]) -> Iterator[PixelSample]:
    """A quick sample and then a thorough one, for a caller who finds too little in the first."""
    small = shape[0] * shape[1] <= SMALL_AREA
    return _of_whole(read(Window.whole(shape))) if small else _of_blocks(read, shape)


def of_planes(
    reads: Sequence[Callable[[Window], np.ndarray]], shape: tuple[int, int]
) -> PixelSample:
    """One sample of a volume, from planes that are spread through it."""
    count = min(max(8, _VOLUME_SAMPLE // (shape[0] * shape[1])), 64)
    parts = [next(samples(reads[z], shape)) for z in _spread(len(reads), count)]
    # The planes' cells are laid out one below another, with a gap between them.
    height = 2 + max(part.places[:, 0].max() for part in parts)
    parts = [p._replace(places=p.places + np.array([k * height, 0])) for k, p in enumerate(parts)]
    return PixelSample(*map(np.concatenate, zip(*parts, strict=True)))


def _of_whole(image: np.ndarray) -> Iterator[PixelSample]:
    shape = image.shape[:2]
    rows, columns = (_spread(side, min(max(64, side // 8 * 2), 256)) for side in shape)
    pixels = image[rows].take(columns, axis=1).reshape(-1, image.shape[2])
    yield PixelSample(pixels, *_cells(image, 32))
    if max(shape) > 32 * _CELL:
        yield PixelSample(pixels, *_cells(image, 256))


def _of_blocks(
    read: Callable[[Window], np.ndarray], shape: tuple[int, int]
) -> Iterator[PixelSample]:
    """Ever more blocks until enough are not blank, as a corridor fills little of its mosaic."""
    for count in (8, 32, 128):
        found = []
        for place, window in _blocks(shape, count):
            block = read(window)
            values = np.where(np.isnan(block), 0, block)
            if (values != values[0, 0]).any():
                cells, places = _cells(block, _BLOCK // _CELL)
                pixels = cells.reshape(-1, block.shape[2])
                found.append(
                    PixelSample(pixels, cells, places + np.multiply(place, _BLOCK // _CELL))
                )
        if len(found) >= 4 * count or count == 128:
            yield PixelSample(*map(np.concatenate, zip(*found or _of_whole(block), strict=True)))
            if count > 8:
                return


def _blocks(shape: tuple[int, int], count: int) -> Iterator[tuple[tuple[int, int], Window]]:
    """A lattice of blocks. The densest is sheared, so that no corridor runs between its lines."""
    height, width = (max(1, side - _BLOCK + 1) for side in shape)
    tops, lefts = _spread(height, count), _spread(width, count)
    for row, column in np.ndindex(len(tops), len(lefts)):
        top, left = int(tops[row]), int(lefts[column])
        if count == 128:
            top = (row * len(lefts) + column) * height // (len(tops) * len(lefts))
            left = (column * len(tops) + row) * width // (len(tops) * len(lefts))
        yield (row, column), Window(top, left, top + _BLOCK, left + _BLOCK)


def _spread(length: int, count: int) -> np.ndarray:
    """About `count` evenly spaced indices, the same from either end."""
    if length <= count:
        return np.arange(length)
    half = (2 * np.arange(count // 2) + 1) * length // (2 * count)
    return np.concatenate([half, length - 1 - half[::-1]])


def _cells(image: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Squares from edge to edge, at most so many each way, and their places."""
    side = min(_CELL, image.shape[0]), min(_CELL, image.shape[1])
    tops, lefts = (_cell_starts(length, most) for length in image.shape[:2])
    cells = sliding_window_view(image, (*side, image.shape[2]))[tops[:, None], lefts, 0]
    places = np.indices(cells.shape[:2]).reshape(2, -1).T
    return cells.reshape(-1, *cells.shape[2:]), places


@lru_cache(maxsize=64)
def _cell_starts(length: int, most: int) -> np.ndarray:
    """Where the cells begin along one axis, the same from either end."""
    side = min(_CELL, length)
    count = min(most, -(-length // side))
    starts = np.arange((count + 1) // 2) * (length - side) // max(1, count - 1)
    return np.array(sorted({*starts.tolist(), *(length - side - starts).tolist()}))
