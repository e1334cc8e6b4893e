import cv2
import numpy as np
import pytest

import boostviz
from boostviz import Example, ObjectAnnotation, Window
from boostviz.features.channels import interleave_planes, pack_planes
from boostviz.features.filters import halve
from boostviz.features.gathering import gather_features
from boostviz.features.resample import Grid
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.table import object_table

boostviz.register_channel("first band", lambda pixels: pixels[0], reach=0)


@pytest.fixture(scope="module")
def image():
    noise = np.random.default_rng(0).random((21, 27, 3), np.float32)
    return boostviz.as_image(cv2.resize(noise, (171, 133), interpolation=cv2.INTER_CUBIC))


@pytest.mark.parametrize("count", [16, 25, 33])
@pytest.mark.parametrize("window", [Window(3, 5, 20, 150), Window(9, 100, 12, 120)])
def test_interleaved_planes_hold_what_plain_ones_do(count, window):
    planes = np.random.default_rng(0).integers(0, 256, (count, 20, 150), np.uint8)
    where = Window(2, 4, 22, 154), window, 6
    expected = pack_planes(planes, count, *where)
    np.testing.assert_array_equal(interleave_planes(planes, *where), expected)


@pytest.mark.parametrize("is_halved", [False, True])
def test_a_window_has_the_features_of_the_whole_image(image, is_halved):
    maker, grid = ObjectChannels(3, ("first band",), is_halved=is_halved), Grid(image.shape)
    table = object_table(maker, 0)

    def features(window, part):
        field = maker.field(image, grid, window, table.reach)
        rows, columns = np.mgrid[part.within(window).slices].reshape(2, -1)[:, ::7]
        poses = field.poses[rows, columns, 0]
        return gather_features(table, field, field.positions(rows, columns), poses)

    for part in (Window(51, 60, 70, 81), Window(0, 1, 9, 30), Window(120, 151, 133, 171)):
        np.testing.assert_array_equal(features(part, part), features(grid.whole, part))


def test_halved_channels_are_near_the_means_of_the_full_ones(image):
    grid, window = Grid(image.shape), Window(0, 0, 132, 170)
    full, small = (
        ObjectChannels(3, ("first band",), is_halved=own).field(image, grid, window, 0).planes
        for own in (False, True)
    )
    for expected, found in zip(halve(full), small, strict=True):
        assert np.corrcoef(expected.ravel(), found.ravel())[0, 1] > 0.95


def test_halved_channels_do_not_shift_the_points():
    def discs(seed):
        rng, pixels = np.random.default_rng(seed), np.zeros((300, 300), np.uint8)
        centres = 50 * np.argwhere(np.ones((6, 6))) + rng.integers(20, 30, (36, 2))
        for row, column in centres.tolist():
            cv2.circle(pixels, (column, row), 12, 120, -1)
        return boostviz.as_image(pixels + rng.integers(40, 70, pixels.shape, np.uint8)), centres

    (taught, marks), (unseen, truth) = discs(0), discs(1)
    example = Example(taught, ObjectAnnotation(points=marks, complete=True))
    model = boostviz.train([example], size=24, rounds=30)
    assert model.scorer.maker.is_halved
    found = model.detect(unseen).points
    errors = found - truth[np.linalg.norm(found[:, None] - truth, axis=2).argmin(axis=1)]
    assert len(found) == len(truth) and np.abs(errors.mean(axis=0)).max() < 0.25
