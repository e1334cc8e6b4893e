"""The learner of the `f3boost` preset."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Steps
from boostviz.boosting.losses import Loss, bag_logit, logit, sigmoid
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.steps import LineSearch
from boostviz.boosting.trees import TreeLearner
from boostviz.boundaries import suppression
from boostviz.boundaries.f3boost.appearance import has_colour
from boostviz.boundaries.f3boost.channels import F3Channels, read_table
from boostviz.boundaries.f3boost.descriptor_samples import fit_projections
from boostviz.boundaries.f3boost.explainer import ProjectionExplainer
from boostviz.boundaries.f3boost.field_store import FieldStore
from boostviz.boundaries.f3boost.printed import check_size, printed_parts
from boostviz.boundaries.f3boost.sampler import Sampler
from boostviz.boundaries.f3boost.scorer import F3Scorer
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.f3boost.targets import (
    LONGEST_STEP,
    loss_of,
    negative_scale,
    printed_weights,
)
from boostviz.boundaries.method import BoundaryMap, BoundaryMethod
from boostviz.boundaries.patches import Patch, crop_annotation, holds_data, label_weights, spread
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.errors import BoostvizError
from boostviz.features.descriptors import ORIENTATION_ANGLES, ORIENTATIONS
from boostviz.features.filters import blur, blur_reach
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.learning.tree_explainer import TreeExplainer

_PATCHES_FOR_SAVE = 100
_LINE_SEARCH_SHARE = 10  # one number needs far fewer points than a tree does
_SMOOTHING = 1.2
_SOFTENING = 3.0
_CREST_SMOOTHING = 3.0


class F3Method(BoundaryMethod):
    settings: F3Settings

    threshold = 0.45
    held_patches = 8
    tile_side = 512

    def __init__(self, settings: F3Settings) -> None:
        super().__init__(settings)
        smoothing = _CREST_SMOOTHING if settings.as_printed else _SMOOTHING
        self.readout_reach = blur_reach(smoothing) + suppression.REACH

    @property
    def loss(self) -> Loss:
        return loss_of(self.settings)

    def prepare(
        self, runs: Sequence[Sequence[Patch]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]:
        settings = self.settings
        if settings.as_printed:
            check_size(runs[0])
        scorer = yield from self._learn_scorer(runs[-1])
        if settings.as_printed:
            store = self.field_store(scorer)
            return scorer, [printed_parts(patches, store, settings) for patches in runs]
        sampler = Sampler(runs[0], scorer, settings, self.field_store(scorer))
        yield from sampler.survey()
        searched = max(100, settings.draws // _LINE_SEARCH_SHARE)
        return scorer, [
            Parts(
                partial(sampler.draw_pool, for_validation=run > 0),
                self.loss,
                Filtering(settings.draws),
                TreeLearner(settings.depth, settings.features_per_tree),
                LineSearch(searched, settings.learning_rate, LONGEST_STEP),
                sampler.redraws_after,
            )
            for run in range(len(runs))
        ]

    def field_store(self, scorer: F3Scorer) -> FieldStore:
        """Where the training set's channels are kept between pools."""
        return FieldStore(scorer.maker, scorer.table.reach)

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        per_cue, as_printed = self.settings.projections, self.settings.as_printed
        maker = F3Channels.restore(stored["maker"], has_colour(channels), per_cue, as_printed)
        return F3Scorer.restore(stored, maker)

    def explainer(self, scorer: F3Scorer) -> TreeExplainer:
        return (ProjectionExplainer if scorer.projections else TreeExplainer)(scorer)

    def targets(self, scene: Scene, labels: BoundaryAnnotation) -> tuple[np.ndarray, np.ndarray]:
        if self.settings.as_printed:
            return printed_weights(
                crop_annotation(labels, scene.window), scene.valid, self.settings
            )
        positive, negative = super().targets(scene, labels)
        return positive, negative * negative_scale(self.settings)

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        """The noisy-OR, which is softened and smoothed unless it is to be as printed.

        The F-measure drives probabilities to 0 and 1, which would leave a boundary no crest and
        strong ones no order. Softening is monotone and leaves ½ where it is.
        """
        if self.settings.as_printed:
            return super().confidence(scene, margins)
        softened = sigmoid(np.arcsinh(bag_logit(margins) / np.float32(_SOFTENING)))
        return blur(softened * scene.valid, _SMOOTHING) * scene.valid

    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        """Thins across the strength's own ridges, as the winning orientation is too coarse."""
        strength = self.confidence(scene, margins)
        orientation = ORIENTATION_ANGLES.astype(np.float32)[margins.argmax(axis=2)]
        if not self.settings.as_printed:
            return BoundaryMap(strength, orientation, suppression.suppress(strength))
        # The paper does not say how it suppresses. Its probabilities are 1 over broad bands, so
        # crests are sought in the smoothed log odds, with the negative ones brought near 0.
        heights = blur(np.exp(np.arcsinh(bag_logit(margins))) * scene.valid, _CREST_SMOOTHING)
        return BoundaryMap(strength, orientation, strength * (suppression.suppress(heights) > 0))

    def learn_channels(self, patches: Sequence[Patch], weights: np.ndarray) -> Steps[F3Channels]:
        """`weights` is (patches, 2): how much boundary and how much background each holds."""
        settings, colour = self.settings, has_colour(patches[0].image.channels)
        if not settings.projections:
            return F3Channels(colour, (), settings.as_printed)
        with_class = (np.flatnonzero(column).tolist() for column in weights.T)
        chosen = {index for found in with_class for index in spread(found, _PATCHES_FOR_SAVE)}
        sample = [patches[index] for index in sorted(chosen)]
        projections = yield from fit_projections(
            sample, colour, settings.projections, settings.seed, settings.as_printed
        )
        return F3Channels(colour, projections, settings.as_printed)

    def _learn_scorer(self, patches: Sequence[Patch]) -> Steps[F3Scorer]:
        settings = self.settings
        weights = np.zeros((len(patches), 2))
        for index, patch in enumerate(patches):
            yield Progress("Counting the marks", index / len(patches))
            valid = holds_data(patch.image, patch.window)
            weights[index] = [part.sum() for part in label_weights(patch.annotation, valid)]
        positive, negative = weights.sum(axis=0)
        if not (positive and negative):
            raise BoostvizError(
                "The marks of one class all lie where the image has no data. Paint boundaries "
                "and background on the visible part."
            )

        maker = yield from self.learn_channels(patches, weights)
        # From a margin of 0 the noisy-OR of eight would be all but certain, and have no gradient.
        prior = positive / (positive + settings.kappa * negative)
        bias = logit(1 - (1 - prior) ** (1 / ORIENTATIONS) if settings.bags else prior)
        return F3Scorer(maker, read_table(maker), 0.0 if settings.as_printed else bias)
