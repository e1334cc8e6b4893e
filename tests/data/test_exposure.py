import numpy as np
import pytest

from boostviz.data.image import as_image, sampling
from boostviz.window import Window


def cells(heights, side=256, background=100.0, offset=0, seed=0):
    """A fluorescence field in 16 bits, with a round cell of each height, and their centres."""
    rng = np.random.default_rng(seed)
    lattice = np.argwhere(np.ones((side // 28, side // 28))) * 28 + 16
    centres = rng.permutation(lattice)[: len(heights)] + rng.integers(-3, 4, (len(heights), 2))
    light = np.full((side, side), background, float)
    cell = np.exp(-(np.mgrid[-12:13, -12:13] ** 2).sum(axis=0) / 18)
    for (row, column), height in zip(centres, heights, strict=True):
        light[row - 12 : row + 13, column - 12 : column + 13] += (
            height * cell[: side - row + 12, : side - column + 12]
        )
    return (offset + rng.poisson(light)).astype(np.uint16), centres.astype(float)


def covered(pixels, *parts, value=40_000):
    pixels = pixels.copy()
    for part in parts:
        pixels[part] = value
    return pixels


def in_empty_field(pixels):
    field = cells([], side=1500)[0]
    field[300:556, 700:956] = pixels
    return field


DISTURBANCES = {
    "speck": lambda a: covered(a, np.s_[10:23, 10:23]),
    "faint speck": lambda a: covered(a, np.s_[10:23, 10:23], value=6000),
    "three specks": lambda a: covered(
        a, np.s_[9:19, 9:19], np.s_[99:109, 9:19], np.s_[9:19, 99:109]
    ),
    "clump": lambda a: covered(a, np.s_[100:140, 100:140]),
    "hair": lambda a: covered(a, np.s_[70:72]),
    "black border": lambda a: np.pad(a, 500),
    "white border": lambda a: np.pad(a, 70, constant_values=65535),
    "fill of -9999": lambda a: np.pad(a.astype(float), 70, constant_values=-9999),
    "no data": lambda a: np.pad(a.astype(float), 500, constant_values=np.nan),
    "empty field": in_empty_field,
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_no_small_bright_black_or_empty_part_moves_the_levels(name):
    black, white = as_image(DISTURBANCES[name](cells([2000] * 30)[0])).value_range
    assert black == 0 and 1750 < white < 2200


def test_a_black_border_leaves_the_pedestal_removed():
    pixels = cells([900] * 30, offset=30_000)[0]
    bordered = as_image(np.pad(pixels, 9)).value_range
    assert bordered == pytest.approx(as_image(pixels).value_range, abs=400)


@pytest.mark.parametrize(
    "heights, side", [([2000] * 8, 1400), ([2000] * 3, 128), ([2000] * 8 + [200] * 40, 256)]
)
def test_objects_set_the_white_however_sparse_or_outnumbered(heights, side):
    assert 1500 < as_image(cells(heights, side)[0]).value_range[1] < 2200


def test_an_ordinary_image_has_its_plain_percentile():
    pixels = cells([2000] * 4, side=64)[0]
    assert as_image(pixels).value_range == (0, np.sort(pixels, axis=None)[-5])


@pytest.mark.parametrize("rows", [np.s_[0:20], np.s_[1010:1030]])
def test_a_corridor_in_a_huge_mosaic_sets_the_levels_and_the_bands(monkeypatch, rows):
    monkeypatch.setattr(sampling, "SMALL_AREA", 10_000)
    mosaic = np.zeros((4000, 4000, 4), np.uint8)
    mosaic[rows] = np.random.default_rng(0).integers(0, 150, (20, 4000, 4)) | (0, 0, 0, 255)
    image = as_image(mosaic)
    assert (image.channels, image.value_range) == (3, (0, 149))
    assert np.isnan(image.read(Window(2000, 0, 2001, 1))).all()


def test_noise_is_seen_where_the_background_was_subtracted():
    pixels = np.clip(cells([2000] * 20, background=400)[0], 400, None) - 400
    assert 8 < as_image(pixels).exposure.noise < 25


def test_background_and_noise_ignore_the_objects():
    for heights in ([], [300] * 20, [9000] * 80):
        exposure = as_image(cells(heights, background=400)[0]).exposure
        assert (exposure.background, exposure.noise) == pytest.approx((400, 20), rel=0.2)
