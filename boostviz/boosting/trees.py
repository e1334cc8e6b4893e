"""Histogram trees over 8-bit features."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from boostviz.boosting import tree_kernels as kernels
from boostviz.boosting.loop import Steps
from boostviz.boosting.pool import Draw, Pool
from boostviz.threads import parallel_map, shares

NO_SPLIT = 255

_ROWS_FOR_BINNING = 2_000
_WORK_PER_THREAD = 300_000


@dataclass(frozen=True, eq=False)
class Tree:
    """A complete binary tree. Node n has children 2n + 1 and, above its threshold, 2n + 2."""

    feature: np.ndarray  # int32 (2**depth - 1,)
    threshold: np.ndarray  # uint8; NO_SPLIT sends everything left
    leaves: np.ndarray  # float32 (2**depth,)
    gain: np.ndarray  # float32 per node: how much the split lowered the loss

    @property
    def depth(self) -> int:
        return len(self.feature).bit_length()

    def path(self, features: np.ndarray, node: int = 0) -> list[int]:
        """The nodes that an instance with these features passes, from `node` down to a leaf."""
        path = [node]
        while node < len(self.feature):
            node = 2 * node + 1 + int(features[self.feature[node]] > self.threshold[node])
            path.append(node)
        return path


@dataclass(eq=False)
class FeaturePool(Pool):
    features: np.ndarray  # uint8 (features, points * bag), C order

    @cached_property
    def bins(self) -> np.ndarray:
        """Uint8 (features, 256): the histogram bin into which each value of a feature falls."""
        bins = np.empty((len(self.features), 256), np.uint8)
        # An odd stride visits every place in a bag.
        kernels.choose_bins(self.features, self.margins.size // _ROWS_FOR_BINNING | 1, bins)
        return bins


@dataclass(frozen=True)
class TreeLearner:
    """Grows a tree level by level, with a Newton step in each leaf.

    `damping` adds that many average draws of curvature to every leaf, and `ridge` a fixed
    amount, which stops margins growing once the labels are fitted.
    """

    depth: int
    features_per_tree: int
    damping: float = 10.0
    ridge: float = 0.0
    longest: float = 4.0

    def fit(self, pool: FeaturePool, draw: Draw, rng: np.random.Generator) -> Steps[Tree]:
        yield from ()
        chosen = np.sort(rng.permutation(len(pool.features))[: self.features_per_tree])
        return self.grow(pool, draw, chosen)

    def grow(self, pool: FeaturePool, draw: Draw, chosen: np.ndarray) -> Tree:
        rows, nodes = len(draw.instances), 2**self.depth - 1
        # Scaled so that an average draw has curvature 1, well inside float32's range.
        scale = rows / max(float(draw.curvature.sum()), 1e-25)
        pairs = np.stack([draw.gradient, draw.curvature], axis=1).astype(np.float32) * scale
        penalty = self.damping + self.ridge * scale
        parts = shares(len(chosen), least=1 + _WORK_PER_THREAD // (rows + 1))

        binned, bins = np.empty((len(chosen), rows), np.uint8), pool.bins
        parallel_map(
            lambda part: kernels.gather_bins(
                pool.features, bins, chosen[part], draw.instances, binned[part]
            ),
            parts,
        )
        histograms = np.empty((len(chosen), nodes, kernels.BINS, 2), np.float32)
        gains, cuts = np.zeros((len(chosen), nodes)), np.zeros((len(chosen), nodes), np.uint8)
        best, cut = np.zeros(nodes, np.int64), np.zeros(nodes, np.uint8)
        node_of_row = np.zeros(rows, np.uint32)
        # Only the smaller of two siblings is counted; the other is its parent less that.
        counted_rows = np.arange(rows, dtype=np.uint32)
        counted_nodes, counted_pairs = node_of_row.copy(), pairs.copy()
        is_counted, counted = np.ones(2 * nodes + 1, np.bool_), rows

        def search(level: int, count: int, part: slice) -> None:
            kernels.search_level(
                binned[part], counted_rows[:count], counted_nodes, counted_pairs, is_counted,
                level, penalty, histograms[part], gains[part], cuts[part],
            )  # fmt: skip

        for level in range(self.depth):
            parallel_map(partial(search, level, counted), parts)
            counted = kernels.split_level(
                binned, pairs, level, gains, cuts, best, cut, node_of_row,
                counted_rows, counted_nodes, counted_pairs, is_counted,
            )  # fmt: skip

        gradient, curvature = (np.bincount(node_of_row - nodes, x, nodes + 1) for x in pairs.T)
        leaves = np.clip(gradient / (curvature + penalty + 1e-12), -self.longest, self.longest)
        feature = chosen[best]
        threshold = (bins[feature] <= cut[:, None]).sum(axis=1) - 1
        gain = gains[best, np.arange(nodes)] / max(2 * scale, 1e-25)
        return Tree(
            feature.astype(np.int32),
            threshold.astype(np.uint8),
            leaves.astype(np.float32),
            gain.astype(np.float32),
        )

    @staticmethod
    def respond(weak: Tree, pool: FeaturePool) -> np.ndarray:
        response = np.empty(pool.margins.size, np.float32)
        parallel_map(
            lambda part: kernels.respond(
                pool.features, weak.feature, weak.threshold, weak.leaves, part.start, response[part]
            ),
            shares(len(response), least=_WORK_PER_THREAD // 4),
        )
        return response.reshape(pool.margins.shape)
