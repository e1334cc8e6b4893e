"""Non-maximum suppression. Orientations run along the boundary, in radians from +x towards +y."""

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.features.filters import gaussian

# A ridge pixel survives a neighbour that is this much stronger, so near-ties leave no gaps.
_SLACK = 1.01
_RIDGE_SIGMA = 2.0
_RIDGE_RADIUS = 5
_PLAIN_SIDE = 7

REACH = _RIDGE_RADIUS + 1  # context after which a tile's result equals the whole image's


def ridge_orientation(strength: np.ndarray) -> np.ndarray:
    """The direction in which a strength map curves least: float32 (h, w), 0 to pi."""
    xx, yy, xy = _curvatures(strength)
    # Across a ridge the map curves down on the crest, and up on the flanks.
    sign = np.copysign(np.float32(1), -xx - yy)
    return _highest_curvature(sign * (xx - yy), sign * xy)


def crest_orientation(strength: np.ndarray) -> np.ndarray:
    """As `ridge_orientation`, but taking every pixel to be on a crest.

    Suppressing by it keeps more: weak ridges next to strong ones, and some of a ridge's flanks.
    """
    xx, yy, xy = _curvatures(strength)
    return _highest_curvature(xx - yy, xy)


def suppress(strength: np.ndarray, orientation: np.ndarray | None = None) -> np.ndarray:
    """Zero every pixel that is weaker than a neighbour across the boundary: float32 (h, w)."""
    strength = np.ascontiguousarray(strength, np.float32)
    if orientation is None:
        orientation = ridge_orientation(strength)
        # A plain, such as a few trees make of a clear sky, has no ridge to follow.
        is_plain = strength <= cv2.erode(strength, np.ones((_PLAIN_SIDE, _PLAIN_SIDE), np.uint8))
        return suppress(strength, orientation) * ~is_plain
    thinned = np.zeros(strength.shape, np.float32)
    padded = np.pad(strength, 1, mode="edge")
    angles = np.ascontiguousarray(orientation, np.float32)
    _suppress(padded, np.sin(angles), np.cos(angles), thinned)
    return thinned


def _curvatures(strength: np.ndarray) -> list[np.ndarray]:
    bell = gaussian(_RIDGE_SIGMA, _RIDGE_RADIUS)
    smooth = cv2.sepFilter2D(np.asarray(strength, np.float32), -1, bell, bell)
    return [cv2.Sobel(smooth, cv2.CV_32F, x, y) for x, y in ((2, 0), (0, 2), (1, 1))]


def _highest_curvature(xx_less_yy: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return np.arctan2(-2 * xy, -xx_less_yy) / 2 + np.float32(np.pi / 2)


@kernel
def _suppress(padded: np.ndarray, sine: np.ndarray, cosine: np.ndarray, out: np.ndarray) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            y, x = row + 1, column + 1
            value = padded[y, x]
            if not value > 0:
                continue
            down, right = cosine[row, column], -sine[row, column]
            dy, dx = (1 if down > 0 else -1), (1 if right > 0 else -1)
            down, right = abs(down), abs(right)
            rival = 0.0
            for side in (1, -1):
                y1, x1 = y + side * dy, x + side * dx
                near = value + right * (padded[y, x1] - value)
                far = padded[y1, x] + right * (padded[y1, x1] - padded[y1, x])
                rival = max(rival, near + down * (far - near))
            if value * _SLACK >= rival:
                out[row, column] = value
