"""Summing many trees over features that are already computed.

Every node is asked of every instance, as byte-wide vector code beats following one path.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT
from boostviz.compiled import kernel
from boostviz.threads import parallel_map, shares

BLOCK = 1024  # instances; their features stay in the processor's cache from tree to tree

_LEAF_NUMBERS = np.arange(256, dtype=np.uint8)  # as bytes, of which a vector holds the most


class TreeArrays(NamedTuple):
    """Trees of one depth, which is at least 3."""

    feature: np.ndarray  # uint32 (trees, nodes)
    threshold: np.ndarray  # uint8 (trees, nodes)
    leaves: np.ndarray  # float32 (trees + 3, nodes + 1), steps included; the last three are 0

    @classmethod
    def of(cls, rounds: Sequence[Round]) -> Self:
        nodes = len(rounds[0].weak.feature) if rounds else 0
        shape = len(rounds), max(nodes, 7)
        feature, threshold = np.zeros(shape, np.uint32), np.full(shape, NO_SPLIT, np.uint8)
        leaves = np.zeros((len(rounds) + 3, shape[1] + 1), np.float32)
        if rounds:
            feature[:, :nodes] = [entry.weak.feature for entry in rounds]
            threshold[:, :nodes] = [entry.weak.threshold for entry in rounds]
            steps = np.array([[entry.step] for entry in rounds], np.float32)
            leaves[:-3, :: (shape[1] + 1) // (nodes + 1)] = steps * [r.weak.leaves for r in rounds]
        return cls(feature, threshold, leaves)


def sum_of_trees(rounds: Sequence[Round], features: np.ndarray, bias: float = 0.0) -> np.ndarray:
    """The margin of each column of uint8 (features, instances)."""
    margins, trees = np.full(features.shape[1], bias, np.float32), TreeArrays.of(rounds)
    parallel_map(
        lambda part: add_trees(*trees, features, part.start, margins[part]),
        shares(len(margins), least=16 * BLOCK),
    )
    return margins


@kernel
def add_trees(
    feature: np.ndarray,
    threshold: np.ndarray,
    leaves: np.ndarray,
    features: np.ndarray,
    start: int,
    margins: np.ndarray,
) -> None:
    """Add the trees to the margins of the instances from column `start` on."""
    subtrees = leaves.shape[1] // 8
    # For four trees at a time: the leaf that each instance would reach from each upper node.
    reached = np.zeros((4, 2 * subtrees, BLOCK), np.uint8)
    for block in range(0, len(margins), BLOCK):
        sums, first = margins[block : block + BLOCK], start + block
        for tree in range(len(feature)):
            asked, limits, leaf = feature[tree], threshold[tree], reached[tree % 4]
            for k in range(subtrees):
                node = subtrees - 1 + k
                _last_levels(features, first, asked, limits, node, 8 * k, leaf[node, : len(sums)])
            for node in range(subtrees - 2, -1, -1):
                values = features[asked[node], first : first + len(sums)]
                _choose(values, limits[node], leaf[2 * node + 1], leaf[2 * node + 2], leaf[node])
            if tree % 4 == 3 or tree == len(feature) - 1:
                four = leaves[tree - tree % 4 :]
                for i in range(len(sums)):
                    total = sums[i] + four[0, reached[0, 0, i]] + four[1, reached[1, 0, i]]
                    sums[i] = total + four[2, reached[2, 0, i]] + four[3, reached[3, 0, i]]


# These two loops become vector code only as functions of their own.
@kernel
def _last_levels(
    features: np.ndarray,
    first: int,
    asked: np.ndarray,
    limits: np.ndarray,
    node: int,
    first_leaf: int,
    leaf: np.ndarray,
) -> None:
    """Go down the three levels under a node, whose seven questions are a to g."""
    child, grandchild = 2 * node + 1, 4 * node + 3
    a, limit_a = features[asked[node], first:], limits[node]
    b, limit_b = features[asked[child], first:], limits[child]
    c, limit_c = features[asked[child + 1], first:], limits[child + 1]
    d, limit_d = features[asked[grandchild], first:], limits[grandchild]
    e, limit_e = features[asked[grandchild + 1], first:], limits[grandchild + 1]
    f, limit_f = features[asked[grandchild + 2], first:], limits[grandchild + 2]
    g, limit_g = features[asked[grandchild + 3], first:], limits[grandchild + 3]
    n = _LEAF_NUMBERS[first_leaf:]
    n0, n1, n2, n3, n4, n5, n6, n7 = n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]
    for i in range(len(leaf)):
        by_d, by_e = (n1 if d[i] > limit_d else n0), (n3 if e[i] > limit_e else n2)
        by_f, by_g = (n5 if f[i] > limit_f else n4), (n7 if g[i] > limit_g else n6)
        by_b, by_c = (by_e if b[i] > limit_b else by_d), (by_g if c[i] > limit_c else by_f)
        leaf[i] = by_c if a[i] > limit_a else by_b


@kernel
def _choose(
    values: np.ndarray, limit: int, left: np.ndarray, right: np.ndarray, leaf: np.ndarray
) -> None:
    for i in range(len(values)):
        by_left, by_right = left[i], right[i]
        leaf[i] = by_right if values[i] > limit else by_left
