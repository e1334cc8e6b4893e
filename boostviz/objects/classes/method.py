"""Naming trees: for each class, boosted trees that say whether a found object is of that class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Steps, fixed_pool
from boostviz.boosting.losses import sigmoid
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.trees import TreeLearner
from boostviz.learning.cache import FeatureCache
from boostviz.learning.forest_scorer import ForestScene, ForestScorer
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.learning.tree_explainer import TreeExplainer
from boostviz.objects.classes.channels import NamingChannels, naming_table
from boostviz.objects.classes.samples import NamingSamples
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.locators import Locator
from boostviz.objects.method import ObjectMethod, ObjectReadout
from boostviz.objects.settings import ObjectSettings

_BIAS = -1.0
_WORKING_LENGTHS = 16, 32  # the least and the most pixels that objects are resized to
_DRAWS = 6_000, 14_000  # the fewest and the most; between them, one for each object
_FEATURES = 20, 120
_DAMPING_PER_DRAW, _RATE = 0.005, 0.1
_EARLY_ASSESSMENTS = 1, 3, 8, 24, 50


@dataclass(frozen=True, eq=False)
class NamingScene(ForestScene):
    found: np.ndarray  # float32 (h, w): what the finder's confidence brings


def naming_scale(length: float) -> float:
    """How much images are resized to name objects that are usually this long."""
    return float(np.clip(length, *_WORKING_LENGTHS)) / length


class NamingMethod(ObjectMethod):
    """The trees of one class. The classes that share a finder have one `scale`."""

    threshold, threshold_spread = 0.3, 0.5
    assessed_every = 100
    explainer = TreeExplainer

    def __init__(self, settings: ObjectSettings, scale: float, locator: Locator) -> None:
        super().__init__(settings)
        self._scale, self._locator = scale, locator

    @property
    def scale(self) -> float:
        return self._scale

    @property
    def locators(self) -> Sequence[Locator]:
        return [self._locator]

    def readout_at(self, threshold: float) -> ObjectReadout:
        return ObjectReadout(threshold=threshold, locator=self._locator)

    def maker(self, bands: int) -> NamingChannels:
        extra = getattr(self.settings, "extra_channels", ())
        return NamingChannels(ObjectChannels(bands, extra, alternates=False, interleaves=False))

    def scorer(self, bands: int) -> ForestScorer:
        maker = self.maker(bands)
        return ForestScorer(maker, naming_table(maker, self.settings.seed), _BIAS)

    def assesses_at(self, number: int) -> bool:
        return number in _EARLY_ASSESSMENTS or number % self.assessed_every == 0

    def prepare(
        self, runs: Sequence[Any], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        """Each run is the group's `NamingSamples`, and this class's number in them."""
        yield from ()
        parts = [self._parts(samples, number) for samples, number in runs]
        return runs[0][0].scorer, parts

    def _parts(self, samples: NamingSamples, number: int) -> Parts:
        def step(_loss: Any, _pool: Any, _response: Any, _rng: Any, number: int) -> float:
            return _RATE + 0.4 * 0.88**number  # so that a short run names well too

        # With a few marks, small trees of a few random features are the least misled.
        depth = int(np.clip(round(0.7 * np.log2(samples.objects) - 2), 2, 6))
        features = int(np.clip(samples.objects // 3, *_FEATURES))
        draws = int(np.clip(samples.objects, *_DRAWS))
        learner = TreeLearner(depth, features, _DAMPING_PER_DRAW * draws, longest=2)
        return Parts(fixed_pool(samples.pool(number)), self.loss, Filtering(draws), learner, step)

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        return ForestScorer.restore(stored, self.maker(channels))

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        assert isinstance(scene, NamingScene)
        return scene.found * sigmoid(margins[..., 0]) * scene.valid
