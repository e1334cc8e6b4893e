"""The threshold and round that boundary training chooses, where the right ones are known."""

import numpy as np
import pytest

from boostviz import BoundaryAnnotation, Example, as_image
from tests.learning.scripted import scripted_training

SHAPE = (128, 128)
IMAGE = as_image(np.random.default_rng(0).random(SHAPE, np.float32))


def lines(*columns):
    drawn = np.zeros(SHAPE, bool)
    drawn[:, columns] = True
    return drawn


BOUNDARIES, DECOYS = lines(10, 34, 58, 82, 106), lines(22, 46, 70, 94, 118)
MARKED = [Example(IMAGE, BoundaryAnnotation(BOUNDARIES[None]))]


def test_strokes_alone_steer_training_but_give_no_accuracy():
    painted = BoundaryAnnotation(BOUNDARIES[None], ~DECOYS)
    run = scripted_training(lambda *_: 0.9 * BOUNDARIES, [Example(IMAGE, painted)], rounds=2)
    assert run.rounds[-1].validation == 1 and run.finish().held_out is None


def test_accuracy_is_of_a_run_that_never_saw_the_held_out_labels():
    def by_heart(_number, patches):
        confidence = np.zeros(SHAPE)
        for patch in patches:
            confidence[patch.window.slices] = 0.9 * patch.annotation.boundaries[0]
        return confidence

    model = scripted_training(by_heart, MARKED, rounds=2).finish(2)
    assert model.held_out.score == 0
    assert [entry.validation for entry in model.rounds] == [0, 0]
    np.testing.assert_array_equal(model.detect(IMAGE).thinned > 0.5, BOUNDARIES)


@pytest.mark.parametrize(("boundaries", "decoys"), [(0.9, 0.6), (0.2, 0.1)])
def test_the_threshold_parts_boundaries_from_decoys(boundaries, decoys):
    confidence = boundaries * BOUNDARIES + decoys * DECOYS
    training = scripted_training(lambda *_: confidence, MARKED, MARKED, rounds=1)
    for model in training.finish(), training.snapshot():
        found = model.detect(IMAGE, threshold=model.threshold).thinned > 0
        np.testing.assert_array_equal(found, BOUNDARIES)
