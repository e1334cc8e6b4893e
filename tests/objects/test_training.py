from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

import boostviz
from boostviz import BoostvizError, Example, Label, ObjectAnnotation, Round, Window, as_image
from boostviz.objects.forest import cascade
from boostviz.objects.scoring import match_nearest
from tests.objects.scenes import SIZE, CarPark, xy

QUICK = {"size": SIZE, "rounds": 40}


@pytest.fixture(scope="module")
def park():
    return CarPark(0)


@pytest.fixture(scope="module")
def unseen():
    return CarPark(1, cells=5)


@pytest.fixture(scope="module")
def model(park):
    return boostviz.train(park.complete(), **QUICK)


def start(examples, **changes):
    return boostviz.start_training(examples, boostviz.preset("objects", **QUICK | changes))


def leaves(rounds):
    return np.array([entry.weak.leaves for entry in rounds])


def test_touching_cars_come_out_as_separate_points(model, unseen):
    assert unseen.f1(model) > 0.95


@pytest.mark.parametrize("style", ["dabs", "fills", "strokes"])
def test_every_way_of_painting_works(park, unseen, style):
    assert unseen.f1(boostviz.train(park.painted(style), **QUICK)) > 0.88


def test_an_unpainted_car_is_still_found(park):
    (example,) = park.painted("dabs")
    example.annotation.mask[:, 112:][example.annotation.mask[:, 112:] == Label.OBJECT] = 0
    assert park.f1(boostviz.train([example], **QUICK)) > 0.9


def test_painting_a_confuser_removes_that_detection(park):
    unwanted = park.points[0]
    mask = cv2.circle(np.zeros(park.image.shape, np.uint8), xy(unwanted), 3, Label.CONFUSER, -1)
    annotation = ObjectAnnotation(mask, park.points[1:], complete=True)
    found = boostviz.train([Example(park.image, annotation)], **QUICK).detect(park.image)
    assert (match_nearest(park.points, found.points, 5) >= 0).tolist() == [False] + [True] * (
        len(park.points) - 1
    )


@pytest.mark.parametrize(
    ("move", "dimming"),
    [(np.rot90, 1), (np.fliplr, 1), (np.asarray, 3)],
    ids=["rotated", "mirrored", "dimmed"],
)
def test_the_result_follows_the_image(model, unseen, move, dimming):
    before, after = model.detect(unseen.image), model.detect(move(unseen.pixels) // dimming)
    places = np.indices(unseen.image.shape)
    rows, columns = np.rint(after.points).astype(int).T
    moved_back = np.column_stack([move(axis)[rows, columns] for axis in places])
    assert abs(len(before) - len(after)) <= 1
    assert np.mean(match_nearest(moved_back, before.points, 2) >= 0) > 0.95


def test_windows_give_exactly_the_whole_image(model, unseen):
    whole = model.detect(unseen.image, threshold=0.001)
    tiles = Window.whole(unseen.image.shape).tiles(77)
    parts = whole.concatenate(
        [model.detect(unseen.image, threshold=0.001, window=t) for t in tiles]
    )
    np.testing.assert_array_equal(parts.points, whole.points)
    np.testing.assert_array_equal(parts.confidence, whole.confidence)


def test_the_cascade_finds_what_the_full_margin_does(model, unseen):
    scene = model.scene(unseen.image)
    exact = model.locate(model.map_of(scene, model.scorer.bias + scene.respond(model.rounds)))
    fast = model.detect(unseen.image)
    assert len(fast) == len(exact)
    assert (match_nearest(fast.points, exact.points, 1.5) >= 0).all()


def test_scouts_drop_only_faint_peaks_and_alike_in_any_window(model, unseen, monkeypatch):
    noise = np.random.default_rng(0).normal(0, 1.2 * unseen.pixels.std(), unseen.pixels.shape)
    image = boostviz.as_image(np.float32(unseen.pixels + noise))
    expected, unscouted = model.detect(unseen.image), model.confidence_map(image).values
    monkeypatch.setattr(cascade, "_SCOUTED_LENGTH", 0)
    np.testing.assert_allclose(model.detect(unseen.image).points, expected.points, atol=0.1)
    whole = model.confidence_map(image).values
    assert 0 < np.count_nonzero(whole) < np.count_nonzero(unscouted)
    for tile in Window.whole(image.shape).tiles(77):
        np.testing.assert_array_equal(model.confidence_map(image, tile).values, whole[tile.slices])


def test_size_rescales_for_another_resolution(model, unseen):
    found = model.detect(cv2.resize(unseen.pixels, None, fx=2, fy=2), size=2 * SIZE)
    assert np.mean(match_nearest(unseen.points, found.points / 2, 4) >= 0) > 0.95


def test_no_data_is_never_detected(model, unseen):
    pixels = unseen.pixels.astype(np.float32)
    pixels[:, 168:] = np.nan
    found, truth = model.detect(pixels), unseen.points[unseen.points[:, 1] < 168]
    assert found.points[:, 1].max() < 168
    assert abs(len(found) - len(truth)) <= 1


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (300, 300)])
def test_tiny_and_blank_images_hold_nothing(model, shape):
    assert len(model.detect(np.full(shape, 90, np.uint8))) == 0


