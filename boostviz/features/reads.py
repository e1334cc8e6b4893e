"""Features that read 8-bit channels at points around a pixel, turned to the pixel's pose.

Angles run from +x (columns) towards +y (rows). Of `2 * turns` poses, pose p < turns points along
the angle 2πp / turns, and pose turns + p is its mirror image about that direction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

READS_AT_ONCE = 16  # one pose's offsets for so many reads fill a cache line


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
    """The 8-bit channel images of one window, with `pad` pixels of context on every side."""

    planes: np.ndarray  # uint8 (planes, h + 2 * pad, w + 2 * pad), C order
    pad: int
    poses: np.ndarray  # uint8 (h, w, bag); may be a broadcast view
    valid: np.ndarray  # bool (h, w): the pixels to score

    @property
    def nbytes(self) -> int:
        return self.planes.nbytes + 2 * self.valid.nbytes

    def positions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Where the window's pixels lie in the flattened first plane."""
        return (rows.astype(np.int64) + self.pad) * self.planes.shape[2] + columns + self.pad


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
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of one read of each kind, and which two kinds each feature mixes."""
        # Sorted by channel, so that one plane at a time is in the processor's cache.
        reads = np.roll(self.reads.reshape(-1, 4), 2, axis=1)
        _, chosen, pairs = np.unique(reads, return_index=True, return_inverse=True, axis=0)
        return np.pad(chosen, (0, -len(chosen) % READS_AT_ONCE), "edge"), pairs.reshape(-1, 2)

    def angle(self, poses: np.ndarray) -> np.ndarray:
        return poses % self.turns * (2 * np.pi / self.turns)

    def offsets(self, field: Field) -> np.ndarray:
        """Int32 (features, poses, 2): each read's distance from the pixel in the flat planes."""
        return _offsets(self, *self._plane_shape(field))

    def distinct_offsets(self, field: Field) -> np.ndarray:
        """Int32 (groups, poses × READS_AT_ONCE): the `offsets` of the `distinct` reads."""
        return _distinct_offsets(self, *self._plane_shape(field))

    def _plane_shape(self, field: Field) -> tuple[int, ...]:
        # The kernels check no bounds, so this is what keeps their reads inside the field.
        if field.pad < self.reach or len(field.planes) != self.first_planes[-1]:
            raise ValueError("The field does not fit the table of reads")
        if field.planes.size >= 2**31:
            raise ValueError("The field is too large; cut it into tiles")
        return field.planes.shape[1:]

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
def _offsets(table: ReadTable, height: int, width: int) -> np.ndarray:
    plane, rows, columns = np.moveaxis(table.placements, -1, 0)
    return (plane * height + rows) * width + columns


@lru_cache(maxsize=32)
def _distinct_offsets(table: ReadTable, height: int, width: int) -> np.ndarray:
    features, sides = np.divmod(table.distinct[0], 2)
    offsets = _offsets(table, height, width)[features, :, sides]
    groups = offsets.reshape(-1, READS_AT_ONCE, 2 * table.turns).transpose(0, 2, 1)
    return groups.reshape(len(groups), -1)
