import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

import boostviz
from boostviz import BoostvizError, Detections, Example, ObjectAnnotation, Window, as_image
from boostviz.boosting.loop import Round
from boostviz.data.annotations.classes import MAX_CLASSES
from boostviz.objects.classes.group import _best_of_levels
from boostviz.objects.classes.grouping import finder_marks
from boostviz.objects.classes.sizes import class_sizes, group_by_size
from boostviz.results.matches import Match
from tests.objects.scenes import CLASS_SIZES as SIZES
from tests.objects.scenes import class_model, class_scene, class_training


def f1_by_class(model, example):
    found, known = model.detect(example.image), example.annotation
    return {
        name: boostviz.evaluate_objects(
            [found.select(found.columns["class"] == name)],
            [known.points[known.classes == name]],
            SIZES[name] / 3,
        )["f1"]
        for name in model.class_names
    }


def same(first, second):
    assert first.as_dict() == second.as_dict() and len(first)


@pytest.fixture(scope="module")
def training():
    return class_training()


@pytest.fixture(scope="module")
def model():
    return class_model()


def test_classes_are_told_apart_and_small_objects_lie_inside_large_ones(model):
    scene = class_scene(5)
    assert model.class_names == list(SIZES)
    assert min(f1_by_class(model, scene).values()) > 0.9
    found = model.detect(scene.image)
    yard = found.points[found.columns["class"] == "yard"][0]
    assert sorted(found.columns["size"][np.hypot(*(found.points - yard).T) < 8]) == [12, 60]
    assert model.of_class("disc").held_out.score > 0.9


def test_a_few_clicks_and_dabs_teach_the_classes():
    scene = class_scene(0)
    known, mask = scene.annotation, np.zeros(scene.image.shape, np.uint8)
    for row, column in known.points[known.classes == "ring"][:4].astype(int):
        cv2.circle(mask, (column, row), 2, 4, -1)
    discs = known.points[known.classes == "disc"][:4]
    marks = ObjectAnnotation(mask, discs, classes=["disc"] * 4, paint_classes={4: "ring"})
    model = boostviz.train([Example(scene.image, marks)], "fast", rounds=15, size=12)
    assert min(f1_by_class(model, class_scene(5)).values()) > 0.85
    assert model.marks_found == (8, 8)


@pytest.mark.parametrize("outlined", [False, True])
def test_windows_give_the_whole_images_rows(model, outlined):
    groups = [replace(group, voting=0.5) for group in model.groups]
    model, image = model.of(groups, model.settings), class_scene(5).image
    model = model.with_outlines() if outlined else model
    tiles = Window.whole(image.shape).tiles(130)
    parts = Detections.concatenate(model.detect(image, window=t, weakest=0.02) for t in tiles)
    whole = model.detect(image, weakest=0.02)
    same(parts, whole)
    if outlined:
        areas = ([o and o.pixels.sum() for o in table.outlines] for table in (parts, whole))
        assert next(areas) == next(areas) and whole.outlines[0]


def test_each_class_has_its_own_threshold(model):
    image = class_scene(5).image
    strict = model.with_thresholds({"RING": 1.0})
    assert set(strict.detect(image).columns["class"]) == {"disc", "yard"}
    same(strict.accepted(model.detect(image, threshold=0)), strict.detect(image))
    with pytest.raises(BoostvizError, match="no class car"):
        model.with_thresholds({"car": 0.5})


def test_a_saved_pickled_or_renamed_model_finds_the_same(model, tmp_path):
    image = class_scene(5).image
    model.with_class_names({"disc": "=dot"}).save(tmp_path / "m.boostviz")
    again = boostviz.load_model(tmp_path / "m.boostviz")
    assert again.class_names == ["=dot", "ring", "yard"]
    assert again.with_class_names({"ring": "Yard"}).class_names == again.class_names
    again = pickle.loads(pickle.dumps(again.with_class_names({"=dot": "disc"})))
    same(again.detect(image), model.detect(image))
    assert again.prefix(3).thresholds == model.prefix(3).thresholds != model.thresholds


def test_going_back_and_on_again_gives_the_same_model(training, model):
    image, early = class_scene(5).image, model.prefix(8)
    training.rewind(8)
    assert training.snapshot().thresholds == early.thresholds
    training.extend(4)
    while len(training.rounds) < 12:  # a pause after every event
        event = next(iter(training))
    assert isinstance(event, Round) and event.validation > 0.9
    same(training.finish().detect(image), model.detect(image))


def test_one_class_can_be_stepped_through_and_explained(model):
    scene, ring = class_scene(5), model.of_class("ring")
    known, found = scene.annotation, model.detect(scene.image)
    np.testing.assert_array_equal(
        ring.detect(scene.image).points, found.points[found.columns["class"] == "ring"]
    )
    viewer = boostviz.RoundViewer(scene.image, annotation=known)
    viewer.at(model.of_class("disc"))
    view, rings = viewer.at(ring), known.points[known.classes == "ring"]
    assert boostviz.evaluate_objects([view.detections], [rings], 4)["f1"] > 0.9
    assert np.mean(view.outcomes.outcome == Match.HIT) > 0.8
    assert view.gradient.values[*view.scene.grid.to_grid(rings[0]).round().astype(int)] > 0
    margins = [
        boostviz.explain(ring, scene.image, known.points[known.classes == name][0]).margin
        for name in ("ring", "disc")
    ]
    assert margins[0] > 0 > margins[1]


