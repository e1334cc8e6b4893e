"""A user's changes to the objects that a model found on one image."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from boostviz.data.annotations.outline import Outline
from boostviz.data.annotations.outline_sets import inner_point

# Viewers and files round coordinates; anything nearer than this is the same point.
_SAME_POINT = 0.02


@dataclass(frozen=True, eq=False)
class Corrections:
    """What a user changed in one image's detections. `apply_corrections` carries it out.

    The changes are kept as places, in (row, column) pixels, so they still apply after retraining.
    `names` holds the class that the user gave to the point shown at each of the places `named`.
    `drawn` has the outlines that the user made, and `erased` those that they replaced or deleted.
    Changes to a boundary model's regions are kept apart in `regions`, as a region is no object.
    `volume` has the edits of a volume's 3-D outlines, up to the last that was made in this plane.
    Each method returns new corrections.

    ```python
    corrections = boostviz.Corrections().add((30, 40)).delete(found.points[0])
    ```
    """

    added: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    deleted: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    moved: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 2)))  # from, to
    named: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    names: tuple[str, ...] = ()
    drawn: tuple[Outline, ...] = ()
    erased: tuple[Outline, ...] = ()
    regions: "Corrections | None" = None
    volume: "Corrections | None" = None

    def __len__(self) -> int:
        points = len(self.added) + len(self.deleted) + len(self.moved) + len(self.named)
        apart = len(self.regions or ()) + len(self.volume or ())
        return points + len(self.drawn) + len(self.erased) + apart

    @property
    def of_regions(self) -> "Corrections":
        """The corrections to a boundary model's regions, which may be empty."""
        return self.regions or _NONE

    def add(self, point: ArrayLike, name: str = "") -> Self:
        """Add a point. Adding one just where a detection was deleted takes the deletion back."""
        classed = self.set_class(point, name)
        if (undone := _same(self.deleted, point)).any():
            return replace(classed, deleted=self.deleted[~undone])
        return replace(classed, added=_with(self.added, point))

    def set_class(self, point: ArrayLike, name: str) -> Self:
        """Give a class to a point as it is shown. "" leaves that to the model again."""
        others = ~_same(self.named, point)
        named, names = self.named[others], tuple(compress(self.names, others))
        if name:
            named, names = _with(named, point), (*names, name)
        return replace(self, named=named, names=names)

    def with_class_names(self, rename: Callable[[str], str | None]) -> Self:
        """With each class passed through `rename`. Points added to one that gives None go too."""
        names = [rename(name) for name in self.names]
        kept = np.array([name is not None for name in names], bool)
        added, drawn = self.added, self.drawn
        for place in self.named[~kept]:
            added, gone = added[~_same(added, place)], self._drawn_at(place)
            drawn = tuple(outline for outline in drawn if outline not in gone)
        left = tuple(filter(None, names))
        named, volume = self.named[kept], self.volume and self.volume.with_class_names(rename)
        return replace(self, added=added, drawn=drawn, named=named, names=left, volume=volume)

    def erase(self, outlines: Iterable[Outline]) -> Self:
        """Delete the objects that have these outlines, be they detected or drawn."""
        gone = tuple(outlines)
        drawn = tuple(outline for outline in self.drawn if outline not in gone)
        return replace(self, drawn=drawn, erased=(*self.erased, *gone))

    def draw(self, outline: Outline, name: str = "") -> Self:
        """Add an object with this outline and class."""
        classed = self.set_class(inner_point(outline)[-2:], name)
        return replace(classed, drawn=(*self.drawn, outline))

    def delete(self, point: ArrayLike) -> Self:
        """Delete a point as it is shown, be it detected, added, moved or a drawn outline's."""
        if drawn := self._drawn_at(point):
            return self.set_class(point, "").erase(drawn)
        own = _same(self.moved[:, 1], point)
        # The place is kept for an added point too, or a detection that it covers would reappear.
        place = self.moved[own][0, 0] if own.any() else point
        added = self.added[~_same(self.added, point)]
        deleted = _with(self.deleted, place)
        return replace(
            self.set_class(point, ""), added=added, deleted=deleted, moved=self.moved[~own]
        )

    def move(self, old: ArrayLike, new: ArrayLike) -> Self:
        """Move a point from where it is shown. A drawn outline's point stays in its middle."""
        if self._drawn_at(old):
            return self
        named = np.where(_same(self.named, old)[:, None], new, self.named)
        if (own := _same(self.added, old)).any():
            return replace(self, added=_with(self.added[~own], new), named=named)
        own = _same(self.moved[:, 1], old)
        start = self.moved[own][0, 0] if own.any() else old
        return replace(self, moved=_with(self.moved[~own], np.array([start, new])), named=named)

    def _drawn_at(self, point: ArrayLike) -> list[Outline]:
        middles = np.reshape([inner_point(outline)[-2:] for outline in self.drawn], (-1, 2))
        return list(compress(self.drawn, _same(middles, point)))


_NONE = Corrections()


def _same(points: np.ndarray, point: ArrayLike) -> np.ndarray:
    return np.linalg.norm(points - np.asarray(point), axis=1) < _SAME_POINT


def _with(rows: np.ndarray, row: ArrayLike) -> np.ndarray:
    return np.concatenate([rows, np.asarray(row, float)[None]])
