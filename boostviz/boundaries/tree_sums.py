"""Summing many trees over features that are already computed.

Every node is asked of every instance, as byte-wide vector code beats following one path.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boundaries.vector_code import LANES, add_tree, aligned_bytes
from boostviz.compiled import kernel
from boostviz.threads import parallel_map, shares

BLOCK = 4 * LANES  # instances; their features stay in the processor's cache from tree to tree
ROW = BLOCK + 64  # rows that are a power of two apart would compete for the cache


class TreeArrays(NamedTuple):
    """One or more trees of one depth, which read their features from rows of `ROW` bytes."""

    starts: np.ndarray  # uint32 (trees, nodes): of the row that each node asks about
    thresholds: np.ndarray  # uint32 (trees, nodes), in each of the four bytes
    leaves: np.ndarray  # float32 (trees, nodes + 1), steps included
    levels: tuple[int, ...]  # as long as the trees are deep, so each depth has code of its own

    @classmethod
    def of(cls, rounds: Sequence[Round]) -> Self:
        trees = [entry.weak for entry in rounds]
        return cls(
            np.array([tree.feature for tree in trees], np.uint32) * ROW,
            np.array([tree.threshold for tree in trees], np.uint32) * 0x01010101,
            np.array([np.float32(r.step) * r.weak.leaves for r in rounds], np.float32),
            tuple(range(len(trees[0].feature).bit_length())),
        )


def sum_of_trees(rounds: Sequence[Round], features: np.ndarray, bias: float = 0.0) -> np.ndarray:
    """The margin of each column of uint8 (features, instances)."""
    count = features.shape[1]
    margins = np.full(count + -count % LANES, bias, np.float32)
    if not rounds:
        return margins[:count]
    trees = TreeArrays.of(rounds)

    def add(part: slice) -> None:
        rows = aligned_bytes((len(features), ROW))
        for start in range(part.start * BLOCK, part.stop * BLOCK, BLOCK):
            block = features[:, start : start + BLOCK]
            rows[:, : block.shape[1]] = block
            add_trees(*trees, rows, margins[start : start + BLOCK])

    parallel_map(add, shares(-(-count // BLOCK), least=32))
    return margins[:count]


@kernel
def add_trees(
    starts: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    levels: tuple[int, ...],
    features: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Add the trees to the margins, which are a multiple of `LANES` and at most `BLOCK`."""
    for tree in range(len(leaves)):
        for first in range(0, len(margins), LANES):
            add_tree(starts, thresholds, leaves, levels, tree, features, margins, first)
