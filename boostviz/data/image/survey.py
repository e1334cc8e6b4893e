"""What an image's stored bands are: which are channels, where data is missing, and the exposure."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from boostviz.data.image import sampling
from boostviz.data.image.exposure import Exposure, measure_exposure
from boostviz.window import Window

_ENOUGH_DETAIL = 64  # cells, below which a more thorough sample is taken
_OPAQUE = (1, 255, 4080, 4095, 65280, 65535)


class Survey(NamedTuple):
    channels: int
    alpha: bool  # whether the last band is transparency
    step: float  # the stored value of one step, or 0 if the values are not quantised
    exposure: Exposure
    dtype: np.dtype


class StoredPlane(NamedTuple):
    """A plane as its file has it."""

    read: Callable[[Window], np.ndarray]  # every band, and after them any coverage mask
    shape: tuple[int, int]
    bands: int
    alpha: bool | None  # what the file says of its last band
    no_data: float | None

    def missing(self, values: np.ndarray, alpha: bool, glare: float = np.inf) -> Any:
        """Which of these pixels have no data, or None if such an image cannot have any."""
        # Band by band is many times faster than along the last axis.
        planes = [values[..., band] for band in range(values.shape[-1])]
        data = self.bands - alpha
        reasons = [plane == 0 for plane in planes[data:]]
        if values.dtype.kind == "f":
            reasons += [~np.isfinite(plane) for plane in planes[:data]]
        if glare < np.inf:
            reasons += [plane > glare for plane in planes[:data]]
        if self.no_data is not None:
            with np.errstate(over="ignore"):
                reasons.append(np.logical_and.reduce([p == self.no_data for p in planes[:data]]))
        return np.logical_or.reduce(reasons) if reasons else None


def survey_plane(plane: StoredPlane) -> Survey:
    for sample in sampling.samples(plane.read, plane.shape):
        survey, detailed_cells = _examine(plane, sample)
        if detailed_cells >= _ENOUGH_DETAIL:
            break
    return survey


def survey_volume(planes: Sequence[StoredPlane]) -> Survey:
    """One for all the planes, as their own levels would stretch the noise round the objects."""
    sample = sampling.of_planes([plane.read for plane in planes], planes[0].shape)
    return _examine(planes[0], sample)[0]


def may_end_in_alpha(bands: int, stated: bool | None) -> bool:
    return bands in (2, 4) if stated is None else stated


def _examine(plane: StoredPlane, sample: sampling.PixelSample) -> tuple[Survey, int]:
    alpha = _ends_in_alpha(sample.pixels[:, : plane.bands], plane.alpha)
    bands = plane.bands - alpha
    missing, gaps = (plane.missing(part, alpha) for part in (sample.pixels, sample.cells))
    pixels = (sample.pixels if missing is None else sample.pixels[~missing])[:, :bands]
    channels = 1 if bands == 3 and _is_grey_throughout(plane, pixels, alpha) else bands
    pixels, cells = pixels[:, :channels], sample.cells[..., :channels]
    exposure, step, detailed_cells = measure_exposure(pixels, cells, gaps, sample.places)
    return Survey(channels, alpha, step, exposure, pixels.dtype), detailed_cells


def _is_grey_throughout(plane: StoredPlane, sample: np.ndarray, alpha: bool) -> bool:
    if not _is_grey(sample).all():
        return False
    whole = Window.whole(plane.shape)
    if whole.area > sampling.SMALL_AREA:
        return len(np.unique(sample)) > 2  # blocks of blank margin say nothing of the rest
    values = plane.read(whole)
    missing = plane.missing(values, alpha)
    return bool((_is_grey(values) | (False if missing is None else missing)).all())


def _ends_in_alpha(pixels: np.ndarray, stated: bool | None) -> bool:
    """Whether the last band of (n, bands) is transparency, given what the file says of it.

    Tags mislead, as writers call any fourth band alpha, be it infrared or saturated spots.
    """
    if not may_end_in_alpha(pixels.shape[1], stated):
        return False
    band = pixels[:, -1]
    shown = band[band > 0]
    if len(shown) < (0.2 if stated else 0.5) * len(band):
        hidden = np.nan_to_num(pixels[band == 0, 0])
        if len(hidden) and np.mean(hidden == np.median(hidden)) < 0.9:
            return False  # it would hide most of a picture
    if not len(shown):
        return bool(stated)
    top = shown.max().item()
    return bool((stated or top in _OPAQUE) and np.count_nonzero(shown == top) >= 0.6 * len(shown))


def _is_grey(pixels: np.ndarray) -> np.ndarray:
    """Which pixels have three equal bands."""
    return (pixels[..., 0] == pixels[..., 1]) & (pixels[..., 0] == pixels[..., 2])
