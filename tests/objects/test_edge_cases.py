import numpy as np
import pytest

import boostviz
from boostviz.errors import BoostvizError
from boostviz.features.grammar.planes import PlaneSet
from boostviz.features.grammar.program import Program
from boostviz.objects.beamer.fitting import post_filters_of
from boostviz.objects.beamer.settings import BeamerSettings
from boostviz.objects.beamer.stump import Stump
from boostviz.objects.scoring import evaluate_objects
from boostviz.results.table import Detections


def test_every_post_filter_of_the_largest_working_size_can_be_loaded():
    largest = BeamerSettings.model_json_schema()["properties"]["working_size"]["maximum"]
    for post_filter in post_filters_of(BeamerSettings().post_filters, largest):
        stored = Stump(Program("I"), 0.5, True, post_filter).store()
        assert Stump.restore(stored, PlaneSet()).post_filter == post_filter


def test_a_misspelt_criterion_is_refused():
    points = np.zeros((1, 2))
    with pytest.raises(BoostvizError, match="criterion"):
        evaluate_objects([Detections(points, np.ones(1))], [points], 3, "Nearest")


def test_maps_and_masks_take_arrays_as_detect_does():
    pixels = np.random.default_rng(0).random((64, 64), np.float32)
    image = boostviz.as_image(pixels)
    annotation = boostviz.ObjectAnnotation(points=np.array([[30.0, 30.0]]), complete=True)
    model = boostviz.train([boostviz.Example(image, annotation)], "fast", size=30, rounds=5)
    assert np.array_equal(model.confidence_map(pixels).values, model.confidence_map(image).values)
    assert np.array_equal(model.mask(pixels), model.mask(image))
