"""Counts: with a user's corrections, and by region."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.image import Image
from boostviz.objects.scoring import match_nearest
from boostviz.results.table import Detections

_SQUARE_METRES_PER_HECTARE = 10_000
_SCAN_LINES = 2_000


@dataclass(frozen=True, eq=False)
class CorrectedPoints:
    """The points to show and export. A user's own points come first, with confidence 1."""

    points: np.ndarray  # (n, 2)
    confidence: np.ndarray  # (n,)
    origin: np.ndarray  # (n,) "detected", "added" or "moved"
    deleted: int  # detections that the user took away

    def __len__(self) -> int:
        return len(self.points)

    def tally(self) -> dict[str, int]:
        """The count, and how it came about."""
        kinds = {kind: int(np.sum(self.origin == kind)) for kind in ("detected", "added", "moved")}
        return {"count": len(self), **kinds, "deleted": self.deleted}

    def save(self, path: str | Path, image: Image | None = None, **options: Any) -> None:
        """As `Detections.save`, with an `origin` column that tells the user's points apart."""
        columns = {"origin": self.origin.tolist(), **options.pop("columns", {})}
        Detections(self.points, self.confidence).save(path, image, columns=columns, **options)


def apply_corrections(
    detections: Detections, corrections: Corrections, size: float
) -> CorrectedPoints:
    """Apply corrections to these detections, which need not be the ones they were made on.

    Each correction claims the nearest detection within a third of the object's `size`. So a
    deleted one stays deleted after retraining, and an added one that a later model finds by
    itself is counted once.
    """
    radius = size / 3
    taken = np.concatenate([corrections.deleted, corrections.moved[:, 0]])
    claims = match_nearest(detections.points, taken, radius)
    deleted = int(np.sum((claims >= 0) & (claims < len(corrections.deleted))))
    kept = detections.select(claims < 0)
    own = np.concatenate([corrections.added, corrections.moved[:, 1]])
    kept = kept.select(match_nearest(kept.points, own, radius) < 0)
    sizes = len(corrections.added), len(corrections.moved), len(kept)
    return CorrectedPoints(
        points=np.concatenate([own, kept.points]),
        confidence=np.concatenate([np.ones(len(own)), kept.confidence]),
        origin=np.repeat(["added", "moved", "detected"], sizes),
        deleted=deleted,
    )


class RegionCount(NamedTuple):
    count: int  # type: ignore[assignment]  # hides tuple.count
    area: float  # of the part that lies on the image, in `unit`
    density: float  # points per `unit`; NaN for a region without area
    unit: str  # "ha" for a georeferenced image, else "Mpx"


def count_regions(
    points: np.ndarray, polygons: Sequence[np.ndarray], image: Image
) -> list[RegionCount]:
    """Count the (n, 2) points in each polygon. A point on a shared edge is counted only once."""
    if image.pixel_size:
        unit, pixel_area = "ha", image.pixel_size**2 / _SQUARE_METRES_PER_HECTARE
    else:
        unit, pixel_area = "Mpx", 1e-6
    regions = []
    for corners in polygons:
        polygon = np.asarray(corners, float)
        count = int(np.sum(_inside(polygon, points)))
        area = _area_on_image(polygon, image.shape) * pixel_area
        regions.append(RegionCount(count, area, count / area if area else np.nan, unit))
    return regions


def _crossings(start: np.ndarray, end: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The column at which an edge crosses each row, or infinity where it does not."""
    if start[0] > end[0]:  # neighbours walk a shared edge both ways, and must round alike
        start, end = end, start
    crosses = (start[0] <= rows) & (rows < end[0])
    slope = (end[1] - start[1]) / (end[0] - start[0] or 1.0)
    return np.where(crosses, start[1] + (rows - start[0]) * slope, np.inf)


def _inside(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    inside = np.zeros(len(points), bool)
    for start, end in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        inside ^= _crossings(start, end, points[:, 0]) <= points[:, 1]
    return inside


def _area_on_image(polygon: np.ndarray, shape: tuple[int, int]) -> float:
    """By scan lines, since a lasso may cross itself or leave the image."""
    top, bottom = np.clip([polygon[:, 0].min(), polygon[:, 0].max()], -0.5, shape[0] - 0.5)
    height = (bottom - top) / _SCAN_LINES
    rows = top + height * (np.arange(_SCAN_LINES) + 0.5)
    edges = zip(polygon, np.roll(polygon, 1, axis=0), strict=True)
    columns = np.sort([_crossings(start, end, rows) for start, end in edges], axis=0)
    columns = np.clip(columns[: len(polygon) // 2 * 2], -0.5, shape[1] - 0.5)
    return float(np.sum(columns[1::2] - columns[::2]) * height)
