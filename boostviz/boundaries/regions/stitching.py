"""Joining the basins of an image's tiles into one graph."""

from typing import Any, NamedTuple

import numpy as np

from boostviz.boundaries.regions.basins import RegionTile
from boostviz.boundaries.regions.graph import (
    RegionGraph,
    border_terms,
    connected,
    distinct_pairs,
    summed,
)
from boostviz.data.annotations.masks import TILE
from boostviz.window import Window

_LARGEST_UNCOMPRESSED = 2**24  # pixels


class Basins(NamedTuple):
    """A whole image's basins. The tiles cut some of them into several pieces."""

    pieces: Any  # int32 (H, W), sliced like an array: from 1, and 0 where there is no data
    of_piece: np.ndarray  # int32 (pieces,): the basin to which each piece belongs
    boxes: np.ndarray  # int32 (pieces, 4): the `Window` round each piece

    def painted(self, values: np.ndarray, window: Window) -> np.ndarray:
        """A window in which each pixel has its basin's value, or 0 if it has no data."""
        return np.insert(values[self.of_piece], 0, 0)[self.pieces[window.slices]]


class Stitcher:
    """Takes an image's tiles row by row, and keeps a few numbers for each basin and border."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._pieces = _new_pieces(shape)
        self._count = 0
        self._tiles: list[tuple[np.ndarray, ...]] = []

    def add(self, window: Window, tile: RegionTile) -> None:
        from scipy.ndimage import find_objects

        own = np.where(tile.basins > 0, tile.basins + self._count, 0)
        self._pieces[window.slices] = own
        self._count += len(tile.sums)
        # The row above and the column on the left belong to tiles that came earlier.
        wanted = Window(window.top - 1, window.left - 1, window.bottom, window.right)
        there = wanted.overlap(Window.whole(self._pieces.shape))
        around = np.zeros(wanted.shape, np.int32)
        around[there.within(wanted).slices] = self._pieces[there.slices]
        others = np.array([around[:-1, 1:], around[1:, :-1]])
        side, row, column = sides = np.nonzero((others != own) & (others > 0) & (own > 0))
        touching = np.column_stack([others[sides], own[row, column]]) - 1
        pairs, numbers = distinct_pairs(touching)
        here, beside = (
            tile.cues[:, row + 1, column + 1],
            tile.cues[:, row + side, column + 1 - side],
        )
        terms = border_terms(*np.maximum(here, beside))
        borders = summed(terms.astype(float), numbers).astype(np.float32)
        boxes = [(r.start, c.start, r.stop, c.stop) for r, c in find_objects(tile.basins)]
        corners = np.array(boxes, np.int32).reshape(-1, 4) + np.array(2 * window.origin, np.int32)
        links = touching[tile.drains[sides]]
        self._tiles.append((tile.sums.astype(np.float32), pairs, borders, links, corners))

    def stitched(self) -> tuple[Basins, RegionGraph]:
        sums, pairs, borders, links, boxes = map(np.concatenate, zip(*self._tiles, strict=True))
        self._tiles.clear()
        of_piece = connected(self._count, links)
        graph = RegionGraph(sums, pairs, borders).merged(of_piece)[0]
        return Basins(self._pieces, of_piece, boxes), graph


def _new_pieces(shape: tuple[int, int]) -> Any:
    if shape[0] * shape[1] <= _LARGEST_UNCOMPRESSED:
        return np.zeros(shape, np.int32)
    import zarr

    return zarr.create_array({}, shape=shape, chunks=(TILE, TILE), dtype="int32", fill_value=0)
