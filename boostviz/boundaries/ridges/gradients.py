"""The gradient's structure tensor, its size in four directions, and the poses that face it."""

import numpy as np
from numba import float32

from boostviz.boundaries.stencils import MIRRORED, load_rows, sine_and_cosine, slope_at
from boostviz.compiled import kernel

TURNS = 32


def gradient_tensor(light: np.ndarray, colours: np.ndarray | None = None) -> np.ndarray:
    """Float32 (4, h, w): xx + yy, xx - yy and 2xy, and the size of the colours' gradient alone.

    xx, yy and xy are products of the derivatives, summed over the lightness and the colours.
    """
    tensor = np.empty((4, *light.shape), np.float32)
    _gradient_tensor(light, tensor[:0] if colours is None else colours, tensor)
    return tensor


def gradient_sizes(tensor: np.ndarray) -> np.ndarray:
    """Float32 (5, h, w): across edges that run along 0°, 45°, 90° and 135°, and then in all."""
    sizes = np.empty((5, *tensor.shape[1:]), np.float32)
    _gradient_sizes(tensor.reshape(len(tensor), -1), sizes.reshape(5, -1))
    return sizes


def facing_poses(angle: np.ndarray, light: np.ndarray) -> np.ndarray:
    """Uint8 (h, w): poses along the edge, with the lighter side always on the same hand."""
    poses = np.empty(angle.shape, np.uint8)
    _facing_poses(angle, np.ascontiguousarray(light), poses)
    return poses


@kernel
def _gradient_tensor(light: np.ndarray, colours: np.ndarray, tensor: np.ndarray) -> None:
    height, width = light.shape
    rows = np.empty((3, width + 2), np.float32)
    for y in range(height):
        total, contrast, twist = tensor[0, y], tensor[1, y], tensor[2, y]
        for x in range(width):
            total[x] = contrast[x] = twist[x] = 0
        for tone in range(len(colours) + 1):
            is_light = tone == len(colours)
            for x in range(width if is_light else 0):
                tensor[3, y, x] = np.sqrt(total[x])
            load_rows(light if is_light else colours[tone], y, MIRRORED, rows)
            for x in range(width):
                right, down = slope_at(rows, x)
                total[x] += right * right + down * down
                contrast[x] += right * right - down * down
                twist[x] += (right + right) * down


@kernel
def _gradient_sizes(tensor: np.ndarray, sizes: np.ndarray) -> None:
    for direction in range(5):
        part = tensor[1 + direction % 2]
        whole = float32(1 if direction == 4 else 0.5)
        share = float32(0 if direction == 4 else -0.5 if direction < 2 else 0.5)
        for i in range(len(part)):
            sizes[direction, i] = np.sqrt(abs(whole * tensor[0, i] + share * part[i]))


@kernel
def _facing_poses(angle: np.ndarray, light: np.ndarray, poses: np.ndarray) -> None:
    rows = np.empty((3, light.shape[1] + 2), np.float32)
    for y in range(len(light)):
        load_rows(light, y, MIRRORED, rows)
        for x in range(light.shape[1]):
            (right, down), (sine, cosine) = slope_at(rows, x), sine_and_cosine(angle[y, x])
            steps = np.int32(angle[y, x] * float32(TURNS / 2 / np.pi) + float32(0.5))
            poses[y, x] = (steps + TURNS // 2 * (down * cosine < right * sine)) & (TURNS - 1)
