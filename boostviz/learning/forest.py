"""Running trees on an image's channels, computing only the features that they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT
from boostviz.features.reads import MIX_TERMS, Field, ReadTable
from boostviz.learning import forest_kernels as kernels
from boostviz.threads import parallel_map, shares

_READS_PER_THREAD = 200_000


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
    planes, offsets, terms = field.planes.ravel(), table.offsets(field), MIX_TERMS[table.mixes]
    poses = np.array(poses, np.uint8)
    parallel_map(
        lambda part: kernels.gather(
            planes, positions[part], poses[part], offsets, terms, start + part.start, out
        ),
        shares(len(positions), least=1 + _READS_PER_THREAD // len(table)),
    )
    return out


@dataclass(frozen=True, eq=False)
class Forest:
    """Rounds of trees of one depth, packed for the predictor."""

    table: ReadTable
    # Int32 (trees, nodes, 2): where the feature's offsets start, and its packed test.
    nodes: np.ndarray
    leaves: np.ndarray  # float32 (trees, leaves), steps included

    @classmethod
    def of(cls, table: ReadTable, rounds: Sequence[Round]) -> Self:
        if not rounds:
            return cls(table, np.empty((0, 1, 2), np.int32), np.empty((0, 2), np.float32))
        feature = np.array([entry.weak.feature for entry in rounds])
        threshold = np.array([entry.weak.threshold for entry in rounds], np.int32)
        steps = np.array([[entry.step] for entry in rounds], np.float32)
        terms = MIX_TERMS[table.mixes[feature]]
        # The predictor neither halves nor clips a feature; the threshold makes up for that.
        limit = np.where(threshold == NO_SPLIT, 2**20, 2 * threshold + 1 - terms[..., 3])
        tests = kernels.pack_tests(terms[..., :3], limit)
        nodes = np.dstack([feature * 4 * table.turns, tests]).astype(np.int32)
        return cls(table, nodes, steps * np.array([entry.weak.leaves for entry in rounds]))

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
        trees, nodes = self.nodes.shape[:2]
        margins = np.full(len(positions), start, np.float32)
        planes, offsets = field.planes.ravel(), self.table.offsets(field).ravel()
        questions = self.nodes.reshape(trees, 2 * nodes)
        turned, lowest = np.array(poses, np.uint8), np.full(trees, floors, np.float32)
        parallel_map(
            lambda part: kernels.add_trees(
                planes, positions[part], turned[part], offsets,
                questions, self.leaves, lowest, margins[part],
            ),
            shares(len(positions), least=1 + _READS_PER_THREAD // (5 * trees + 1)),
        )  # fmt: skip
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
