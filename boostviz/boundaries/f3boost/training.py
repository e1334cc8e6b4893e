"""The parts that F³-boost plugs into the boosting loop."""

from collections.abc import Sequence

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Steps
from boostviz.boosting.losses import logit
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.steps import LineSearch
from boostviz.boosting.trees import TreeLearner
from boostviz.boundaries.f3boost.appearance import has_colour
from boostviz.boundaries.f3boost.channels import F3Channels, read_table
from boostviz.boundaries.f3boost.descriptor_samples import fit_projections
from boostviz.boundaries.f3boost.field_store import FieldStore
from boostviz.boundaries.f3boost.model import F3Model
from boostviz.boundaries.f3boost.projections import Projection
from boostviz.boundaries.f3boost.scorer import F3Scorer
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.f3boost.supply import Sampler, Supply
from boostviz.boundaries.f3boost.targets import label_weights, loss_of
from boostviz.boundaries.patches import Patch, holds_data, spread
from boostviz.boundaries.training import BoundaryTraining
from boostviz.errors import BoostvizError
from boostviz.features.descriptors import ORIENTATIONS

_PATCHES_FOR_SAVE = 100
_LINE_SEARCH_SHARE = 10  # one number needs far fewer points than a tree does
_LONGEST_STEP = 32.0  # the F-measure's best step is about 6 times a tree's own


class F3Training(BoundaryTraining):
    settings: F3Settings
    scorer: F3Scorer

    model_type = F3Model
    held_patches = 8
    usual_threshold = 0.45

    def learn_scorer(self, patches: Sequence[Patch]) -> Steps[F3Scorer]:
        settings, colour = self.settings, has_colour(self.channels)
        weights = np.zeros((len(patches), 2))
        for index, patch in enumerate(patches):
            yield Progress("Counting the marks", index / len(patches))
            valid = holds_data(patch.image, patch.window)
            weights[index] = [part.sum() for part in label_weights(patch.annotation, valid)]
        positive, negative = weights.sum(axis=0)
        if not (positive and negative):
            raise BoostvizError(
                "The marks of one class all lie where the image has no data. Paint boundaries "
                "and other ground on the visible part."
            )

        projections: tuple[Projection, ...] = ()
        if settings.projections:
            with_class = (np.flatnonzero(column).tolist() for column in weights.T)
            chosen = {i for found in with_class for i in spread(found, _PATCHES_FOR_SAVE)}
            projections = yield from fit_projections(
                [patches[i] for i in sorted(chosen)], colour, settings.projections, settings.seed
            )

        # From a margin of 0 the noisy-OR of eight would be all but certain, and have no gradient.
        prior = positive / (positive + settings.kappa * negative)
        bias = logit(1 - (1 - prior) ** (1 / ORIENTATIONS) if settings.bags else prior)
        maker = F3Channels(colour, projections)
        return F3Scorer(maker, read_table(maker), bias)

    def make_parts(self, patches: Sequence[Patch], twin: bool) -> Steps[Sequence[Parts]]:
        settings = self.settings
        sampler = Sampler(patches, self.scorer, settings, self.field_store())
        yield from sampler.survey()
        searched = max(100, settings.draws // _LINE_SEARCH_SHARE)
        return [
            Parts(
                Supply(sampler, is_twin),
                loss_of(settings),
                Filtering(settings.draws),
                TreeLearner(settings.depth, settings.features_per_tree),
                LineSearch(searched, settings.learning_rate, _LONGEST_STEP),
            )
            for is_twin in ((False, True) if twin else (False,))
        ]

    def field_store(self) -> FieldStore:
        """Where the training set's channels are kept between pools."""
        return FieldStore(self.scorer.maker, self.scorer.table.reach)
