"""Starting, restoring and warming up boundary models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.model import BoundaryModel
from boostviz.boundaries.ridges.first_stage import LocalChannels
from boostviz.boundaries.ridges.model import RidgeModel
from boostviz.boundaries.ridges.scorer import RidgeScorer
from boostviz.boundaries.ridges.second_stage import ContextChannels
from boostviz.boundaries.ridges.table import read_table
from boostviz.boundaries.ridges.training import RidgeTraining
from boostviz.boundaries.settings import DEFAULT, RidgeSettings
from boostviz.boundaries.training import BoundaryTraining
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import Model, stored_channels
from boostviz.learning.model_file import Stored


def start(
    examples: Sequence[Example],
    settings: RidgeSettings | F3Settings,
    validation: Sequence[Example] | None,
    cache: FeatureCache | None,
) -> BoundaryTraining:
    if isinstance(settings, RidgeSettings):
        return RidgeTraining(examples, settings, validation, cache)
    from boostviz.boundaries.f3boost import engine

    return engine.start(examples, settings, validation, cache)


def restore(stored: Stored, settings: RidgeSettings | F3Settings) -> BoundaryModel:
    if isinstance(settings, F3Settings):
        from boostviz.boundaries.f3boost import engine

        return engine.restore(stored, settings)
    bands, first_stage = stored_channels(stored), stored["scorer"]["maker"]
    maker = ContextChannels.restore(first_stage, bands) if first_stage else LocalChannels(bands)
    scorer, trees = RidgeScorer.restore(stored["scorer"], maker)
    return RidgeModel(settings=settings, scorer=scorer, **Model.restore_common(stored, trees))


def warm_up() -> None:
    """Train a tiny model and run it as a first stage, which calls every kernel of a real one."""
    image = as_image(np.random.default_rng(0).random((32, 32), np.float32))
    examples = [Example(image, BoundaryAnnotation(np.eye(32, dtype=bool)[None]))]
    training = RidgeTraining(examples, DEFAULT.changed(rounds=2), examples)
    model = training.run()
    context = ContextChannels(1, training.scorer, model.rounds)
    replace(model, scorer=RidgeScorer(context, read_table(context.cues), 0.0)).detect(image)
