"""The parts of the `default` and `fast` object presets."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps, boost_rounds
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.trees import TreeLearner
from boostviz.features.channels import extra_channel
from boostviz.learning.cache import FeatureCache
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.learning.tree_explainer import TreeExplainer
from boostviz.objects.forest.cascade import cascade_confidence
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.mining import Miner, redraws_after
from boostviz.objects.forest.strokes import anchor_strokes, settle_strokes
from boostviz.objects.forest.table import object_table
from boostviz.objects.forest.targets import Radii, Role, count_roles, role_weights, roles
from boostviz.objects.forest.views import choose_views, labelled_tiles
from boostviz.objects.labels import Marks
from boostviz.objects.locators import CANDIDATES, Locator
from boostviz.objects.method import Marked, ObjectMethod
from boostviz.objects.settings import ObjectTreeSettings

_BIAS = -3.0
_SPECK = 10  # pixels
_SETTLING_STEPS = 45


class _Sizing(NamedTuple):
    length: float  # of an object, in working pixels
    radii: Radii
    smoothing: float  # of the locator, in object lengths


class ForestMethod(ObjectMethod):
    settings: ObjectTreeSettings

    threshold, threshold_spread = 0.2, 0.25
    side_by_side = takes_short_cuts = True
    assessed_every = 50
    explainer = TreeExplainer

    @property
    def scale(self) -> float:
        return self._sizing.length / self.size

    @property
    def locators(self) -> Sequence[Locator]:
        return tuple(
            dict.fromkeys([Locator(kind="llm", width=self._sizing.smoothing), *CANDIDATES])
        )

    @property
    def _sizing(self) -> _Sizing:
        # Specks have no room for slack: it would merge those that overlap.
        if self.size < _SPECK and self.settings.goal == "counting":
            return _Sizing(8, Radii(0.15, 0.15), 0.04)
        if self.size < _SPECK:
            return _Sizing(_SPECK, Radii(0.15, 0.23), 0.08)
        # A click is off by a pixel or two whatever the size, so small objects get more slack.
        length = min(max(self.size, 12), self.settings.working_size)
        radii = Radii(*np.maximum(Radii(), np.divide((2.4, 4.8), length)).tolist())
        return _Sizing(length, radii, round(min(max(2.4 / length, 0.12), 0.2), 2))

    def prepare(
        self, runs: Sequence[Sequence[Marked]], cache: FeatureCache
    ) -> Steps[tuple[ForestScorer, list[Parts]]]:
        yield Progress("Computing channels")
        maker = self.maker(runs[0][0].image.channels)
        scorer = ForestScorer(maker, object_table(maker, self.settings.seed), _BIAS)
        objects = sum(len(entry.marks.centres) for entry in runs[0])
        tiles = (labelled_tiles(marked, choose_views(objects), self.scale) for marked in runs)
        miners = (Miner(part, maker, scorer, self._sizing.radii, cache) for part in tiles)
        return scorer, [self.parts(miner, objects) for miner in miners]

    def maker(self, bands: int) -> ObjectChannels:
        for name in self.settings.extra_channels:
            extra_channel(name)  # an unknown one is an error now rather than mid-run
        return ObjectChannels(bands, self.settings.extra_channels)

    def parts(self, miner: Miner, objects: int) -> Parts:
        settings = self.settings

        def step(_loss: Any, _pool: Any, _response: Any, _rng: Any, number: int) -> float:
            # Long first steps let the cascade reject easy ground after a few trees.
            return min(1, settings.learning_rate + 0.4 * 0.88**number)

        # With few objects a large tree learns them by heart, and is unsure of all others.
        depth = min(settings.depth, max(3, round(0.75 * math.log2(objects))))
        features = min(settings.features_per_tree, 35 + objects // 3)
        draws = min(settings.draws, 2_000 + 20 * objects)
        learner = TreeLearner(depth, features, longest=2)
        return Parts(miner.draw_pool, self.loss, Filtering(draws), learner, step, redraws_after)

    def settle(self, marked: list[Marked], cache: FeatureCache) -> Steps[list[Marked]]:
        if not any(entry.marks.strokes for entry in marked):
            return marked
        anchored = anchor_strokes(marked, self.maker(marked[0].image.channels), self.scale)
        scorer, (parts,) = yield from self.prepare([anchored], cache)
        doing = "Finding the objects under the strokes"
        rounds = yield from boost_rounds(parts, self.settings.seed, _SETTLING_STEPS, doing)
        return [settle_strokes(entry, scorer, rounds, self.scale) for entry in marked]

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        return ForestScorer.restore(stored, self.maker(channels))

    def targets(self, scene: Scene, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
        role = roles(marks, scene.grid, scene.window, self._sizing.radii)
        weight = role_weights(count_roles(role))[role]
        return weight * (role == Role.CENTRE), weight * (role != Role.CENTRE)

    def predictor(self, scorer: Any, rounds: Sequence[Round]) -> Callable[[Any], np.ndarray]:
        forest = Forest.of(scorer.table, rounds)
        return lambda scene: cascade_confidence(forest, scorer.bias, scene)
