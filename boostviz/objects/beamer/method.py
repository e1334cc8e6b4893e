"""The parts of the `beamer` preset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Steps, fixed_pool
from boostviz.boosting.losses import Loss, sigmoid
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.steps import FixedStep
from boostviz.data.annotations import Label
from boostviz.features.grammar.planes import PlaneSet
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.objects.beamer.atlas import gather_atlas
from boostviz.objects.beamer.explainer import ProgramExplainer
from boostviz.objects.beamer.fitting import post_filters_of
from boostviz.objects.beamer.learner import StumpLearner
from boostviz.objects.beamer.pool import PixelPool
from boostviz.objects.beamer.scorer import ProgramScorer
from boostviz.objects.beamer.settings import BeamerSettings
from boostviz.objects.beamer.targets import AdaBoostLoss, balanced_weights, pixel_labels
from boostviz.objects.labels import ImageLabels
from boostviz.objects.locators import CANDIDATES, Locator
from boostviz.objects.method import Marked, ObjectMethod

_DRAWS = 20_000
_MOST_ENLARGEMENT = 2.0


class BeamerMethod(ObjectMethod):
    settings: BeamerSettings

    score_name = "AROC"
    locators = (Locator(kind="llm", width=0.1), *CANDIDATES)
    threshold = 0.7
    side_by_side = True

    @property
    def scale(self) -> float:
        return min(_MOST_ENLARGEMENT, self.settings.working_size / self.size)

    @property
    def loss(self) -> Loss:
        return AdaBoostLoss(self.settings.false_alarm_cost)

    def prepare(
        self, runs: Sequence[Sequence[Marked]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        settings = self.settings
        planes = PlaneSet(runs[0][0].image.channels, settings.extra_channels)
        planes.check()
        scorer = ProgramScorer(planes)
        atlas = yield from gather_atlas(runs[0], self.scale, scorer, cache, settings.seed)
        filters = post_filters_of(settings.post_filters, self.size * self.scale)
        parts = []
        for marked in runs:
            yield Progress("Weighing the pixels")
            pool, step = fixed_pool(PixelPool.of(atlas, marked)), FixedStep(settings.learning_rate)
            learner = StumpLearner(settings.rules, planes, settings.programs, filters, self.loss)
            parts.append(Parts(pool, self.loss, Filtering(_DRAWS), learner, step))
        return scorer, parts

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        return ProgramScorer.restore(stored, PlaneSet(channels, self.settings.extra_channels))

    def explainer(self, scorer: ProgramScorer) -> ProgramExplainer:
        return ProgramExplainer(scorer, self.working_size)

    def targets(self, scene: Scene, marks: ImageLabels) -> tuple[np.ndarray, np.ndarray]:
        labels = pixel_labels(marks, scene.grid, scene.window)
        weight = balanced_weights(np.bincount(labels.ravel(), minlength=len(Label)))[labels]
        return weight * (labels == Label.OBJECT), weight * (labels != Label.OBJECT)

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        # A gentle slope keeps the peaks of touching objects apart instead of flattening them at 1.
        return sigmoid(0.5 * margins[..., 0]) * scene.valid
