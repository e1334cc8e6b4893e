"""The training images as the trees see them: as they are, and resized and retoned."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from boostviz.features.resample import Grid
from boostviz.objects.method import Marked
from boostviz.window import Window

_TILE = 256
# Further views are added until they show about this many objects between them.
_ENOUGH_OBJECTS = 1_200


def _inverted(logs: np.ndarray) -> np.ndarray:
    return -2 - logs


def _folded(logs: np.ndarray) -> np.ndarray:
    """The brightest parts turned dark: a white car becomes a black one, and keeps its shadow."""
    crease = np.float32(np.percentile(logs[:, ::4, ::4], 75))
    return np.minimum(logs, crease - np.float32(1.5) * (logs - crease))


class View(NamedTuple):
    zoom: float
    retone: Callable[[np.ndarray], np.ndarray] | None


_VIEWS = (
    View(1, None),
    View(0.87, None),
    View(1.15, None),
    View(1.07, _folded),
    View(0.94, _inverted),
)


class Tile(NamedTuple):
    entry: Marked
    view: View
    grid: Grid
    window: Window

    def holds_any(self, points: np.ndarray) -> bool:
        return bool(self.grid.source(self.window).holds(points).any())


def choose_views(objects: int) -> Sequence[View]:
    return _VIEWS[: max(1, _ENOUGH_OBJECTS // objects)]


def labelled_tiles(marked: Sequence[Marked], views: Sequence[View], scale: float) -> list[Tile]:
    """Every tile that holds a label. Altered views skip complete ground that has no object."""
    tiles = []
    for view in views:
        for entry in marked:
            marks, grid = entry.marks, Grid(entry.image.shape, scale * view.zoom)
            whole = view == views[0] or not marks.annotation.complete
            for window in marks.tiles(grid, _TILE):
                tile = Tile(entry, view, grid, window)
                if whole or tile.holds_any(marks.centres) or tile.holds_any(marks.confusers):
                    tiles.append(tile)
    return tiles
