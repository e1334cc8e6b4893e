"""The label model: what an annotation says about each pixel of a working grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.annotations.classes import merged_classes
from boostviz.features.resample import Grid
from boostviz.objects.centres import Blob, find_blobs, find_centres
from boostviz.objects.locators import disc, ring_offsets
from boostviz.objects.scoring import match_cueing
from boostviz.window import Window

# In object lengths: what a point surely covers, and what its object may cover.
POINT_CORE, POINT_EXTENT = 1 / 6, 1 / 2

_NOWHERE = Window(0, 0, 0, 0)
# An object whose centre lies just outside a complete region is unmarked, yet reaches this far in.
_RIM = 0.3
# An image with this share of its pixels painted leaves false alarms no place to hide.
_FULLY_PAINTED = 0.9


class Guesses(NamedTuple):
    """What a learner makes of the unmarked part of an image, in the image's own pixels."""

    searched: tuple[Window, ...]
    likely: np.ndarray  # (n, 2): centres that are sure enough to learn from
    possible: np.ndarray  # those, and all others that must not pass for background
    sizes: np.ndarray  # of the possible objects, among which the likely ones come first
    crowding: float  # objects, marked or not, for each square object length
    is_contested: bool = False  # whether a confuser lies on any of the candidates


@dataclass(frozen=True, eq=False)
class ImageLabels:
    """One image's annotation, with its centres derived. Points are in the image's own pixels."""

    annotation: ObjectAnnotation
    size: float
    centres: np.ndarray
    stroke_of: np.ndarray  # as in Centres
    strokes: tuple[Blob, ...]
    confusers: np.ndarray  # confuser points, and a point on each painted confuser
    ignores_confusers: bool
    hidden: Window = _NOWHERE  # held out, so unlabelled as far as these marks say
    guesses: Guesses | None = None
    sizes: np.ndarray | None = None  # of each centre, if objects are sought at several sizes

    @classmethod
    def of(cls, annotation: ObjectAnnotation, size: float, ignores_confusers: bool = False) -> Self:
        annotation = merged_classes(annotation)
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

    @property
    def lengths(self) -> np.ndarray:
        """Of each centre's object, as the learner takes them."""
        return np.full(len(self.centres), self.size) if self.sizes is None else self.sizes

    @property
    def stated_sizes(self) -> np.ndarray:
        """The length that the annotation gives for each centre, or NaN."""
        stated = self.annotation.sizes
        return np.append(stated, np.full(len(self.centres) - len(stated), np.nan))

    @cached_property
    def cover_everything(self) -> bool:
        """Whether a detection anywhere in the image can be judged."""
        mask = self.annotation.mask
        if self.annotation.complete or mask is None:
            return self.annotation.complete
        painted = (np.count_nonzero(mask[w.slices]) for w in self.annotation.painted_windows(1024))
        return bool(sum(painted) >= _FULLY_PAINTED * np.prod(mask.shape))

    def tiles(self, grid: Grid, side: int) -> list[Window]:
        """Those of `grid.whole.tiles(side)` that may hold a label."""
        tiles = [t for t in grid.whole.tiles(side) if t.overlap(grid.cover(self.hidden)) != t]
        if self.annotation.complete:
            return tiles
        painted = self.annotation.painted_windows(256)
        regions = map(Window.around, self.annotation.complete_regions)
        searched = [window.grown(-2) for window in self.guesses.searched] if self.guesses else []
        corners = np.array([*painted, *regions, *searched], int).reshape(-1, 4)
        points = np.vstack([self.centres, self.confusers])

        def is_marked(source: Window) -> bool:
            meets = (corners[:, :2] < source[2:]) & (corners[:, 2:] > source[:2])
            near = source.grown(int(self.size)).holds(points)
            return bool(meets.all(axis=1).any() or near.any())

        return [tile for tile in tiles if is_marked(grid.source(tile))]

    def distances(
        self, points: np.ndarray, grid: Grid, window: Window, sizes: np.ndarray | None = None
    ) -> np.ndarray:
        """Float32 (h, w): object lengths to the nearest of the points, up to 1.

        `sizes` gives each point a length of its own.
        """
        squared = np.ones(window.shape, np.float32)
        local = np.ascontiguousarray(grid.to_grid(points) - window.origin)
        lengths = np.full(len(points), self.size if sizes is None else sizes, float)
        _nearest_squared(local, lengths / grid.spacing.mean(), squared)
        return np.sqrt(squared, out=squared)

    def label_image(self, grid: Grid, window: Window) -> np.ndarray:
        """Uint8 (h, w) of Label: paint, completeness and confusers, but not the object points."""
        mask = self.annotation.mask
        labels = (
            np.zeros(window.shape, np.uint8) if mask is None else grid.read_labels(mask, window)
        )
        if self.annotation.complete or self.annotation.complete_regions:
            labels[(labels == Label.UNLABELLED) & self._complete(grid, window)] = Label.BACKGROUND
        if len(self.confusers):
            extent = POINT_EXTENT if self.ignores_confusers else POINT_CORE
            near = self.distances(self.confusers, grid, window) <= extent
            labels[near & (labels != Label.OBJECT)] = Label.CONFUSER
        if self.ignores_confusers:
            labels[labels == Label.CONFUSER] = Label.UNLABELLED
        return self.hide(labels, grid, window)

    def on_confusers(self, grid: Grid, window: Window) -> np.ndarray:
        """Bool (h, w), whether or not confusers are ignored."""
        painted = replace(self, ignores_confusers=False).label_image(grid, window) == Label.CONFUSER
        return painted | (self.distances(self.confusers, grid, window) <= POINT_EXTENT)

    def _complete(self, grid: Grid, window: Window) -> np.ndarray:
        if self.annotation.complete:
            return np.ones(window.shape, bool)
        rim = round(_RIM * self.size * grid.scale)
        outer = window.grown(rim).overlap(grid.whole)
        pixels = np.moveaxis(np.indices(outer.shape), 0, -1) + outer.origin
        inside = self.annotation.complete_at(grid.to_image(pixels)).view(np.uint8)
        return cv2.erode(inside, disc(rim)).view(bool)[window.within(outer).slices]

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

    def is_confuser(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is on or beside a confuser, and so is marked as wrong."""
        if self.ignores_confusers:
            return np.zeros(len(points), bool)
        places = points[:, None] + ring_offsets(self.size / 4)
        paint = self.paint_at(places.reshape(-1, 2)).reshape(places.shape[:2])
        is_painted = (paint == Label.CONFUSER).any(axis=1)
        near = is_painted | _within(points, self.confusers, self.size / 2)
        return near & ~_within(points, self.centres, self.size / 2)

    def is_labelled(self, points: np.ndarray) -> np.ndarray:
        """Whether a detection at each point can be judged right or wrong."""
        paint = self.paint_at(points)
        on_object = _within(points, self.centres, self.size / 3)
        on_confuser = (paint == Label.CONFUSER) | _within(points, self.confusers, self.size / 2)
        known = (paint != 0) | self.annotation.complete_at(points)
        return on_object | (known & ~on_confuser if self.ignores_confusers else known | on_confuser)


def can_be_judged(annotation: ObjectAnnotation, size: float, points: np.ndarray) -> np.ndarray:
    """Whether the annotation can judge a detection at each point."""
    return ImageLabels.of(annotation, size).is_labelled(points)


def _within(points: np.ndarray, others: np.ndarray, radius: float) -> np.ndarray:
    return match_cueing(points, others, radius) >= 0


@kernel
def _nearest_squared(points: np.ndarray, sizes: np.ndarray, squared: np.ndarray) -> None:
    height, width = squared.shape
    for index in range(len(points)):
        y, x, size = points[index, 0], points[index, 1], sizes[index]
        left, right = max(0, int(x - size)), min(width, int(x + size) + 1)
        for row in range(max(0, int(y - size)), min(height, int(y + size) + 1)):
            for column in range(left, right):
                here = ((row - y) ** 2 + (column - x) ** 2) / size**2
                squared[row, column] = min(squared[row, column], here)
