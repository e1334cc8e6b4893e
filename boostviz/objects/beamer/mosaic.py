"""Sample pixels and their surroundings in one image, on which a program is quick to try."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boostviz.boosting.sampling import systematic

_CROPS_ACROSS = 16


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Pieces of images side by side. A program that looks past a piece's rim sees another."""

    planes: dict[str, np.ndarray]
    points: np.ndarray  # flat indices into a plane, all far enough in for any post-filter's disc
    positive: np.ndarray  # float64 weights
    negative: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        height, width = next(iter(self.planes.values())).shape
        return height, width

    def thinned(self, count: int, rng: np.random.Generator) -> Self:
        """About `count` of the points, drawn by weight."""
        return self._subset(*systematic(self.positive + self.negative, count, rng))

    def cropped(self, count: int, cell: int, rim: int, rng: np.random.Generator) -> Self:
        """A mosaic of `count` square cells, drawn by weight, unless this one is no larger."""
        side, (height, width) = cell + 2 * rim, self.shape
        if count * side**2 >= height * width or side > min(height, width):
            return self
        places = np.array(np.divmod(self.points, width))
        cells, cell_of = np.unique(
            places[0] // cell * width + places[1] // cell, return_inverse=True
        )
        drawn, weight = systematic(np.bincount(cell_of, self.positive + self.negative), count, rng)
        corners = np.array(np.divmod(cells[drawn], width)) * cell - rim
        corners = corners.clip(0, [[height - side], [width - side]])

        slot_of = np.full(len(cells), -1)
        slot_of[drawn] = np.arange(len(drawn))
        kept = np.flatnonzero(slot_of[cell_of] >= 0)
        slots = slot_of[cell_of[kept]]
        rows, columns = (
            places[:, kept] - corners[:, slots] + np.multiply(np.divmod(slots, _CROPS_ACROSS), side)
        )
        filled = np.resize(np.arange(len(drawn)), (-(-len(drawn) // _CROPS_ACROSS), _CROPS_ACROSS))

        def rearranged(plane: np.ndarray) -> np.ndarray:
            crops = sliding_window_view(plane, (side, side))[corners[0, filled], corners[1, filled]]
            return crops.transpose(0, 2, 1, 3).reshape(-1, _CROPS_ACROSS * side)

        return replace(
            self._subset(kept, weight[slots]),
            planes={name: rearranged(plane) for name, plane in self.planes.items()},
            points=rows * _CROPS_ACROSS * side + columns,
        )

    def _subset(self, kept: np.ndarray, weight: np.ndarray) -> Self:
        positive, negative = self.positive[kept] * weight, self.negative[kept] * weight
        return replace(self, points=self.points[kept], positive=positive, negative=negative)
