"""An image's closed regions at every level."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from boostviz.boundaries.regions.graph import LENGTH, RegionGraph, connected
from boostviz.boundaries.regions.merger import Merger
from boostviz.boundaries.regions.stitching import Basins, Stitcher
from boostviz.data.annotations.masks import TILE, aligned_windows
from boostviz.data.annotations.outline import BitOutline, Outline
from boostviz.errors import BoostvizError
from boostviz.results.table import Detections
from boostviz.window import Window

MAX_BOX_PIXELS = 2**32


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """An image's closed regions at every level of detail, as `BoundaryModel.hierarchy` gives them.

    As the level rises from 0 to 1, neighbouring regions merge, and none ever splits. So trying
    another level needs no new detection.
    """

    basins: Basins
    pairs: np.ndarray  # int32 (borders, 2): the two basins that each border parts
    lengths: np.ndarray  # float32 (borders,)
    levels: np.ndarray  # float32 (borders,): from this level up, the border is gone

    @classmethod
    def of(cls, basins: Basins, graph: RegionGraph, merger: Merger, zoom: float = 1) -> "Hierarchy":
        [last] = deque(merger.stages(graph, zoom), maxlen=1)
        return cls(basins, graph.pairs, graph.borders[:, LENGTH].copy(), last.levels)

    @property
    def shape(self) -> tuple[int, int]:
        return tuple(self.basins.pieces.shape)

    def groups(self, level: float) -> np.ndarray:
        """Int32 (basins,): the region that holds each basin, counted from 0 in no set order."""
        count = self.basins.of_piece.max(initial=-1) + 1
        return connected(count, self.pairs[self.levels <= checked_level(level)])

    def labels(self, level: float, window: Window | None = None) -> np.ndarray:
        """Int32 (h, w): the `id` of each pixel's region, or 0 where the image has no data."""
        return self.basins.painted(self._numbered(level)[0], window or Window.whole(self.shape))

    def regions(self, level: float) -> Detections:
        """A row for each region, with its `id`, its `outline` and a point inside it.

        A region's confidence is the mean level of its borders.
        """
        ids, confidence, boxes = self._numbered(level)
        if np.prod(boxes[:, 2:] - boxes[:, :2], axis=1).sum() > MAX_BOX_PIXELS:
            raise BoostvizError(
                f"The regions are so long or nested that their boxes hold over {MAX_BOX_PIXELS:,} "
                "pixels in all. Raise the level, or cut the image into parts."
            )
        outlines = [BitOutline(box.origin, box.shape) for box in map(Window._make, boxes.tolist())]
        for window in aligned_windows(self.shape, 2 * TILE):
            labels = self.basins.painted(ids, window)
            first = np.maximum(boxes[:, :2], window.origin) - window.origin
            last = np.minimum(boxes[:, 2:], window[2:]) - window.origin
            for index in np.flatnonzero((first < last).all(axis=1)).tolist():
                part = Window(*first[index].tolist(), *last[index].tolist())
                pixels = labels[part.slices] == index + 1
                outlines[index].include(Outline(part.moved(window.origin).origin, pixels))
        return region_table(outlines, confidence)

    def _numbered(self, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `id` of each basin's region, and the confidence and the box of each region."""
        groups = self.groups(level)
        count, sides = groups.max(initial=-1) + 1, groups[self.pairs]
        lengths = self.lengths * (sides[:, 0] != sides[:, 1])
        rim, total = (
            np.bincount(sides.ravel(), values.repeat(2), count)
            for values in (lengths, lengths * self.levels)
        )
        confidence = np.divide(total, rim, out=np.ones(count), where=rim > 0).round(4)
        boxes = np.array([*self.shape, 0, 0], np.int32)[:, None].repeat(count, axis=1)
        owners, ends = (
            groups[self.basins.of_piece],
            (np.minimum, np.minimum, np.maximum, np.maximum),
        )
        for end, side, own in zip(ends, boxes, self.basins.boxes.T, strict=True):
            end.at(side, owners, own)
        order = np.lexsort((*boxes[::-1], -confidence))
        return (
            np.argsort(order).astype(np.int32)[groups] + 1,
            confidence[order],
            boxes.T[order].astype(int),
        )


class HierarchyBuilder(Stitcher):
    """Makes a `Hierarchy` of an image's tiles, which must come row by row."""

    def __init__(self, shape: tuple[int, int], merger: Merger, zoom: float = 1) -> None:
        super().__init__(shape)
        self._merger, self._zoom = merger, zoom

    def finish(self) -> Hierarchy:
        return Hierarchy.of(*self.stitched(), self._merger, self._zoom)


def checked_level(level: float) -> float:
    if not 0 <= level <= 1:
        raise BoostvizError(f"The level is {level}. Give one from 0 to 1.")
    return level


def region_table(outlines: Sequence[Outline], confidence: np.ndarray) -> Detections:
    columns = {"id": np.arange(1, len(outlines) + 1), "outline": np.array(outlines, object)}
    return Detections(
        np.array([_inner_point(outline) for outline in outlines], float), confidence, columns
    )


def _inner_point(outline: Outline) -> tuple[float, float]:
    """The centroid if the region holds it, and else the middle of its widest run in that row."""
    pixels = outline.pixels
    moments = cv2.moments(pixels.view(np.uint8))
    centre = moments["m01"] / moments["m00"], moments["m10"] / moments["m00"]
    row, column = (int(place + 0.5) for place in centre)
    if not pixels[row, column]:
        runs = np.flatnonzero(np.diff(pixels[row], prepend=False, append=False)).reshape(-1, 2)
        centre = row, (runs[np.diff(runs).argmax()].sum() - 1) // 2
    return centre[0] + outline.origin[0], centre[1] + outline.origin[1]
