"""The learner of the `default` and `fast` boundary presets, for edges and for lines."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Round, Steps, boost_rounds, fixed_pool
from boostviz.boosting.losses import logistic_loss, sigmoid
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.steps import FixedStep
from boostviz.boosting.trees import TreeLearner
from boostviz.boundaries import suppression
from boostviz.boundaries.method import BoundaryMap, BoundaryMethod
from boostviz.boundaries.patches import Patch, count_labels, crop_annotation, learning_tolerance
from boostviz.boundaries.ridges.first_stage import SPREAD, LocalChannels, RidgeField
from boostviz.boundaries.ridges.lines.channels import LineChannels, LineContextChannels
from boostviz.boundaries.ridges.lines.marks import marks_follow_lines
from boostviz.boundaries.ridges.samples import gather_samples
from boostviz.boundaries.ridges.scorer import RidgeScorer
from boostviz.boundaries.ridges.second_stage import ContextChannels
from boostviz.boundaries.ridges.table import read_table
from boostviz.boundaries.samples import Samples
from boostviz.boundaries.settings import MAX_FIRST_STAGE_ROUNDS, RidgeSettings
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.errors import BoostvizError
from boostviz.features.filters import blur_reach
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import restore_rounds
from boostviz.learning.model_file import Stored, require
from boostviz.learning.scene import Scene, Scorer
from boostviz.learning.tree_explainer import TreeExplainer

# With fewer labels than this a first stage learns its labels by heart, and would mislead a second.
LEAST_FOR_TWO_STAGES = (20_000, 1_000_000)  # pixels marked as boundary, and as not

_BIAS = -2.0  # about one ridge pixel in eight is a boundary
_FIRST_STAGE_RATE = 0.15
_DAMPING = 30.0
_PRIOR_PIXELS = 3.0  # added to every leaf's curvature, so that a few strokes give no certainty
_MOST_CACHED_PATCHES = 16

_SECOND_STAGES: dict[type[LocalChannels], Any] = {
    LocalChannels: ContextChannels,
    LineChannels: LineContextChannels,
}


def ridge_parts(samples: Samples, settings: RidgeSettings, for_validation: bool = False) -> Parts:
    """Logistic boosting of histogram trees, with filtering, on a pool of samples."""
    pool = samples.pool(np.full((len(samples.places), 1), _BIAS, np.float32), for_validation)
    ridge = _PRIOR_PIXELS / max(1.0, float(pool.positive.sum() + pool.negative.sum()))
    learner = TreeLearner(settings.depth, settings.features_per_tree, _DAMPING, ridge)
    sample, step = Filtering(settings.draws), FixedStep(settings.learning_rate)
    return Parts(fixed_pool(pool), logistic_loss, sample, learner, step)


def second_stage(first: Any, rounds: Sequence[Round]) -> RidgeScorer:
    """The scorer whose trees can also read what a first model finds."""
    context = _SECOND_STAGES[type(first.maker)](first.maker.bands, first, tuple(rounds))
    return RidgeScorer(context, read_table(context.cues), _BIAS)


class RidgeMethod(BoundaryMethod):
    settings: RidgeSettings

    threshold = 0.25
    side_by_side = True
    explainer = TreeExplainer
    readout_reach = blur_reach(SPREAD) + suppression.REACH

    def prepare(
        self, runs: Sequence[Sequence[Patch]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        local = LineChannels if marks_follow_lines(runs[0]) else LocalChannels
        scorer = yield from self.learn_scorer(local(runs[0][0].image.channels), runs[-1], cache)
        samples = yield from self._sample(runs[0], scorer, cache, "Sampling the images")
        return scorer, [ridge_parts(samples, self.settings, run > 0) for run in range(len(runs))]

    def learn_scorer(
        self, local: LocalChannels, patches: Sequence[Patch], cache: FeatureCache
    ) -> Steps[RidgeScorer]:
        """The local cues and, given enough labels, a first stage that is trained on them."""
        first = RidgeScorer(local, read_table(local.cues), _BIAS)
        count = self.settings.first_stage_rounds
        if not count or count_labels(patches, LEAST_FOR_TWO_STAGES) != LEAST_FOR_TWO_STAGES:
            return first
        samples = yield from self._sample(patches, first, cache, "Sampling for the first stage")
        parts = ridge_parts(samples, self.settings.changed(learning_rate=_FIRST_STAGE_RATE))
        doing = "Training the first stage"
        rounds = yield from boost_rounds(parts, self.settings.seed, count, doing)
        return second_stage(first, rounds)

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        maker = (LineChannels if stored.get("lines") else LocalChannels)(channels)
        if context := stored["maker"]:
            first, trees = RidgeScorer.restore(context["scorer"], maker)
            require(len(trees) <= MAX_FIRST_STAGE_ROUNDS, "the first stage has too many trees")
            stacked: Any = second_stage(first, restore_rounds(context, trees)).maker
            maker = replace(stacked, is_sparse=bool(context.get("sparse")))
        return RidgeScorer.restore(stored, maker)

    def takes_grey(self, scorer: Scorer) -> bool:
        # A model of a few images may go by colour alone, and would find nothing without saying so.
        return scorer.stages == 2

    def targets(self, scene: Any, labels: BoundaryAnnotation) -> tuple[np.ndarray, np.ndarray]:
        weights = np.zeros((2, *scene.shape), np.float32)
        weights[:, scene.valid] = scene.field.targets(
            crop_annotation(labels, scene.window),
            learning_tolerance(scene.grid.image_shape),
        )
        return weights[0], weights[1]

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        confidence = np.zeros(scene.shape, np.float32)
        places = np.flatnonzero(scene.valid)
        confidence.put(places, sigmoid(margins.take(places)))
        return confidence

    def map_of(self, scene: Any, margins: np.ndarray) -> BoundaryMap:
        return scene.field.boundary_map(self.confidence(scene, margins))

    def _sample(
        self, patches: Sequence[Patch], scorer: RidgeScorer, cache: FeatureCache, doing: str
    ) -> Steps[Samples]:
        is_small = len(patches) <= _MOST_CACHED_PATCHES and scorer.stages == 1

        def field_of(patch: Patch) -> RidgeField:
            def compute() -> RidgeField:
                return scorer.field(patch.image, Grid(patch.image.shape), patch.window)

            key = ("local cues", scorer.maker.follows_lines, patch.image, patch.window)
            return cache.get(key, compute) if is_small else compute()

        points, seed = self.settings.points, self.settings.seed
        samples = yield from gather_samples(patches, field_of, scorer.table, points, seed, doing)
        if not samples.positive.any():
            raise BoostvizError(
                "The image shows no edge near any marked boundary. Paint along edges that can be "
                "seen, where the image has data."
            )
        return samples
