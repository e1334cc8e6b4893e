from dataclasses import replace

import numpy as np
import pytest

from boostviz import BoostvizError, Label, ObjectAnnotation, Window
from boostviz.boosting.loop import complete
from boostviz.boosting.losses import measure
from boostviz.inspection.details import rule_picture
from boostviz.inspection.rounds import RoundViewer, fit_window
from boostviz.learning.margins import MarginWalker
from boostviz.results.matches import Match


def viewer_of(run, window=None):
    return RoundViewer(run.image, window, run.example.annotation, example=0)


def test_any_route_to_a_round_gives_that_prefix_exactly(run):
    viewer, model = viewer_of(run), run.model
    direct = viewer_of(run).at(model, 5).margins
    for number in (12, 3, 9, 8, 1, 6):
        view = viewer.at(model, number)
        expected = model.scorer.bias + view.scene.respond(model.rounds[:number])
        np.testing.assert_allclose(view.margins, expected, atol=1e-4)
    np.testing.assert_array_equal(viewer.at(model, 5).margins, direct)


def test_a_jump_gives_the_margins_of_its_rounds_in_either_direction(trees):
    scene, model = trees.model.scene(trees.image, Window(0, 0, 60, 60)), trees.model
    walker = MarginWalker(scene, model.scorer.bias)
    for number in (7, 20, 17, 2):
        expected = model.margins(scene, model.rounds[:number])
        np.testing.assert_allclose(walker.jump(model.rounds[:number]), expected, atol=1e-4)


def test_a_step_costs_one_round_and_memory_is_bounded(trees, monkeypatch):
    scene, calls = trees.model.scene(trees.image, Window(0, 0, 30, 30)), []
    respond = type(scene).respond
    monkeypatch.setattr(type(scene), "respond", lambda s, r: calls.append(r) or respond(s, r))
    rounds = [replace(entry) for entry in trees.model.rounds * 15]
    one = MarginWalker(scene, 0).nbytes
    walker = MarginWalker(scene, 0, budget=10 * one)

    def cost(number):
        calls.clear()
        complete(walker.walk(rounds, number))
        return len(calls)

    assert cost(300) == 300
    assert max(map(cost, np.random.default_rng(0).integers(1, 301, 40))) <= 16
    cost(150)
    assert max(map(cost, (151, 152, 151, 150, 149))) == 1
    assert walker.nbytes <= 11 * one


def test_the_viewer_follows_a_growing_and_a_rewound_run(trees):
    viewer, model = viewer_of(trees), trees.model
    scene = viewer.at(model.prefix(4)).scene
    assert viewer.at(model).scene is scene
    other = tuple(replace(entry, weak=replace(entry.weak), step=-1.0) for entry in model.rounds[6:])
    forked = replace(model, rounds=model.rounds[:6] + other)
    np.testing.assert_array_equal(viewer.at(forked).margins, viewer_of(trees).at(forked).margins)


def test_a_quick_view_is_the_detectors_own_result_without_a_walk(trees):
    viewer = viewer_of(trees)
    steps = viewer.prepare(trees.model, quick=True)
    assert len(list(steps)) == 1
    quick = complete(viewer.prepare(trees.model, quick=True))
    np.testing.assert_allclose(quick.detections.points, trees.model.detect(trees.image).points)
    rule = rule_picture(quick, None, 64)[0]
    assert "margins" not in vars(quick) and (rule == (240, 228, 66)).all(axis=2).any()
    np.testing.assert_array_equal(quick.weights.values, viewer.at(trees.model).weights.values)


def test_an_abandoned_walk_leaves_the_viewer_sound(trees):
    viewer = viewer_of(trees)
    steps = viewer.prepare(trees.model)
    for _ in range(7):
        next(steps)
    steps.close()
    expected = viewer_of(trees).at(trees.model, 9).margins
    np.testing.assert_array_equal(viewer.at(trees.model, 9).margins, expected)


