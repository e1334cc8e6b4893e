"""Located objects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from boostviz.data.image import Image


@dataclass(frozen=True, eq=False)
class Detections:
    """`points` (n, 2) as (row, column), and their `confidence` (n,) from 0 to 1, best first."""

    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    confidence: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", np.asarray(self.points, np.float64).reshape(-1, 2))
        object.__setattr__(self, "confidence", np.asarray(self.confidence, np.float64))
        if self.confidence.shape != (len(self.points),):
            raise ValueError("Each point needs one confidence.")

    def __len__(self) -> int:
        return len(self.points)

    def select(self, chosen: np.ndarray | slice) -> "Detections":
        return Detections(self.points[chosen], self.confidence[chosen])

    def above(self, threshold: float) -> "Detections":
        """Those whose confidence is at least `threshold`."""
        return self.select(self.confidence >= threshold)

    @staticmethod
    def concatenate(parts: Iterable["Detections"]) -> "Detections":
        """All of them, best first. Ties go by position, so the order of `parts` has no effect."""
        parts = [Detections(), *parts]
        points = np.concatenate([part.points for part in parts])
        confidence = np.concatenate([part.confidence for part in parts])
        order = np.lexsort((points[:, 1], points[:, 0], -confidence))
        return Detections(points[order], confidence[order])

    def save(
        self,
        path: str | Path,
        image: "Image | None" = None,
        *,
        columns: Mapping[str, Sequence[Any] | np.ndarray] | None = None,
        size: float | None = None,
        class_name: str = "object",
    ) -> None:
        """Write a `.csv`, COCO `.json` or `.geojson` file; the last two need the `image`.

        `columns` has further values for each point, such as `frame`. COCO boxes are `size` wide.
        """
        from boostviz.data.exports import Found, save_detections

        save_detections(path, [Found(self, image, columns or {})], size=size, class_name=class_name)
