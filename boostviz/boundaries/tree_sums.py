"""Summing many trees over features that are already computed, which runs as vector code."""

from collections.abc import Sequence

import numpy as np

from boostviz.boosting import tree_kernels
from boostviz.boosting.loop import Round
from boostviz.threads import parallel_map

_BATCH = 40_000  # instances; their features stay in the processor's cache from tree to tree


def sum_of_trees(rounds: Sequence[Round], features: np.ndarray, bias: float = 0.0) -> np.ndarray:
    """The margin of each column of uint8 (features, instances)."""
    total = np.full(features.shape[1], bias, np.float32)
    trees = [(r.weak.feature, r.weak.threshold, np.float32(r.step) * r.weak.leaves) for r in rounds]

    def add(start: int) -> None:
        batch = total[start : start + _BATCH]
        response = np.empty_like(batch)
        for tree in trees:
            tree_kernels.respond(features, *tree, start, response)
            batch += response

    parallel_map(add, range(0, len(total), _BATCH))
    return total
