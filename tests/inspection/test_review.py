"""The review queue, verdicts, likely mistakes and comparisons."""

from dataclasses import replace

import numpy as np
import pytest

from boostviz import (
    BoostvizError,
    BoundaryAnnotation,
    Corrections,
    Detections,
    Example,
    Label,
    ObjectAnnotation,
)
from boostviz.data.annotations.masks import new_mask
from boostviz.data.project import Marks
from boostviz.inspection.comparison import compare_models, compare_results
from boostviz.inspection.counts import apply_corrections
from boostviz.inspection.curves import operating_point
from boostviz.inspection.decisions import decide
from boostviz.inspection.findings import Finding
from boostviz.inspection.review import review_queue
from boostviz.inspection.suspects import likely_mistakes
from boostviz.learning.model import HeldOut
from tests.inspection.runs import SIZE, bars, train_on

EMPTY_PLACE = np.array([38.0, 70.0])


def wrong_marks(centres):
    """The first bar is left out, and a mark lies between bars."""
    return ObjectAnnotation(points=np.vstack([centres[1:], EMPTY_PLACE]), complete=True)


def by_kind(findings):
    return {finding.kind: finding for finding in reversed(findings)}


@pytest.fixture
def errors(trees):
    marks = wrong_marks(trees.example.annotation.points)
    return Marks(marks), by_kind(review_queue(trees.model, [(trees.image, marks)]))


def test_the_queue_holds_false_alarms_and_misses(trees, errors):
    _, found = errors
    assert found.keys() == {"false alarm", "miss"}
    np.testing.assert_allclose(
        found["false alarm"].point, trees.example.annotation.points[0], atol=2
    )
    np.testing.assert_array_equal(found["miss"].point, EMPTY_PLACE)
    assert found["miss"].picture(64).shape[2] == 3


def test_the_least_certain_come_first_on_unmarked_images(trees):
    image, _ = bars(2)
    threshold = float(np.median(trees.model.detect(image).confidence))
    queue = review_queue(trees.model.with_readout(threshold=threshold), [(image, None)])
    doubts = [abs(finding.confidence - threshold) for finding in queue]
    assert len(queue) > 10 and doubts == sorted(doubts)
    assert {finding.kind for finding in queue} == {"uncertain"}


@pytest.mark.parametrize(
    ("kind", "accept", "objects", "confusers", "count"),
    [
        ("false alarm", True, 49, 0, 48),
        ("false alarm", False, 48, 1, 47),
        ("miss", True, 48, 0, 49),
        ("miss", False, 47, 1, 48),
    ],
)
def test_a_verdict_changes_marks_and_count(trees, errors, kind, accept, objects, confusers, count):
    marks, found = errors
    decision = decide(trees.model, marks, found[kind], accept)
    after = decision.apply(marks)
    assert (len(after.objects.points), len(after.objects.confuser_points)) == (objects, confusers)
    assert len(apply_corrections(trees.model.detect(trees.image), after.corrections, SIZE)) == count
    if (kind, accept) != ("miss", True):
        assert kind not in by_kind(review_queue(trees.model, [(trees.image, after.objects)]))
    undone = decision.undo(after)
    assert sorted(undone.objects.points.tolist()) == sorted(marks.objects.points.tolist())
    assert not len(undone.corrections) and not len(undone.objects.confuser_points)


@pytest.mark.parametrize("start", [(50, 51), (20, 20)])
def test_rejecting_a_point_that_was_moved_there_takes_it_out_of_the_count(trees, start):
    marks, found = Marks(corrections=Corrections().move(start, (50, 50))), Detections([start], [1])
    finding = Finding(trees.example.image, "uncertain", np.array([50.0, 50]), 0.6, SIZE)
    decision = decide(trees.model, marks, finding, accept=False)
    rejected = decision.apply(marks)
    assert len(apply_corrections(found, rejected.corrections, SIZE)) == 0
    restored = apply_corrections(found, decision.undo(rejected).corrections, SIZE)
    assert restored.points.tolist() == [[50, 50]]


