"""Many outlines in a few arrays, which kernels go through far faster than Python could."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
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

    pixels: np.ndarray  # bool: every box's pixels, end to end
    offsets: np.ndarray  # (n,) where each box begins in `pixels`
    starts: np.ndarray  # (n, 3)
    ends: np.ndarray  # (n, 3)

    @classmethod
    def of(cls, outlines: Sequence[Outline]) -> Self:
        starts = np.array([(0, *o.origin)[-3:] for o in outlines], np.int64).reshape(-1, 3)
        shapes = np.array([(1, *o.shape)[-3:] for o in outlines], np.int64).reshape(-1, 3)
        lengths = shapes.prod(axis=1)
        pixels = np.concatenate([np.empty(0, bool), *(o.pixels.ravel() for o in outlines)])
        return cls(pixels, np.cumsum(lengths) - lengths, starts, starts + shapes)

    def meeting(self, window: Window, among: np.ndarray) -> np.ndarray:
        """Those of the outlines with these indices whose boxes reach into a window."""
        (_, top, left), (_, bottom, right) = self.starts[among].T, self.ends[among].T
        down = (top < window.bottom) & (bottom > window.top)
        return among[down & (left < window.right) & (right > window.left)]

    def by_tile(self, plane: int, tiles: Sequence[Window]) -> Iterator[tuple[Window, np.ndarray]]:
        """Each tile of a plane, with the indices of the outlines that may have pixels in it."""
        in_plane = np.flatnonzero((self.starts[:, 0] <= plane) & (plane < self.ends[:, 0]))
        strip, in_strip = None, in_plane
        for tile in tiles:
            # Tiles come row by row, so most outlines are ruled out once for a whole row.
            if strip != (strip := tile._replace(left=-(2**62), right=2**62)):
                in_strip = self.meeting(strip, in_plane)
            yield tile, self.meeting(tile, in_strip)


def batches(outlines: Sequence[Outline]) -> list[np.ndarray]:
    """The outlines' indices, in bands down the first axis that are small enough to pack."""
    order = np.argsort([outline.origin[0] for outline in outlines], kind="stable")
    totals = np.array([math.prod(outline.shape) for outline in outlines])[order].cumsum()
    return list(map(np.sort, np.split(order, np.flatnonzero(np.diff(totals // _BATCH_PIXELS)) + 1)))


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
