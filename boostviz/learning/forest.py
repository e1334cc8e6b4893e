"""Running trees on an image's channels, computing only the features that they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT
from boostviz.features.gathering import Gatherer
from boostviz.features.reads import MIX_TERMS, Field, ReadTable
from boostviz.lanes import LANES
from boostviz.lanes.trees import PackedTrees
from boostviz.learning import forest_kernels as kernels
from boostviz.threads import parallel_map, shares

_READS_PER_THREAD = 200_000
_STAGES = (4, 48)  # trees after which a cascade's survivors are packed together again
# What an instance costs: a question on a walk; and in a sweep a load, a feature and a node.
_QUESTION, _LOAD, _FEATURE, _NODE = 1.0, 0.23, 0.03, 0.004
_PLANNING = 20_000  # of a sweep, whatever the number of instances

_Sweep = tuple[Gatherer, PackedTrees]


def stacked_trees(rounds: Sequence[Round]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, thresholds and leaves of a `Forest`."""
    shape = len(rounds), -1 if rounds else 1
    leaves = [np.float32(entry.step) * entry.weak.leaves for entry in rounds]
    return (
        np.array([entry.weak.feature for entry in rounds], np.int32).reshape(shape),
        np.array([entry.weak.threshold for entry in rounds], np.uint8).reshape(shape),
        np.array(leaves, np.float32).reshape(shape),
    )


@dataclass(frozen=True, eq=False)
class Forest:
    """Rounds of trees of one depth, packed for the predictor."""

    table: ReadTable
    features: np.ndarray  # int32 (trees, nodes)
    thresholds: np.ndarray  # uint8 (trees, nodes)
    leaves: np.ndarray  # float32 (trees, leaves), steps included

    @classmethod
    def of(cls, table: ReadTable, rounds: Sequence[Round]) -> Self:
        return cls(table, *stacked_trees(rounds))

    def margins(
        self,
        field: Field,
        positions: np.ndarray,
        poses: np.ndarray,
        start: float | np.ndarray = 0.0,
        floors: float | np.ndarray = -np.inf,
    ) -> np.ndarray:
        """Each instance's margin: `start` plus all the trees.

        An instance that falls below `floors[t]` after tree t is given up, and gets REJECTED.
        """
        trees = len(self.leaves)
        margins = np.full(len(positions), start, np.float32)
        poses, lowest = np.array(poses, np.uint8), np.full(trees, floors, np.float32)
        parallel_map(
            lambda part: self._add(field, positions[part], poses[part], lowest, margins[part]),
            shares(len(positions), least=1 + _READS_PER_THREAD // (5 * trees + 1)),
        )
        return margins

    def bag_margins(
        self,
        field: Field,
        rows: np.ndarray,
        columns: np.ndarray,
        start: float = 0.0,
        floors: float | np.ndarray = -np.inf,
    ) -> np.ndarray:
        """Float32 (pixels, bag): the margins of these pixels, in each pose that they are given."""
        poses = field.poses[rows, columns]
        positions = np.repeat(field.positions(rows, columns), poses.shape[1])
        return self.margins(field, positions, poses.ravel(), start, floors).reshape(poses.shape)

    def _add(
        self,
        field: Field,
        positions: np.ndarray,
        poses: np.ndarray,
        floors: np.ndarray,
        margins: np.ndarray,
    ) -> None:
        """Add the trees in stages, each to the instances that the last did not give up."""
        ends = [0, *(_STAGES if np.isfinite(floors).any() else ()), len(floors)]
        for start, end in pairwise(sorted({min(end, len(floors)) for end in ends})):
            left = np.flatnonzero(margins != kernels.REJECTED) if start else np.s_[:]
            instances = positions[left], poses[left], margins[left]
            margins[left] = self._added(field, slice(start, end), floors, *instances)

    def _added(
        self,
        field: Field,
        trees: slice,
        floors: np.ndarray,
        positions: np.ndarray,
        poses: np.ndarray,
        margins: np.ndarray,
    ) -> np.ndarray:
        """Walk or sweep these trees, whichever is quicker. Both give the same sums."""
        sums, where = np.append(margins, np.zeros(LANES, np.float32)), (positions, poses)
        if sweep := self._sweep(field, trees.start, trees.stop, len(margins)):
            gatherer, packed = sweep
            reading = field.flat, field.is_interleaved, *where, gatherer.plan(field)
            kernels.sweep_trees(*reading, gatherer.workspace(), packed, floors[trees], sums)
        else:
            asking = self.table.offsets(field).ravel(), self._questions[trees], self.leaves[trees]
            kernels.walk_trees(field.flat, *where, *asking, floors[trees], sums)
        return sums[: len(margins)]

    def _sweep(self, field: Field, start: int, end: int, instances: int) -> _Sweep | None:
        """What sweeps these trees, unless walking them is quicker."""
        features = self.features[start:end]
        walking = _QUESTION * features.shape[1].bit_length() * len(features)
        if walking * instances < _PLANNING:
            return None
        if (key := (start, end, field.shrink, field.is_interleaved)) not in self._sweeps:
            chosen, rows = np.unique(features, return_inverse=True)
            gatherer = Gatherer(self.table.shrunk(field.shrink), chosen, field.is_interleaved)
            sweeping = _FEATURE * len(chosen) + _LOAD * gatherer.loads + _NODE * features.size
            rest = self.thresholds[start:end], self.leaves[start:end]
            trees = PackedTrees.of(rows.reshape(features.shape) * LANES, *rest)
            self._sweeps[key] = (gatherer, trees) if sweeping < walking else None
        return self._sweeps[key]

    @cached_property
    def _sweeps(self) -> dict[tuple[int, ...], _Sweep | None]:
        return {}

    @cached_property
    def _questions(self) -> np.ndarray:
        """Int32 (trees, nodes × 2): where each feature's offsets start, and its packed test."""
        terms, threshold = MIX_TERMS[self.table.mixes[self.features]], self.thresholds.astype(int)
        # A walk neither halves nor clips a feature; the threshold makes up for that.
        limit = np.where(threshold == NO_SPLIT, 2**20, 2 * threshold + 1 - terms[..., 3])
        nodes = self.features * 4 * self.table.turns, kernels.pack_tests(terms[..., :3], limit)
        return np.dstack(nodes).astype(np.int32).reshape(len(terms), 2 * terms.shape[1])
