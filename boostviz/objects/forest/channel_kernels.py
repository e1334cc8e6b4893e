"""The compiled loops behind the object channels."""

import math

import numpy as np
from numba import float32

from boostviz.compiled import kernel
from boostviz.features.filters import halve_rows

# Edges stronger than this step in log brightness count for less than their strength.
_STRONG_EDGE = 0.07


@kernel(error_model="numpy")
def edge_harmonics(logs: np.ndarray, edges: np.ndarray, small: np.ndarray) -> None:
    """The strength m of the bands' common gradient, then m times cos 2θ, sin 2θ, cos 4θ, sin 4θ.

    `logs` is (bands, h + 2, w + 2), and `small` gets the means of 2×2 blocks. `edges` is (5, h, w),
    or (5, 2, w) if only `small` is wanted, which spares the processor's cache.
    """
    width, per_band = edges.shape[2], float32(1 / len(logs))
    near, far = float32(10 / 32), float32(3 / 32)  # Scharr's weights, which favour no direction
    for row in range(logs.shape[1] - 2):
        y = row % edges.shape[1]
        strength, cos2, sin2 = edges[0, y], edges[1, y], edges[2, y]
        cos4, sin4 = edges[3, y], edges[4, y]
        for x in range(width):
            cos2[x] = sin2[x] = 0
        for band in range(len(logs)):
            up, here, down = logs[band, row], logs[band, row + 1], logs[band, row + 2]
            for x in range(width):
                falling, rising = down[x + 2] - up[x], up[x + 2] - down[x]
                dx = near * (here[x + 2] - here[x]) + far * (falling + rising)
                dy = near * (down[x + 1] - up[x + 1]) + far * (falling - rising)
                cos2[x] += dx * dx - dy * dy
                sin2[x] += float32(2) * dx * dy
        for x in range(width):
            power = np.sqrt(cos2[x] * cos2[x] + sin2[x] * sin2[x]) + float32(1e-12)
            c, s, m = cos2[x] / power, sin2[x] / power, np.sqrt(power * per_band)
            m /= np.sqrt(float32(1) + m * float32(1 / _STRONG_EDGE))
            strength[x], cos2[x], sin2[x] = m, m * c, m * s
            cos4[x], sin4[x] = m * (c * c - s * s), float32(2) * m * c * s
        for index in range(len(small) if row % 2 else 0):
            halve_rows(edges[index, y - 1], edges[index, y], small[index, row // 2])


@kernel
def mix_to_bytes(
    planes: tuple[np.ndarray, ...],
    mixes: np.ndarray,
    gain: np.ndarray,
    targets: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Each row of `mixes` weighs five planes, and ends in an offset added after the gain.

    `targets` says which plane of `mixed` each goes to.
    """
    a, b, c, d, e = planes
    for y in range(len(gain)):
        for index in range(len(mixes)):
            of_a, of_b, of_c = mixes[index, 0], mixes[index, 1], mixes[index, 2]
            of_d, of_e, offset = mixes[index, 3], mixes[index, 4], mixes[index, 5] + float32(0.5)
            target = np.uint64(targets[index])
            for x in range(gain.shape[1]):
                total = of_a * a[y, x] + of_b * b[y, x] + of_c * c[y, x] + of_d * d[y, x]
                level = np.int32((total + of_e * e[y, x]) * gain[y, x] + offset)
                mixed[target, y, x] = min(max(level, np.int32(0)), np.int32(255))


@kernel
def double_bytes(plane: np.ndarray, doubled: np.ndarray) -> None:
    """Twice the size, by linear interpolation. OpenCV takes five times as long to be this exact."""
    height, width = plane.shape
    line = np.empty(width + 2, np.uint16)
    for row in range(2 * height):
        here, other = plane[row // 2], plane[min(max(row // 2 + 2 * (row % 2) - 1, 0), height - 1)]
        for x in range(width):
            line[x + 1] = 3 * here[x] + other[x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            doubled[row, 2 * x] = np.uint16(3 * line[x + 1] + line[x] + 8) >> 4
            doubled[row, 2 * x + 1] = np.uint16(3 * line[x + 1] + line[x + 2] + 8) >> 4


@kernel
def steer(harmonics: np.ndarray, light: np.ndarray, turns: int, poses: np.ndarray) -> None:
    """Point each pose along the nearby edges, then turn and mirror it to face the light.

    The second harmonic tells an object's length from its width. The fourth, to which its ends
    and its sides both add, sets the angle far more exactly. `light` has a frame of one pixel.
    """
    width = poses.shape[1]
    best, turn = np.empty(width, np.float32), np.empty(width, np.int32)
    cos, sin = np.empty(turns, np.float32), np.empty(turns, np.float32)
    for k in range(turns):
        cos[k], sin[k] = math.cos(2 * math.pi * k / turns), math.sin(2 * math.pi * k / turns)
    for row in range(len(poses)):
        cos2, sin2 = harmonics[0, row], harmonics[1, row]
        cos4, sin4 = harmonics[2, row], harmonics[3, row]
        for x in range(width):
            best[x], turn[x] = -1e9, 0
        for k in range(turns // 2):
            a, b, c, d = cos[2 * k], sin[2 * k], cos[4 * k % turns], sin[4 * k % turns]
            for x in range(width):
                fit = c * cos4[x] + d * sin4[x] - a * cos2[x] - b * sin2[x]
                turn[x] = np.int32(k) if fit > best[x] else turn[x]
                best[x] = max(fit, best[x])
        up, here, down = light[row], light[row + 1], light[row + 2]
        for x in range(width):
            dx, dy, along = here[x + 2] - here[x], down[x + 1] - up[x + 1], np.uint32(turn[x])
            backwards = dx * cos[along] + dy * sin[along] < 0
            mirrored = backwards != (dy * cos[along] - dx * sin[along] < 0)
            poses[row, x] = along + backwards * (turns // 2) + mirrored * turns
