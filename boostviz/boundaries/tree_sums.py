"""Summing many trees over features that are already computed.

Every node is asked of every instance, as byte-wide vector code beats following one path.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boundaries.vector_code import LANES, add_tree
from boostviz.compiled import kernel
from boostviz.threads import parallel_map, shares

BLOCK = 4 * LANES  # instances; their features stay in the processor's cache from tree to tree


class TreeArrays(NamedTuple):
    """Trees of one depth, as `add_tree` takes them."""

    starts: np.ndarray  # int64 (trees, nodes): of the row of features that each node asks about
    thresholds: np.ndarray  # uint32 (trees, nodes), in each of the four bytes
    leaves: np.ndarray  # float32 (trees, nodes + 1), steps included
    levels: tuple[int, ...]  # as long as the trees are deep, so each depth has code of its own

    @classmethod
    def of(cls, rounds: Sequence[Round], stride: int) -> Self:
        """`stride` is the length of a row of features."""
        trees = [entry.weak for entry in rounds]
        nodes = len(trees[0].feature) if trees else 1
        leaves = [np.float32(entry.step) * entry.weak.leaves for entry in rounds]
        return cls(
            np.array([tree.feature for tree in trees], np.int64).reshape(-1, nodes) * stride,
            np.array([tree.threshold for tree in trees], np.uint32).reshape(-1, nodes) * 0x01010101,
            np.array(leaves, np.float32).reshape(-1, nodes + 1),
            tuple(range(nodes.bit_length())),
        )


def sum_of_trees(rounds: Sequence[Round], features: np.ndarray, bias: float = 0.0) -> np.ndarray:
    """The margin of each column of uint8 (features, instances)."""
    count, (starts, *trees) = features.shape[1], packed_trees(tuple(rounds), 1)
    full, features = count - count % LANES, np.ascontiguousarray(features)
    margins = np.full(full + LANES, bias, np.float32)
    parallel_map(
        lambda part: _add_trees(starts * count, *trees, features, part.start, part.stop, margins),
        shares(full // LANES, least=128),
    )
    rest = np.zeros((len(features), LANES), np.uint8)
    rest[:, : count - full] = features[:, full:]
    _add_trees(starts * LANES, *trees, rest, 0, 1, margins[full:])
    return margins[:count]


packed_trees = lru_cache(maxsize=8)(TreeArrays.of)


@kernel
def _add_trees(
    starts: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    levels: tuple[int, ...],
    features: np.ndarray,
    first: int,
    end: int,
    margins: np.ndarray,
) -> None:
    """Add the trees to the margins from `first` to `end`, which are counted in `LANES`."""
    for block in range(first * LANES, end * LANES, BLOCK):
        for tree in range(len(leaves)):
            for i in range(block, min(block + BLOCK, end * LANES), LANES):
                add_tree(starts, thresholds, leaves, levels, tree, features, margins, i)
