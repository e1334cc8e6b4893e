"""The weight on which region growing would abstain, at every threshold in one pass.

As a threshold falls, pixels join from the highest level down, and regions only grow and merge.
Union-find follows them.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import uint32, uint64

from boostviz.compiled import kernel

LEVELS = 256

_NOT_JOINED, _LARGEST = 0, 1  # the second stands for every region that is over all the limits


def weight_in_large_regions(
    levels: np.ndarray, weights: np.ndarray, limits: Sequence[int]
) -> np.ndarray:
    """The weight in the 4-connected regions whose area is over each of the ascending limits.

    `levels` is uint8 (h, w), and `weights` is negative on background. The result is (2, limits,
    LEVELS, 2): for the reversed levels and then the levels, by limit and by the lowest level that
    a region may hold, the objects' weight and the background's.
    """
    framed = cv2.copyMakeBorder(weights, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    ascending = np.empty(levels.size, np.uint32)
    counts = _sort_pixels(levels, ascending)
    # By the number of limits that a region is over: the weight that each level brings to those.
    gained = np.zeros((2, len(limits) + 1, LEVELS, 2))
    bounds = np.array([*limits, np.iinfo(np.int64).max])
    _grow(ascending, counts.cumsum(), framed, bounds, gained[0])
    _grow(ascending[::-1].copy(), counts[::-1].cumsum(), framed, bounds, gained[1])
    return gained[:, :0:-1].cumsum(axis=1).cumsum(axis=2)[:, ::-1, ::-1]


@kernel
def _sort_pixels(levels: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """Sort by level the pixels' indices in a frame one pixel wide. Returns each level's count."""
    counts = np.zeros(LEVELS, np.int64)
    for level in levels.ravel():
        counts[level] += 1
    places, (height, width) = np.cumsum(counts) - counts, levels.shape
    for row in range(height):
        for column in range(width):
            level = levels[row, column]
            ascending[places[level]] = (row + 1) * (width + 2) + column + 1
            places[level] += 1
    return counts


@kernel
def _grow(
    order: np.ndarray, ends: np.ndarray, framed: np.ndarray, limits: np.ndarray, gained: np.ndarray
) -> None:
    """Join the pixels up to each of `ends` in turn. A region's tier is how many limits it is over.

    Unsigned indices spare numba its negative-index checks.
    """
    weights, width, one, top = framed.ravel(), uint64(framed.shape[1]), uint64(1), len(limits) - 1
    region_at = np.zeros(len(weights), np.uint32)
    room = len(order) // 2 + 3  # no two pixels that start a region are neighbours
    parents, areas = np.empty(room, np.uint32), np.empty(room, np.int64)
    tiers, sums = np.empty(room, np.uint8), np.empty((room, 2))
    parents[_LARGEST], areas[_LARGEST], sums[_LARGEST], tiers[_LARGEST] = _LARGEST, 0, 0, top
    regions, step = uint32(_LARGEST), 0
    for place in range(len(order)):
        while place == ends[step]:
            step += 1
        pixel = uint64(order[place])
        kind, weight = uint64(weights[pixel] < 0), abs(weights[pixel])
        left, right = region_at[pixel - one], region_at[pixel + one]
        up, down = region_at[pixel - width], region_at[pixel + width]
        root = max(max(left, right), max(up, down))
        if root == _LARGEST:  # as for most pixels
            region_at[pixel] = root
            gained[top, step, kind] += weight
            continue
        touches_others = False
        for other in (left, right, up, down):
            touches_others |= (other != _NOT_JOINED) & (other != root)
        if root == _NOT_JOINED:
            root = regions = uint32(regions + 1)
            parents[root], areas[root], tiers[root], sums[root, 0], sums[root, 1] = root, 0, 0, 0, 0
        root = _root(parents, root)
        if touches_others:
            for neighbour in (left, right, up, down):
                other = _root(parents, neighbour if neighbour else root)
                if other != root:
                    root, other = min(root, other), max(root, other)
                    if tiers[root] > tiers[other]:
                        _promote(other, tiers[root], tiers, sums, gained, step)
                    elif tiers[root] < tiers[other]:
                        _promote(root, tiers[other], tiers, sums, gained, step)
                    parents[other] = root
                    areas[root] += areas[other]
                    sums[root, 0] += sums[other, 0]
                    sums[root, 1] += sums[other, 1]
        areas[root] += 1
        sums[root, kind] += weight
        gained[tiers[root], step, kind] += weight
        while areas[root] > limits[tiers[root]]:
            _promote(root, tiers[root] + 1, tiers, sums, gained, step)
        if tiers[root] == top:
            parents[root] = _LARGEST
        region_at[pixel] = parents[root]


@kernel
def _promote(
    region: int, tier: int, tiers: np.ndarray, sums: np.ndarray, gained: np.ndarray, step: int
) -> None:
    for kind in range(2):
        gained[tiers[region], step, kind] -= sums[region, kind]
        gained[tier, step, kind] += sums[region, kind]
    tiers[region] = tier


@kernel
def _root(parents: np.ndarray, region: int) -> int:
    while parents[region] != region:
        parents[region] = parents[parents[region]]
        region = parents[region]
    return region
