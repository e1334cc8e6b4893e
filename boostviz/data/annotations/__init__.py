"""What is known of an image: where its objects or its boundaries are."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from boostviz.data.annotations.masks import LABEL_COLOURS, Label, Mask, painted_windows
from boostviz.errors import BoostvizError
from boostviz.window import Window

__all__ = ["LABEL_COLOURS", "Annotation", "BoundaryAnnotation", "Label", "ObjectAnnotation"]


def as_points(points: object) -> np.ndarray:
    """float64 (n, 2)."""
    array = np.asarray(points, dtype=np.float64)
    if array.size and (array.ndim > 2 or array.shape[-1:] != (2,) or not np.isfinite(array).all()):
        raise BoostvizError(f"Points must be finite (row, column) pairs; got shape {array.shape}.")
    return array.reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class ObjectAnnotation:
    """Paint, points or both. Unless `complete`, nothing is known of unmarked ground."""

    mask: Mask | None = None
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    confuser_points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    complete: bool = False
    size: float | None = None  # the objects' length, where boxes or instances give it

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", as_points(self.points))
        object.__setattr__(self, "confuser_points", as_points(self.confuser_points))

    def painted_windows(self, side: int) -> list[Window]:
        """The tiles, of at most `side` pixels each way, that hold any paint."""
        return [] if self.mask is None else painted_windows(self.mask, side)

    def joined(self, other: "ObjectAnnotation") -> "ObjectAnnotation":
        """Both accounts of one image. Where both have a mask, or both points, `other` counts."""
        return ObjectAnnotation(
            self.mask if other.mask is None else other.mask,
            other.points if len(other.points) else self.points,
            other.confuser_points if len(other.confuser_points) else self.confuser_points,
            self.complete or other.complete,
            other.size or self.size,
        )


@dataclass(frozen=True, eq=False)
class BoundaryAnnotation:
    """Thin `boundaries`, bool (annotators, H, W), and the `labelled` ground (None for all)."""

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
        """From strokes along boundaries (label 1) and over ground that has none (label 2)."""
        mask = np.asarray(mask)
        return cls(_thinned(mask[None] == Label.OBJECT), None if complete else mask != 0)


def _thinned(lines: np.ndarray) -> np.ndarray:
    from skimage.morphology import thin

    return np.stack([thin(plane) for plane in lines])


Annotation = ObjectAnnotation | BoundaryAnnotation
