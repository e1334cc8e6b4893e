"""What a family of object presets gives to the shared model, training and validation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from boostviz.boosting.loop import Parts, Round, Steps
from boostviz.boosting.losses import Loss
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.objects.labels import Marks
from boostviz.objects.locators import CANDIDATES, Locator
from boostviz.objects.settings import ObjectSettings
from boostviz.window import Window


class Marked(NamedTuple):
    """An image with its marks, and its place among the training examples."""

    example: int
    image: Image
    marks: Marks


class Method(ABC):
    """A way to learn a confidence image for objects of `settings.size`."""

    score_name: ClassVar[str]  # "AP" or "AROC": what held-out data is asked to maximise
    threshold: ClassVar[float]  # used with too few marks to validate
    threshold_spread: ClassVar[float] = math.inf  # how far, in log odds, good ones lie from it
    side_by_side: ClassVar[bool] = False  # as `Training.side_by_side`

    def __init__(self, settings: ObjectSettings) -> None:
        assert settings.size is not None
        self.settings, self.size = settings, settings.size

    @property
    @abstractmethod
    def scale(self) -> float:
        """Working pixels to an image pixel."""

    @property
    @abstractmethod
    def loss(self) -> Loss: ...

    @property
    def working_size(self) -> float:
        return self.size * self.scale

    @property
    def locators(self) -> Sequence[Locator]:
        """Those to tune over. The first is used unless held-out data clearly prefers another."""
        return CANDIDATES

    @abstractmethod
    def prepare(
        self, runs: Sequence[Sequence[Marked]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        """One scorer, and parts for each run: every label, then the twin's share if any."""

    @abstractmethod
    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        """The scorer and weak hypotheses that `Scorer.store` wrote, checked."""

    @abstractmethod
    def targets(self, marks: Marks, grid: Grid, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Float32 (h, w) weights of each pixel as a positive and as a negative."""

    @abstractmethod
    def confidence(self, margins: np.ndarray) -> np.ndarray:
        """Float32 from 0 to 1 for (h, w, bag) margins; 0.5 is a margin of zero."""

    def settle(self, marked: list[Marked], cache: FeatureCache) -> Steps[list[Marked]]:
        """The marks, with the centres along strokes placed better than their shape allows."""
        yield from ()
        return marked

    def validates_at(self, number: int) -> bool:
        return number % 5 == 0

    def predictor(self, scorer: Any, rounds: Sequence[Round]) -> Callable[[Scene], np.ndarray]:
        """A function from a scene to its confidence, 0 where not valid. It may take short cuts."""
        return lambda scene: self.confidence(scorer.bias + scene.respond(rounds)) * scene.valid

    def follower(
        self, scorer: Any, scenes: Sequence[Scene]
    ) -> Callable[[Sequence[Round]], list[np.ndarray]]:
        """The scenes' confidence after any rounds of one run, cheaply as the run grows."""
        margins = [np.full((*s.shape, s.bag), scorer.bias, np.float32) for s in scenes]
        applied: list[Round] = []

        def follow(rounds: Sequence[Round]) -> list[np.ndarray]:
            shared = sum(old is new for old, new in zip(applied, rounds, strict=False))
            for scene, margin in zip(scenes, margins, strict=True):
                if applied[shared:]:
                    margin -= scene.respond(applied[shared:])
                margin += scene.respond(rounds[shared:])
            applied[:] = rounds
            return [self.confidence(m) * s.valid for m, s in zip(margins, scenes, strict=True)]

        return follow
