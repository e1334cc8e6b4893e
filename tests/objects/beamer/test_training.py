from dataclasses import replace

import cv2
import numpy as np
import pytest

import boostviz
from boostviz.boosting.loop import Progress, Round
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image
from boostviz.errors import BoostvizError
from boostviz.features.grammar.rules import FULL
from boostviz.learning.model_file import write_model_file
from boostviz.objects.beamer import atlas
from boostviz.objects.beamer.fitting import post_filters_of
from boostviz.objects.beamer.post_filters import AMOUNTS
from boostviz.objects.beamer.search import search_steps
from boostviz.objects.scoring import evaluate_objects
from boostviz.window import Window
from tests.objects.beamer.scenery import SIZE, car_park, example

QUICK = {"size": SIZE, "rounds": 8, "programs": 12}


def settings(**changes):
    return boostviz.preset("objects", "beamer", **{**QUICK, **changes})


def train(examples, **changes):
    return boostviz.start_training(examples, settings(**changes)).run()


def told(rounds):
    return [(entry.weak.store(), entry.step, entry.loss) for entry in rounds]


def f1(model, entry):
    return evaluate_objects([model.detect(entry.image)], [entry.annotation.points], 5)["f1"]


def pool_of(examples, **changes):
    preparation = boostviz.start_training(examples, settings(**changes)).prepare()
    return [finished(parts.draw_pool([], None)) for parts in finished(preparation)]


def finished(steps):
    try:
        while True:
            assert isinstance(next(steps), Progress)
    except StopIteration as stop:
        return stop.value


@pytest.fixture(scope="module")
def model():
    return train([example(0)])


def test_finds_cars_in_a_new_image_and_the_loss_falls(model):
    assert f1(model, example(1)) > 0.9
    assert np.all(np.diff([1, *(entry.loss for entry in model.rounds)]) < 0)


@pytest.mark.parametrize("paint", ["dabs", "fills", "stroke"])
def test_learns_from_sparse_paint(paint):
    pixels, centres, cars = car_park(2)
    mask = np.zeros_like(cars)
    mask[2:5] = mask[:, 26:30] = mask[50:54] = Label.BACKGROUND
    mask[cars > 0] = 0
    for row, column in centres[:6].astype(int):
        if paint == "dabs":
            cv2.circle(mask, (column, row), 2, int(Label.OBJECT), -1)
        else:
            near = np.s_[row - 8 : row + 9, column - 8 : column + 9]
            mask[near] = np.maximum(mask[near], cars[near])
    if paint == "stroke":  # three cars side by side, and one stroke over them
        pixels[108:130, 30:90], mask[108:130, 30:90] = 0.35, 0
        for column in (45, 56, 67):
            cv2.ellipse(pixels, ((column, 119), (6, SIZE), 0), 0.85, -1)
        mask[118:121, 44:69] = Label.OBJECT
    learned = train([Example(as_image(pixels[..., 0]), ObjectAnnotation(mask))], rounds=12)
    assert f1(learned, example(3)) > 0.85


def test_tells_colours_of_equal_brightness_apart():
    colours = ((0.9, 0.5, 0.4), (0.4, 0.5, 0.9))
    learned = train([example(0, colours=colours)], rounds=12)
    assert f1(learned, example(1, colours=colours)) > 0.9


def test_the_start_is_balanced_and_confusers_get_their_share():
    entry = example(0)
    annotation = replace(entry.annotation, confuser_points=np.array([[4.0, 4.0]]))
    (pool,) = pool_of([Example(entry.image, annotation)])
    assert pool.positive.sum() == pytest.approx(0.5) == pool.negative.sum()
    assert pool.negative[np.hypot(*(pool.places[:, 1:] - 4).T) < 2.4].sum() == pytest.approx(0.1)
    # Turned copies too lie where their places say.
    pixels = entry.image.read()[pool.places[:, 1], pool.places[:, 2], 0]
    assert np.array_equal(pool.atlas["I"].ravel()[pool.in_atlas], pixels)


def test_the_validation_run_shares_the_pixels_and_never_sees_held_out_labels():
    entry = example(0, shape=(200, 260))
    full, validating = pool_of([entry])
    assert validating.atlas is full.atlas
    assert validating.places[:, 2].max() < 0.85 * full.places[:, 2].max()


def test_pixels_with_no_data_are_neither_learned_nor_detected():
    pixels, centres, _ = car_park(0)
    pixels[:, 100:] = np.nan
    entry = Example(as_image(pixels[..., 0]), ObjectAnnotation(points=centres, complete=True))
    assert pool_of([entry])[0].places[:, 2].max() == 99
    found = train([entry]).detect(entry.image, threshold=0.01)
    assert 0 < found.points[:, 1].max() < 100


def test_past_the_memory_budget_a_sample_of_tiles_stands_for_all(monkeypatch):
    monkeypatch.setattr(atlas, "MOST_PIXELS", 4 * 130 * 150)
    assert len(np.unique(pool_of([example(k) for k in range(12)])[0].places[:, 0])) == 4
    empty = Example(as_image(np.zeros((130, 150))), ObjectAnnotation(complete=True))
    (pool,) = pool_of([*[empty] * 200, example(0)])
    assert set(pool.places[pool.positive > 0, 0]) == {200}


