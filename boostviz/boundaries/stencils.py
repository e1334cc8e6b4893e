"""Parts of the kernels that look at each pixel's eight neighbours, a row at a time."""

import math

import numpy as np
from numba import float32

from boostviz.compiled import kernel

# How far inward from a border the pixel lies that stands in for one past it. A plain 0 or 1 would
# make numba compile `load_rows` once for each.
REPEATED, MIRRORED = np.arange(2)

_SINE = tuple(np.float32(1 / math.factorial(power)) for power in range(11, 0, -2))
_COSINE = tuple(np.float32(1 / math.factorial(power)) for power in range(12, -1, -2))


@kernel
def load_rows(plane: np.ndarray, row: int, inward: int, rows: np.ndarray) -> None:
    """Fill (3, w + 2) with a row and its neighbours. The border is `REPEATED` or `MIRRORED`."""
    height, width = plane.shape
    for k in range(3):
        y = row + k - 1
        y = min(inward, height - 1) if y < 0 else max(y - 1 - inward, 0) if y == height else y
        for x in range(width):
            rows[k, x + 1] = plane[y, x]
        step = min(inward, width - 1)
        rows[k, 0], rows[k, width + 1] = rows[k, 1 + step], rows[k, width - step]


@kernel
def slope_at(rows: np.ndarray, x: int) -> tuple[np.float32, np.float32]:
    """Scharr's x and y derivatives at a column of `load_rows`."""
    falling, rising = rows[2, x + 2] - rows[0, x], rows[0, x + 2] - rows[2, x]
    across, down = rows[1, x + 2] - rows[1, x], rows[2, x + 1] - rows[0, x + 1]
    side, middle = float32(3 / 32), float32(10 / 32)
    return side * (falling + rising) + middle * across, side * (falling - rising) + middle * down


@kernel(fastmath={"contract"})
def sine_and_cosine(angle: np.float32) -> tuple[np.float32, np.float32]:
    """For angles from 0 to π. Unlike the library's functions, these series run as vector code."""
    rest = float32(np.pi / 2) - angle
    sine = cosine = float32(0)
    for term in _COSINE:
        sine = term - rest * rest * sine
    for term in _SINE:
        cosine = term - rest * rest * cosine
    return abs(sine), rest * cosine
