"""The scorer of every preset whose weak hypotheses are trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT, Tree
from boostviz.data.image import Image
from boostviz.features.gathering import gather_features
from boostviz.features.reads import Channel, Field, HalvedField, Mix, ReadTable
from boostviz.features.resample import Grid
from boostviz.learning.forest import Forest
from boostviz.learning.model_file import Stored, require, stored_array, stored_number
from boostviz.learning.scene import Scene, Scorer
from boostviz.settings import MAX_ROUNDS
from boostviz.window import Window

MAX_FEATURES = 10_000
MAX_READ_DISTANCE = 128


class FieldMaker(Protocol):
    """Computes the channels that a preset's trees read."""

    @property
    def channels(self) -> tuple[Channel, ...]: ...

    @property
    def turns(self) -> int: ...

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> Field: ...

    def store(self) -> Stored:
        """What the model file needs, besides the settings, to compute the same channels."""


@dataclass(frozen=True, eq=False)
class ForestScene(Scene):
    field: Field
    table: ReadTable

    @property
    def bag(self) -> int:
        return self.field.poses.shape[2]

    @cached_property
    def _instances(self) -> tuple[np.ndarray, np.ndarray]:
        positions = self.field.positions(*np.nonzero(self.valid))
        return np.repeat(positions, self.bag), self.field.poses[self.valid].ravel()

    def respond(self, rounds: Sequence[Round]) -> np.ndarray:
        margins = Forest.of(self.table, rounds).margins(self.field, *self._instances)
        if len(margins) == self.valid.size * self.bag:
            return margins.reshape(*self.shape, self.bag)
        response = np.zeros((*self.shape, self.bag), np.float32)
        response[self.valid] = margins.reshape(-1, self.bag)
        return response

    def respond_at(self, rounds: Sequence[Round], row: int, column: int) -> np.ndarray:
        parts = np.zeros((len(rounds), self.bag), np.float32)
        if self.valid[row, column]:
            features = self.features_at(row, column).T
            for entry, part in zip(rounds, parts, strict=True):
                tree = entry.weak
                ends = [tree.path(instance)[-1] - len(tree.feature) for instance in features]
                part[:] = np.float32(entry.step) * tree.leaves[ends]
        return parts

    def features_at(self, row: int, column: int) -> np.ndarray:
        """Uint8 (features, bag): every feature of one pixel."""
        positions = self.field.positions(np.full(self.bag, row), np.full(self.bag, column))
        return gather_features(self.table, self.field, positions, self.field.poses[row, column])

    def angles(self, margins: np.ndarray) -> np.ndarray:
        """The winning orientation of each pixel, in radians from +x towards +y."""
        poses = np.take_along_axis(self.field.poses, margins.argmax(axis=2)[..., None], 2)
        return self.table.angle(poses[..., 0]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class HalvedScene(ForestScene):
    """The pixels of a block all get the same response, so only one of them is asked."""

    field: HalvedField

    @cached_property
    def _instances(self) -> tuple[np.ndarray, np.ndarray]:
        sides = zip(self.field.phase, self.shape, strict=True)
        blocks = np.ix_(*(np.arange(-phase, side, 2).clip(0) for phase, side in sides))
        return self.field.positions(*blocks).repeat(self.bag), self.field.poses[blocks]

    def respond(self, rounds: Sequence[Round]) -> np.ndarray:
        (positions, poses), (top, left) = self._instances, self.field.phase
        margins = Forest.of(self.table, rounds).margins(self.field, positions, poses.ravel())
        rows = margins.reshape(poses.shape).repeat(2, axis=1)[:, left : left + self.shape[1]]
        return rows.repeat(2, axis=0)[top : top + self.shape[0]] * self.valid[..., None]


@dataclass(frozen=True, eq=False)
class ForestScorer(Scorer):
    maker: FieldMaker
    table: ReadTable
    bias: float

    def field(self, image: Image, grid: Grid, window: Window) -> Field:
        return self.maker.field(image, grid, window, self.table.reach)

    def scene(self, image: Image, grid: Grid, window: Window) -> ForestScene:
        field = self.field(image, grid, window)
        kind: Any = HalvedScene if field.shrink == 2 else ForestScene
        return kind(grid, window, field.valid, field, self.table)

    def describe(self, weak: Tree) -> str:
        questions = int((weak.threshold != NO_SPLIT).sum())
        if not questions:
            return "A tree with no question left to ask"
        first = f"{self.table.describe(weak.feature[0])} > {weak.threshold[0]}"
        return f"{first}, then {questions - 1} more questions" if questions > 1 else first

    def store(self, weaks: Sequence[Tree]) -> Stored:
        table = {"mixes": self.table.mixes, "reads": self.table.reads}
        return {"maker": self.maker.store(), "bias": self.bias, **table, **store_trees(weaks)}

    @classmethod
    def restore(cls, stored: Stored, maker: FieldMaker) -> tuple[Self, list[Tree]]:
        """The scorer and its trees, checked so that no read can leave a field."""
        mixes = stored_array(stored["mixes"], np.uint8, (None,), 0, max(Mix))
        require(0 < len(mixes) <= MAX_FEATURES, "the number of features is out of range")
        far = MAX_READ_DISTANCE
        reads = stored_array(stored["reads"], np.float32, (len(mixes), 2, 4), -far, 10_000)
        require(np.abs(reads[..., :2]).max() <= far, "a read is too far from its pixel")
        stored_array(reads[..., 2], np.float32, (None, 2), 0, len(maker.channels) - 1)
        table = ReadTable(maker.channels, maker.turns, mixes, reads)
        return cls(maker, table, stored_number(stored["bias"])), restore_trees(stored, len(mixes))


def store_trees(trees: Sequence[Tree]) -> Stored:
    parts = ("feature", "threshold", "leaves", "gain")
    return {part: np.array([getattr(tree, part) for tree in trees]) for part in parts}


def restore_trees(stored: Stored, features: int) -> list[Tree]:
    """The trees that `store_trees` wrote, checked to ask only about this many features."""
    if not len(stored["feature"]):
        return []
    feature = stored_array(stored["feature"], np.int32, (None, None), 0, features - 1)
    count, nodes = feature.shape
    require(count <= MAX_ROUNDS, "there are too many trees")
    require(nodes in [2**depth - 1 for depth in range(1, 9)], "a tree is not complete")
    trees = map(
        Tree,
        feature,
        stored_array(stored["threshold"], np.uint8, feature.shape),
        stored_array(stored["leaves"], np.float32, (count, nodes + 1)),
        stored_array(stored["gain"], np.float32, feature.shape),
    )
    return list(trees)
