"""An image's lightness and colour differences."""

import numpy as np
from numba import float32
from numpy.polynomial import Chebyshev, Polynomial

from boostviz.compiled import kernel

MOST_FURTHER_BANDS = 6

# From linear sRGB to X, Y and Z, each as a share of daylight's.
_TO_X, _TO_Y, _TO_Z = (
    tuple(map(np.float32, weights))
    for weights in [
        (0.433953, 0.376219, 0.189828),
        (0.212671, 0.71516, 0.072169),
        (0.017758, 0.109477, 0.872765),
    ]
)


def to_tones(pixels: np.ndarray) -> np.ndarray:
    """Float32 (tones, h, w): lightness from 0 to 1, then any colour differences, from the bands."""
    if len(pixels) == 1:
        return np.require(pixels, np.float32, ["C", "W"])
    if len(pixels) == 2:
        return np.array([pixels.mean(axis=0), pixels[0] - pixels[1]])
    further = min(len(pixels) - 3, MOST_FURTHER_BANDS)
    tones = np.empty((3 + further, *pixels.shape[1:]), np.float32)
    _to_lab(
        *np.require(pixels[:3], np.float32, ["C", "W"]).reshape(3, -1), *tones[:3].reshape(3, -1)
    )
    for index, group in enumerate(np.array_split(pixels[3:], further) if further else (), 3):
        tones[index] = group.mean(axis=0) - tones[0]
    return tones


def _power_series(power: float) -> tuple[np.float32, ...]:
    """A polynomial, highest term first, that gives this power of numbers from 0.3 to 1."""
    fitted = Chebyshev.interpolate(lambda x: x**power, 5, (0.3, 1))
    return tuple(fitted.convert(kind=Polynomial).coef[::-1].astype(np.float32))


# Powers are slow, so they are made of square roots and of these.
_FOUR_FIFTHS, _FOUR_THIRDS = _power_series(4 / 5), _power_series(4 / 3)


@kernel(fastmath={"contract"})
def _series(terms: tuple[np.float32, ...], x: np.float32) -> np.float32:
    total = float32(0)
    for term in terms:
        total = total * x + term
    return total


@kernel
def _linear(value: np.float32) -> np.float32:
    value = np.minimum(np.maximum(value, float32(0)), float32(1))
    base = (value + float32(0.055)) * float32(1 / 1.055)
    curved = base * base * _series(_FOUR_FIFTHS, np.sqrt(base))
    return curved if value > float32(0.04045) else value * float32(1 / 12.92)


@kernel
def _perceived(
    weights: tuple[np.float32, ...], red: np.float32, green: np.float32, blue: np.float32
) -> np.float32:
    value = weights[0] * red + weights[1] * green + weights[2] * blue
    root = _series(_FOUR_THIRDS, np.sqrt(np.sqrt(value)))
    return root if value > float32(0.008856) else float32(7.787) * value + float32(16 / 116)


@kernel
def _to_lab(
    reds: np.ndarray,
    greens: np.ndarray,
    blues: np.ndarray,
    light: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
) -> None:
    """CIELAB, with L divided by 100, and a and b by 50."""
    for i in range(len(light)):
        red, green, blue = _linear(reds[i]), _linear(greens[i]), _linear(blues[i])
        x, y = _perceived(_TO_X, red, green, blue), _perceived(_TO_Y, red, green, blue)
        z = _perceived(_TO_Z, red, green, blue)
        light[i] = float32(1.16) * (y - float32(16 / 116))
        a[i], b[i] = float32(10) * (x - y), float32(4) * (y - z)
