"""The table of objects that a model found."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from boostviz.results.columns import Columns, Subject, as_lists, as_subject
from boostviz.results.writers import write_objects
from boostviz.window import Window

_EARLY = "id", "class", "z"  # the columns that follow the confidence


class Edits(NamedTuple):
    """How many points the user added, moved and deleted, and how many outlines they drew."""

    added: int = 0
    moved: int = 0
    deleted: int = 0
    drawn: int = 0


@dataclass(frozen=True, eq=False)
class Detections:
    """A table with one row for each object, the most confident first. Its `len` is the count.

    `points` is (n, 2) as (row, column), and `confidence` is (n,) from 0 to 1. `columns` holds any
    further values by name, such as "class", "outline" or "z", each as an (n,) array. They follow
    their rows, and are saved with them.

    ```python
    found.above(0.8).save("sure.csv")
    ```
    """

    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    confidence: np.ndarray = field(default_factory=lambda: np.empty(0))
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    deleted: int = 0  # how many detections the user took out of the table

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", np.asarray(self.points, np.float64).reshape(-1, 2))
        object.__setattr__(self, "confidence", np.asarray(self.confidence, np.float64))
        object.__setattr__(self, "columns", {k: np.asarray(v) for k, v in self.columns.items()})
        for name, values in {"confidence": self.confidence, **self.columns}.items():
            if values.shape != (len(self),):
                raise ValueError(f"Each point needs one {name}.")

    def __len__(self) -> int:
        return len(self.points)

    def with_columns(self, columns: Mapping[str, ArrayLike]) -> Self:
        """The same rows with further columns, which replace any of the same name."""
        return replace(self, columns={**self.columns, **columns})  # type: ignore[dict-item]

    def without_outlines(self) -> Self:
        return replace(self, columns={k: own for k, own in self.columns.items() if k != "outline"})

    def select(self, chosen: np.ndarray | slice) -> "Detections":
        """The rows that a boolean mask, an array of indices or a slice picks."""
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return Detections(self.points[chosen], self.confidence[chosen], columns)

    def only(self, kept: np.ndarray) -> "Detections":
        """The rows that a boolean mask picks, still with the number that the user deleted."""
        return replace(self.select(kept), deleted=self.deleted)

    def rows_by_class(self, names: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """A boolean mask for each class: these, if there are several, and any other that it has."""
        classes = self.columns.get("class", np.full(len(self), ""))
        listed = (*(names if len(names) > 1 else ()), *sorted({*filter(None, classes)}))
        return {str(name): classes == name for name in listed}

    def above(self, threshold: float) -> "Detections":
        """The rows whose confidence is at least `threshold`."""
        return self.select(self.confidence >= threshold)

    @staticmethod
    def concatenate(parts: Iterable["Detections"], sort: bool = True) -> "Detections":
        """The rows of all the parts. A row whose part lacks a column has None in it.

        Sorting is by confidence and then by position, so the order of the parts has no effect.
        """
        parts = list(parts) or [Detections()]
        names = dict.fromkeys(name for part in parts for name in part.columns)
        parts = [part for part in parts if len(part)] or parts  # an empty one would change types
        joined = Detections(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            {
                name: np.concatenate([p.columns.get(name, np.full(len(p), None)) for p in parts])
                for name in names
            },
        )
        if not sort:
            return joined
        return joined.select(np.lexsort((*joined.points.T[::-1], -joined.confidence)))

    @property
    def outlines(self) -> np.ndarray | None:
        """The `Outline` of each row, or None if the table has none."""
        return self.columns.get("outline")

    @property
    def origin(self) -> np.ndarray:
        """For each row, "detected", or what the user did: "added", "moved" or "drawn"."""
        return self.columns.get("origin", np.full(len(self), "detected"))

    @property
    def edits(self) -> Edits | None:
        """What the user changed, or None if no corrections were applied."""
        if "origin" not in self.columns:
            return None
        added, moved, drawn = (int(np.sum(self.origin == k)) for k in ("added", "moved", "drawn"))
        return Edits(added, moved, self.deleted, drawn)

    def tally(self) -> dict[str, int]:
        """The `count`, and how many points were `detected`, `added`, `moved` and `deleted`.

        If the user has drawn outlines, it also says how many were `drawn`.
        """
        edits = (self.edits or Edits())._asdict()
        made = {kind: count for kind, count in edits.items() if count or kind != "drawn"}
        return {"count": len(self), "detected": int(np.sum(self.origin == "detected")), **made}

    def numbered(self) -> Self:
        """With an `id` column that counts from 1. Rows keep the numbers that they have."""
        ids = self.columns.get("id", np.full(len(self), None))
        if ids.dtype.kind in "iu":
            return self
        new = np.equal(ids, None)  # type: ignore[call-overload]
        numbers = np.where(new, 0, ids).astype(int)
        numbers[new] = numbers.max(initial=0) + 1 + np.arange(new.sum())
        return self.with_columns({"id": numbers})

    def as_arrays(self) -> Columns:
        """Every column, starting with `x`, `y` and `confidence`."""
        first = {"x": self.points[:, 1], "y": self.points[:, 0], "confidence": self.confidence}
        return first | {k: self.columns[k] for k in (*_EARLY, *self.columns) if k in self.columns}

    def as_dict(self) -> dict[str, list[Any]]:
        """The columns as files have them, starting with `x`, `y` and `confidence`."""
        return as_lists(self.as_arrays())

    def label_image(
        self, image: Any, window: Window | None = None, size: float | None = None
    ) -> np.ndarray:
        """Each object's `id` on its pixels, and 0 elsewhere: (h, w), or (d, h, w) for a volume.

        An object without an outline is a disc of its own size, or else `size` pixels wide.
        """
        from boostviz.results.labels import label_image

        return label_image(self.as_arrays(), as_subject(image), window, size)

    def save(
        self,
        path: str | Path,
        image: Subject | None = None,
        *,
        columns: Mapping[str, ArrayLike] | None = None,
        size: float | None = None,
        class_name: str = "object",
    ) -> None:
        """Write the table in the format that `path` ends in. All but `.csv` need the `image`.

        `.json` is COCO, `.zip` an ImageJ ROI set, `.tif` a label image, and there are `.geojson`
        and `.gpkg`. `columns` has further values for each row. `size` and `class_name` are for
        the objects that have none of their own.
        """
        whole = self.with_columns(columns or {})
        names = list(whole.rows_by_class()) or [class_name]
        write_objects(path, [(image, whole.as_arrays())], size=size, class_names=names)
