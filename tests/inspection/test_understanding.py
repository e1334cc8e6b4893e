"""A round's details, explanations and needles, each against the model itself."""

from dataclasses import replace

import numpy as np
import pytest

from boostviz import BoostvizError, Label, as_image
from boostviz.boosting.trees import NO_SPLIT, Tree
from boostviz.features.descriptors import RINGS, offsets
from boostviz.features.grammar.program import Program
from boostviz.features.reads import Mix, Read, ReadTable
from boostviz.inspection.comparison import sign_of_unmarked_objects
from boostviz.inspection.details import (
    class_histograms,
    node_image,
    round_details,
    unfiltered_votes,
)
from boostviz.inspection.explanation import explain, explain_click
from boostviz.inspection.needles import (
    needle_picture,
    needle_response,
    needle_sets,
    place_needles,
    strokes_of,
)
from boostviz.inspection.placed import image_points, scene_pixels
from boostviz.inspection.rounds import RoundViewer
from boostviz.inspection.timeline import round_table
from boostviz.learning.explainer import NeedleSet
from boostviz.learning.model import HeldOut
from boostviz.objects.beamer.post_filters import PostFilter
from boostviz.objects.beamer.stump import Stump
from tests.quick_models import quick_model


def view_of(run, number=None, model=None):
    return RoundViewer(run.image, annotation=run.example.annotation).at(model or run.model, number)


def with_one_weak(model, weak, **changes):
    return replace(model, rounds=(replace(model.rounds[0], weak=weak, step=1.0),), **changes)


def test_the_table_lists_every_round(run):
    rows = round_table(run.model)
    assert [(row.number, row.loss) for row in rows] == [
        (r.number, r.loss) for r in run.model.rounds
    ]
    assert all(row.description for row in rows)


