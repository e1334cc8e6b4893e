"""Non-maximum suppression. Orientations run along the boundary, in radians from +x towards +y."""

import cv2
import numpy as np

from boostviz.boundaries.stencils import MIRRORED, REPEATED, load_rows, sine_and_cosine
from boostviz.compiled import kernel
from boostviz.features.filters import blur, blur_reach

# A ridge pixel survives a neighbour that is this much stronger, so near-ties leave no gaps.
_SLACK = np.float32(1.01)
_RIDGE_SIGMA = 2.0
_PLAIN_SIDE = 7
_TAN_EIGHTH = np.float32(np.tan(np.pi / 8))
_SERIES = tuple(np.float32(1 / odd) for odd in range(15, 0, -2))

REACH = blur_reach(_RIDGE_SIGMA) + 1  # context after which a tile's result equals the whole image's


def ridge_orientation(strength: np.ndarray) -> np.ndarray:
    """The direction in which a strength map curves least: float32 (h, w), 0 to pi."""
    return _least_curved(strength, has_flanks=True)


def crest_orientation(strength: np.ndarray) -> np.ndarray:
    """As `ridge_orientation`, but taking every pixel to be on a crest.

    Suppressing by it keeps more: weak ridges next to strong ones, and some of a ridge's flanks.
    """
    return _least_curved(strength, has_flanks=False)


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
    _suppress(strength, np.ascontiguousarray(orientation, np.float32), thinned)
    return thinned


def _least_curved(strength: np.ndarray, has_flanks: bool) -> np.ndarray:
    terms = np.empty((2, *strength.shape), np.float32)
    _curvature_terms(blur(strength, _RIDGE_SIGMA), has_flanks, *terms)
    return edge_direction(*terms)


@kernel
def _curvature_terms(
    smooth: np.ndarray, has_flanks: bool, xx_less_yy: np.ndarray, twice_xy: np.ndarray
) -> None:
    """From Sobel's second derivatives, with their signs turned where the map curves down."""
    rows = np.empty((3, smooth.shape[1] + 2), np.float32)
    for y in range(len(smooth)):
        load_rows(smooth, y, MIRRORED, rows)
        for x in range(smooth.shape[1]):
            falling, rising = rows[0, x] + rows[2, x + 2], rows[2, x] + rows[0, x + 2]
            # Across a ridge the map curves down on the crest, and up on the flanks.
            on_flank = has_flanks & (falling + rising > np.float32(4) * rows[1, x + 1])
            sign = np.float32(2) if on_flank else np.float32(-2)
            across, down = rows[1, x] + rows[1, x + 2], rows[0, x + 1] + rows[2, x + 1]
            xx_less_yy[y, x] = sign * np.float32(2) * (across - down)
            twice_xy[y, x] = sign * (falling - rising)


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
def _suppress(strength: np.ndarray, angles: np.ndarray, out: np.ndarray) -> None:
    """Reads all eight neighbours and then chooses among them, which runs as vector code."""
    rows = np.empty((3, out.shape[1] + 2), np.float32)
    for y in range(len(out)):
        load_rows(strength, y, REPEATED, rows)
        for x in range(out.shape[1]):
            west, value, east = rows[1, x], rows[1, x + 1], rows[1, x + 2]
            north, south = rows[0, x + 1], rows[2, x + 1]
            falling, rising = (rows[0, x], rows[2, x + 2]), (rows[2, x], rows[0, x + 2])
            right, cosine = sine_and_cosine(angles[y, x])
            by_west, by_east = (south, north) if cosine > 0 else (north, south)
            far_west, far_east = rising if cosine > 0 else falling
            rival = max(
                _between(value, west, by_west, far_west, right, abs(cosine)),
                _between(value, east, by_east, far_east, right, abs(cosine)),
            )
            out[y, x] = value if (value > 0) & (value * _SLACK >= rival) else np.float32(0)


@kernel
def _between(
    own: float, beside: float, under: float, far: float, right: float, down: float
) -> float:
    near = own + right * (beside - own)
    return near + down * (under + right * (far - under) - near)
