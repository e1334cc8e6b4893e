"""The label model: what an annotation says about each pixel of a working grid."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boostviz.compiled import kernel
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.features.resample import Grid
from boostviz.objects.centres import Blob, find_blobs, find_centres
from boostviz.objects.scoring import match_cueing
from boostviz.window import Window

# In object lengths: what a point surely covers, and what its object may cover.
POINT_CORE, POINT_EXTENT = 1 / 6, 1 / 2

_NOWHERE = Window(0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class Marks:
    """One image's annotation, with its centres derived. Points are in the image's own pixels."""

    annotation: ObjectAnnotation
    size: float
    centres: np.ndarray
    stroke_of: np.ndarray  # as in Centres
    strokes: tuple[Blob, ...]
    confusers: np.ndarray  # confuser points, and a point on each painted confuser
    ignores_confusers: bool
    hidden: Window = _NOWHERE  # held out, so unlabelled as far as these marks say

    @classmethod
    def of(cls, annotation: ObjectAnnotation, size: float, ignores_confusers: bool = False) -> Self:
        # A dab smaller than a grid pixel would be lost without a point of its own.
        dabs = [b for b in find_blobs(annotation, Label.CONFUSER) if b.length < size / 3]
        confusers = np.vstack([annotation.confuser_points, *(b.pixels.mean(axis=0) for b in dabs)])
        return cls(annotation, size, *find_centres(annotation, size), confusers, ignores_confusers)

    def without(self, window: Window) -> Self:
        return replace(self, hidden=window)

    @property
    def guessed(self) -> np.ndarray:
        """Which centres are guesses along a stroke."""
        return self.stroke_of >= 0

    def tiles(self, grid: Grid, side: int) -> list[Window]:
        """Those of `grid.whole.tiles(side)` that may hold a label."""
        tiles = [t for t in grid.whole.tiles(side) if t.overlap(grid.cover(self.hidden)) != t]
        if self.annotation.complete:
            return tiles
        painted = self.annotation.painted_windows(256)
        corners = np.array(painted, int).reshape(-1, 4)
        points = np.vstack([self.centres, self.confusers])

        def is_marked(source: Window) -> bool:
            meets = (corners[:, :2] < source[2:]) & (corners[:, 2:] > source[:2])
            near = source.grown(int(self.size)).holds(points)
            return bool(meets.all(axis=1).any() or near.any())

        return [tile for tile in tiles if is_marked(grid.source(tile))]

    def distances(self, points: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        """Float32 (h, w): object lengths to the nearest of the points, up to 1."""
        squared = np.ones(window.shape, np.float32)
        local = np.ascontiguousarray(grid.to_grid(points) - window.origin)
        _nearest_squared(local, float(self.size / grid.spacing.mean()), squared)
        return np.sqrt(squared, out=squared)

    def ground(self, grid: Grid, window: Window) -> np.ndarray:
        """Uint8 (h, w) of Label: paint, completeness and confusers, but not the object points."""
        mask = self.annotation.mask
        labels = (
            np.zeros(window.shape, np.uint8) if mask is None else grid.read_labels(mask, window)
        )
        if self.annotation.complete:
            labels[labels == Label.UNLABELLED] = Label.BACKGROUND
        if len(self.confusers):
            extent = POINT_EXTENT if self.ignores_confusers else POINT_CORE
            near = self.distances(self.confusers, grid, window) <= extent
            labels[near & (labels != Label.OBJECT)] = Label.CONFUSER
        if self.ignores_confusers:
            labels[labels == Label.CONFUSER] = Label.UNLABELLED
        return self.hide(labels, grid, window)

    def hide(self, values: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        """Zero the window's values where they are held out."""
        if self.hidden.area:
            values[grid.cover(self.hidden).overlap(window).within(window).slices] = 0
        return values

    def paint_at(self, points: np.ndarray) -> np.ndarray:
        mask = self.annotation.mask
        if mask is None or not len(points):
            return np.zeros(len(points), np.uint8)
        rows, columns = np.clip(np.rint(points).astype(int), 0, np.subtract(mask.shape, 1)).T
        return np.asarray(mask[rows, columns])

    def is_labelled(self, points: np.ndarray) -> np.ndarray:
        """Whether a detection at each point can be judged right or wrong."""
        paint = self.paint_at(points)
        on_object = _within(points, self.centres, self.size / 3)
        on_confuser = (paint == Label.CONFUSER) | _within(points, self.confusers, self.size / 2)
        if self.ignores_confusers:
            return on_object | (~on_confuser & ((paint != 0) | self.annotation.complete))
        return on_object | on_confuser | (paint != 0) | self.annotation.complete


def labelled_ground(annotation: ObjectAnnotation, size: float, points: np.ndarray) -> np.ndarray:
    """Whether the annotation can judge a detection at each point."""
    return Marks.of(annotation, size).is_labelled(points)


def _within(points: np.ndarray, others: np.ndarray, radius: float) -> np.ndarray:
    return match_cueing(points, others, radius) >= 0


@kernel
def _nearest_squared(points: np.ndarray, size: float, squared: np.ndarray) -> None:
    height, width = squared.shape
    for index in range(len(points)):
        y, x = points[index, 0], points[index, 1]
        left, right = max(0, int(x - size)), min(width, int(x + size) + 1)
        for row in range(max(0, int(y - size)), min(height, int(y + size) + 1)):
            for column in range(left, right):
                here = ((row - y) ** 2 + (column - x) ** 2) / size**2
                squared[row, column] = min(squared[row, column], here)