@pytest.mark.parametrize("sparse", [False, True])
def test_undo_keeps_later_strokes(trees, sparse):
    mask = new_mask(trees.image.shape, sparse)
    mask[36:41, 68:73] = mask[36:41, 78:81] = Label.OBJECT
    marks = Marks(ObjectAnnotation(mask))
    decision = decide(trees.model, marks, Finding(trees.image, "miss", EMPTY_PLACE, 0, SIZE), False)
    after = decision.apply(marks)
    assert (mask[38, 70], after.objects.mask[38, 70], after.objects.mask[38, 79]) == (1, 3, 1)
    after.objects.mask[36, 68] = after.objects.mask[99, 99] = Label.BACKGROUND
    expected = np.array(mask[:])
    expected[36, 68] = expected[99, 99] = Label.BACKGROUND
    np.testing.assert_array_equal(decision.undo(after).objects.mask[:], expected)


@pytest.mark.parametrize(("kind", "accept"), [("false alarm", True), ("miss", False)])
def test_a_verdict_on_a_stretch_mends_the_boundaries(f3, kind, accept):
    lines = f3.example.annotation.boundaries
    marks = Marks(boundaries=BoundaryAnnotation(lines[:, ::-1].copy()))
    finding = by_kind(review_queue(f3.model, [(f3.image, marks.boundaries)]))[kind]
    decision = decide(f3.model, marks, finding, accept)
    after = decision.apply(marks)
    marked = after.annotation("boundaries").boundaries[0][tuple(finding.pixels.T)]
    assert marked.mean() > 0.7 if accept else not marked.any()
    undone = decision.undo(after).annotation("boundaries")
    np.testing.assert_array_equal(undone.boundaries, marks.boundaries.boundaries)


@pytest.mark.parametrize("name", ["objects-fast", "objects-beamer"])
def test_planted_labelling_mistakes_come_first(name):
    image, centres = bars()
    run = train_on(Example(image, wrong_marks(centres)), name)
    found = by_kind(likely_mistakes(run.model, [run.example])[:2])
    np.testing.assert_array_equal(found["miss"].point, EMPTY_PLACE)
    np.testing.assert_allclose(found["false alarm"].point, centres[0], atol=4)


def test_sound_labels_raise_no_suspicion(trees):
    assert likely_mistakes(trees.model, [trees.example]) == []


def test_a_line_through_a_flat_area_is_a_suspect(f3):
    lines = f3.example.annotation.boundaries.copy()
    lines[0, 20, 10:110] = True
    suspects = likely_mistakes(f3.model, [Example(f3.image, BoundaryAnnotation(lines))])
    assert (suspects[0].kind, suspects[0].point[0]) == ("miss", 20)


def test_comparing_shows_what_only_one_model_finds(run):
    lenient = replace(run.model, threshold=run.model.threshold / 2)
    both, only_first, only_second = compare_results(
        lenient, replace(lenient, threshold=1), run.image
    )
    assert len(only_first) > len(both) and not len(only_second)
    same = compare_results(run.model, run.model, run.image)
    assert len(same.both) and not len(same.only_first) + len(same.only_second)


def test_comparing_lists_held_out_scores_and_differing_settings(trees, f3):
    other = replace(trees.model.prefix(5), settings=trees.model.settings.changed(seed=7))
    rows = {name: values for name, *values in compare_models(trees.model, other)}
    assert rows["seed"] == ["0", "7"] and rows["rounds kept"] == ["20", "5"] and "size" not in rows
    assert rows["held-out AP"] == [f"{trees.model.held_out.score:.3f}", "–"]
    with pytest.raises(BoostvizError, match="two of a kind"):
        compare_results(trees.model, f3.model, trees.image)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_the_operating_point_is_that_of_the_threshold(order):
    curve = np.array([[0.9, 0.6, 0.2], [1.0, 0.8, 0.5], [0.2, 0.8, 1.0]])[:, order]
    held_out = HeldOut("AP", 0.8, *curve)
    assert operating_point(held_out, 0.5)[1:4] == pytest.approx((0.8, 0.8, 0.8))
    assert operating_point(held_out, 0.95).recall == 0
