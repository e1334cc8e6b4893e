"""The one protocol that every learner follows, for objects and for boundaries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from boostviz.boosting.loop import Parts, Round, Steps
from boostviz.boosting.losses import Loss, bag_logit, logistic_loss, sigmoid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.explainer import Explainer
from boostviz.learning.margins import MarginWalker
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.settings import Settings
from boostviz.threads import parallel_map

# Confidences move fast at first, so these rounds each choose a read-out of their own.
_EARLY_ROUNDS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


class Readout(BaseModel):
    """How confidence is turned into results. Each field is a field of the model too."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    threshold: float = Field(ge=0, le=1)

    def in_words(self) -> dict[str, str]:
        return {"threshold": f"{self.threshold:.3f}"}


class Method(ABC):
    """A learner: what it reads from an image, how it fits rounds, and how those are explained.

    A learner subclasses `ObjectMethod` or `BoundaryMethod`, and must write `prepare` and
    `restore`. Everything else has a default.
    """

    score_name: ClassVar[str]  # of the score on held-out labels
    threshold: ClassVar[float] = 0.5  # used until the labels suggest a better one
    # Whether the main and the validation run each take a thread, rather than all threads in turn.
    side_by_side: ClassVar[bool] = False
    # Whether `predictor` trades a little exactness for speed.
    takes_short_cuts: ClassVar[bool] = False
    assessed_every: ClassVar[int] = 20  # rounds, once the early ones are past
    # Given the scorer, makes what the inspector asks about the rounds.
    explainer: Callable[[Any], Explainer] = Explainer

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def prepare(
        self, runs: Sequence[Sequence[Any]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        """The scorer, and the parts of the boosting loop for each run.

        The first run holds every label. A second, the validation run, lacks those held out.
        """

    @abstractmethod
    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        """The scorer and the weak hypotheses that `Scorer.store` wrote, checked."""

    @abstractmethod
    def targets(self, scene: Scene, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        """Float32 (h, w) weights of each pixel as a positive and as a negative."""

    @property
    def scale(self) -> float:
        """Working pixels to an image pixel."""
        return 1.0

    @property
    def loss(self) -> Loss:
        return logistic_loss

    @property
    def readout(self) -> Readout:
        """The one that is used until the labels suggest a better one."""
        return Readout(threshold=self.threshold)

    def assesses_at(self, number: int) -> bool:
        """Whether this round is scored, and chooses a read-out for the rounds up to the next."""
        is_early = number < self.assessed_every and number in _EARLY_ROUNDS
        return is_early or number % self.assessed_every == 0

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        """Float32 (h, w) from 0 to 1, for (h, w, bag) margins. 0.5 is a margin of zero."""
        return sigmoid(bag_logit(margins)) * scene.valid

    def predictor(self, scorer: Any, rounds: Sequence[Round]) -> Callable[[Any], np.ndarray]:
        """A function from a scene to its confidence after these rounds, as detection takes it."""
        return lambda scene: self.confidence(scene, scorer.bias + scene.respond(rounds))

    def follower(
        self, scorer: Scorer, scenes: Sequence[Scene]
    ) -> Callable[[Sequence[Round]], list[np.ndarray]]:
        """A function from rounds to each scene's confidence, which is cheap as a run grows."""
        if self.takes_short_cuts:
            return lambda rounds: parallel_map(self.predictor(scorer, rounds), scenes)
        walkers = [(scene, MarginWalker(scene, scorer.bias)) for scene in scenes]
        return lambda rounds: parallel_map(
            lambda pair: self.confidence(pair[0], pair[1].jump(rounds)), walkers
        )
