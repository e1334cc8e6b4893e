"""The length of each clicked object, where objects are plain blobs that stand out clearly.

Fluorescent nuclei and colonies are such blobs. Cars, crowns and stained cells are not, and what
the image shows of their sizes is mostly noise, so they are all taken to be of one size.
"""

from collections.abc import Sequence

import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.data.image import Image
from boostviz.learning.progress import map_in_steps
from boostviz.objects.size import RADII, Click, polar_view
from boostviz.objects.size_levels import size_range

_SMALL_SAMPLE, _SAMPLE, _MOST_MEASURED = 12, 40, 20_000
_LEAST_CLEAR_SHARE = 0.45
# A clear blob differs from its surround by this many deviations, and its rays end at radii whose
# quartiles lie within this ratio.
_LEAST_SEPARATION, _MOST_IRREGULAR = 2.5, 1.65
_GAP = 7  # steps of radius from the disc that is surely inside to the ring that is outside
_NOISE = 0.12  # of the greatest contrast, so that a flat speck does not pass for a perfect blob


def blob_sizes(clicks: Sequence[Click]) -> Steps[np.ndarray]:
    """Each object's length or NaN. All are NaN unless most are clear and their sizes differ."""
    sizes, doing = np.full(len(clicks), np.nan), "Measuring the marked objects"
    sampled = clicks[:: 1 + len(clicks) // _SAMPLE]
    sample = np.array((yield from map_in_steps(lambda click: blob_size(*click), sampled, doing)))
    if not _are_clear(sample) or not size_range(sample):
        return sizes
    chosen, reach = slice(None, None, 1 + len(clicks) // _MOST_MEASURED), 1.5 * np.nanmax(sample)
    sizes[chosen] = yield from map_in_steps(
        lambda click: blob_size(*click, reach), clicks[chosen], doing, 256
    )
    return sizes


def are_clear_blobs(clicks: Sequence[Click]) -> bool:
    sampled = clicks[:: 1 + len(clicks) // _SMALL_SAMPLE]
    return _are_clear(np.array([blob_size(*click) for click in sampled]))


def _are_clear(sizes: np.ndarray) -> bool:
    return len(sizes) > 0 and bool(np.isfinite(sizes).mean() >= _LEAST_CLEAR_SHARE)


def blob_size(image: Image, point: np.ndarray, reach: float = RADII[-1]) -> float:
    """The length of the blob at the point, or NaN if no clear one lies within `reach` of it."""
    rays = polar_view(image, point, max(reach, 8))
    radii = RADII[: len(rays)]
    # The mean and variance of the disc within each radius, and their robust kin on each ring.
    areas = np.cumsum(radii**2)
    inside = np.cumsum(rays.mean(axis=1) * radii[:, None] ** 2, axis=0) / areas[:, None]
    squares = np.cumsum(np.square(rays).sum(axis=2).mean(axis=1) * radii**2) / areas
    outside = np.median(rays, axis=1)
    scatter = np.median(np.square(rays - outside[:, None]).sum(axis=2), axis=1)
    variance = (squares - np.square(inside).sum(axis=1))[:-_GAP].clip(0) + scatter[_GAP:]
    steps = inside[:-_GAP] - outside[_GAP:]
    contrast = np.linalg.norm(steps, axis=1)
    separation = contrast / np.sqrt(variance + (_NOISE * contrast.max()) ** 2 + 1e-9)
    best = int(separation.argmax())
    if separation[best] < _LEAST_SEPARATION:
        return np.nan
    has_left = (rays - outside[best + _GAP]) @ steps[best] < contrast[best] ** 2 / 2
    has_left[: max(0, best - 8)], has_left[-1] = False, True
    low, high = np.percentile(radii[has_left.argmax(axis=0)], [25, 75])
    return float(2 * high) if high < _MOST_IRREGULAR * low else np.nan
