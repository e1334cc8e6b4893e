"""Regions and the borders between them, as sums that can be added up when regions merge."""

from typing import NamedTuple

import numpy as np

from boostviz.compiled import kernel

# The columns of `RegionGraph.borders`.
LENGTH, STRENGTH, CREST, LIGHTNESS, ROOT_STRENGTH, SQUARED_STRENGTH, GAPS = range(7)

_GAP_STRENGTH = 0.1


class RegionGraph(NamedTuple):
    regions: np.ndarray  # float32 (regions, columns), as `RegionTile.sums`
    pairs: np.ndarray  # int32 (borders, 2): the two regions that each border parts
    borders: np.ndarray  # float32 (borders, columns), summed over the border's length

    def merged(self, groups: np.ndarray) -> tuple["RegionGraph", np.ndarray]:
        """The graph in which each region has become its group.

        Also returns the new number of each border, which is -1 if it now lies inside a region.
        """
        pairs, numbers = distinct_pairs(groups[self.pairs])
        regions = summed(self.regions, groups)
        return RegionGraph(regions, pairs, summed(self.borders, numbers)), numbers


def border_terms(strength: np.ndarray, crest: np.ndarray, lightness: np.ndarray) -> np.ndarray:
    """A row of `RegionGraph.borders` for each side of a pixel that has these values."""
    further = np.sqrt(strength), strength**2, strength < _GAP_STRENGTH
    return np.column_stack([np.ones_like(strength), strength, crest, lightness, *further])


def distinct_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of unlike numbers once, in order, and which of them each given pair is, or -1."""
    unlike = pairs[:, 0] != pairs[:, 1]
    first, second = pairs[unlike].T
    keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    numbers = np.full(len(pairs), -1, np.int32)
    keys, numbers[unlike] = np.unique(keys, return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32), numbers


def summed(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sum of each group's rows. Those of group -1 are left out."""
    sums = np.zeros((groups.max(initial=-1) + 1, rows.shape[1]), rows.dtype)
    _add_rows(np.ascontiguousarray(rows), groups, sums)
    return sums


def connected(count: int, pairs: np.ndarray) -> np.ndarray:
    """Int32 (count,): the group of each item, once these pairs of items are joined."""
    groups = np.arange(count, dtype=np.int32)
    _union_find(np.ascontiguousarray(pairs, np.int32), groups)
    return groups


# SciPy's sparse arrays do both jobs, but take longer to set up than a small image's work takes.
@kernel
def _add_rows(rows: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1] if groups[row] >= 0 else 0):
            sums[groups[row], column] += rows[row, column]


@kernel
def _union_find(pairs: np.ndarray, parents: np.ndarray) -> None:
    """Each item's parent is a lower one. In the end the parents are replaced by group numbers."""
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        while parents[a] != parents[b]:
            a, b = (a, b) if parents[a] > parents[b] else (b, a)
            parents[a], a = parents[b], parents[a]
    groups = 0
    for item in range(len(parents)):
        is_root = parents[item] == item
        parents[item] = groups if is_root else parents[parents[item]]
        groups += is_root
