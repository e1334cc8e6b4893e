"""Gaussian pyramids. Pixel i of a level lies on pixel 2i of the level below."""

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.window import Window

# A window's pyramid agrees with the whole image's only if it starts on a pixel of the top level.
LEVELS = 4


def reduced(plane: np.ndarray, times: int) -> list[np.ndarray]:
    """The plane, followed by `times` copies that are each half the size of the last."""
    levels = [plane]
    for _ in range(times):
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def enlarged(plane: np.ndarray, shape: tuple[int, ...], times: int) -> np.ndarray:
    """Enlarge a plane that was halved `times` times back to its original `shape`."""
    for level in reversed(range(times)):
        height, width = (-(-side // 2**level) for side in shape)
        plane = cv2.pyrUp(plane, dstsize=(width, height))
    return plane


@kernel
def add_doubled(coarse: np.ndarray, fine: np.ndarray) -> None:
    """Add (n, h, w) planes of one pyramid level, interpolated, to those of the level before."""
    height, width = coarse.shape[1:]
    line = np.empty(width + 1, np.float32)
    half = np.float32(0.5)
    for plane in range(len(fine)):
        for row in range(fine.shape[1]):
            upper, lower = coarse[plane, row // 2], coarse[plane, min((row + 1) // 2, height - 1)]
            for column in range(width):
                line[column] = half * (upper[column] + lower[column])
            line[width] = line[width - 1]
            target = fine[plane, row]
            for column in range(len(target) // 2):
                target[2 * column] += line[column]
                target[2 * column + 1] += half * (line[column] + line[column + 1])
            if len(target) % 2:
                target[-1] += line[width - 1]


def surroundings(window: Window, margin: int, whole: Window, step: int = 2**LEVELS) -> Window:
    """The window with at least `margin` around it, starting on a multiple of `step`."""
    top, left, bottom, right = window.grown(margin)
    return Window(top // step * step, left // step * step, bottom, right).overlap(whole)


def halved(window: Window, times: int) -> Window:
    """The pixels of a higher level that cover a window."""
    top, left, bottom, right = window
    return Window(top >> times, left >> times, -(-bottom >> times), -(-right >> times))
