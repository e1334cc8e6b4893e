"""Regions and the borders between them, as sums that can be added up when regions merge."""

from typing import NamedTuple

import numpy as np

from boostviz.compiled import kernel

# The columns of `RegionGraph.borders`.
LENGTH, STRENGTH, CREST, LIGHTNESS, ROOT_STRENGTH, SQUARED_STRENGTH, GAPS = range(7)

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, for hashing


class RegionGraph(NamedTuple):
    regions: np.ndarray  # float32 (regions, columns), as `RegionTile.sums`
    pairs: np.ndarray  # int32 (borders, 2): the two regions that each border parts
    borders: np.ndarray  # float32 (borders, columns), summed over the border's length

    def merged(self, groups: np.ndarray) -> tuple["RegionGraph", np.ndarray]:
        """The graph in which each region has become its group.

        Also returns the new number of each border, which is -1 if it now lies inside a region.
        """
        pairs, numbers = distinct_pairs(groups.take(self.pairs))
        regions = summed(self.regions, groups)
        return RegionGraph(regions, pairs, summed(self.borders, numbers)), numbers


def distinct_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of unlike numbers once, and which of them each given pair is, or -1."""
    distinct, numbers = np.empty((len(pairs), 2), np.int32), np.empty(len(pairs), np.int32)
    slots = np.full(2 << len(pairs).bit_length(), -1, np.int32)
    count = _number_pairs(np.ascontiguousarray(pairs, np.int32), slots, distinct, numbers)
    return distinct[:count].copy(), numbers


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


@kernel
def _number_pairs(
    pairs: np.ndarray, slots: np.ndarray, distinct: np.ndarray, numbers: np.ndarray
) -> int:
    """`slots` is a hash table, whose size is a power of two."""
    count, last = 0, len(slots) - 1
    for pair in range(len(pairs)):
        low, high = min(pairs[pair, 0], pairs[pair, 1]), max(pairs[pair, 0], pairs[pair, 1])
        if low == high:
            numbers[pair] = -1
            continue
        slot = np.int64(np.uint64(low << 32 | high) * _SCATTER >> np.uint64(32)) & last
        while slots[slot] >= 0 and (distinct[slots[slot], 0], distinct[slots[slot], 1]) != (
            low,
            high,
        ):
            slot = (slot + 1) & last
        if slots[slot] < 0:
            slots[slot], distinct[count, 0], distinct[count, 1] = count, low, high
            count += 1
        numbers[pair] = slots[slot]
    return count


# SciPy's sparse arrays do these two jobs, but take longer to set up than a small image takes.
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
