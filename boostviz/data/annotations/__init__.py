"""What is known of an image: where its objects or its boundaries are."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from boostviz.data.annotations.masks import LABEL_COLOURS, Label, Mask, painted_windows
from boostviz.errors import BoostvizError
from boostviz.window import Window

__all__ = ["LABEL_COLOURS", "Annotation", "BoundaryAnnotation", "Label", "ObjectAnnotation"]


# What an annotation may know of each point: the field, its type, and what stands for unknown.
_POINT_FACTS = (("classes", object, ""), ("sizes", float, np.nan), ("outlines", object, None))


def as_points(points: object) -> np.ndarray:
    """float64 (n, 2)."""
    array = np.asarray(points, dtype=np.float64)
    if array.size and (array.ndim > 2 or array.shape[-1:] != (2,) or not np.isfinite(array).all()):
        raise BoostvizError(f"Points must be finite (row, column) pairs; got shape {array.shape}.")
    return array.reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class ObjectAnnotation:
    """Where the objects of one image are, as points, as a painted mask, or both.

    `points` and `confuser_points` are (n, 2), as (row, column). A confuser is a thing that looks
    like an object and is not one. `mask` is uint8 (height, width), and holds `Label` values.

    An unmarked pixel is background only where every object is said to be marked: everywhere if
    `complete`, and otherwise inside the `complete_regions`. Each of those is a polygon, (n, 2) as
    (row, column); `Window.outline` gives one for a rectangle.

    `classes`, `sizes` and `outlines` have an entry for each of the `points`: its class's name,
    its length in pixels and its `Outline`. Unknown ones are "", NaN and None. Each class has its
    own value of object paint in the `mask`, 1 or from 4 up, which `paint_classes` names.

    ```python
    annotation = boostviz.ObjectAnnotation(points=[(30, 40), (90, 80)], complete=True)
    ```
    """

    mask: Mask | None = None
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    confuser_points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    complete: bool = False
    size: float | None = None  # the objects' length, where boxes or instances give it
    complete_regions: tuple[np.ndarray, ...] = ()
    classes: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    sizes: np.ndarray = field(default_factory=lambda: np.empty(0))
    outlines: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    paint_classes: Mapping[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", as_points(self.points))
        object.__setattr__(self, "confuser_points", as_points(self.confuser_points))
        polygons = (as_points(region) for region in self.complete_regions)
        object.__setattr__(self, "complete_regions", tuple(p for p in polygons if len(p) > 2))
        for name, kind, unknown in _POINT_FACTS:
            facts = np.asarray(getattr(self, name), kind)
            # Unknown facts are stretched to fit, so that `replace` can change bare points.
            if (np.isnan(facts) if kind is float else facts == unknown).all():
                facts = np.full(len(self.points), unknown, kind)
            if facts.shape != (len(self.points),):
                raise BoostvizError(
                    f"There are {len(self.points)} points but {facts.size} {name}. "
                    "Give one for each point."
                )
            object.__setattr__(self, name, facts)

    def changed(self, **changes: Any) -> Self:
        """With new values of some fields. Points that stay keep their class, size and outline."""
        points = as_points(changes.get("points", self.points))
        # One object may lie at the very centre of another, so a place may have several rows.
        known: dict[tuple[float, ...], list[int]] = {}
        for index, point in enumerate(self.points.tolist()):
            known.setdefault(tuple(point), []).append(index)
        rows = [(known.get(tuple(point)) or [-1]).pop(0) for point in points.tolist()]
        facts: dict[str, Any] = {
            name: np.append(getattr(self, name), np.full(1, unknown, kind))[rows]
            for name, kind, unknown in _POINT_FACTS
        }
        return replace(self, **(facts | changes))

    def complete_at(self, points: np.ndarray) -> np.ndarray:
        """Bool (...): which points, (..., 2) as (row, column), lie where all objects are marked."""
        import shapely

        inside = np.full(points.shape[:-1], self.complete)
        for region in () if self.complete else self.complete_regions:
            near = ((points >= region.min(axis=0)) & (points <= region.max(axis=0))).all(axis=-1)
            inside[near] |= shapely.intersects_xy(shapely.Polygon(region), *points[near].T)
        return inside

    def painted_windows(self, side: int) -> list[Window]:
        """The tiles, of at most `side` pixels each way, that hold any paint."""
        return [] if self.mask is None else painted_windows(self.mask, side)

    def joined(self, other: "ObjectAnnotation") -> "ObjectAnnotation":
        """Both accounts of one image. Where both have a mask, or both points, `other` counts."""
        pointed = other if len(other.points) else self
        painted = self if other.mask is None else other
        return ObjectAnnotation(
            painted.mask,
            pointed.points,
            other.confuser_points if len(other.confuser_points) else self.confuser_points,
            self.complete or other.complete,
            other.size or self.size,
            other.complete_regions or self.complete_regions,
            **{name: getattr(pointed, name) for name, _, _ in _POINT_FACTS},
            paint_classes=painted.paint_classes,
        )


@dataclass(frozen=True, eq=False)
class BoundaryAnnotation:
    """Where the boundaries of one image are, according to one or more annotators.

    `boundaries` is bool (annotators, height, width), with lines one pixel wide. `labelled` is
    bool (height, width) and says which pixels were looked at, or is None if all were.
    `from_regions` and `from_paint` make one from a label image or from brush strokes.
    """

    boundaries: np.ndarray
    labelled: np.ndarray | None = None

    @property
    def complete(self) -> bool:
        return self.labelled is None

    @property
    def consensus(self) -> np.ndarray:
        """float32 (H, W): the share of annotators who marked each pixel."""
        return self.boundaries.mean(axis=0, dtype=np.float32)

    @classmethod
    def from_regions(cls, regions: np.ndarray, complete: bool = True) -> Self:
        """From region numbers, (H, W) or (annotators, H, W), by the Berkeley benchmark's rule.

        Unless `complete`, 0 is unpainted, and only borders between two painted regions count.
        """
        regions = np.asarray(regions)
        regions = regions.reshape(-1, *regions.shape[-2:])
        padded = np.pad(regions, ((0, 0), (0, 1), (0, 1)), mode="edge")
        neighbours = padded[:, :-1, 1:], padded[:, 1:, :-1], padded[:, 1:, 1:]
        borders = np.any([regions != other for other in neighbours], axis=0)
        if complete:
            return cls(_thinned(borders))
        known = np.all([other != 0 for other in (regions, *neighbours)], axis=0)
        return cls(_thinned(borders & known), known.any(axis=0))

    @classmethod
    def from_paint(cls, mask: np.ndarray, complete: bool = False) -> Self:
        """From strokes along boundaries (label 1) and over areas that have none (label 2)."""
        mask = np.asarray(mask)
        return cls(_thinned(mask[None] == Label.OBJECT), None if complete else mask != 0)


def _thinned(lines: np.ndarray) -> np.ndarray:
    from skimage.morphology import thin

    return np.stack([thin(plane) for plane in lines])


Annotation = ObjectAnnotation | BoundaryAnnotation
