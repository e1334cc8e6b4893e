"""What a sample of its pixels says about an image: its transparency, and its black and white.

Nothing here depends on how the scene is stored, and the sample is the same set of pixels when
the image is mirrored or given a quarter turn.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boostviz.window import Window

SMALL_AREA = 2**24  # images up to this size are read whole, and larger ones in blocks
_BLOCKS, _BLOCK_SIDE = 8, 48
_TAIL = 0.001
_LEAST_STEPS = 64
_OPAQUE = (1, 255, 4080, 4095, 65280, 65535)
_WHOLE_STEPS = (257, 256, 16, 1)  # what one level of 8-bit data becomes in a wider type


class Levels(NamedTuple):
    black: float
    white: float
    # Floats that are whole multiples of 1 / denominator are rounded back to those integers, so
    # that they read, bit for bit, as the integer image does.
    denominator: int = 1


@lru_cache(maxsize=256)
def _spread(length: int, count: int) -> np.ndarray:
    """About `count` evenly spaced indices, the same from either end."""
    if length <= count:
        return np.arange(length)
    half = (2 * np.arange(count // 2) + 1) * length // (2 * count)
    return np.concatenate([half, length - 1 - half[::-1]])


def take_sample(read: Callable[[Window], np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """(pixels, bands) from a regular grid, or from a regular grid of blocks."""
    whole = Window.whole(shape)
    if whole.area <= SMALL_AREA:
        rows, columns = (_spread(side, min(max(64, side // 8 * 2), 256)) for side in shape)
        pixels = read(whole)
        return pixels[rows].take(columns, axis=1).reshape(-1, pixels.shape[2])
    tops, lefts = (_spread(max(1, side - _BLOCK_SIDE + 1), _BLOCKS).tolist() for side in shape)
    windows = [Window(t, x, t + _BLOCK_SIDE, x + _BLOCK_SIDE) for t in tops for x in lefts]
    blocks = [read(window.overlap(whole)).copy() for window in windows]
    return np.concatenate([block.reshape(-1, block.shape[2]) for block in blocks])


def ends_in_alpha(sample: np.ndarray, tagged: bool) -> bool:
    """Whether the last band is transparency. Tags mislead: infrared is often saved as alpha."""
    if sample.shape[1] not in (2, 4):
        return False
    band = sample[:, -1]
    shown = band[band > 0]
    if not len(shown):
        return tagged
    top = shown.max().item()
    return (tagged or top in _OPAQUE) and bool(np.count_nonzero(shown == top) >= 0.6 * len(shown))


def is_grey(pixels: np.ndarray) -> np.ndarray:
    """Which pixels have three equal bands."""
    return (pixels[..., 0] == pixels[..., 1]) & (pixels[..., 0] == pixels[..., 2])


def find_levels(sample: np.ndarray) -> Levels:
    """Black and white for the valid (pixels, channels) of a sample."""
    if not sample.size:
        return Levels(0.0, 1.0)
    values = np.sort(sample.astype(np.result_type(sample, np.int32), copy=False), axis=None)
    tail = int(len(sample) * _TAIL) * sample.shape[1]
    low, high = float(values[tail]), float(values[-1 - tail])
    if low == high:  # a few marks on a flat ground
        high = float(values[-1])
    step, denominator = (1.0, 1) if sample.itemsize == 1 else _step(values)
    if denominator > 1:
        low, high = round(low * denominator), round(high * denominator)
    # A pedestal is removed gradually, so that similar images never get very different levels.
    black = low if low < 0 else max(0.0, high - (max(4 * (high - low), 256 * step) or high))
    white = max(high, black + _LEAST_STEPS * step)
    white = white if white > black else black + 1
    return Levels(black / denominator, white / denominator, denominator)


def _step(ordered: np.ndarray) -> tuple[float, int]:
    """The data's quantisation step (0 if it has none), in units of 1 / the second value."""
    values = np.append(ordered[:: max(1, len(ordered) // 512)], ordered[-16:]).astype(float)
    fractions = ordered.dtype.kind == "f" and np.abs(values).max() <= 1
    for denominator in (255, 4095, 65535) if fractions else (1,):
        whole = np.rint(values * denominator)
        if (np.abs(values * denominator - whole) <= 3e-7 * np.abs(whole)).all():
            return next(step for step in _WHOLE_STEPS if not (whole % step).any()), denominator
    return 0.0, 1
