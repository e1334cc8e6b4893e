"""The channels that outline trees read, in patches round objects.

Most compare a pixel with what a rough outline holds, so they mean the same for bright and for dark
objects. Every pixel faces away from the patch's middle, so a read "along" is a read outwards.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from boostviz.boosting.losses import sigmoid
from boostviz.features.reads import Channel, Field
from boostviz.learning.model_file import Stored
from boostviz.objects.outlines.channel_kernels import (
    PIXELWISE,
    WHOLE_OBJECT,
    PatchFrame,
    fill_planes,
)
from boostviz.objects.outlines.patches import PatchShape

MOST_COLOURS = 8  # further bands are averaged in neighbouring groups
_COLOUR_SCALE = 100, 128


@dataclass(frozen=True)
class PatchChannels:
    bands: int
    shape: PatchShape
    turns: int = 32

    @cached_property
    def _scales(self) -> dict[str, tuple[int, int]]:
        colours = range(1, min(self.bands, MOST_COLOURS) + 1) if self.bands > 1 else ()
        return PIXELWISE | WHOLE_OBJECT | {f"colour {band}": _COLOUR_SCALE for band in colours}

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(map(Channel, self._scales))

    @cached_property
    def poses(self) -> np.ndarray:
        """Uint8 (side, side): the pose in which each pixel faces outwards."""
        outwards = np.rint(np.arctan2(*self.shape.offsets) / (2 * np.pi) * self.turns)
        return (outwards % self.turns).astype(np.uint8)

    def store(self) -> Stored:
        return {}

    def stack(self, pixels: np.ndarray, sizes: np.ndarray, rough: np.ndarray, pad: int) -> Field:
        """The patches as one tall field, in which each has a frame of `pad` pixels to itself.

        `pixels` is (n, bands, side, side), and `rough` (n, side, side) margins of the outlines.
        """
        if self.bands > MOST_COLOURS:
            groups = np.array_split(pixels, MOST_COLOURS, axis=1)
            pixels = np.stack([group.mean(axis=1) for group in groups], axis=1)
        count, side = len(pixels), self.shape.side
        framed = side + 2 * pad
        given = np.concatenate([rough[:, None], sigmoid(rough)[:, None], pixels], axis=1)
        planes = np.empty((count, framed**2, len(self.channels)), np.uint8)
        scales = np.array(list(self._scales.values()), np.float32)
        given = given.reshape(count, -1, side**2)
        fill_planes(given, sizes.astype(np.float32), _frame(self.shape, pad), scales, planes)
        poses = np.zeros((count, framed, side), np.uint8)
        poses[:, :side] = self.poses
        tall = planes.reshape(count * framed, framed, -1).transpose(2, 0, 1)
        valid = np.ones((count * framed, side), bool)
        return Field(tall, pad, poses.reshape(-1, side, 1), valid)


@cache
def _frame(shape: PatchShape, pad: int) -> PatchFrame:
    framed = PatchShape(shape.side + 2 * pad, shape.length)
    sources = np.pad(np.arange(shape.side**2).reshape(shape.side, -1), pad, "edge")
    within = np.pad(np.ones((shape.side, shape.side)), pad)
    outwards = framed.offsets / np.hypot(*framed.offsets)
    inwards = np.rint(framed.offsets - 1.2 * outwards + framed.middle)
    order = np.argsort(framed.radii, axis=None, kind="stable")
    indices = sources, order, (inwards[0] * framed.side + inwards[1]).ravel()[order]
    geometry = within, within * np.exp(-2 * framed.radii**2), framed.radii, *outwards
    return PatchFrame(
        framed.side,
        *(own.astype(np.uint32).ravel() for own in indices),
        *(own.astype(np.float32).ravel() for own in geometry),
    )
