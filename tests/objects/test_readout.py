"""The threshold, locator and round that training chooses, where the right ones are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from boostviz import Example, Grid, Locator, ObjectAnnotation, as_image
from tests.learning.scripted import scripted_training
from tests.quick_models import discs, quick_model

SIZE, SHAPE = 12, (240, 300)
IMAGE = as_image(np.random.default_rng(0).random(SHAPE, np.float32))
PLACES = np.indices((8, 10)).reshape(2, -1).T * 30 + 15
OBJECTS, DECOYS = PLACES[PLACES[:, 0] < 120], PLACES[PLACES[:, 0] > 120]
MARKED = [Example(IMAGE, ObjectAnnotation(points=OBJECTS, complete=True))]


def peaks(*groups, radius=4):
    """Confidence with a disc of each group's height on each of its points."""
    confidence = np.zeros(SHAPE, np.float32)
    for points, height in groups:
        for row, column in np.rint(points).astype(int).tolist():
            cv2.circle(confidence, (column, row), radius, height, -1)
    return confidence


def tuned_on(confidence, **changes):
    return scripted_training(lambda *_: confidence, MARKED, MARKED, size=SIZE, rounds=1, **changes)


def test_accuracy_is_of_a_run_that_never_saw_the_held_out_labels():
    def by_heart(_number, labels):
        marks, grid = labels[0].marks, Grid(SHAPE)
        return marks.hide(peaks((marks.centres, 0.9)), grid, grid.whole)

    training = scripted_training(by_heart, MARKED, size=SIZE, rounds=2)
    model = training.finish(2)
    assert model.held_out.score == 0
    assert [entry.validation for entry in model.rounds] == [0, 0]
    assert len(model.detect(IMAGE, threshold=0.5)) == len(OBJECTS)  # it did learn every label


@pytest.mark.parametrize(("objects", "decoys"), [(0.95, 0.75), (0.3, 0.1)])
def test_the_threshold_parts_objects_from_decoys(objects, decoys):
    training = tuned_on(peaks((OBJECTS, objects), (DECOYS, decoys)))
    for model in training.finish(), training.snapshot():
        assert decoys < model.threshold < objects
        assert len(model.detect(IMAGE)) == len(OBJECTS)


def test_the_locator_joins_the_two_peaks_of_each_object():
    pairs = np.stack([OBJECTS - (0, 3), OBJECTS + (0, 3)], axis=1)
    training = tuned_on(
        peaks(*zip(pairs, np.linspace(0.8, 0.95, len(pairs)), strict=True), radius=2)
    )
    assert len(training.snapshot().detect(IMAGE, threshold=0.1)) == 2 * len(OBJECTS)
    model = training.finish()
    assert len(model.detect(IMAGE)) == len(OBJECTS)
    assert model.held_out.score == pytest.approx(1)


@pytest.mark.parametrize(("goal", "count"), [("tracking", 24), ("counting", 40)])
def test_counting_makes_up_for_misses_with_false_alarms(goal, count):
    confidence = peaks((OBJECTS[:24], 0.9), (DECOYS[-16:], 0.4), (DECOYS[:-16], 0.15))
    assert len(tuned_on(confidence, goal=goal).finish().detect(IMAGE)) == count


@pytest.mark.parametrize(
    ("goal", "lost", "kept"), [("tracking", 20, 2), ("tracking", 1, 4), ("counting", 20, 4)]
)
def test_rounds_are_dropped_only_if_the_later_ones_are_clearly_worse(goal, lost, kept):
    def script(number, _labels):
        return peaks((OBJECTS if number == 2 else OBJECTS[lost:], 0.9))

    training = scripted_training(script, MARKED, MARKED, size=SIZE, rounds=4, goal=goal)
    assert len(training.finish().rounds) == kept


def test_a_point_half_an_object_away_is_no_hit():
    assert tuned_on(peaks((OBJECTS + (0, SIZE // 2), 0.9))).finish().held_out.score == 0


def test_the_validation_run_keeps_three_quarters_of_the_labels():
    seen = []

    def script(_number, labels):
        marks, grid = labels[0].marks, Grid(SHAPE)
        seen.append(marks.hide(peaks((marks.centres, 1), radius=0), grid, grid.whole).sum())
        return peaks()

    scripted_training(script, MARKED, size=SIZE, rounds=1)
    assert min(seen) / len(OBJECTS) == pytest.approx(0.75, abs=0.06)


def test_the_mask_and_the_figures_follow_the_read_out():
    model = tuned_on(peaks((OBJECTS, 0.3), (DECOYS, 0.1))).finish()
    np.testing.assert_array_equal(model.mask(IMAGE), peaks((OBJECTS, 1)) > 0)
    assert model.with_readout(model.locator, 0.9).held_out is model.held_out is not None
    assert model.with_readout(Locator(kind="cc", width=0.5)).held_out is None


def test_late_rounds_do_not_make_the_cascade_drop_a_faint_object():
    model, pixels = quick_model("objects").prefix(1), discs(9)[0]
    idle = [replace(model.rounds[0], step=0.0)] * 400
    expected = model.detect(pixels, threshold=0.08)
    assert len(expected) >= 10 and expected.confidence.max() < 0.4
    found = replace(model, rounds=(*model.rounds, *idle)).detect(pixels, threshold=0.08)
    assert len(found) == len(expected)
