"""The parts that the ridge presets plug into the boosting loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps, boost
from boostviz.boosting.losses import logistic_loss
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.steps import FixedStep
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.boundaries.patches import Patch, count_labels
from boostviz.boundaries.ridges.first_stage import LocalChannels
from boostviz.boundaries.ridges.model import RidgeModel
from boostviz.boundaries.ridges.samples import Samples, gather_samples
from boostviz.boundaries.ridges.scorer import RidgeScorer
from boostviz.boundaries.ridges.second_stage import ContextChannels
from boostviz.boundaries.ridges.table import read_table
from boostviz.boundaries.settings import RidgeSettings
from boostviz.boundaries.training import BoundaryTraining
from boostviz.errors import BoostvizError
from boostviz.features.reads import Field
from boostviz.features.resample import Grid

# On less ground than this a first stage learns its labels by heart, and would mislead a second.
LEAST_FOR_TWO_STAGES = (20_000, 1_000_000)  # pixels marked as boundary, and as not

_BIAS = -2.0  # about one ridge pixel in eight is a boundary
_FIRST_STAGE_RATE = 0.15
_DAMPING = 30.0
_PRIOR_PIXELS = 3.0  # added to every leaf's curvature, so that a few strokes give no certainty
_MOST_CACHED_PATCHES = 16


@dataclass(eq=False)
class _Supply:
    """One pool for the whole run, whose margins are rebuilt after a rewind."""

    pool: FeaturePool
    learner: TreeLearner
    last: Sequence[Round] = ()

    def __call__(self, rounds: Sequence[Round], rng: np.random.Generator) -> Steps[FeaturePool]:
        if list(rounds[:-1]) != list(self.last) or not rounds:
            pool = replace(self.pool, margins=np.full_like(self.pool.margins, _BIAS))
            for entry in rounds:
                yield Progress("Going back", entry.number / len(rounds))
                pool.advance(entry.step, self.learner.respond(entry.weak, pool))
            self.pool = pool
        self.last = tuple(rounds)
        return self.pool


def ridge_parts(samples: Samples, settings: RidgeSettings, skip_held_out: bool = False) -> Parts:
    """Logistic boosting of histogram trees, with filtering, on a pool of samples."""
    used = ~(samples.held_out & skip_held_out)
    positive, negative = samples.positive * used, samples.negative * used
    margins = np.full((len(positive), 1), _BIAS, np.float32)
    pool = FeaturePool(margins, positive, negative, samples.places, samples.features)
    ridge = _PRIOR_PIXELS / max(1.0, float(positive.sum() + negative.sum()))
    learner = TreeLearner(settings.depth, settings.features_per_tree, _DAMPING, ridge)
    sample, step = Filtering(settings.draws), FixedStep(settings.learning_rate)
    return Parts(_Supply(pool, learner), logistic_loss, sample, learner, step)


class RidgeTraining(BoundaryTraining):
    settings: RidgeSettings
    scorer: RidgeScorer

    model_type = RidgeModel
    side_by_side = True
    usual_threshold = 0.25

    def learn_scorer(self, patches: Sequence[Patch]) -> Steps[RidgeScorer]:
        local = LocalChannels(self.channels)
        first = RidgeScorer(local, read_table(local.cues), _BIAS)
        count = self.settings.first_stage_rounds
        if not count or count_labels(patches, LEAST_FOR_TWO_STAGES) != LEAST_FOR_TWO_STAGES:
            return first
        samples = yield from self._sample(patches, first, "Sampling for the first stage")
        parts = ridge_parts(samples, self.settings.changed(learning_rate=_FIRST_STAGE_RATE))
        rounds: list[Round] = []
        for event in boost(parts, self.settings.seed):
            rounds += [event] if isinstance(event, Round) else []
            if len(rounds) == count:
                break
            yield Progress("Training the first stage", len(rounds) / count)
        context = ContextChannels(self.channels, first, tuple(rounds))
        return RidgeScorer(context, read_table(context.cues), _BIAS)

    def make_parts(self, patches: Sequence[Patch], twin: bool) -> Steps[Sequence[Parts]]:
        samples = yield from self._sample(patches, self.scorer, "Sampling the images")
        return [ridge_parts(samples, self.settings, skip) for skip in (False, True)[: 1 + twin]]

    def _sample(self, patches: Sequence[Patch], scorer: RidgeScorer, doing: str) -> Steps[Samples]:
        is_small = len(patches) <= _MOST_CACHED_PATCHES and type(scorer.maker) is LocalChannels

        def field_of(patch: Patch) -> Field:
            def compute() -> Field:
                return scorer.field(patch.image, Grid(patch.image.shape), patch.window)

            key = ("local cues", patch.image, patch.window)
            return self.cache.get(key, compute) if is_small else compute()

        points, seed = self.settings.points, self.settings.seed
        samples = yield from gather_samples(patches, field_of, scorer.table, points, seed, doing)
        if not samples.positive.any():
            raise BoostvizError(
                "The image shows no edge near any marked boundary. Paint along edges that can be "
                "seen, where the image has data."
            )
        return samples
