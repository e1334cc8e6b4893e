"""What a model needs from its kind of weak learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.learning.model_file import Stored
from boostviz.window import Window


@dataclass(frozen=True, eq=False)
class Scene(ABC):
    """The features of one window. They serve every prefix and continuation of one run."""

    grid: Grid
    window: Window  # on the grid
    valid: np.ndarray  # bool (h, w): the pixels that are scored

    @property
    def shape(self) -> tuple[int, int]:
        return self.window.shape

    @property
    def bag(self) -> int:
        return 1

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def respond(self, rounds: Sequence[Round]) -> np.ndarray:
        """Float32 (h, w, bag): what the rounds add to the margin; 0 where not `valid`."""

    @abstractmethod
    def respond_at(self, rounds: Sequence[Round], row: int, column: int) -> np.ndarray:
        """Float32 (rounds, bag): what each round adds at one pixel of the window."""

    def angles(self, margins: np.ndarray) -> np.ndarray | None:
        """The winning orientation of each pixel, in radians from +x towards +y, if there is one."""
        return None


class Scorer(Protocol):
    """Everything of a pixel classifier but its rounds."""

    @property
    def bias(self) -> float: ...

    def scene(self, image: Image, grid: Grid, window: Window) -> Scene: ...

    def describe(self, weak: Any) -> str: ...

    def store(self, weaks: Sequence[Any]) -> Stored: ...
