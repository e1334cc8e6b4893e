"""Summing many trees over features that are already computed."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.compiled import kernel
from boostviz.lanes import LANES, load, store
from boostviz.lanes.trees import PackedTrees, leaf_values
from boostviz.learning.forest import stacked_trees
from boostviz.threads import parallel_map, shares

BLOCK = 4 * LANES  # instances; their features stay in the processor's cache from tree to tree


def sum_of_trees(rounds: Sequence[Round], features: np.ndarray, bias: float = 0.0) -> np.ndarray:
    """The margin of each column of uint8 (features, instances)."""
    count, features = features.shape[1], np.ascontiguousarray(features)
    full, trees = count - count % LANES, packed_trees(tuple(rounds), 1)
    margins, wide = (
        np.full(full + LANES, bias, np.float32),
        trees._replace(starts=trees.starts * count),
    )
    parallel_map(
        lambda part: _add_trees(wide, features, part.start * LANES, part.stop * LANES, margins),
        shares(full // LANES, least=256),
    )
    rest = np.zeros((len(features), LANES), np.uint8)
    rest[:, : count - full] = features[:, full:]
    _add_trees(trees._replace(starts=trees.starts * LANES), rest, 0, LANES, margins[full:])
    return margins[:count]


@lru_cache(maxsize=8)
def packed_trees(rounds: tuple[Round, ...], stride: int) -> PackedTrees:
    """For features whose rows are `stride` apart."""
    features, thresholds, leaves = stacked_trees(rounds)
    return PackedTrees.of(features * stride, thresholds, leaves)


@kernel
def _add_trees(
    trees: PackedTrees, features: np.ndarray, first: int, end: int, margins: np.ndarray
) -> None:
    """Add the trees to the margins from `first` to `end`, which are multiples of `LANES`."""
    for block in range(first, end, BLOCK):
        for tree in range(len(trees.leaves)):
            for i in range(block, min(block + BLOCK, end), LANES):
                store(margins, i, load(margins, i) + leaf_values(trees, tree, features, i))
