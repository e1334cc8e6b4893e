"""Many outlines in a few arrays, which kernels go through far faster than Python could."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from boostviz.data.annotations.outline import Outline
from boostviz.results.columns import (
    Columns,
    Subject,
    outlined_rows,
    outlines_in,
    pixels_in,
    sizes_in,
)
from boostviz.window import Window

_BATCH_PIXELS = 2**25


class PackedOutlines(NamedTuple):
    """Boxes are (plane, row, column). An outline in a plane is one voxel deep, in plane 0."""

    pixels: np.ndarray  # bool: every box's pixels, end to end, and one spare
    offsets: np.ndarray  # (n,) where each box begins in `pixels`
    starts: np.ndarray  # (n, 3)
    ends: np.ndarray  # (n, 3)

    @classmethod
    def of(cls, outlines: Sequence[Outline], batch: "OutlineBatch") -> Self:
        rows, starts, ends = batch
        lengths = (ends - starts).prod(axis=1)
        boxes = [outlines[row].pixels for row in rows.tolist()]
        pixels = np.concatenate([*boxes, np.zeros(1, bool)], axis=None)
        return cls(pixels, np.cumsum(lengths) - lengths, starts, ends)

    @property
    def areas(self) -> np.ndarray:
        return np.add.reduceat(self.pixels, self.offsets, dtype=np.int64)

    def by_tile(self, plane: int, tiles: Sequence[Window]) -> Iterator[tuple[Window, np.ndarray]]:
        """Each tile of a plane, with the indices of the outlines that may have pixels in it."""
        (first, top, left), (last, bottom, right) = self.starts.T, self.ends.T
        # Tiles come row by row, so most outlines are ruled out once for a whole row.
        for (upper, lower), strip in groupby(tiles, attrgetter("top", "bottom")):
            near = np.flatnonzero((top < lower) & (bottom > upper))
            near = near[(first[near] <= plane) & (plane < last[near])]
            for tile in strip:
                yield tile, near[(left[near] < tile.right) & (right[near] > tile.left)]


class OutlineBatch(NamedTuple):
    """Some outlines of a list, and their boxes as `PackedOutlines` has them."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def batches(outlines: Sequence[Outline], axes: int) -> list[OutlineBatch]:
    """Bands down the first of the image's `axes`, each small enough to pack."""
    starts, shapes = np.zeros((len(outlines), 3), np.int64), np.ones((len(outlines), 3), np.int64)
    for name, values in (("origin", starts), ("shape", shapes)):
        numbers = chain.from_iterable(map(attrgetter(name), outlines))
        values[:, -axes:] = np.fromiter(numbers, np.int64).reshape(len(outlines), axes)
    order = starts[:, -axes].argsort(kind="stable")
    totals = shapes.prod(axis=1)[order].cumsum()
    bands = map(np.sort, np.split(order, np.flatnonzero(np.diff(totals // _BATCH_PIXELS)) + 1))
    return [OutlineBatch(rows, starts[rows], starts[rows] + shapes[rows]) for rows in bands]


def outlines_or_discs(table: Columns, image: Subject, size: float | None) -> list[Outline]:
    """Each object's outline. Where it has none, a disc or ball as wide as the object stands in.

    `size` is the width of the objects that have no size of their own. Without it, they are a pixel.
    """
    outlines = outlines_in(table)
    bare = np.flatnonzero(~outlined_rows(table))
    radii = np.round(sizes_in(table, size or 1)[bare]) / 2
    centres = pixels_in(table)[bare, -len(image.shape) :]
    steps = spacing_of(image)[0]
    stretch = tuple(np.append(steps[:-2] / steps[-1], [1, 1]).tolist())
    for row, centre, radius in zip(bare, centres.tolist(), radii.tolist(), strict=True):
        disc = _disc(radius, stretch)
        origin = (middle - side // 2 for middle, side in zip(centre, disc.shape, strict=True))
        outlines[row] = Outline(tuple(origin), disc)
    return outlines


def spacing_of(image: Subject) -> tuple[np.ndarray, str]:
    """A pixel's length along each axis, and the unit of those lengths.

    A volume is measured in voxels unless its file also says how far apart the planes are.
    """
    stated, axes = image.calibration, len(image.shape)
    if stated is None or (axes == 3 and not stated.plane_spacing):
        return np.ones(axes), "px"
    unit, metres = stated.length_unit
    return np.array([stated.plane_spacing or 0, stated.height, stated.width])[-axes:] / metres, unit


@lru_cache(maxsize=256)
def _disc(radius: float, stretch: tuple[float, ...]) -> np.ndarray:
    """`stretch` has a pixel's relative length along each axis."""
    reaches = (int(radius / step) for step in stretch)
    offsets = np.ogrid[tuple(slice(-reach, reach + 1) for reach in reaches)]
    squares = sum((along * step) ** 2 for along, step in zip(offsets, stretch, strict=True))
    return np.asarray(squares <= radius**2)
