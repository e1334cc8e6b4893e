"""A user's changes to the points that a model found on one image."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

# Viewers and files round coordinates; anything nearer than this is the same point.
_SAME_POINT = 0.02


@dataclass(frozen=True, eq=False)
class Corrections:
    """The points that the user added, deleted and moved, as (row, column).

    They are positions rather than rows of a table, so they still apply after retraining.
    """

    added: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    deleted: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    moved: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 2)))  # from, to

    def __len__(self) -> int:
        return len(self.added) + len(self.deleted) + len(self.moved)

    def add(self, point: ArrayLike) -> Self:
        """Add a point. Adding one just where a detection was deleted takes the deletion back."""
        if (undone := _same(self.deleted, point)).any():
            return replace(self, deleted=self.deleted[~undone])
        return replace(self, added=_with(self.added, point))

    def delete(self, point: ArrayLike) -> Self:
        """Delete a point as it is shown, be it detected, added or moved."""
        own = _same(self.moved[:, 1], point)
        # The place is kept for an added point too, or a detection that it covers would reappear.
        place = self.moved[own][0, 0] if own.any() else point
        added = self.added[~_same(self.added, point)]
        return replace(
            self, added=added, deleted=_with(self.deleted, place), moved=self.moved[~own]
        )

    def move(self, old: ArrayLike, new: ArrayLike) -> Self:
        """Move a point from where it is shown."""
        if (own := _same(self.added, old)).any():
            return replace(self, added=_with(self.added[~own], new))
        own = _same(self.moved[:, 1], old)
        start = self.moved[own][0, 0] if own.any() else old
        return replace(self, moved=_with(self.moved[~own], np.array([start, new])))


def _same(points: np.ndarray, point: ArrayLike) -> np.ndarray:
    return np.linalg.norm(points - np.asarray(point), axis=1) < _SAME_POINT


def _with(rows: np.ndarray, row: ArrayLike) -> np.ndarray:
    return np.concatenate([rows, np.asarray(row, float)[None]])
