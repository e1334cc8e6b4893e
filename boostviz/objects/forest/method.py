"""The parts of the `default` and `fast` object presets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.boosting.losses import Loss, bag_logit, logistic_loss, sigmoid
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.trees import TreeLearner
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.objects.forest.cascade import cascade_confidence
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.supply import Supply
from boostviz.objects.forest.views import choose_views, labelled_tiles
from boostviz.objects.forest.table import object_table
from boostviz.objects.forest.targets import Role, count_roles, role_weights, roles
from boostviz.objects.forest.tune import K
from boostviz.objects.labels import Marks
from boostviz.objects.locators import CANDIDATES
from boostviz.objects.method import Marked, Method
from boostviz.objects.settings import ObjectTreeSettings
from boostviz.threads import parallel_map
from boostviz.window import Window


class ForestMethod(Method):
    settings: ObjectTreeSettings

    score_name = "AP"
    locators = CANDIDATES
    threshold = 0.2
    side_by_side = True

    @property
    def scale(self) -> float:
        return float(np.clip(self.size, K.get("lo", 12), K.get("hi", 24))) / self.size

    @property
    def loss(self) -> Loss:
        return logistic_loss

    def prepare(
        self, runs: Sequence[Sequence[Marked]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        settings = self.settings
        yield Progress("Computing channels")
        maker = self.maker(runs[0][0].image.channels)
        scorer = ForestScorer(maker, object_table(maker, settings.seed), K.get("bias", -3.0))
        views = choose_views(runs[0])
        supplies = [
            Supply(labelled_tiles(marked, views, self.scale), maker, scorer, cache) for marked in runs
        ]
        return scorer, [self.parts(supply) for supply in supplies]

    def maker(self, bands: int) -> ObjectChannels:
        return ObjectChannels(bands, self.settings.extra_channels)

    def parts(self, supply: Supply) -> Parts:
        settings = self.settings

        def step(*_: object) -> float:
            # Long first steps let the cascade reject easy ground after a few trees.
            return min(1, settings.learning_rate + K.get("early", 0.4) * 0.9**supply.number)

        learner = TreeLearner(settings.depth, settings.features_per_tree, K.get("damp", 10), K.get("ridge", 0), longest=2)
        return Parts(supply, self.loss, Filtering(settings.draws), learner, step)

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        return ForestScorer.restore(stored, self.maker(channels))

    def targets(self, marks: Marks, grid: Grid, window: Window) -> tuple[np.ndarray, np.ndarray]:
        role = roles(marks, grid, window)
        weight = role_weights(count_roles(role))[role]
        return weight * (role == Role.CENTRE), weight * (role != Role.CENTRE)

    def confidence(self, margins: np.ndarray) -> np.ndarray:
        return sigmoid(bag_logit(margins))

    def validates_at(self, number: int) -> bool:
        return number in (5, 10, 20, 35) or number % 50 == 0

    def predictor(self, scorer: Any, rounds: Sequence[Round]) -> Callable[[Any], np.ndarray]:
        forest = Forest.of(scorer.table, rounds)
        return lambda scene: cascade_confidence(forest, scorer.bias, scene)

    def follower(
        self, scorer: Any, scenes: Sequence[Scene]
    ) -> Callable[[Sequence[Round]], list[np.ndarray]]:
        return lambda rounds: parallel_map(self.predictor(scorer, rounds), scenes)
