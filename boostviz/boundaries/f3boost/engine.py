"""Starting and restoring `f3boost` runs."""

from collections.abc import Sequence

from boostviz.boundaries.f3boost.appearance import has_colour
from boostviz.boundaries.f3boost.channels import F3Channels
from boostviz.boundaries.f3boost.model import F3Model
from boostviz.boundaries.f3boost.scorer import F3Scorer
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.f3boost.training import F3Training
from boostviz.data.dataset import Example
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import Model, stored_channels
from boostviz.learning.model_file import Stored


def start(
    examples: Sequence[Example],
    settings: F3Settings,
    validation: Sequence[Example] | None,
    cache: FeatureCache | None,
) -> F3Training:
    return F3Training(examples, settings, validation, cache)


def restore(stored: Stored, settings: F3Settings) -> F3Model:
    colour = has_colour(stored_channels(stored))
    maker = F3Channels.restore(stored["scorer"]["maker"], colour, settings.projections)
    scorer, trees = F3Scorer.restore(stored["scorer"], maker)
    return F3Model(settings=settings, scorer=scorer, **Model.restore_common(stored, trees))
