"""The pixels of one object, in a plane or a volume."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Outline:
    """The pixels of one object: a box of the image, and which pixels in it belong to the object.

    `origin` is the box's first pixel, as (row, column) or (plane, row, column), and `pixels` is a
    bool array of the box's shape. `array[outline.slices][outline.pixels]` gives its values.
    """

    origin: tuple[int, ...]
    pixels: np.ndarray  # bool

    @property
    def shape(self) -> tuple[int, ...]:
        """The sides of its box."""
        return self.pixels.shape

    @property
    def end(self) -> tuple[int, ...]:
        """Just past the box's last pixel."""
        return tuple(np.add(self.origin, self.shape).tolist())

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.origin, self.end))

    @property
    def centre(self) -> np.ndarray:
        return np.argwhere(self.pixels).mean(axis=0) + self.origin


class BitOutline(Outline):
    """A flat outline that takes a bit a pixel, and unpacks its `pixels` whenever they are read."""

    def __init__(self, origin: tuple[int, ...], shape: tuple[int, int]) -> None:
        vars(self)["origin"] = origin
        self._shape, self._bits = shape, np.zeros((shape[0], -(-shape[1] // 8)), np.uint8)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def pixels(self) -> np.ndarray:  # type: ignore[override]
        return np.unpackbits(self._bits, axis=1, count=self._shape[1]).view(bool)

    def include(self, part: Outline) -> None:
        """Add the pixels of an outline that lies in this one's box."""
        top, (left, spare) = (
            part.origin[0] - self.origin[0],
            divmod(part.origin[1] - self.origin[1], 8),
        )
        bits = np.packbits(np.pad(part.pixels, ((0, 0), (spare, 0))) if spare else part.pixels, 1)
        self._bits[top : top + len(bits), left : left + bits.shape[1]] |= bits


def outlines_of(labels: np.ndarray, origin: Sequence[int] | None = None) -> dict[int, Outline]:
    """The outline of each number in a label image, whose first pixel is at `origin`."""
    from scipy.ndimage import find_objects

    corner = origin or (0,) * labels.ndim
    return {
        number: Outline(
            tuple(int(first + side.start) for first, side in zip(corner, box, strict=True)),
            labels[box] == number,
        )
        for number, box in enumerate(find_objects(labels), 1)
        if box
    }


def paint_outlines(
    labels: np.ndarray,
    outlines: Iterable[Outline],
    numbers: Iterable[int],
    origin: Sequence[int] | None = None,
) -> None:
    """Write each outline's number into a label image whose first pixel is at `origin`.

    Later outlines cover earlier ones, and whatever lies outside the label image is left out.
    """
    for outline, number in zip(outlines, numbers, strict=True):
        start = np.subtract(outline.origin, origin or 0)
        first, last = start.clip(0), np.minimum(start + outline.pixels.shape, labels.shape)
        if (first < last).all():
            inside = outline.pixels[tuple(map(slice, first - start, last - start))]
            labels[tuple(map(slice, first, last))][inside] = number
