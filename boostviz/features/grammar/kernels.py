"""The kernels and structuring elements of the grammar's operators. All have odd sides."""

import math
from functools import lru_cache

import numpy as np

from boostviz.features.filters import gaussian

LAWS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "R5": (1, -4, 6, -4, 1),
    "W5": (-1, 2, 0, -2, 1),
}
# The signs of the cells, going down and going across.
VIOLA_JONES = {
    "horizontal-2": ((1,), (1, -1)),
    "vertical-2": ((1, -1), (1,)),
    "horizontal-3": ((1,), (1, -2, 1)),
    "vertical-3": ((1, -2, 1), (1,)),
    "quad": ((1, -1), (1, -1)),
}
VIOLA_JONES_SIDE = 24


@lru_cache(maxsize=256)
def ellipse(angle: float, radius: float, aspect: float) -> np.ndarray:
    """Uint8. The width along `angle` is `aspect` times that across it; the larger is `radius`."""
    return (_ellipse_axes(angle, radius, aspect)[1] <= 1).astype(np.uint8)


@lru_cache(maxsize=256)
def gabor(angle: float, radius: float, aspect: float, period: float) -> np.ndarray:
    """A complex wave along `angle` under a Gaussian, cut at the ellipse, with a mean of zero."""
    along, squared_distance = _ellipse_axes(angle, radius, aspect)
    envelope = np.exp(-0.5 * 2.5**2 * squared_distance) * (squared_distance <= 1)
    envelope /= envelope.sum()
    wave = np.exp(2j * np.pi * along / period)
    return envelope * (wave - (envelope * wave).sum())


@lru_cache(maxsize=256)
def gaussian_derivatives(sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A Gaussian and its first two derivatives, times powers of sigma so that scales compare."""
    bell = gaussian(sigma)
    steps = (np.arange(len(bell)) - len(bell) // 2) / sigma
    return bell, steps * bell, (steps**2 - steps**2 @ bell) * bell


def laws(index: float) -> np.ndarray:
    vector = np.array(list(LAWS.values())[int(index)])
    return vector / np.abs(vector).sum()


def viola_jones(signs: tuple[int, ...], cell: float, start: float) -> np.ndarray:
    """One axis of a Viola-Jones kernel, whose cells begin `start` pixels from the middle."""
    radius, cells = VIOLA_JONES_SIDE // 2, np.repeat(signs, int(cell))
    vector = np.zeros(2 * radius + 1)
    placed = vector[radius + int(start) :][: len(cells)]
    placed[:] = cells[: len(placed)] / np.abs(cells).sum()
    return vector


def _ellipse_axes(angle: float, radius: float, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place along the angle, and its squared distance, which is 1 on the ellipse."""
    steps = np.arange(-int(radius), int(radius) + 1)
    along = steps * math.cos(angle) + steps[:, None] * math.sin(angle)
    across = steps[:, None] * math.cos(angle) - steps * math.sin(angle)
    # Any thinner than 0.7 and a slanted line would fall apart into dots.
    length, breadth = max(0.7, radius * min(1, aspect)), max(0.7, radius / max(1, aspect))
    return along, (along / length) ** 2 + (across / breadth) ** 2