def test_weights_are_the_gradient_of_the_loss(run):
    view = viewer_of(run).at(run.model, 3)
    positive, negative = run.model.targets(view.scene, run.example.annotation)
    valid = view.scene.valid
    pulls = measure(run.model.loss, view.margins[valid], positive[valid], negative[valid]).gradient
    np.testing.assert_allclose(view.gradient.values[valid], pulls.sum(1), rtol=1e-3, atol=1e-12)
    weights = view.weights.values
    assert np.abs(weights).max() == pytest.approx(1)
    assert (weights[negative == 0] >= 0).all() and (weights[positive == 0] <= 0).all()


def test_without_labels_there_are_no_weights(run):
    assert not RoundViewer(run.image).at(run.model, 2).weights.values.any()


def test_change_and_votes_describe_one_round(run):
    viewer = viewer_of(run)
    before, view = viewer.at(run.model, 3), viewer.at(run.model, 4)
    change = view.confidence.values - before.confidence.values
    np.testing.assert_allclose(view.change.values, change, atol=1e-5)
    added = view.winning(view.scene.respond([run.model.rounds[3]]))
    np.testing.assert_array_equal(view.weak.values == Label.OBJECT, added > 0)
    np.testing.assert_array_equal(view.weak.values == Label.BACKGROUND, added < 0)
    assert len(view.drawn) and Window.whole(run.image.shape).holds(view.drawn).all()


def test_a_window_is_placed_on_the_image(trees):
    window = Window(40, 70, 140, 200)
    view = viewer_of(trees, window).at(trees.model)
    values, scale, offset = view.confidence
    peak = np.multiply(np.unravel_index(values.argmax(), values.shape), scale) + offset
    assert np.linalg.norm(trees.example.annotation.points - peak, axis=1).min() < 3
    inner = window.grown(-12)
    seen = view.detections.select(inner.holds(view.detections.points)).points
    found = trees.model.detect(trees.image, window=inner).points
    assert len(seen) == len(found) > 4
    np.testing.assert_allclose(np.sort(seen, axis=0), np.sort(found, axis=0), atol=1)


def test_outcomes_tell_hits_misses_and_false_alarms_apart(trees):
    centres, empty = trees.example.annotation.points, [[6.0, 6.0]]
    marks = ObjectAnnotation(points=np.vstack([centres[2:], empty]), complete=True)
    judged = RoundViewer(trees.image, annotation=marks).at(trees.model).outcomes
    assert [len(judged.of(outcome)) for outcome in Match] == [46, 1, 2]
    partly = replace(marks, complete=False)
    judged = RoundViewer(trees.image, annotation=partly).at(trees.model).outcomes
    assert not len(judged.of(Match.FALSE_ALARM))


def test_boundary_views_agree_with_detection(f3):
    view = viewer_of(f3).at(f3.model)
    np.testing.assert_allclose(view.strength.values, f3.model.detect(f3.image).strength, atol=1e-3)
    counts = np.bincount(view.matches.values.ravel(), minlength=4)
    assert counts[Match.HIT] > counts[Match.MISS] + counts[Match.FALSE_ALARM]


@pytest.mark.parametrize("window", [Window(0, 0, 96, 128), Window(10, 0, 20, 128)])
def test_a_large_window_is_cut_round_its_centre(f3, window):
    fitted = fit_window(f3.model, f3.image, window, instances=4_000)
    assert 3_500 < fitted.area * 8 <= 4_000
    assert fitted.overlap(window) == fitted
    assert abs(fitted.left + fitted.right - 128) <= 1


def test_mistakes_get_a_clear_error(trees):
    with pytest.raises(BoostvizError, match="no round 21"):
        viewer_of(trees).at(trees.model, 21)
    with pytest.raises(BoostvizError, match="no rounds"):
        viewer_of(trees).at(trees.model.prefix(0))
    with pytest.raises(BoostvizError, match="off the image"):
        viewer_of(trees, Window(900, 900, 950, 950))
