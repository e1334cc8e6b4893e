"""Small filters that channels are built from. All take float32 planes and mirror the border."""

import math

import cv2
import numpy as np

_FILL_SIGMA = 4.0


def blur_reach(sigma: float) -> int:
    return math.ceil(2.5 * sigma)


FILL_REACH = blur_reach(_FILL_SIGMA)


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur that looks `blur_reach(sigma)` pixels each way."""
    side = 2 * blur_reach(sigma) + 1
    return cv2.GaussianBlur(plane, (side, side), sigma, borderType=cv2.BORDER_REFLECT)


def fill_gaps(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Fill (channels, h, w) pixels where not `valid`, so that a gap makes no edge of its own."""
    if valid.all():
        return pixels
    known = np.where(valid, pixels, np.float32(0))
    support = blur(valid.astype(np.float32), _FILL_SIGMA)
    # Fades to mid grey where no data is near.
    nearby = np.stack([(blur(plane, _FILL_SIGMA) + 5e-4) / (support + 1e-3) for plane in known])
    return np.where(valid, pixels, nearby)
