"""Rectangles of pixels."""

from typing import NamedTuple, Self

import numpy as np


class Window(NamedTuple):
    """A rectangle of pixels: rows `top` to `bottom` and columns `left` to `right`.

    As in a slice, the ends are excluded. `array[window.slices]` cuts it from an array.
    """

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Self:
        return cls(0, 0, shape[0], shape[1])

    @classmethod
    def around(cls, points: np.ndarray) -> Self:
        """The smallest window that holds the (n, 2) points, as (row, column)."""
        first, last = np.floor([points.min(axis=0) + 0.5, points.max(axis=0) + 0.5]).astype(int)
        return cls(*first.tolist(), *(last + 1).tolist())

    @property
    def outline(self) -> np.ndarray:
        """Its four outer corners, as (row, column). Pixel centres are at integers."""
        top, left, bottom, right = np.subtract(self, 0.5)
        return np.array([(top, left), (top, right), (bottom, right), (bottom, left)])

    @property
    def shape(self) -> tuple[int, int]:
        return max(0, self.bottom - self.top), max(0, self.right - self.left)

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def origin(self) -> tuple[int, int]:
        return self.top, self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> "Window":
        return Window(
            self.top - margin, self.left - margin, self.bottom + margin, self.right + margin
        )

    def overlap(self, other: "Window") -> "Window":
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Window(top, left, max(top, bottom), max(left, right))

    def moved(self, by: tuple[int, int]) -> "Window":
        return Window(self.top + by[0], self.left + by[1], self.bottom + by[0], self.right + by[1])

    def within(self, outer: "Window") -> "Window":
        """The same pixels, counted from the corner of `outer`."""
        return self.moved((-outer.top, -outer.left))

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of the (n, 2) points, as (row, column), fall on one of these pixels."""
        corners = points + 0.5
        return np.all((corners >= self.origin) & (corners < (self.bottom, self.right)), axis=1)

    def tiles(self, side: int) -> list["Window"]:
        """Cut into near-equal tiles of at most `side` pixels each way, row by row."""
        rows = _cuts(self.top, self.bottom, side)
        columns = _cuts(self.left, self.right, side)
        return [Window(top, left, bottom, right) for top, bottom in rows for left, right in columns]


def _cuts(start: int, stop: int, side: int) -> list[tuple[int, int]]:
    length = stop - start
    parts = -(-length // side)
    return [(start + length * k // parts, start + length * (k + 1) // parts) for k in range(parts)]
