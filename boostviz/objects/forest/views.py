"""The training images as the trees see them: as they are, and resized and retoned."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from boostviz.features.resample import Grid
from boostviz.objects.method import Marked
from boostviz.window import Window

TILE = 256
# Further views are added until they show about this many objects between them.
_ENOUGH_OBJECTS = 1_200
_ENOUGH_IMAGES = 16
ZOOM = 0.15  # the most that a random view is resized, as a logarithm
_RESTAINED = 0.7  # the share of random views
_FOREIGN_TILES, _FOREIGN_ZOOMS = 30, (0.4, 0.55, 1)


def _inverted(logs: np.ndarray) -> np.ndarray:
    return -2 - logs


def _folded(logs: np.ndarray) -> np.ndarray:
    """The brightest parts turned dark: a white car becomes a black one, and keeps its shadow."""
    crease = np.float32(np.percentile(logs[:, ::4, ::4], 75))
    return np.minimum(logs, crease - np.float32(1.5) * (logs - crease))


@dataclass(frozen=True)
class _Lit:
    """Hazier or harsher, and lighter or darker, as on another day or at another exposure."""

    contrast: float
    exposure: float = 0

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        middle = logs.mean()
        return (logs - middle) * np.float32(self.contrast) + middle + np.float32(self.exposure)


@dataclass(frozen=True)
class _Recoloured:
    """Random hues, exposure and contrast, far beyond what lighting or staining would do."""

    seed: int

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        rng, bands, light = np.random.default_rng(self.seed), len(logs), logs.mean(axis=0)
        mixing = np.linalg.qr(rng.normal(size=(bands, bands)))[0] * rng.uniform(0, 2)
        colour = np.einsum("ab,bhw", mixing.astype(np.float32), logs - light)
        colour += rng.normal(0, 0.15, (bands, 1, 1))
        contrast, exposure = math.exp(rng.uniform(-1.2, 0.6)), rng.uniform(-1, 0.5)
        light = (light - light.mean()) * contrast + light.mean() + exposure
        return light + colour - colour.mean(axis=0)


@dataclass(frozen=True)
class Restained:
    """Paler or deeper and a little off in hue, as with another stain, lamp or day."""

    seed: int
    strength: float = 0.8

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        rng, bands = np.random.default_rng(self.seed), len(logs)
        mixing = np.eye(bands) + self.strength * rng.normal(0, 0.09, (bands, bands))
        mixing *= np.exp(self.strength * rng.uniform(-0.6, 0.35))
        shift = self.strength * (rng.normal(0, 0.05) + rng.normal(0, 0.03, (bands, 1, 1)))
        return np.einsum("ab,bhw", mixing.astype(np.float32), logs) + shift.astype(np.float32)


class View(NamedTuple):
    zoom: float
    retone: Callable[[np.ndarray], np.ndarray] | None
    is_foreign: bool = False


_VIEWS = (
    View(1, None),
    View(0.87, _Lit(0.75)),
    View(1.15, _Lit(1.2)),
    View(1.07, _folded),
    View(0.94, _inverted),
    View(0.97, _Lit(0.55, 0.2)),
    View(1.04, _Lit(1.5, -0.3)),
)


class TileView(NamedTuple):
    entry: Marked
    view: View
    grid: Grid
    window: Window

    def holds_any(self, points: np.ndarray) -> bool:
        return bool(self.grid.source(self.window).holds(points).any())

    def varied(self, rng: np.random.Generator) -> "TileView":
        """The same part of the image, a little resized and restained."""
        if self.view.retone:
            return self
        zoom = math.exp(rng.uniform(-ZOOM, ZOOM))
        restain = Restained(int(rng.integers(2**31))) if rng.random() < _RESTAINED else None
        grid = Grid(self.entry.image.shape, self.grid.scale * zoom / self.view.zoom)
        window = grid.cover(self.grid.nearest_source(self.window))
        return TileView(self.entry, View(zoom, restain), grid, window)


def choose_views(objects: int) -> Sequence[View]:
    return _VIEWS[: max(1, _ENOUGH_OBJECTS // objects)]


def labelled_tiles(
    marked: Sequence[Marked], views: Sequence[View], scales: Sequence[float]
) -> list[TileView]:
    """Every tile that holds a label, at each scale. Altered views skip complete, empty tiles."""
    tiles = []
    for view, entry, scale in product(views, marked, scales):
        marks, grid = entry.marks, Grid(entry.image.shape, scale * view.zoom)
        whole = view == views[0] or not marks.annotation.complete
        for window in marks.tiles(grid, TILE):
            tile = TileView(entry, view, grid, window)
            if whole or tile.holds_any(marks.centres) or tile.holds_any(marks.confusers):
                tiles.append(tile)
    return tiles


def foreign_tiles(marked: Sequence[Marked], scale: float, seed: int) -> list[TileView]:
    """Shrunk and recoloured tiles, which stand for the scenes that a few images do not show.

    Trees ask only what they need to part the objects from the background that they saw, so they
    would fire on whatever is new, such as a red roof among grey roads. Many images show
    enough by themselves, and there such tiles only cost accuracy.
    """
    if len(marked) >= _ENOUGH_IMAGES:
        return []
    rng, tiles = np.random.default_rng(seed), []
    for number in range(_FOREIGN_TILES):
        entry = marked[int(rng.integers(len(marked)))]
        view = View(_FOREIGN_ZOOMS[number % len(_FOREIGN_ZOOMS)], _Recoloured(seed + number), True)
        grid = Grid(entry.image.shape, scale * view.zoom)
        if windows := entry.marks.tiles(grid, TILE):
            tiles.append(TileView(entry, view, grid, windows[rng.integers(len(windows))]))
    return tiles
