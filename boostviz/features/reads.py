"""Features that read 8-bit channels at points around a pixel, turned to the pixel's pose.

Angles run from +x (columns) towards +y (rows). Of `2 * turns` poses, pose p < turns points along
the angle 2πp / turns, and pose turns + p is its mirror image about that direction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple, Self

import numpy as np

from boostviz.lanes.pieces import PIECE


class Channel(NamedTuple):
    """A group of planes. Plane d of several looks along the angle d * period / directions."""

    name: str
    directions: int = 1
    period: float = math.pi


class Read(NamedTuple):
    """Where to look one value up: an offset along and across the pixel's pose, and a plane."""

    along: float
    across: float
    channel: int
    direction: int = 0


class Mix(IntEnum):
    """How a feature combines its two reads, a and b."""

    VALUE = 0
    DIFFERENCE = 1
    CONTRAST = 2
    MINIMUM = 3
    MAXIMUM = 4
    MEAN = 5


# Twice a feature is this combination of a, b, |a - b| and 1, so one formula serves every mix.
MIX_TERMS = np.array(
    [(2, 0, 0, 0), (2, -2, 0, 256), (0, 0, 2, 0), (1, 1, -1, 0), (1, 1, 1, 0), (1, 1, 0, 0)],
    np.int16,
)
_MIX_FORMATS = ("{}", "{} − {}", "|{} − {}|", "min({}, {})", "max({}, {})", "mean({}, {})")


@dataclass(frozen=True, eq=False)
class Field:
    """The 8-bit channel images of one window, with `pad` pixels of context on every side.

    In memory the planes follow one another, or are interleaved, with a pixel's values together.
    """

    planes: np.ndarray  # uint8 (planes, h + 2 * pad, w + 2 * pad), with no gaps
    pad: int
    poses: np.ndarray  # uint8 (h, w, bag); may be a broadcast view
    valid: np.ndarray  # bool (h, w): the pixels to score

    shrink: ClassVar[int] = 1  # the side of the block of pixels that each value stands for

    @property
    def nbytes(self) -> int:
        return self.planes.nbytes + 2 * self.valid.nbytes

    @property
    def flat(self) -> np.ndarray:
        return self.planes.ravel("K")

    @property
    def is_interleaved(self) -> bool:
        return not self.planes.flags.c_contiguous

    def positions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Where the window's pixels of the first plane lie in `flat`."""
        _, down, across = self.planes.strides
        return rows.astype(np.int64) * down + columns * across + self.pad * (down + across)


@dataclass(frozen=True, eq=False)
class HalvedField(Field):
    """Its planes, and their `pad`, have one value for each block of 2×2 pixels."""

    phase: tuple[int, int]  # where the window's first pixel lies in its block

    shrink: ClassVar[int] = 2

    def positions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return super().positions(rows + self.phase[0] >> 1, columns + self.phase[1] >> 1)


