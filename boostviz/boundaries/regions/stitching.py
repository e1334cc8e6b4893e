"""Joining the basins of an image's tiles into one graph."""

from typing import Any, NamedTuple

import numpy as np

from boostviz.boundaries.regions.basins import RegionTile
from boostviz.boundaries.regions.graph import (
    CREST,
    GAPS,
    LENGTH,
    LIGHTNESS,
    ROOT_STRENGTH,
    SQUARED_STRENGTH,
    STRENGTH,
    RegionGraph,
    connected,
    distinct_pairs,
)
from boostviz.compiled import kernel
from boostviz.data.annotations.masks import TILE
from boostviz.window import Window

_LARGEST_UNCOMPRESSED = 2**24  # pixels
_GAP_STRENGTH = 0.1


class Basins(NamedTuple):
    """A whole image's basins. The tiles cut some of them into several pieces."""

    pieces: Any  # int32 (H, W), sliced like an array: from 1, and 0 where there is no data
    of_piece: np.ndarray  # int32 (pieces,): the basin to which each piece belongs
    boxes: np.ndarray  # int32 (pieces, 4): the `Window` round each piece

    def painted(self, values: np.ndarray, window: Window) -> np.ndarray:
        """A window in which each pixel has its basin's value, or 0 if it has no data."""
        return np.insert(values[self.of_piece], 0, 0).take(self.pieces[window.slices])


class Stitcher:
    """Takes an image's tiles row by row, and keeps a few numbers for each basin and border."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._pieces = _new_pieces(shape)
        self._count = 0
        self._tiles: list[tuple[np.ndarray, ...]] = []

    def add(self, window: Window, tile: RegionTile) -> None:
        own = (
            np.where(tile.basins > 0, tile.basins + self._count, 0) if self._count else tile.basins
        )
        self._pieces[window.slices] = own
        self._count += len(tile.sums)
        # The row above and the column on the left belong to tiles that came earlier.
        wanted = Window(window.top - 1, window.left - 1, window.bottom, window.right)
        there = wanted.overlap(Window.whole(self._pieces.shape))
        around = np.zeros(wanted.shape, np.int32)
        around[there.within(wanted).slices] = self._pieces[there.slices]
        touching, sides = (
            np.empty((2 * own.size, 2), np.int32),
            np.empty((2 * own.size, 3), np.int32),
        )
        count = _list_sides(around, touching, sides)
        touching, sides = touching[:count], sides[:count]
        pairs, numbers = distinct_pairs(touching)
        borders, is_link = np.zeros((len(pairs), GAPS + 1)), np.empty(count, bool)
        _add_sides(sides, numbers, tile.cues, tile.drains, borders, is_link)
        boxes = tile.boxes + np.array(2 * window.origin, np.int32)
        sums, borders = tile.sums.astype(np.float32), borders.astype(np.float32)
        self._tiles.append((sums, pairs, borders, touching.compress(is_link, axis=0), boxes))

    def stitched(self) -> tuple[Basins, RegionGraph]:
        sums, pairs, borders, links, boxes = map(np.concatenate, zip(*self._tiles, strict=True))
        self._tiles.clear()
        of_piece = connected(self._count, links)
        graph = RegionGraph(sums, pairs, borders).merged(of_piece)[0]
        return Basins(self._pieces, of_piece, boxes), graph


@kernel
def _list_sides(around: np.ndarray, touching: np.ndarray, sides: np.ndarray) -> int:
    """Each side between pixels of unlike pieces: those, counted from 0, and where the side is.

    A side is the top (0) or the left (1) of the pixel at a row and a column.
    """
    count = 0
    for side in range(2):
        for y in range(len(around) - 1):
            own, other = around[y + 1, 1:], around[y + side, 1 - side :]
            for x in range(len(own)):
                at = np.uint64(count)  # always writing spares a branch that is hard to guess
                touching[at, 0], touching[at, 1] = other[x] - 1, own[x] - 1
                sides[at, 0], sides[at, 1], sides[at, 2] = side, y, x
                count += (own[x] != other[x]) & (min(own[x], other[x]) > 0)
    return count


@kernel
def _add_sides(
    sides: np.ndarray,
    numbers: np.ndarray,
    cues: np.ndarray,
    drains: np.ndarray,
    borders: np.ndarray,
    is_link: np.ndarray,
) -> None:
    """Add each side to its row of `RegionGraph.borders`, and tell whether a basin spans it."""
    for index in range(len(sides)):
        side, y, x = sides[index, 0], sides[index, 1], sides[index, 2]
        here, beside = cues[:, y + 1, x + 1], cues[:, y + side, x + 1 - side]
        strength, crest = max(here[0], beside[0]), max(here[1], beside[1])
        row = borders[numbers[index]]
        row[LENGTH] += 1
        row[STRENGTH] += strength
        row[CREST] += crest
        row[LIGHTNESS] += max(here[2], beside[2])
        row[ROOT_STRENGTH] += np.sqrt(strength)
        row[SQUARED_STRENGTH] += strength * strength
        row[GAPS] += strength < _GAP_STRENGTH
        is_link[index] = drains[side, y, x]


def _new_pieces(shape: tuple[int, int]) -> Any:
    if shape[0] * shape[1] <= _LARGEST_UNCOMPRESSED:
        return np.zeros(shape, np.int32)
    import zarr

    return zarr.create_array({}, shape=shape, chunks=(TILE, TILE), dtype="int32", fill_value=0)
