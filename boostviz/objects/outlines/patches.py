"""Square patches round objects, in which every object has the same place and the same length."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import uint64

from boostviz.compiled import kernel
from boostviz.data.annotations.outline import Outline
from boostviz.data.image import Image
from boostviz.features.filters import fill_gaps
from boostviz.window import Window

_MOST_TAPS = 4  # each way, in one pixel of a patch
_CELL = 768  # image pixels; the objects in one cell share a read of the image


@dataclass(frozen=True)
class PatchShape:
    side: int
    length: float  # of the object, in the patch's pixels

    @property
    def middle(self) -> float:
        return (self.side - 1) / 2

    @property
    def offsets(self) -> np.ndarray:
        """(2, side, side): each pixel's row and column, counted from the middle."""
        return np.indices((self.side, self.side)) - self.middle

    @property
    def radii(self) -> np.ndarray:
        """Float32 (side, side): each pixel's distance from the middle, in object lengths."""
        return (np.hypot(*self.offsets) / self.length).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Patches:
    """Where the patches of some objects lie in an image."""

    shape: PatchShape
    centres: np.ndarray  # (n, 2)
    sizes: np.ndarray  # (n,): the objects' lengths in the image

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def steps(self) -> np.ndarray:
        """Image pixels from one pixel of each patch to the next."""
        return self.sizes / self.shape.length

    @property
    def places(self) -> np.ndarray:
        """(n, 2, side): the image's row for each row of a patch, and the same for the columns."""
        along = np.arange(self.shape.side) - self.shape.middle
        return self.centres[:, :, None] + self.steps[:, None, None] * along

    def read(self, image: Image) -> np.ndarray:
        """Float32 (n, channels, side, side). Beyond the image, its border is repeated."""
        places, steps = self.places, self.steps
        pixels = np.empty((len(self), image.channels, self.shape.side, self.shape.side), np.float32)
        for group in neighbourhoods(self.centres):
            corners = np.array([places[group, :, 0].min(axis=0), places[group, :, -1].max(axis=0)])
            around = Window.around(corners.clip(0, np.subtract(image.shape, 1)))
            window = around.grown(2 + int(steps[group].max())).overlap(Window.whole(image.shape))
            values = np.ascontiguousarray(image.read(window))[None]
            _resample(values, *window.origin, places, steps, group, pixels)
        for index in np.flatnonzero(np.isnan(pixels[:, 0]).any(axis=(1, 2))):
            pixels[index] = fill_gaps(pixels[index], ~np.isnan(pixels[index, 0]))
        return pixels

    def carried(self, values: np.ndarray, seen: "Patches") -> np.ndarray:
        """Float32 (n, side, side): values in other patches round the same objects, in these."""
        places = (self.places - seen.centres[..., None]) / seen.steps[:, None, None]
        carried = np.empty((len(self), 1, self.shape.side, self.shape.side), np.float32)
        steps, every = np.ones(len(self)), np.arange(len(self))
        _resample(values[..., None], 0, 0, places + seen.shape.middle, steps, every, carried)
        return carried[:, 0]

    def covered(self, outlines: Iterable[Outline]) -> np.ndarray:
        """Bool (n, side, side): the pixels of each patch that lie in the outline given for it."""
        inside = np.empty((len(self), self.shape.side, self.shape.side), bool)
        for outline, lines, out in zip(outlines, self.places, inside, strict=True):
            nearest = np.rint(lines.T - outline.origin).astype(int)
            within = nearest.clip(0, np.subtract(outline.pixels.shape, 1))
            out[:] = outline.pixels[np.ix_(*within.T)] & np.outer(*(nearest == within).T)
        return inside


def neighbourhoods(points: np.ndarray, most: int = 256) -> list[np.ndarray]:
    """The indices of the points, in groups of at most `most` that lie close together."""
    cells = np.floor(points / _CELL)
    order = np.lexsort((*points.T[::-1], *cells.T[::-1]))
    groups = np.split(order, 1 + np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1)))
    return [group[start : start + most] for group in groups for start in range(0, len(group), most)]


@kernel(inline="always")
def neighbours(place: float, first: int, count: int) -> tuple[int, int, np.float32]:
    """The two of `count` pixels, from `first`, that flank a place, and the second one's share."""
    below = int(np.floor(place))
    low, high = min(max(below - first, 0), count - 1), min(max(below + 1 - first, 0), count - 1)
    return low, high, np.float32(place - below)


@kernel
def _resample(
    values: np.ndarray,
    top: int,
    left: int,
    places: np.ndarray,
    steps: np.ndarray,
    chosen: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Each pixel of the chosen patches is the mean of a few interpolated points within it.

    `values` is (images, h, w, channels), with one image for all the patches or one for each.
    """
    (_, height, width, channels), side = values.shape, places.shape[2]
    line = np.empty(width * channels, np.float32)
    lefts, rights = np.empty((_MOST_TAPS, side), np.uint32), np.empty((_MOST_TAPS, side), np.uint32)
    shares = np.empty((_MOST_TAPS, side), np.float32)
    flat = values.reshape(len(values), height, width * channels)
    for index in chosen:
        step, image = steps[index], min(index, len(values) - 1)
        taps = min(int(step + 0.8), _MOST_TAPS) if step > 1 else 1
        for tap in range(taps):
            for x in range(side):
                place = places[index, 1, x] + step * ((tap + 0.5) / taps - 0.5)
                before, after, shares[tap, x] = neighbours(place, left, width)
                lefts[tap, x], rights[tap, x] = before * channels, after * channels
        first, end = uint64(lefts[0, 0]), uint64(rights[taps - 1, side - 1] + channels)
        weight = np.float32(1 / taps**2)
        for y in range(side):
            for at in range(first, end):
                line[at] = 0
            for tap in range(taps):
                place = places[index, 0, y] + step * ((tap + 0.5) / taps - 0.5)
                above, below, share = neighbours(place, top, height)
                for at in range(first, end):
                    upper, lower = flat[image, above, at], flat[image, below, at]
                    line[at] += weight * (upper + share * (lower - upper))
            for channel in range(uint64(channels)):  # type: ignore[call-overload]
                for x in range(side):
                    total = np.float32(0)
                    for tap in range(taps):
                        a, b = line[lefts[tap, x] + channel], line[rights[tap, x] + channel]
                        total += a + shares[tap, x] * (b - a)
                    pixels[index, channel, y, x] = total