def test_an_object_found_on_several_levels_is_kept_where_it_is_named_best():
    points = [[10, 10], [12, 10], [10, 30], [50, 50]]
    named = Detections(points, [0.4, 0.9, 0.5, 0.3], {"size": np.array([20.0, 30, 20, 20])})
    kept = _best_of_levels(named, found=np.array([0.8, 0.1, 0.5, 0.5]))
    assert (kept.points.tolist(), kept.columns["size"].tolist()) == (points[1:], [20, 20, 20])


def test_one_object_gets_one_class_though_two_finders_see_it(model):
    small = model.groups[0]
    twin = small.with_members(lambda one: one.with_class_names({"disc": "dot", "ring": "hoop"}))
    both, image = model.of([small, twin], model.settings), class_scene(5).image
    same(both.detect(image), model.of([small], model.settings).detect(image))


@pytest.mark.parametrize("is_rough", [False, True])
def test_guessed_sizes_do_not_let_one_object_lie_inside_its_double(model, is_rough, tmp_path):
    small = replace(model.groups[0], is_size_rough=is_rough)
    twin = small.with_members(
        lambda one: replace(one, settings=one.settings.changed(size=40)).with_class_names(
            {"disc": "dot", "ring": "hoop"}
        )
    )
    model.of([small, twin], model.settings).save(tmp_path / "both")
    both, image = boostviz.load_model(tmp_path / "both"), class_scene(5).image
    once = len(model.of([small], model.settings).detect(image))
    assert len(both.detect(image)) == (once if is_rough else 2 * once)


def test_light_and_dark_cars_get_one_size_and_one_point_each():
    image = boostviz.load_image(boostviz.sample_folder("cars") / "detect" / "street-74.png")
    light = (118, 171), (333, 168), (114, 584), (101, 714), (171, 744), (107, 771), (118, 955)
    dark = (86, 458), (219, 369), (238, 448), (235, 566), (240, 657), (248, 806), (258, 933)
    marks = ObjectAnnotation(points=np.array(light + dark), classes=["light"] * 7 + ["dark"] * 7)
    model = boostviz.train([Example(image, marks)], "fast", rounds=30)
    assert model.settings.class_sizes == pytest.approx({"light": 34, "dark": 34}, rel=0.15)
    distances = np.linalg.norm(marks.points[:, None] - model.detect(image).points, axis=2)
    assert (distances < 17).sum(axis=1).tolist() == [1] * 14


def test_plain_round_objects_keep_their_own_guessed_sizes():
    pixels, marks = np.full((200, 400), 40, np.uint8), {}
    places = {diameter: [(5 * diameter, 50 + 100 * k) for k in range(4)] for diameter in (14, 28)}
    for diameter, own in places.items():
        for row, column in own:
            cv2.circle(pixels, (column, row), diameter // 2, 200, -1)
    for diameter, own in places.items():
        marks[str(diameter)] = [Example(as_image(pixels), ObjectAnnotation(points=np.array(own)))]
    sizes = class_sizes(marks, boostviz.preset("objects"))
    assert sizes.lengths == pytest.approx({"14": 14, "28": 28}, rel=0.3) and not sizes.rough


def test_one_class_or_merged_classes_give_the_plain_model():
    scene = class_scene(0)
    known = scene.annotation
    plain = Example(scene.image, ObjectAnnotation(points=known.points, complete=True))
    named = replace(
        plain, annotation=replace(plain.annotation, classes=["cell"] * len(known.points))
    )
    models = [
        boostviz.train([example], "fast", rounds=2, size=12, merge_classes=example is scene)
        for example in (plain, named, scene)
    ]
    assert [model.class_names for model in models] == [["object"], ["cell"], ["object"]]
    for model in models[1:]:
        same(model.detect(scene.image, threshold=0), models[0].detect(scene.image, threshold=0))


def test_classes_are_grouped_at_the_widest_gaps_in_size():
    sizes = {"a": 10, "b": 100, "c": 14, "d": 30, "e": 40}
    assert group_by_size(sizes, 2.5) == [["a", "c"], ["d", "e"], ["b"]]


def test_other_classes_are_confusers_unless_an_object_may_lie_inside_them():
    marks = ObjectAnnotation(points=[[10, 10], [50, 50], [90, 90]], classes=["a", "b", "c"])
    own = finder_marks(marks, ["a"], {"a": 10, "b": 15, "c": 40})
    assert (own.points.tolist(), own.confuser_points.tolist()) == ([[10, 10]], [[50, 50]])


def test_too_many_classes_are_refused_at_once():
    names = [str(number) for number in range(MAX_CLASSES + 1)]
    marks = ObjectAnnotation(points=np.ones((len(names), 2)), classes=names)
    with pytest.raises(BoostvizError, match="limit of 20"):
        boostviz.start_training(
            [Example(as_image(np.ones((9, 9))), marks)], boostviz.preset("objects")
        )