def test_stopping_resuming_and_threads_leave_the_model_the_same(park, model, monkeypatch):
    monkeypatch.setenv("BOOSTVIZ_THREADS", "3")
    training = start(park.complete(), rounds=25)
    while list(islice(training, 7)):
        pass
    training.extend(15)
    np.testing.assert_array_equal(leaves(training.run().rounds), leaves(model.rounds))


def test_training_continues_from_an_earlier_round(park, unseen):
    training = start(park.complete())
    first = training.run()
    training.rewind(12)
    assert [event.number for event in training if isinstance(event, Round)] == list(range(13, 41))
    assert training.rounds[:12] == list(first.rounds[:12])
    assert unseen.f1(training.finish()) > 0.95


def test_accuracy_is_shown_only_when_there_was_enough_to_hold_out(model):
    assert model.held_out is None
    larger = boostviz.train(CarPark(2, cells=6).complete(), **QUICK)
    assert larger.held_out.score > 0.9
    assert any(entry.validation for entry in larger.rounds)


def test_partial_labels_show_no_accuracy_but_say_how_many_marks_are_found(tmp_path):
    park = CarPark(2, cells=6)
    mask = park.painted("dabs")[0].annotation.mask
    mask[(mask == Label.OBJECT) | (np.arange(mask.shape[1]) % 3 > 0)] = Label.UNLABELLED
    training = start([Example(park.image, ObjectAnnotation(mask, park.points))])
    model = training.run()
    assert len(park.points) > 40
    assert model.held_out is None and not any(entry.validation for entry in model.rounds)
    assert model.marks_found == (len(park.points), len(park.points))
    strict = model.with_readout(threshold=float(np.median(model.detect(park.image).confidence)))
    assert abs(strict.marks_found[0] - len(strict.detect(park.image))) <= 1
    strict.save(tmp_path / "cars.bvz")
    assert boostviz.load_model(tmp_path / "cars.bvz").marks_found == strict.marks_found


def test_held_out_accuracy_exposes_labels_that_mean_nothing():
    rng = np.random.default_rng(0)
    annotation = ObjectAnnotation(points=rng.uniform(0, 299, (60, 2)), complete=True)
    examples = [Example(as_image(rng.integers(0, 255, (300, 300), np.uint8)), annotation)]
    assert boostviz.train(examples, **QUICK).held_out.score < 0.3


@pytest.mark.parametrize(
    ("annotation", "size", "message"),
    [
        (ObjectAnnotation(), None, "No object is marked"),
        (ObjectAnnotation(complete=True), SIZE, "No object is marked"),
    ],
)
def test_missing_marks_are_named(park, annotation, size, message):
    with pytest.raises(BoostvizError, match=message):
        boostviz.train([Example(park.image, annotation)], size=size)


def test_a_flat_image_gives_no_size():
    example = Example(as_image(np.full((40, 40), 9, np.uint8)), ObjectAnnotation(points=[(9, 9)]))
    with pytest.raises(BoostvizError, match="size cannot be told"):
        boostviz.train([example])


def test_beamer_still_needs_background(park):
    clicks = Example(park.image, ObjectAnnotation(points=park.points))
    with pytest.raises(BoostvizError, match="No background is marked"):
        boostviz.train([clicks], preset="beamer", size=SIZE)


def test_other_channels_are_refused(park, model):
    colour = as_image(np.dstack([park.pixels, park.pixels[::-1], park.pixels]))
    with pytest.raises(BoostvizError, match="3 channel"):
        model.detect(colour)
    with pytest.raises(BoostvizError, match="images of one kind"):
        boostviz.train([*park.complete(), replace(park.complete()[0], image=colour)], **QUICK)
