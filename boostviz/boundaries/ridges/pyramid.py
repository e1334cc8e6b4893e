"""Gaussian pyramids. Pixel i of a level lies on pixel 2i of the level below."""

import cv2
import numpy as np

from boostviz.window import Window

# A window's pyramid agrees with the whole image's only if it starts on a pixel of the top level.
LEVELS = 4


def reduced(plane: np.ndarray, times: int) -> list[np.ndarray]:
    """The plane, and then each of its halvings."""
    levels = [plane]
    for _ in range(times):
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def enlarged(plane: np.ndarray, shape: tuple[int, ...], times: int) -> np.ndarray:
    """Undo `times` halvings of a plane of this shape."""
    for level in reversed(range(times)):
        height, width = (-(-side // 2**level) for side in shape)
        plane = cv2.pyrUp(plane, dstsize=(width, height))
    return plane


def surroundings(window: Window, margin: int, whole: Window, step: int = 2**LEVELS) -> Window:
    """The window with at least `margin` around it, starting on a multiple of `step`."""
    top, left, bottom, right = window.grown(margin)
    return Window(top // step * step, left // step * step, bottom, right).overlap(whole)


def halved(window: Window, times: int) -> Window:
    """The pixels of a higher level that cover a window."""
    top, left, bottom, right = window
    return Window(top >> times, left >> times, -(-bottom >> times), -(-right >> times))
