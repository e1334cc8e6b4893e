"""Scoring all 8 orientations of every pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boundaries.f3boost.channels import F3Channels
from boostviz.boundaries.f3boost.projections import Projection
from boostviz.boundaries.tree_sums import sum_of_trees
from boostviz.compiled import kernel
from boostviz.data.image import Image
from boostviz.features.reads import MIX_TERMS
from boostviz.features.resample import Grid
from boostviz.learning.forest_scorer import ForestScene, ForestScorer
from boostviz.threads import parallel_map
from boostviz.window import Window

_BATCH = 40_000  # instances; their features stay in the processor's cache from tree to tree
_LEAST_DENSE_ROUNDS = 8  # fewer trees are quicker reading only what they ask for


@dataclass(frozen=True, eq=False)
class F3Scene(ForestScene):
    def respond(self, rounds: Sequence[Round]) -> np.ndarray:
        """Scores whole rows at once, as neighbouring pixels in one pose read adjacent bytes."""
        if len(rounds) < _LEAST_DENSE_ROUNDS:
            return super().respond(rounds)
        (height, width), stride = self.shape, self.field.planes.shape[2]
        planes, offsets = self.field.planes.ravel(), self.table.offsets(self.field)
        terms = MIX_TERMS[self.table.mixes]
        response = np.empty((height, width, self.bag), np.float32)
        rows = max(1, _BATCH // stride)

        def score(top: int) -> None:
            strip = response[top : top + rows]
            first = (top + self.field.pad) * stride + self.field.pad
            features = np.zeros((len(terms), len(strip) * stride), np.uint8)
            for pose in range(self.bag):
                reads = first + offsets[:, pose].astype(np.int64)
                _read_run(planes, reads, terms, (len(strip) - 1) * stride + width, features)
                strip[..., pose] = sum_of_trees(rounds, features).reshape(-1, stride)[:, :width]

        parallel_map(score, range(0, height, rows))
        response[~self.valid] = 0
        return response


@dataclass(frozen=True, eq=False)
class F3Scorer(ForestScorer):
    maker: F3Channels

    @property
    def projections(self) -> tuple[Projection, ...]:
        return self.maker.projections

    def scene(self, image: Image, grid: Grid, window: Window) -> F3Scene:
        field = self.field(image, grid, window)
        return F3Scene(grid, window, field.valid, field, self.table)


@kernel
def _read_run(
    planes: np.ndarray, reads: np.ndarray, terms: np.ndarray, length: int, features: np.ndarray
) -> None:
    """Every feature of `length` consecutive places in the flattened planes."""
    for feature in range(len(reads)):
        one, other = planes[reads[feature, 0] :], planes[reads[feature, 1] :]
        out = features[feature]
        of_a, of_b = terms[feature, 0], terms[feature, 1]
        of_gap, constant = terms[feature, 2], terms[feature, 3]
        for index in range(length):
            a, b = one[index], other[index]
            gap = np.uint8(max(a, b) - min(a, b))
            twice = np.int16(of_a * a + of_b * b + of_gap * gap + constant)
            out[index] = min(max(twice >> 1, 0), 255)
