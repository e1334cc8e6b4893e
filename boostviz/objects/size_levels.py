"""Objects of unlike sizes: the same rounds are run on several levels of an image pyramid.

Each level is the image resized so that objects of one size have the working length.
"""

import math
from collections.abc import Sequence

import numpy as np

from boostviz.results.table import Detections

STEP = 1.5  # from the size of one level to that of the next
MOST_LEVELS = 9
# A level's finer neighbour would cost far more, and find little that it does not.
_SMALLEST = 10
# Marks whose sizes differ by less than this are all found on one level.
_NARROW = 2.0
_OUTLYING = 0.04  # the share of marks at each end that may be slips, or cut by the border
# Every level shows its objects as small as the finest does. So the few smallest get no level of
# their own, if that would leave all others with less than this length.
_FEW, _DETAILED = 0.12, 20.0
RIVALRY = 0.4  # of the larger length: nearer peaks on two levels are one object
_PART = 0.6  # of a peak's confidence: two finer peaks that have as much take its place


def size_range(sizes: np.ndarray) -> tuple[float, float] | None:
    """The least and greatest of the marks' sizes, or None if they are about alike or unknown."""
    known = sizes[np.isfinite(sizes)]
    if len(known) < 2:
        return None
    least, small, greatest = np.quantile(known, [_OUTLYING, _FEW, 1 - _OUTLYING]).round(1).tolist()
    if greatest <= _NARROW * max(least, _SMALLEST / 1.5):
        return None
    return max(least, min(small, _DETAILED)), greatest


def level_sizes(size: float, smallest: float, largest: float) -> tuple[float, ...]:
    """The objects' length on each level, ascending. One of them is `size`."""
    first, last = (round(math.log(end / size, STEP)) for end in (smallest, largest))
    first = max(first, math.ceil(math.log(_SMALLEST / size, STEP)), -(MOST_LEVELS // 2))
    return tuple(size * STEP**k for k in range(min(first, 0), max(last, 0) + 1))[:MOST_LEVELS]


def without_pairs(
    found: Sequence[Detections], sizes: Sequence[float], weakest: float
) -> list[Detections]:
    """Each level's peaks, less those that the next finer level sees as two touching objects.

    Peaks under the confidence `weakest` have no say.
    """
    from scipy.spatial import KDTree

    kept = [found[0]]
    for finer, peaks, size in zip(found, found[1:], sizes[1:], strict=False):
        finer = finer.above(weakest)
        trees = (KDTree(own.points, balanced_tree=False) for own in (peaks, finer))
        near = KDTree.sparse_distance_matrix(*trees, RIVALRY * size, output_type="ndarray")
        is_clear = finer.confidence[near["j"]] > _PART * peaks.confidence[near["i"]]
        kept.append(peaks.select(np.bincount(near["i"], is_clear, len(peaks)) < 2))
    return kept


def merge_levels(
    found: Sequence[Detections], sizes: Sequence[float], weakest: float, rivals_stay: bool = False
) -> Detections:
    """Each object once, with its `size`, from the peaks of each level.

    A peak is dropped if another level has a stronger one close by, even one that is dropped in its
    turn. No chain of peaks can then carry an effect across the edge of a tile. Those of confidence
    `weakest` or more, on the next level up or down, have a say in the object's size.
    With `rivals_stay` no peak is dropped, for a caller that has a better way to choose.
    """
    from scipy.spatial import KDTree

    trees = [KDTree(peaks.points, balanced_tree=False) for peaks in found]
    kept = []
    for level, (peaks, size) in enumerate(zip(found, sizes, strict=True)):
        is_best = np.ones(len(peaks), bool)
        votes, steps = peaks.confidence.copy(), np.zeros(len(peaks))
        for other in (other for other in range(len(found)) if other != level):
            reach = RIVALRY * max(size, sizes[other])
            pairs = trees[level].sparse_distance_matrix(trees[other], reach, output_type="ndarray")
            rivals = np.zeros(len(peaks))
            np.maximum.at(rivals, pairs["i"], found[other].confidence[pairs["j"]])
            is_best &= rivals < peaks.confidence if other < level else rivals <= peaks.confidence
            if abs(other - level) == 1:
                rivals *= rivals >= weakest
                votes += rivals
                steps += rivals * (other - level)
        own = (size * STEP ** (steps / votes)).round(1)
        kept.append(peaks.with_columns({"size": own}).select(is_best | rivals_stay))
    return Detections.concatenate(kept)
