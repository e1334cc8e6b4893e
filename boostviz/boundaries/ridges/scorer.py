"""Scoring the ridge pixels of a field."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.losses import sigmoid
from boostviz.boosting.trees import Tree
from boostviz.boundaries.ridges.first_stage import LocalChannels, RidgeField
from boostviz.boundaries.ridges.response import ridge_response
from boostviz.data.image import Image
from boostviz.features.reads import Field
from boostviz.features.resample import Grid
from boostviz.learning.forest_scorer import ForestScene, ForestScorer
from boostviz.learning.model import store_rounds
from boostviz.learning.model_file import Stored
from boostviz.window import Window

_LEAST_DENSE_ROUNDS = 30  # fewer trees are quicker reading only what they ask for


@dataclass(frozen=True, eq=False)
class RidgeScene(ForestScene):
    field: RidgeField

    def respond(self, rounds: Sequence[Round]) -> np.ndarray:
        if len(rounds) < _LEAST_DENSE_ROUNDS:
            return super().respond(rounds)
        return ridge_response(self.table, rounds, self.field)[..., None]


@dataclass(frozen=True, eq=False)
class RidgeScorer(ForestScorer):
    maker: LocalChannels

    @property
    def stages(self) -> int:
        return self.maker.stages

    def field(self, image: Image, grid: Grid, window: Window) -> RidgeField:
        return self.maker.field(image, grid, window, self.table.reach)

    def scene(self, image: Image, grid: Grid, window: Window) -> RidgeScene:
        field = self.field(image, grid, window)
        return RidgeScene(grid, window, field.valid, field, self.table)

    def store(self, weaks: Sequence[Tree]) -> Stored:
        return {**super().store(weaks), "lines": self.maker.follows_lines}

    def confidence(self, rounds: Sequence[Round], field: Field) -> np.ndarray:
        """Float32 (h, w): from 0 to 1 on the ridges, and 0 off them."""
        return ridge_response(self.table, rounds, field, lambda sums: sigmoid(self.bias + sums))


@dataclass(frozen=True, eq=False)
class StackedChannels(LocalChannels):
    """The channels of a second stage, some of which are made of what a first one finds."""

    first: RidgeScorer
    first_rounds: Sequence[Round]
    _: KW_ONLY
    is_sparse: bool = True  # whether it leaves out the pixels that their neighbours can stand for

    stages = 2

    def store(self) -> Stored:
        return {**store_rounds(self.first, self.first_rounds), "sparse": self.is_sparse}
