"""Turning cues into the 8-bit, full-size planes that trees read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import float32, uint16, uint64

from boostviz.compiled import kernel
from boostviz.features.pyramid import LEVELS
from boostviz.window import Window


class Planes(NamedTuple):
    """Planes at a level of the pyramid. Their bytes are the values × gain + offset."""

    values: np.ndarray  # float32 (planes, h, w) or (h, w)
    level: int
    gain: float = 255
    offset: float = 0
    rooted: bool = False  # whether the values' square roots are taken first


def draw_planes(
    groups: Iterable[Planes], computed: Window, wanted: Window, out: np.ndarray
) -> None:
    """Fill the first planes of `out`, which cover `wanted`, from groups that cover `computed`.

    They are enlarged as by `pyramid.enlarged`. Past `computed`, its border is repeated.
    """
    corner, first = wanted.within(computed).origin, 0
    room = _room(*computed.shape)
    for values, level, gain, offset, rooted in groups:
        stack = np.ascontiguousarray(values).reshape(-1, *values.shape[-2:])
        scale = np.float32(gain), np.float32(offset + 0.5), rooted
        _draw(stack, level, *scale, *computed.shape, *corner, *room, out[first:])
        first += len(stack)


def _room(height: int, width: int) -> tuple[np.ndarray, ...]:
    """For one plane as bytes, the same memory as pairs of bytes, and as many sums."""
    pairs, sums = np.empty((2, height * (width // 2 + 2 * 2**LEVELS)), np.uint16)
    return pairs.view(np.uint8), pairs, sums


@kernel
def _draw(
    stack: np.ndarray,
    level: int,
    gain: float,
    offset: float,
    rooted: bool,
    full_height: int,
    full_width: int,
    top: int,
    left: int,
    plane: np.ndarray,
    pairs: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each plane is made and doubled in the cache. Unsigned indices allow vector code."""
    one, two = uint64(1), uint64(2)
    for index in range(len(stack)):
        _, height, width = stack.shape
        stride = width + 2  # with room for a neighbour at each end
        for y in range(height):
            start = uint64(y * stride)
            for x in range(uint64(width)):
                value = np.sqrt(stack[index, y, x]) if rooted else stack[index, y, x]
                plane[start + x] = np.int32(
                    min(max(float32(0), value * gain + offset), float32(255))
                )
        for finer in range(level - 1, -1, -1):
            rows = -(-full_height >> finer)
            for y in range(rows):
                # The weights of three rows are 1, 6 and 1, or else 0, 4 and 4.
                middle, odd = y >> 1, y & 1
                above = middle + 1 if odd else abs(middle - 1)
                a, b = uint64(min(above, height - 1) * stride), uint64(middle * stride)
                c, start = uint64(min(middle + 1, height - 1) * stride), uint64(y * stride + 1)
                outer, inner = uint16(1 + odd), uint16(6 - 2 * odd)
                for x in range(uint64(width)):
                    sums[start + x] = outer * (plane[a + x] + plane[c + x]) + inner * plane[b + x]
                sums[start - one] = sums[start + uint64(width > 1)]
                sums[start + uint64(width)] = sums[start + uint64(width - 1)]
            for x in range(uint64(rows * stride - 2)):
                first = uint16(sums[x] + 6 * sums[x + one] + sums[x + two] + 32) >> 6
                second = uint16(sums[x + one] + sums[x + two] + 8) >> 4
                pairs[x] = first | second << 8
            height, width, stride = rows, -(-full_width >> finer), 2 * stride
        begin, end = uint64(max(0, -left)), uint64(min(out.shape[2], width - left))
        for y in range(out.shape[1]):
            start = uint64(min(max(y + top, 0), height - 1) * stride + left)
            west, east = plane[start + begin], plane[start + end - one]
            for x in range(begin):
                out[index, y, x] = west
            for x in range(begin, end):
                out[index, y, x] = plane[start + x]
            for x in range(end, uint64(out.shape[2])):
                out[index, y, x] = east