def test_parts_and_influences_sum_to_the_margin(run):
    view = view_of(run)
    scored = np.argwhere(view.scene.valid)
    surest = np.unravel_index(view.confidence.values.argmax(), view.scene.shape)
    for pixel in [surest, *scored[:: len(scored) // 3]]:
        explained = explain_click(view, image_points(view.scene, pixel))
        row, column = scene_pixels(view.scene, explained.point)
        assert np.float32(explained.margin) == view.margins[row, column].max()
        assert explained.build_up[-1] == pytest.approx(explained.margin, abs=1e-12)
        pushes = sum(influence.amount for influence in explained.influences)
        assert explained.bias + pushes == pytest.approx(explained.margin, abs=1e-5)
        assert explained.confidence == pytest.approx(view.confidence.values[row, column], abs=1e-6)
        if explained.angle is not None:
            angles = view.scene.angles(view.margins)
            assert explained.angle == pytest.approx(angles[row, column], abs=1e-6)


def test_a_script_gets_the_explanation_of_a_click(trees):
    view = view_of(trees)
    clicked = explain_click(view, view.detections.points[0] + 3)
    assert np.linalg.norm(clicked.point - view.detections.points[0]) < 1
    np.testing.assert_array_equal(
        explain(trees.model, trees.image, clicked.point).parts, clicked.parts
    )
    assert clicked.strongest(2)[0].amount == max(entry.amount for entry in clicked.influences)
    with pytest.raises(BoostvizError, match="lies off"):
        explain(trees.model, trees.image, (-5, 3))


def test_a_click_snaps_by_the_objects_size_at_the_images_resolution(trees, monkeypatch):
    finer = as_image(trees.image.read()[..., 0].repeat(3, axis=0).repeat(3, axis=1))
    monkeypatch.setattr(type(finer), "pixel_size", 1.0)
    view = RoundViewer(finer).at(replace(trees.model, pixel_size=3.0))
    point = view.detections.points[0]
    assert np.linalg.norm(explain_click(view, point + 9).point - point) < 3


def test_only_the_question_that_matters_gets_the_credit(trees):
    # The root's answer makes no difference: either way the second question decides.
    feature, threshold = np.int32([0, 1, 1]), np.uint8([128, 0, 0])
    tree = Tree(feature, threshold, np.float32([-1, 2, -1, 2]), np.ones(3, np.float32))
    (influence,) = explain(with_one_weak(trees.model, tree), trees.image, (50, 50)).influences
    assert influence.name == trees.model.scorer.table.describe(1)


def test_a_trees_path_ends_in_its_output_and_its_samples_hold_its_features(trees):
    view = view_of(trees, 2)
    details, scene = round_details(view, view_of(trees).detections.points[0]), view.scene
    pixel = scene_pixels(scene, details.point)
    on_path = [node for node in details.nodes if node.active]
    assert on_path[-1].output == pytest.approx(view.response[*pixel, 0], abs=1e-6)
    assert details.thumbnails.keys() == {n.number for n in details.nodes if len(n.outline)} >= {0}
    asked = scene.features_at(*pixel)[view.round.weak.feature[0]]
    assert node_image(view, 0).values[*pixel] == asked

    feature = int(np.flatnonzero(scene.table.mixes == Mix.VALUE)[30])
    stump = Tree(np.int32([feature]), np.uint8([9]), np.float32([0, 1]), np.float32([1]))
    view = view_of(trees, model=with_one_weak(trees.model, stump))
    (read,) = scene_pixels(scene, round_details(view, details.point).nodes[0].outline)
    plane = scene.field.planes[scene.table.placements[feature, scene.field.poses[*pixel, 0], 0, 0]]
    assert plane[*read + scene.field.pad] == scene.features_at(*pixel)[feature, 0]


def test_a_program_shows_each_node_and_its_post_filter(programs):
    image = Program("I")
    stump = Stump(Program("mult", (image, image)), 0.3, True, PostFilter("erosion", 1))
    view = view_of(programs, model=with_one_weak(programs.model, stump))
    details = round_details(view)
    assert [(step.label, step.inputs) for step in details.nodes] == [("I", ()), ("mult", (0, 0))]
    np.testing.assert_allclose(node_image(view, 1).values, node_image(view, 0).values ** 2)
    before = unfiltered_votes(view).values == Label.OBJECT
    np.testing.assert_array_equal(before, node_image(view, 1).values > 0.3)
    assert 0 < np.sum(view.weak.values == Label.OBJECT) < before.sum()
    assert np.sum(details.after == Label.OBJECT) < np.sum(details.before == Label.OBJECT)


def test_histograms_weigh_pixels_as_the_round_found_them(run):
    view, gradient = view_of(run, 2), view_of(run, 1).gradient.values
    histograms = class_histograms(view)
    over = histograms.edges[:-1] >= histograms.threshold
    feature = -1 if isinstance(view.round.weak, Stump) else 0
    above = node_image(view, feature).values > histograms.threshold
    for shares, side in ((histograms.objects, gradient > 0), (histograms.background, gradient < 0)):
        expected = np.abs(gradient[side & above]).sum() / np.abs(gradient).sum()
        assert shares[over].sum() == pytest.approx(expected, abs=1e-3)
    assert class_histograms(RoundViewer(run.image).at(run.model)) is None


def test_a_deeper_question_sees_only_the_pixels_that_reach_it(trees):
    feature = trees.model.rounds[0].weak.feature[0]
    cut = trees.model.rounds[0].weak.threshold[0]
    tree = Tree(
        np.int32([feature] * 3), np.uint8([cut] * 3), np.float32([0] * 4), np.float32([1] * 3)
    )
    histograms = class_histograms(view_of(trees, model=with_one_weak(trees.model, tree)), node=2)
    over = histograms.edges[:-1] >= histograms.threshold
    assert (histograms.objects + histograms.background)[over].sum() == pytest.approx(1)


def test_f3_needles_are_the_save_projections(f3):
    sets, view = needle_sets(f3.model), view_of(f3)
    assert [entry.name.split()[0] for entry in sets[::2]] == ["intensity", "colour", "texture"]
    for needles, projection in zip(sets, f3.model.projections, strict=True):
        np.testing.assert_array_equal(needles.weights.reshape(65, 8), projection.weights)
        np.testing.assert_array_equal(needles.offsets[::8], offsets(RINGS))
        expected = projection.response(view.scene, view.margins)
        np.testing.assert_array_equal(needle_response(view, needles).values, expected)


def test_tree_needles_lie_where_the_tree_reads_in_any_pose(trees):
    scorer = trees.model.scorer
    channel = next(k for k, entry in enumerate(scorer.table.channels) if entry.directions > 1)
    reads = Read(5, 2, channel, 1), Read(-3, 4, channel, 1)
    table = ReadTable.of(scorer.table.channels, scorer.table.turns, [(Mix.DIFFERENCE, *reads)])
    gain, leaves = np.float32([1, 0, 0]), np.float32([-1, 0, 1, 0])
    tree = Tree(np.int32([0] * 3), np.uint8([128, NO_SPLIT, NO_SPLIT]), leaves, gain)
    model = with_one_weak(trees.model, tree, scorer=replace(scorer, table=table))
    (needles,), view = needle_sets(model), view_of(trees, model=model)
    assert needles.share == 1 and np.sign(needles.weights).tolist() == [1, -1]
    scene, directions = view.scene, table.channels[channel].directions
    for point in trees.example.annotation.points[:12]:
        strokes = place_needles(view, needles, point)
        pixel = scene_pixels(scene, strokes.centre)
        pose = scene.field.poses[*pixel, 0]
        read = round_details(view, strokes.centre).nodes[0].outline
        assert np.abs(strokes.ends.mean(axis=1) - read).max() <= 0.51 * scene.grid.spacing.max()
        plane = table.placements[0, pose, 0, 0] - table.first_planes[channel]
        off = np.arctan2(*strokes.vectors[0, 1]) - plane * np.pi / directions
        assert abs(np.sin(off)) <= np.sin(np.pi / directions / 2) + 0.01


def test_program_needles_find_where_a_program_looks(programs, monkeypatch):
    class LookRight:
        reach = staticmethod(lambda: 3)
        apply = staticmethod(lambda image: np.roll(image, -3, axis=1))

    monkeypatch.setattr("boostviz.features.grammar.program.operator_named", lambda _: LookRight)
    stump = Stump(Program("lookRight", (Program("I"),)), 0.5, above=False)
    (needles,) = needle_sets(with_one_weak(programs.model, stump))
    assert needles.offsets[needles.weights.argmin()].tolist() == [0, 3]
    assert needles.weights.max() <= 0


def test_every_model_has_needles_with_a_response(run):
    sets, view = needle_sets(run.model), view_of(run)
    assert needle_picture(sets[0], 80).std() > 0
    assert needle_response(view, sets[0]).values.std() > 0
    assert sets[0].share is None or sum(entry.share for entry in sets) == pytest.approx(1)


def test_a_needle_without_direction_is_a_cross():
    needles = NeedleSet("flat", np.array([[0.0, 4]]), np.array([np.nan]), np.array([1.0]), 10)
    strokes = strokes_of(needles, (20, 20), np.pi / 2)
    np.testing.assert_allclose(strokes.ends.mean(axis=1), [[24, 20]] * 2)
    assert strokes.vectors[0, 1] @ strokes.vectors[1, 1] == pytest.approx(0)


def test_a_model_that_cannot_tell_marks_from_the_rest_is_a_sign_of_unmarked_objects():
    def sign(precision):
        curve = HeldOut("AP", precision, np.ones(1), np.full(1, precision), np.ones(1))
        return sign_of_unmarked_objects(replace(quick_model("objects"), held_out=curve))

    assert "cannot tell" in sign(0.25) and not sign(0.6)
