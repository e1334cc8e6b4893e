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
_TAN_EIGHTH = np.float32(np.tan(np.pi / 8))
_SERIES = tuple(np.float32(1 / odd) for odd in range(15, 0, -2))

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


def edge_direction(xx_less_yy: np.ndarray, twice_xy: np.ndarray) -> np.ndarray:
    """The direction, from 0 to pi, in which a float32 structure tensor is least."""
    direction = np.empty(twice_xy.shape, np.float32)
    _edge_direction(xx_less_yy.ravel(), twice_xy.ravel(), direction.ravel())
    return direction


def suppress(strength: np.ndarray, orientation: np.ndarray | None = None) -> np.ndarray:
    """Zero every pixel that is weaker than a neighbour across the boundary: float32 (h, w)."""
    strength = np.ascontiguousarray(strength, np.float32)
    if orientation is None:
        orientation = ridge_orientation(strength)
        # A plain, such as a few trees make of a clear sky, has no ridge to follow.
        is_plain = strength <= cv2.erode(strength, np.ones((_PLAIN_SIDE, _PLAIN_SIDE), np.uint8))
        return suppress(strength, orientation) * ~is_plain
    thinned = np.empty(strength.shape, np.float32)
    padded = np.pad(strength, 1, mode="edge")
    angles = np.ascontiguousarray(orientation, np.float32)
    _suppress(padded, np.sin(angles), np.cos(angles), thinned)
    return thinned


def _curvatures(strength: np.ndarray) -> list[np.ndarray]:
    bell = gaussian(_RIDGE_SIGMA, _RIDGE_RADIUS)
    smooth = cv2.sepFilter2D(np.asarray(strength, np.float32), -1, bell, bell)
    return [cv2.Sobel(smooth, cv2.CV_32F, x, y) for x, y in ((2, 0), (0, 2), (1, 1))]


def _highest_curvature(xx_less_yy: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return edge_direction(-xx_less_yy, -2 * xy)


@kernel(error_model="numpy")
def _edge_direction(cosine: np.ndarray, sine: np.ndarray, out: np.ndarray) -> None:
    """NumPy's arctangent is slow, so this sums its series from the nearest multiple of 45°."""
    zero, one, right_angle = np.float32(0), np.float32(1), np.float32(np.pi / 2)
    for i in range(len(out)):
        x, y = abs(cosine[i]), abs(sine[i])
        low, high = min(x, y), max(x, y)
        is_steep = low > _TAN_EIGHTH * high
        top, bottom = (low - high, low + high) if is_steep else (low, high)
        ratio, series = top / bottom if high > 0 else zero, zero
        for term in _SERIES:
            series = term - ratio * ratio * series
        angle = ratio * series + (np.float32(np.pi / 4) if is_steep else zero)
        angle = right_angle - angle if y > x else angle
        angle = np.float32(np.pi) - angle if np.copysign(one, cosine[i]) < 0 else angle
        out[i] = np.copysign(angle, sine[i]) * np.float32(0.5) + right_angle


@kernel
def _suppress(padded: np.ndarray, sine: np.ndarray, cosine: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        _suppress_row(
            padded[row], padded[row + 1], padded[row + 2], sine[row], cosine[row], out[row]
        )


@kernel
def _suppress_row(
    above: np.ndarray,
    here: np.ndarray,
    below: np.ndarray,
    sine: np.ndarray,
    cosine: np.ndarray,
    out: np.ndarray,
) -> None:
    """Reads all eight neighbours and then chooses among them, which runs as vector code."""
    for x in range(len(out)):
        west, value, east = here[x], here[x + 1], here[x + 2]
        north, south = above[x + 1], below[x + 1]
        falling, rising = (above[x], below[x + 2]), (below[x], above[x + 2])
        falls = (cosine[x] > 0) == (sine[x] < 0)
        by_west, by_east = (north, south) if falls else (south, north)
        far_west, far_east = falling if falls else rising
        down, right = abs(cosine[x]), abs(sine[x])
        rival = max(
            _between(value, west, by_west, far_west, right, down),
            _between(value, east, by_east, far_east, right, down),
        )
        out[x] = value if (value > 0) & (value * _SLACK >= rival) else 0


@kernel(inline="always")
def _between(
    own: float, beside: float, under: float, far: float, right: float, down: float
) -> float:
    near = own + right * (beside - own)
    return near + down * (under + right * (far - under) - near)