def test_threads_stopping_and_going_back_change_nothing(model, monkeypatch):
    monkeypatch.setenv("BOOSTVIZ_THREADS", "3")
    training = boostviz.start_training([example(0)], settings())
    events = []
    while len(training.rounds) < 5:
        events.append(next(iter(training)))
    next(iter(training))
    training.rewind(2)
    assert told(training.run().rounds) == told(model.rounds)
    assert sum(isinstance(e, Progress) for e in events) > 3 * sum(
        isinstance(e, Round) for e in events
    )
    assert told(train([example(0)], seed=1, rounds=2).rounds) != told(model.rounds[:2])


def test_any_window_gives_the_whole_images_margins_under_every_post_filter(model):
    image, filters = example(4, shape=(330, 350)).image, post_filters_of(AMOUNTS, SIZE)
    rounds = [
        replace(entry, weak=replace(entry.weak, post_filter=each))
        for entry, each in zip(model.rounds * 2, filters, strict=True)
    ]
    whole = model.scene(image).respond(rounds)
    for window in (Window(0, 0, 30, 41), Window(150, 160, 181, 200), Window(300, 7, 330, 350)):
        scene = model.scene(image, window)
        assert np.array_equal(scene.respond(rounds), whole[window.slices])
        parts = scene.respond_at(rounds, 9, 13)
        assert parts.cumsum()[-1] == whole[window.top + 9, window.left + 13, 0]


@pytest.mark.parametrize("shape", [(3, 200), (60, 60)])
def test_tiny_and_blank_images_hold_nothing(model, shape):
    assert model.confidence_map(as_image(np.zeros((1, 1)))).values.shape == (1, 1)
    assert len(model.detect(np.full(shape, 0.35, np.float32))) == 0


def test_the_settings_restrict_the_search_and_are_saved(tmp_path):
    grammar = FULL.without("NLUnary", "gabor")
    learned = train([example(0)], rounds=3, grammar=grammar, post_filters=["median"])
    assert {entry.weak.post_filter.kind for entry in learned.rounds} == {"median"}
    assert not any("ellipse" in learned.describe(entry) for entry in learned.rounds)
    learned.save(tmp_path / "model")
    loaded, image = boostviz.load_model(tmp_path / "model"), example(1).image
    assert loaded.settings == learned.settings
    assert np.array_equal(loaded.confidence_map(image).values, learned.confidence_map(image).values)


@pytest.mark.parametrize(
    "damage",
    [
        {"post_filter": ["dilation", 10**6]},
        {"post_filter": ["blur", 1]},
        {"program": [["I", [], []], ["gabor", [0], [0, 0, 1e6, 1, 4]]]},
        {"program": [["I", [], []], ["os.system", [0], []]]},
        {"program": [["I[2]", [], []]]},
        {"program": "I"},
        {"threshold": float("nan")},
        {"for_object": 1e30},
    ],
)
def test_a_damaged_stump_is_refused(model, tmp_path, damage):
    stored = model.store()
    stored["scorer"]["stumps"][0].update(damage)
    write_model_file(tmp_path / "model", stored)
    with pytest.raises(BoostvizError, match="damaged|unknown"):
        boostviz.load_model(tmp_path / "model")


def test_the_search_ranks_variants_on_validation_data():
    blind = FULL.extended("Feature", "scaledSub(I, I)", 1e9)
    options = {"grammars": [blind, "haar"], "post_filter_sets": [["none"]]}
    models = finished(search_steps([example(0)], settings(rounds=4), [example(1)], **options))
    assert [each.settings.grammar for each in models] == ["haar", blind]
    assert models[0].held_out.score > models[1].held_out.score
    with pytest.raises(BoostvizError, match="too few marks"):
        finished(search_steps([example(0)], settings()))


@pytest.mark.parametrize("as_printed", [False, True])
def test_it_learns_several_classes(as_printed, tmp_path):
    def two_colours(seed):
        pixels, centres, mask = car_park(seed, colours=((0.9, 0.9, 0.9),))
        is_pink = centres[:, 1] < 76  # the line runs between two columns of cars
        pixels[:, :76, 1] = np.where(mask[:, :76], 0.4, pixels[:, :76, 1])
        classes = np.where(is_pink, "pink", "white")
        annotation = ObjectAnnotation(points=centres, classes=classes, complete=True)
        return Example(as_image(pixels, channel_axis=-1), annotation)

    train([two_colours(0)], programs=4, as_printed=as_printed).save(tmp_path / "a.boostviz")
    model, entry = boostviz.load_model(tmp_path / "a.boostviz"), two_colours(1)
    found = model.detect(entry.image)
    for name in ("pink", "white"):
        own = found.select(found.columns["class"] == name)
        truth = entry.annotation.points[entry.annotation.classes == name]
        assert evaluate_objects([own], [truth], 5)["f1"] > 0.8
