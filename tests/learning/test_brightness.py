from functools import cache

import numpy as np
import pytest
import tifffile

import boostviz
from boostviz import BoostvizError, Example, ObjectAnnotation, as_image
from boostviz.learning.brightness import Brightness
from tests.data.test_exposure import cells, covered
from tests.learning.saved_models import fixture_path

BRIGHT, DIM = 3000, 400


def field(bright, dim=20, gain=1.0, background=60, **options):
    heights = gain * np.repeat([BRIGHT, DIM], [bright, dim])
    pixels, centres = cells(heights, background=gain * background, **options)
    return pixels, centres[:bright]


def example(pixels, points):
    return Example(as_image(pixels), ObjectAnnotation(points=points, complete=True))


@cache
def trained():
    examples = [example(*field(15, seed=seed)) for seed in (1, 2)]
    return boostviz.train(examples, "fast", size=11, rounds=30)


def white_for(pixels, *training):
    return Brightness.of(training).apply(as_image(pixels), "auto").value_range[1]


@pytest.mark.parametrize("bright", [0, 1, 3, 15])
@pytest.mark.parametrize("dim", [0, 20])
def test_only_cells_as_bright_as_the_marked_ones_count(bright, dim):
    assert len(trained().detect(field(bright, dim)[0])) == bright


def test_a_speck_changes_nothing_and_is_not_counted():
    pixels = field(15)[0]
    assert len(trained().detect(covered(pixels, np.s_[246:255, 100:110]))) == 15


def test_many_very_bright_cells_are_no_specks():
    pixels = cells([BRIGHT] * 20 + [10 * BRIGHT] * 8, background=60)[0]
    assert not trained().matched(as_image(pixels)).may_lack_data


@pytest.mark.parametrize("bright", [0, 15])
@pytest.mark.parametrize(
    "store",
    [
        lambda a: a * np.uint16(16),
        lambda a: np.rint(a * (65535 / 4095)).astype(np.uint16),
        lambda a: a / np.float32(4095),
        lambda a: a / 65535,
        lambda a: a.astype(np.float32),
    ],
)
def test_every_storage_gives_the_same_points(store, bright):
    pixels = field(bright)[0]
    found, expected = (trained().detect(a, threshold=0.01) for a in (store(pixels), pixels))
    np.testing.assert_array_equal(found.points, expected.points)


@pytest.mark.parametrize("store", [lambda a: (a >> 4).astype(np.uint8), lambda a: (a + 0.3) / 4096])
def test_a_rounded_copy_keeps_the_scale(store):
    assert [len(trained().detect(store(field(n)[0]))) for n in (0, 15)] == [0, 15]


@pytest.mark.parametrize(
    "options", [{"gain": 0.1}, {"gain": 0.5}, {"gain": 2}, {"gain": 7}, {"offset": 20_000}]
)
def test_another_exposure_or_instrument_still_counts(options):
    assert len(trained().detect(field(15, **options)[0])) == 15


def test_the_white_follows_brighter_objects_but_not_a_few_of_them():
    training = example(*field(15, 0))
    stronger, debris = [2 * BRIGHT] * 15, [BRIGHT] * 30 + [4 * BRIGHT] * 6
    assert white_for(cells(stronger, background=60)[0], training) > 1.5 * BRIGHT
    assert white_for(cells(debris, background=60)[0], training) < 1.3 * BRIGHT


def test_a_type_too_shallow_for_the_scale_is_of_another_kind():
    dark = example(*field(15, background=1))
    pixels = cells([200] * 15, background=1)[0]
    assert white_for(pixels, dark) > 2500
    assert white_for(pixels.astype(np.uint8), dark) < 255
    assert white_for(cells([20_000] * 15, background=1)[0], dark) < 21_000


def test_controls_and_sparse_fields_in_training_share_the_scale():
    training = [example(*field(bright, 40, seed=k)) for k, bright in enumerate((0, 0, 1, 2))]
    for bright in (0, 40):
        assert BRIGHT / 1.5 < white_for(field(bright)[0], *training) < BRIGHT * 1.5


def test_images_from_many_instruments_each_take_their_own_levels():
    training = [example(*field(15, gain=gain)) for gain in (0.2, 1, 1, 4, 12)]
    pixels = field(0)[0]
    assert white_for(pixels, *training) == as_image(pixels).value_range[1]


def test_the_setting_overrides_the_rule_and_is_saved(tmp_path):
    control, faint = field(0)[0], field(15, gain=0.1)[0]
    trained().save(tmp_path / "auto")
    trained().with_brightness("own").save(tmp_path / "own")
    assert len(boostviz.load_model(tmp_path / "auto").detect(control)) == 0
    assert boostviz.load_model(tmp_path / "own").matched(as_image(control)).value_range[1] < 500
    assert len(trained().with_brightness("shared").detect(faint)) == 0


def test_training_follows_the_setting():
    examples = [example(*field(15)), example(*field(0))]
    for rule, count in ("auto", 1), ("own", 2):
        settings = boostviz.preset("objects", "fast", size=11, rounds=1, brightness=rule)
        training = boostviz.start_training(examples, settings)
        training.run()
        assert len({entry.image.value_range for entry in training.examples}) == count


def test_a_model_of_format_1_takes_each_images_own_levels(tmp_path):
    boostviz.load_model(fixture_path("objects-default")).save(tmp_path / "migrated")
    model = boostviz.load_model(tmp_path / "migrated")
    image = as_image(np.dstack([field(0)[0], field(1)[0], field(2)[0]]))
    assert model.matched(image).value_range == image.value_range
    with pytest.raises(BoostvizError, match="Train it again"):
        model.with_brightness("shared")


def test_a_model_of_pages_opens_pages_as_channels(tmp_path):
    pixels, points = field(15)
    tifffile.imwrite(tmp_path / "a.tif", [pixels // k for k in range(1, 6)], metadata=None)
    image = boostviz.load_image(tmp_path / "a.tif", pages_as_channels=True)
    marked = Example(image, ObjectAnnotation(points=points, complete=True))
    boostviz.train([marked], "fast", size=11, rounds=20).save(tmp_path / "model")
    assert len(boostviz.load_model(tmp_path / "model").detect(tmp_path / "a.tif")) == 15
