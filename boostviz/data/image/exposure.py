"""An image's own black and white, and the background and noise that tell its instrument.

All are counted in the steps of the data, so that a scene gives the same numbers whether it is
stored in 8 bits, stretched to 12 or 16, or divided into fractions.
"""

import math
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

# What one step becomes when 8-bit or 12-bit data is shifted or stretched into a wider type.
_STEPS = (257, 256, 16, 4095 / 255, 65535 / 4095, 1)
_TAIL = 0.001  # the share of pixels that lie above white
_LEAST_STEPS = 64  # from black to white, so that blank noise stays dark
_FEW_PLACES = 4  # so few bright places may be specks; more are what the image shows
_SPECK_CELLS = 24  # the most that they cover
_FAINTEST_DETAIL = 12  # steps
_GLARE = 1.25  # how much a part must raise the white to be set aside
_AGREEMENT = 0.1  # how near the plain percentiles must be to the careful ones to stand


class Exposure(NamedTuple):
    black: float
    white: float
    background: float  # the level between the objects
    noise: float  # its standard deviation, roughly
    peak: float  # of a typical place with detail
    step: float  # 1, or 0 for values that are not quantised


def _step_of(pixels: np.ndarray, cells: np.ndarray, gaps: np.ndarray | None) -> float:
    """The stored value of one step, or 0 if the values are not quantised."""
    if pixels.itemsize == 1:
        return 1.0
    known = cells if gaps is None else np.where(gaps[..., None], 0, cells)
    # The cells' peaks hold the values of objects too sparse for the even sample to meet.
    values = np.append(pixels[:: 1 + len(pixels) // 512], known.max(axis=(1, 2, 3)))
    fractions = values.dtype.kind == "f" and np.abs(values).max() <= 1
    values = np.unique(values).astype(float)
    for denominator in (255, 4095, 65535) if fractions else (1,):
        whole = np.rint(values * denominator)
        if (np.abs(values * denominator - whole) <= 3e-7 * np.abs(whole)).all():
            fits = (s for s in _STEPS if (np.abs(whole - np.rint(whole / s) * s) < 1).all())
            return next(fits) / denominator
    return 0.0


def in_steps(stored: np.ndarray, step: float) -> np.ndarray:
    """A float copy, in 64 bits only for 64-bit values, which may not fit in 32."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = stored.astype(np.float32 if stored.itemsize <= 4 else float, order="C")
        if step not in (0, 1):
            values /= step
            np.rint(values, out=values)
    return values


def measure_exposure(
    pixels: np.ndarray, cells: np.ndarray, gaps: np.ndarray | None, places: np.ndarray
) -> tuple[Exposure, float, int]:
    """The exposure, the stored value of one step, and how many cells show detail.

    It takes the parts of a `PixelSample`, as stored. `gaps` marks where the cells have no data.
    Black and white come from plain percentiles, unless specks, fill or empty field distort those.
    """
    unit = _step_of(pixels, cells, gaps)
    step = float(unit > 0)
    low, high = _ends(in_steps(pixels, unit), len(pixels))
    levels = _levels(low, high, step)
    light = in_steps(reduce(np.maximum, cells.transpose(3, 0, 1, 2)), unit)
    if gaps is not None:
        light[gaps] = np.nan
    least, floor, lower, peak, most = _cell_quantiles(light, (0, 0.03, 0.19, 0.995, 1))
    varied = most > least
    if not varied.any():
        return Exposure(*levels, low, 0, high, step), unit, 0
    noise = _quantile(_noise(light, lower - floor)[varied], 0.3)
    background = _quantile(floor[varied], 0.3) + 2 * noise
    detail = varied & (peak - floor > 8 * noise + _FAINTEST_DETAIL * (step or (high - low) / 500))
    field = _Cells(cells, gaps, unit, places, least, most, detail)
    kept = field.without_fill(field.without_glare(varied, background))
    if field.occupied(kept) < len(cells):
        careful = _levels(*field.ends(kept), step)
        allowed = _AGREEMENT * (careful[1] - careful[0]) * (4 * kept.sum() > len(cells))
        levels = careful if np.abs(np.subtract(careful, levels)).max() > allowed else levels
    typical = _quantile(peak[detail & kept], 0.7) if (detail & kept).any() else background
    return Exposure(*levels, background, noise, typical, step), unit, int(detail.sum())


class _Cells(NamedTuple):
    """The sampled cells. Its methods take and give masks of the cells that count."""

    cells: np.ndarray  # as stored
    gaps: np.ndarray | None
    unit: float  # the stored value of one step
    places: np.ndarray
    least: np.ndarray
    most: np.ndarray
    detail: np.ndarray  # which cells vary by more than noise

    def occupied(self, kept: np.ndarray) -> int:
        """How many cells the scene covers. The empty field between scattered objects is no part."""
        objects = self.detail & kept
        sparse = 4 * objects.sum() < kept.sum()
        if sparse and (
            objects.sum() > _SPECK_CELLS or _count_places(self.places[objects]) > _FEW_PLACES
        ):
            return 2 * int(objects.sum())
        return int(kept.sum())

    def ends(self, kept: np.ndarray) -> tuple[float, float]:
        area, channels = math.prod(self.cells.shape[1:3]), self.cells.shape[3]
        pixels = self.cells[kept].reshape(-1, channels)
        if self.gaps is not None:
            pixels = pixels.compress(~self.gaps[kept].ravel(), axis=0)
        return _ends(in_steps(pixels, self.unit), self.occupied(kept) * area)

    def without_glare(self, kept: np.ndarray, background: float) -> np.ndarray:
        """Leaves out a flat white border and then specks, if a dimmer scene remains."""
        top = np.nanmax(self.most)
        border = (self.most == top) & (np.mean(self.least == top) >= 0.02)
        for glare in (border, self._specks(self.most - background)):
            rest = kept & ~glare
            if glare.any() and np.sum(self.detail & rest) >= 2 * _FEW_PLACES:
                before, after = (self.ends(part)[1] - background for part in (kept, rest))
                kept = rest if before > _GLARE * after else kept
        return kept

    def without_fill(self, kept: np.ndarray) -> np.ndarray:
        """Leaves out the lowest value if it lies far below all others, as a black border's may."""
        fill = np.nanmin(self.least)
        rest = kept & (self.least > fill)
        if not (self.detail & rest).any():
            return kept
        low, high = self.least[rest].min(), self.most[rest].max()
        return rest if low - fill > high - low else kept

    def _specks(self, heights: np.ndarray) -> np.ndarray:
        """The cells that are over twice as high as all but the brightest few places."""
        few, top = max(_FEW_PLACES, self.detail.sum() // 100), np.nanmax(heights)
        for level in top / 2 * 0.8 ** np.arange(30):
            above = heights > level
            if above.sum() > self.detail.sum() / 2 or _count_places(self.places[above]) > few:
                break
        return heights > 2 * level


def _cell_quantiles(light: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """(shares, cells) of each cell's valid values; NaN for a cell that has few."""
    ordered = np.sort(light.reshape(len(light), -1), axis=1)
    valid, has_gaps = np.full(len(light), ordered.shape[1]), np.isnan(ordered[:, -1])
    valid[has_gaps] -= np.isnan(ordered[has_gaps]).sum(axis=1)
    values = ordered[np.arange(len(light)), np.outer(shares, valid - 1).astype(int)]
    return np.where(2 * valid >= ordered.shape[1], values.astype(float), np.nan)


def _noise(light: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The deviation of each cell's noise, from the median contrast of its 2x2 chequers.

    The `spread` of its darkest fifth, which lies between crowded objects, spans about one deviation
    too. It is the better guide where it is lower, unless the values were clipped at black.
    """
    rows = light[:, :-1:2] - light[:, 1::2]
    chequers = np.abs(rows[..., :-1:2] - rows[..., 1::2]).reshape(len(light), -1)
    if not chequers.size:
        return spread
    grain = 0.74 * np.sort(chequers, axis=1)[:, chequers.shape[1] // 2]
    return np.where(spread > 0, np.fmin(spread, grain), np.fmax(grain, 0))


def _count_places(places: np.ndarray) -> int:
    """How many separate groups the cells form."""
    lattice = np.zeros(places.max(axis=0, initial=0) + 1, np.uint8)
    lattice[tuple(places.T)] = 1
    return int(cv2.connectedComponents(lattice)[0]) - 1


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))])


def _ends(pixels: np.ndarray, area: int) -> tuple[float, float]:
    """The least and greatest value of (n, channels), but for the tails of a scene of that area."""
    if not pixels.size:
        return 0.0, 0.0
    values, tail = pixels.ravel(), min(int(_TAIL * area) * pixels.shape[1], pixels.size // 2)
    low, high = _nth_least(values, tail), -_nth_least(-values, tail)
    return low, high if high > low else float(values.max())  # a few marks on a flat field


def _nth_least(values: np.ndarray, rank: int) -> float:
    """Counted from 0. A sample bounds it, so that only the few values below that are sorted."""
    sample = np.sort(values[:: 1 + len(values) // (16 * rank + 16)])
    below = np.sort(values[values < sample[rank]])
    return float(below[rank] if rank < len(below) else sample[rank])


def _levels(low: float, high: float, step: float) -> tuple[float, float]:
    # A pedestal is removed gradually, so that similar images never get very different levels.
    black = low if low < 0 else max(0.0, high - (max(4 * (high - low), 256 * step) or high))
    white = max(high, black + _LEAST_STEPS * step)
    return black, white if white > black else black + 1
