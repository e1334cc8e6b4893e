"""What a model found in the images whose total is wanted, weak detections included."""

import json
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from skimage.measure import block_reduce

from boostviz.data.annotations import as_points
from boostviz.data.annotations.masks import aligned_windows
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.objects.model import ObjectModel
from boostviz.results.record import WEAKEST
from boostviz.results.table import Detections

_NEAR_ENOUGH = 0.98  # of a total, for a threshold to be said to count it
_MOST_BLOCKS = 2048  # each way, in the map of where an image has data


@dataclass(frozen=True, eq=False)
class SearchedImage:
    """One image's detections. If it has `regions`, only the objects inside them count."""

    name: str
    shape: tuple[int, int]
    size: float  # the objects' length
    detections: Detections
    regions: Sequence[np.ndarray] = ()  # polygons, as (row, column)
    data_blocks: np.ndarray | None = None  # which blocks of pixels have data; None if all do

    @classmethod
    def of(
        cls, image: Image, size: float, detections: Detections, regions: Sequence[np.ndarray] = ()
    ) -> Self:
        """Reads the image, a tile at a time, if parts of it may have no data."""
        blocks, side = None, _block_side(image.shape)
        if image.may_lack_data:
            blocks = np.zeros([math.ceil(length / side) for length in image.shape], bool)
            for tile in aligned_windows(image.shape, side * math.ceil(1024 / side)):
                part = block_reduce(~np.isnan(image.read(tile)[..., 0]), side, np.any)
                blocks[tile.top // side :, tile.left // side :][: len(part), : part.shape[1]] = part
        return cls(image.name, image.shape, size, detections, regions, blocks)

    def counts(self, points: np.ndarray) -> np.ndarray:
        """Which of the points lie where objects count."""
        if not len(self.regions):
            return np.ones(len(points), bool)
        return np.asarray(shapely.intersects_xy(self._area, *points.T))

    def may_hold_objects(self, windows: np.ndarray) -> np.ndarray:
        """Which of the (n, 4) windows have data and meet a region."""
        may = np.ones(len(windows), bool)
        if self.data_blocks is not None:
            sums = np.pad(self.data_blocks, (1, 0)).cumsum(axis=0).cumsum(axis=1)
            blocks = windows.T / _block_side(self.shape)
            (top, left), (bottom, right) = blocks[:2].astype(int), np.ceil(blocks[2:]).astype(int)
            may = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0
        if len(self.regions):
            may &= shapely.intersects(self._area, shapely.box(*(windows.T - 0.5)))
        return may

    @cached_property
    def _area(self) -> Any:
        polygons = (shapely.Polygon(as_points(region)) for region in self.regions)
        area = shapely.union_all([shapely.make_valid(polygon) for polygon in polygons])
        shapely.prepare(area)
        return area


@dataclass(frozen=True, eq=False)
class Search:
    """The images whose total is wanted, and the threshold at which the model counts.

    `class_thresholds` takes the place of `threshold` for the classes that it names.
    """

    images: Sequence[SearchedImage]
    threshold: float
    class_thresholds: Mapping[str, float] = field(default_factory=dict)

    @property
    def class_names(self) -> list[str]:
        """Those that are counted apart. A model of one class has none."""
        return list(self.class_thresholds) if len(self.class_thresholds) > 1 else []

    def thresholds_of(self, found: Detections) -> np.ndarray:
        """The threshold that applies to each row."""
        thresholds = np.full(len(found), self.threshold)
        for name, rows in found.rows_by_class().items():
            thresholds[rows] = self.class_thresholds.get(name, self.threshold)
        return thresholds

    def accepted(self, found: Detections) -> Detections:
        return found.select(found.confidence >= self.thresholds_of(found))

    @cached_property
    def table(self) -> Detections:
        """All the detections, with the index of their `image` and whether each `counts`."""
        return Detections.concatenate(
            image.detections.with_columns(
                {
                    "image": np.full(len(image.detections), index),
                    "counts": image.counts(image.detections.points),
                }
            )
            for index, image in enumerate(self.images)
        )

    @cached_property
    def identities(self) -> tuple[str, ...]:
        """A digest of each image's name, shape and regions, which no new model changes."""
        facts = ((i.name, i.shape, [as_points(r).tolist() for r in i.regions]) for i in self.images)
        return tuple(f"{zlib.crc32(json.dumps(fact).encode()):08x}" for fact in facts)

    def threshold_for(self, total: float, class_name: str | None = None) -> float:
        """The threshold at which the count, or one class's, comes nearest to a checked total."""
        rows = self.table.columns["counts"]
        if class_name:
            rows = rows & (self.table.columns["class"] == class_name)
        levels, ties = np.unique(self.table.confidence[rows], return_counts=True)
        if class_name and not len(levels) and not round(total):
            return self.class_thresholds[class_name]
        if not len(levels) or ties.sum() < _NEAR_ENOUGH * total:
            which = f" of class {class_name}" if class_name else ""
            raise BoostvizError(
                f"No threshold counts {total:,.0f}{which}: the model misses too many, and finds "
                f"at most {ties.sum():,}. Train again with the checked squares."
            )
        counts = np.append(ties[::-1].cumsum()[::-1], 0)
        between = np.append(levels[0], (levels + np.append(levels[1:], 1)) / 2)
        return float(between[np.abs(counts - total).argmin()])


def search_images(
    model: ObjectModel, images: Iterable[Any], regions: Sequence[np.ndarray] = ()
) -> Search:
    """Run a model over images, arrays or files, to give a `CountCheck` its squares.

    `regions` are (n, 2) polygons, as (row, column). If there are any, only the objects inside
    them count, on every image. The result's `threshold_for(total)` gives the threshold at which
    the model's count comes nearest to a checked total.
    """
    searched = []
    for image in map(model.as_image, images):
        found = model.detect(image, weakest=WEAKEST).without_outlines()
        searched.append(SearchedImage.of(image, model.size_in(image), found, regions))
    return Search(searched, model.threshold, model.thresholds)


def _block_side(shape: tuple[int, int]) -> int:
    return max(8, math.ceil(max(shape) / _MOST_BLOCKS))
