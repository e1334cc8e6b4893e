"""A program's best threshold and post-filter, judged on every pixel of whole images.

The program's values become 256 levels. Eroding, dilating or taking the median of a thresholded
image equals thresholding the levels' local minimum, maximum or median, and regions only grow as a
threshold falls. So one pass for each filter weighs all 255 thresholds.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.features.grammar.program import Program
from boostviz.features.grammar.rank import rank_filter
from boostviz.objects.beamer.fitting import Fit, side_gain
from boostviz.objects.beamer.large_regions import LEVELS, weight_in_large_regions
from boostviz.objects.beamer.post_filters import PostFilter
from boostviz.objects.beamer.scorer import ProgramScene
from boostviz.objects.beamer.stump import Stump
from boostviz.objects.locators import disc

# Where objects are under a threshold, their erosion is the levels' dilation.
_REVERSED = {"erosion": "dilation", "dilation": "erosion"}

# A scene, its pixels' weights (negative on background), and the flat indices of a sample of them.
WeightedImage = tuple[ProgramScene, np.ndarray, np.ndarray]


def fit_on_every_pixel(
    program: Program, images: Sequence[WeightedImage], filters: Sequence[PostFilter]
) -> Fit:
    """Of equally good filters, the first is taken. Those of regions must be in ascending order."""
    features = [np.ascontiguousarray(scene.feature(program)) for scene, _, _ in images]
    samples = (feature.take(image[2]) for feature, image in zip(features, images, strict=True))
    ordered = np.sort(np.nan_to_num(np.concatenate(list(samples))))
    thresholds = ordered[np.arange(1, LEVELS) * len(ordered) // LEVELS]

    over = [("none", 0) if each.kind == "region" else (each.kind, each.amount) for each in filters]
    under = [(_REVERSED.get(kind, kind), radius) for kind, radius in over]
    passes = list(dict.fromkeys(over + under))
    limits = {index: each.amount for index, each in enumerate(filters) if each.kind == "region"}
    # The last two axes are the level, and the objects' and the background's weight.
    totals, abstaining = np.zeros((len(passes), LEVELS, 2)), np.zeros((2, len(filters), LEVELS, 2))
    for feature, (_, weights, _) in zip(features, images, strict=True):
        levels = np.empty(feature.shape, np.uint8)
        _to_levels(feature.ravel(), thresholds, levels.ravel())
        filtered = np.array([_filtered(levels, *each).ravel() for each in passes])
        _add_weights(filtered, weights.ravel(), totals)
        if limits:
            abstaining[:, [*limits]] += weight_in_large_regions(levels, weights, [*limits.values()])

    sides = totals[[*map(passes.index, under)], ::-1], totals[[*map(passes.index, over)]]
    # Summed down from the top, each level's entry is the weight at that level or above.
    at_least = np.cumsum(np.array(sides)[:, :, ::-1], axis=2)[:, :, ::-1]
    gains = np.zeros((2, len(filters), LEVELS))
    _gains(at_least.copy(), abstaining, gains)
    candidates = gains[..., 1:].swapaxes(0, 1)  # level 0 is no threshold
    index, above, cut = map(int, np.unravel_index(candidates.argmax(), candidates.shape))
    threshold = float(thresholds[cut if above else -1 - cut])
    return Fit(gains[above, index, cut + 1], Stump(program, threshold, bool(above), filters[index]))


def _filtered(levels: np.ndarray, kind: str, radius: int) -> np.ndarray:
    if kind == "none":
        return levels
    if kind == "median":
        framed = cv2.copyMakeBorder(levels, radius, radius, radius, radius, cv2.BORDER_REPLICATE)
        return rank_filter(framed, disc(radius), 50)[radius:-radius, radius:-radius]
    return (cv2.erode if kind == "erosion" else cv2.dilate)(levels, disc(radius))


@kernel
def _to_levels(values: np.ndarray, thresholds: np.ndarray, levels: np.ndarray) -> None:
    """How many of the 255 ascending thresholds each value is over."""
    for index in range(len(values)):
        level = 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            level += step * (values[index] > thresholds[level + step - 1])
        levels[index] = level


@kernel
def _add_weights(filtered: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    for pixel in range(len(weights)):
        kind, weight = int(weights[pixel] < 0), abs(weights[pixel])
        for index in range(len(filtered)):
            totals[index, filtered[index, pixel], kind] += weight


@kernel
def _gains(at_least: np.ndarray, abstaining: np.ndarray, gains: np.ndarray) -> None:
    for side, index, level in np.ndindex(gains.shape):
        called = at_least[side, index, level] - abstaining[side, index, level]
        rest = at_least[side, index, 0] - at_least[side, index, level]
        # Rounding can leave a weight just under zero.
        gains[side, index, level] = side_gain(called[0], max(called[1], 0.0)) + side_gain(
            rest[1], max(rest[0], 0.0)
        )
