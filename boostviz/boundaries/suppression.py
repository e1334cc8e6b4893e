"""Non-maximum suppression. Orientations run along the boundary, in radians from +x towards +y."""

import cv2
import numpy as np
from numba import njit

# A ridge pixel survives a neighbour that is this much stronger, so near-ties leave no gaps.
_SLACK = 1.01
_RIDGE_SIGMA = 2.0
_RIDGE_RADIUS = 5

REACH = _RIDGE_RADIUS + 1  # context after which a tile's result equals the whole image's


def ridge_orientation(strength: np.ndarray) -> np.ndarray:
    """The direction in which a strength map curves least: float32 (h, w), 0 to pi."""
    side = 2 * _RIDGE_RADIUS + 1
    smooth = cv2.GaussianBlur(strength.astype(np.float32), (side, side), _RIDGE_SIGMA)
    xx, yy, xy = (cv2.Sobel(smooth, cv2.CV_32F, x, y) for x, y in ((2, 0), (0, 2), (1, 1)))
    # Across a ridge the map curves down on the crest, and up on the flanks.
    sign = np.copysign(np.float32(1), -xx - yy)
    angle = np.arctan2(2 * sign * xy, sign * (xx - yy)) / 2
    return np.where(angle < 0, angle + np.float32(np.pi), angle)


def suppress(strength: np.ndarray, orientation: np.ndarray | None = None) -> np.ndarray:
    """Zero every pixel that is weaker than a neighbour across the boundary: float32 (h, w)."""
    if orientation is None:
        orientation = ridge_orientation(strength)
    thinned = np.zeros(strength.shape, np.float32)
    padded = np.pad(strength.astype(np.float32, order="C"), 1, mode="edge")
    angles = np.ascontiguousarray(orientation, np.float32)
    _suppress(padded, np.sin(angles), np.cos(angles), thinned)
    return thinned


@njit(nogil=True, cache=True)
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
