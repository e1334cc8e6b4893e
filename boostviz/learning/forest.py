"""Running trees on an image's channels, computing only the features that they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT
from boostviz.features.reads import MIX_TERMS, Field, ReadTable
from boostviz.learning import forest_kernels as kernels
from boostviz.threads import parallel_map, shares

_READS_PER_THREAD = 200_000
_WEEDING = 80  # trees within which a cascade gives up most of the instances that it ever will
# What an instance costs: a question on a walk, a read that is gathered, and a node in a sweep.
_QUESTION, _READ, _NODE = 1.0, 0.23, 0.014


def gather_features(
    table: ReadTable,
    field: Field,
    positions: np.ndarray,
    poses: np.ndarray,
    out: np.ndarray | None = None,
    start: int = 0,
) -> np.ndarray:
    """Every feature of the table at each of these positions and poses.

    Returns uint8 (features, instances), written from column `start` of `out` if that is given.
    """
    if out is None:
        out = np.empty((len(table), len(positions)), np.uint8)
    planes, poses = field.planes.ravel(), np.array(poses, np.uint8)
    layout = _layout(table, field)
    parallel_map(
        lambda part: kernels.gather(
            planes, positions[part], poses[part], *layout, start + part.start, out
        ),
        shares(len(positions), least=1 + _READS_PER_THREAD // len(table)),
    )
    return out


def _layout(table: ReadTable, field: Field) -> tuple[np.ndarray, ...]:
    return table.distinct_offsets(field), table.distinct[1], MIX_TERMS[table.mixes]


@dataclass(frozen=True, eq=False)
class Forest:
    """Rounds of trees of one depth, packed for the predictor."""

    table: ReadTable
    features: np.ndarray  # int32 (trees, nodes)
    thresholds: np.ndarray  # uint8 (trees, nodes)
    leaves: np.ndarray  # float32 (trees, leaves), steps included

    @classmethod
    def of(cls, table: ReadTable, rounds: Sequence[Round]) -> Self:
        shape = len(rounds), -1 if rounds else 1
        leaves = [np.float32(entry.step) * entry.weak.leaves for entry in rounds]
        return cls(
            table,
            np.array([entry.weak.feature for entry in rounds], np.int32).reshape(shape),
            np.array([entry.weak.threshold for entry in rounds], np.uint8).reshape(shape),
            np.array(leaves, np.float32).reshape(shape),
        )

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
        """Walk the first trees, and sweep the rest if that is quicker. Both give the same sums."""
        planes = field.planes.ravel()

        def walk(trees: slice, chosen: np.ndarray | slice) -> None:
            kernels.walk_trees(
                planes, positions[chosen], poses[chosen],
                self.table.offsets(field).ravel(), self._questions[trees],
                self.leaves[trees], floors[trees], sums := margins[chosen],
            )  # fmt: skip
            margins[chosen] = sums

        walked = _WEEDING if np.isfinite(floors).any() else 0
        if not self._sweeping_pays(len(floors) - walked):
            return walk(np.s_[:], np.s_[:])
        if walked:
            walk(np.s_[:walked], np.s_[:])
        left = np.flatnonzero(margins != kernels.REJECTED)
        rest = [part[walked:] for part in (self.features, self.thresholds, self.leaves, floors)]
        layout = _layout(self.table, field)
        features = np.empty((len(self.table), kernels.LANES), np.uint8)
        while len(left) > kernels.LANES // 4:  # empty lanes take as long as full ones
            chosen, left = left[: kernels.LANES], left[kernels.LANES :]
            kernels.gather(planes, positions[chosen], poses[chosen], *layout, 0, features)
            kernels.sweep_trees(features, *rest, sums := margins[chosen])
            margins[chosen] = sums
        return walk(np.s_[walked:], left)

    def _sweeping_pays(self, trees: int) -> bool:
        nodes = self.features.shape[1]
        saved = trees * (_QUESTION * nodes.bit_length() - _NODE * nodes)
        return trees > 0 and saved > _READ * len(self.table.distinct[0])

    @cached_property
    def _questions(self) -> np.ndarray:
        """Int32 (trees, nodes × 2): where each feature's offsets start, and its packed test."""
        terms, threshold = MIX_TERMS[self.table.mixes[self.features]], self.thresholds.astype(int)
        # A walk neither halves nor clips a feature; the threshold makes up for that.
        limit = np.where(threshold == NO_SPLIT, 2**20, 2 * threshold + 1 - terms[..., 3])
        nodes = self.features * 4 * self.table.turns, kernels.pack_tests(terms[..., :3], limit)
        return np.dstack(nodes).astype(np.int32).reshape(len(terms), 2 * terms.shape[1])
