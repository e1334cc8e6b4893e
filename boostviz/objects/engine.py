"""The entry points of the object task."""

from collections.abc import Sequence

import numpy as np

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import stored_channels
from boostviz.learning.model_file import Stored, require, stored_number
from boostviz.objects.beamer.method import BeamerMethod
from boostviz.objects.beamer.settings import BeamerSettings
from boostviz.objects.forest.method import ForestMethod
from boostviz.objects.locators import Locator
from boostviz.objects.method import Method
from boostviz.objects.model import ObjectModel
from boostviz.objects.settings import ObjectSettings, ObjectTreeSettings
from boostviz.objects.training import ObjectTraining

METHODS: dict[type[ObjectSettings], type[Method]] = {
    ObjectTreeSettings: ForestMethod,
    BeamerSettings: BeamerMethod,
}


def start(
    examples: Sequence[Example],
    settings: ObjectSettings,
    validation: Sequence[Example] | None,
    cache: FeatureCache | None,
) -> ObjectTraining:
    return ObjectTraining(METHODS[type(settings)], examples, settings, validation, cache)


def restore(stored: Stored, settings: ObjectSettings) -> ObjectModel:
    require(settings.size, "the object size is missing")
    method = METHODS[type(settings)](settings)
    scorer, weaks = method.restore(stored["scorer"], stored_channels(stored))
    return ObjectModel(
        settings=settings,
        scorer=scorer,
        method=method,
        locator=Locator.model_validate(stored["locator"]),
        pixel_size=stored_number(stored["pixel_size"], 0) if stored["pixel_size"] else None,
        **ObjectModel.restore_common(stored, weaks),
    )


def warm_up() -> None:
    """Train and run a tiny model, which calls every kernel that a real one does."""
    image = as_image(np.random.default_rng(0).random((64, 64), np.float32))
    examples = [Example(image, ObjectAnnotation(points=np.array([[30.0, 30.0]]), complete=True))]
    settings = ObjectTreeSettings.model_validate({"size": 30, "rounds": 2})
    start(examples, settings, examples, None).run().detect(image, threshold=0)