@dataclass(frozen=True, eq=False)
class ReadTable:
    """Every feature that a model's trees may ask about. Each mixes one or two reads."""

    channels: tuple[Channel, ...]
    turns: int
    mixes: np.ndarray  # uint8 (features,) of Mix
    reads: np.ndarray  # float32 (features, 2, 4): two of Read

    @classmethod
    def of(
        cls, channels: Sequence[Channel], turns: int, features: Sequence[tuple[Mix, Read, Read]]
    ) -> Self:
        mixes = np.array([mix for mix, _, _ in features], np.uint8)
        reads = np.array([pair for _, *pair in features], np.float32)
        return cls(tuple(channels), turns, mixes, reads)

    def __len__(self) -> int:
        return len(self.mixes)

    @cached_property
    def reach(self) -> int:
        """How many pixels away the furthest read is, and so the `pad` that a field needs."""
        return math.ceil(np.hypot(self.reads[..., 0], self.reads[..., 1]).max())

    @cached_property
    def first_planes(self) -> np.ndarray:
        """The first plane of each channel, then the number of planes."""
        return np.cumsum([0, *(channel.directions for channel in self.channels)])

    @cached_property
    def placements(self) -> np.ndarray:
        """Int32 (features, poses, 2, 3): the plane, row offset and column offset of each read."""
        along, across, channel, direction = self.reads.astype(float).transpose(2, 0, 1)[:, :, None]
        channel = channel.astype(int)
        angle = self.angle(np.arange(2 * self.turns))[:, None]
        handedness = np.repeat([1, -1], self.turns)[:, None]
        rows = along * np.sin(angle) + handedness * across * np.cos(angle)
        columns = along * np.cos(angle) - handedness * across * np.sin(angle)
        directions = np.array([entry.directions for entry in self.channels])[channel]
        period = np.array([entry.period for entry in self.channels])[channel]
        turned = _nearest(angle / period * directions) + handedness * direction
        plane = self.first_planes[channel] + turned % directions
        # Each of the three is contiguous, as `offsets` combines them for every size of tile.
        return np.moveaxis(np.array([plane, _nearest(rows), _nearest(columns)], np.int32), 0, -1)

    @cached_property
    def places_and_kinds(self) -> tuple[np.ndarray, ...]:
        """Each (features, 2): numbers for each read's offset, and for its channel and direction."""
        halves = np.moveaxis((self.reads + 0).view(np.int64), 2, 0)  # adding turns -0 into 0
        return tuple(np.unique(half, return_inverse=True)[1].reshape(-1, 2) for half in halves)

    def angle(self, poses: np.ndarray) -> np.ndarray:
        return poses % self.turns * (2 * np.pi / self.turns)

    def offsets(self, field: Field) -> np.ndarray:
        """Int32 (features, poses, 2): each read's distance from the pixel in the flat planes."""
        table = self.shrunk(field.shrink)
        return _offsets(table, table.strides(field))

    def shrunk(self, shrink: int) -> "ReadTable":
        """The same reads, on planes of that much lower a resolution."""
        return self if shrink == 1 else _shrunk(self, shrink)

    def strides(self, field: Field) -> tuple[int, ...]:
        """The field's steps from plane to plane, row to row and column to column."""
        # The kernels check no bounds, so this is what keeps their reads inside the field.
        planes = field.planes
        is_whole = not field.is_interleaved or (
            len(planes) >= PIECE and planes.transpose(1, 2, 0).flags.c_contiguous
        )
        if field.pad < self.reach or len(planes) != self.first_planes[-1] or not is_whole:
            raise ValueError("The field does not fit the table of reads")
        if planes.size >= 2**31:
            raise ValueError("The field is too large; cut it into tiles")
        return planes.strides

    def pair(self, feature: int) -> tuple[Read, ...]:
        """The one or two reads of a feature."""
        used = self.reads[feature, : 1 if self.mixes[feature] == Mix.VALUE else 2].tolist()
        return tuple(Read(a, b, int(channel), int(turn)) for a, b, channel, turn in used)

    def describe(self, feature: int) -> str:
        return _MIX_FORMATS[self.mixes[feature]].format(*map(self._name, self.pair(feature)))

    def _name(self, read: Read) -> str:
        channel = self.channels[read.channel]
        name = channel.name
        if channel.directions > 1:
            name += f" {math.degrees(read.direction * channel.period / channel.directions):.0f}°"
        if read.along or read.across:
            name += f" at ({round(read.along)}, {round(read.across)})"
        return name


def _nearest(values: np.ndarray) -> np.ndarray:
    # Rounding twice keeps float noise from sending halves different ways in different poses.
    return np.rint(np.round(values, 4))


@lru_cache(maxsize=32)
def _shrunk(table: ReadTable, shrink: int) -> ReadTable:
    return replace(table, reads=table.reads / np.array([shrink, shrink, 1, 1], np.float32))


@lru_cache(maxsize=32)
def _offsets(table: ReadTable, strides: tuple[int, ...]) -> np.ndarray:
    plane, rows, columns = np.moveaxis(table.placements, -1, 0)
    return plane * strides[0] + rows * strides[1] + columns * strides[2]
