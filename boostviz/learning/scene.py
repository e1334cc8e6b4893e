"""How a learner reads an image: a `Scorer` makes a `Scene`, on which any rounds can be run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.learning.model_file import Stored
from boostviz.window import Window


@dataclass(frozen=True, eq=False)
class Scene(ABC):
    """The features of one window of an image, on which any rounds of one run can be evaluated.

    A learner's `Scorer` makes it. A subclass holds the features, and writes `respond`.
    """

    grid: Grid
    window: Window  # on the grid
    valid: np.ndarray  # bool (h, w): the pixels that are scored

    @property
    def shape(self) -> tuple[int, int]:
        return self.window.shape

    @property
    def bag(self) -> int:
        """In how many orientations each pixel is scored."""
        return 1

    @abstractmethod
    def respond(self, rounds: Sequence[Round]) -> np.ndarray:
        """Float32 (h, w, bag): what the rounds add to the margin; 0 where not `valid`."""

    def respond_at(self, rounds: Sequence[Round], row: int, column: int) -> np.ndarray:
        """Float32 (rounds, bag): what each round adds at one pixel of the window."""
        parts = [self.respond([entry])[row, column].copy() for entry in rounds]
        return np.array(parts, np.float32).reshape(len(rounds), self.bag)


class Scorer(ABC):
    """All of a learner's model but its rounds: how it reads an image, and how it is stored."""

    bias: float  # the margin before the first round

    @abstractmethod
    def scene(self, image: Image, grid: Grid, window: Window) -> Scene:
        """The features of a window of the grid."""

    @abstractmethod
    def describe(self, weak: Any) -> str:
        """A weak hypothesis in words."""

    @abstractmethod
    def store(self, weaks: Sequence[Any]) -> Stored:
        """The scorer and these weak hypotheses as JSON values and arrays, for the model file."""

    @property
    def stages(self) -> int:
        """1, or more if its features include what an earlier model finds."""
        return 1
