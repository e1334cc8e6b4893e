"""Small filters that channels are built from, on float32 arrays whose last two axes are an image.

OpenCV rounds the end of a row differently from its middle. These give each pixel the same bits
wherever a tile is cut, so that no threshold can turn tiling into a different detection.
"""

import math
from functools import cache

import numpy as np

from boostviz.compiled import kernel

_FILL_SIGMA = 4.0


def gaussian_radius(sigma: float) -> int:
    return math.ceil(3 * sigma)


def gaussian(sigma: float, radius: int | None = None) -> np.ndarray:
    """A one-dimensional Gaussian of unit sum, cut at `radius` or else at three deviations."""
    radius = gaussian_radius(sigma) if radius is None else radius
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-3)) ** 2)
    return bell / bell.sum()


def blur_reach(sigma: float) -> int:
    return math.ceil(2.5 * sigma)


FILL_REACH = blur_reach(_FILL_SIGMA)


def blur(planes: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur that looks `blur_reach(sigma)` pixels each way and mirrors the border."""
    blurred = np.empty(planes.shape, np.float32)
    _blur(_stack(planes), _half_bell(sigma), _stack(blurred))
    return blurred


def halve(planes: np.ndarray) -> np.ndarray:
    """The mean of each 2×2 block. An odd last row or column is dropped."""
    *others, height, width = planes.shape
    halved = np.empty((*others, height // 2, width // 2), np.float32)
    _halve(_stack(planes), _stack(halved))
    return halved


def double(planes: np.ndarray) -> np.ndarray:
    """Twice the size, by linear interpolation."""
    *others, height, width = planes.shape
    doubled = np.empty((*others, 2 * height, 2 * width), np.float32)
    _double(_stack(planes), _stack(doubled))
    return doubled


def fill_gaps(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Fill (channels, h, w) pixels where not `valid`, so that a gap makes no edge of its own."""
    if valid.all():
        return pixels
    known = blur(np.where(valid, pixels, np.float32(0)), _FILL_SIGMA)
    # Fades to mid grey where no data is near.
    return np.where(valid, pixels, (known + 5e-4) / (blur(valid, _FILL_SIGMA) + 1e-3))


def _stack(planes: np.ndarray) -> np.ndarray:
    shape = math.prod(planes.shape[:-2]), *planes.shape[-2:]
    return np.ascontiguousarray(planes, np.float32).reshape(shape)


@cache
def _half_bell(sigma: float) -> np.ndarray:
    return gaussian(sigma, blur_reach(sigma))[blur_reach(sigma) :].astype(np.float32)


@kernel(inline="always")
def _mirrored(index: int, length: int) -> int:
    if not 0 <= index < length:
        index %= 2 * length
    return min(index, 2 * length - 1 - index)


@kernel
def _blur(planes: np.ndarray, bell: np.ndarray, blurred: np.ndarray) -> None:
    reach, (_, height, width) = len(bell) - 1, planes.shape
    line = np.empty(width + 2 * reach, np.float32)
    middle = line[reach:]
    for index in range(len(planes)):
        for row in range(height if width else 0):
            here, out, weight = planes[index, row], blurred[index, row], bell[0]
            for x in range(width):
                middle[x] = weight * here[x]
            for tap in range(1, reach + 1):
                above, weight = planes[index, _mirrored(row - tap, height)], bell[tap]
                below = planes[index, _mirrored(row + tap, height)]
                for x in range(width):
                    middle[x] += weight * (above[x] + below[x])
            for tap in range(1, reach + 1):
                line[reach - tap] = middle[_mirrored(-tap, width)]
                middle[width - 1 + tap] = middle[_mirrored(width - 1 + tap, width)]
            weight = bell[0]
            for x in range(width):
                out[x] = weight * middle[x]
            for tap in range(1, reach + 1):
                left, right, weight = line[reach - tap :], line[reach + tap :], bell[tap]
                for x in range(width):
                    out[x] += weight * (left[x] + right[x])


@kernel
def _halve(planes: np.ndarray, halved: np.ndarray) -> None:
    for index in range(len(planes)):
        for row in range(halved.shape[1]):
            halve_rows(planes[index, 2 * row], planes[index, 2 * row + 1], halved[index, row])


@kernel(inline="always")
def halve_rows(upper: np.ndarray, lower: np.ndarray, halved: np.ndarray) -> None:
    for x in range(len(halved)):
        left, right = upper[2 * x] + lower[2 * x], upper[2 * x + 1] + lower[2 * x + 1]
        halved[x] = np.float32(0.25) * (left + right)


@kernel
def _double(planes: np.ndarray, doubled: np.ndarray) -> None:
    _, height, width = planes.shape
    line = np.empty(width + 2, np.float32)
    near, far = np.float32(0.75), np.float32(0.25)
    for index in range(len(planes)):
        for row in range(2 * height):
            here, out = planes[index, row // 2], doubled[index, row]
            other = planes[index, _mirrored(row // 2 + 2 * (row % 2) - 1, height)]
            for x in range(width):
                line[x + 1] = near * here[x] + far * other[x]
            line[0], line[width + 1] = line[1], line[width]
            for x in range(width):
                out[2 * x] = near * line[x + 1] + far * line[x]
                out[2 * x + 1] = near * line[x + 1] + far * line[x + 2]
