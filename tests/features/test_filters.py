import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.transform import downscale_local_mean, resize

from boostviz import Window, as_image
from boostviz.features.filters import blur, blur_reach, double, halve
from boostviz.features.resample import Grid
from boostviz.objects.forest.channel_kernels import double_bytes

PIXELS = np.random.default_rng(0).random((60, 90, 3), np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (2, 31, 17)])
def test_blur_agrees_with_scipy(shape):
    planes = np.random.default_rng(0).random(shape, np.float32)
    expected = ndimage.gaussian_filter(planes, 2, radius=blur_reach(2), axes=(-2, -1))
    np.testing.assert_allclose(blur(planes, 2), expected, atol=1e-6)


def test_halving_and_doubling_agree_with_scikit_image():
    plane = PIXELS[..., 0]
    np.testing.assert_allclose(halve(plane), downscale_local_mean(plane, 2), atol=1e-6)
    np.testing.assert_allclose(double(plane), resize(plane, (120, 180), mode="edge"), atol=1e-6)


def test_a_grid_shrinks_by_area_and_enlarges_linearly():
    image = as_image(PIXELS)
    for scale, expected in (
        (1 / 3, downscale_local_mean(image.read(), (3, 3, 1))),
        (1.5, resize(image.read(), (90, 135), mode="edge")),
    ):
        grid = Grid(image.shape, scale)
        np.testing.assert_allclose(
            grid.read(image, grid.whole).transpose(1, 2, 0), expected, atol=1e-5
        )


@given(st.floats(0.05, 3), st.integers(7, 50))
def test_tiles_of_a_grid_equal_the_whole(scale, side):
    pixels = PIXELS.copy()
    pixels[20:35, 30:70] = np.nan
    image = as_image(pixels)
    grid = Grid(image.shape, scale)
    whole, valid = grid.read_filled(image, grid.whole)
    assert np.isfinite(whole).all()
    assert not valid.all()
    for tile in grid.whole.tiles(side)[::5]:
        np.testing.assert_array_equal(grid.read_filled(image, tile)[0], whole[:, *tile.slices])


def test_tiles_cover_a_window_once():
    covered = np.zeros((50, 70), int)
    for tile in Window(3, 5, 50, 70).tiles(16):
        assert max(tile.shape) <= 16
        covered[tile.slices] += 1
    assert (covered[3:, 5:] == 1).all()
    assert covered.sum() == 47 * 65


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (9, 70)])
def test_doubled_bytes_are_those_of_opencv(shape):
    plane = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    expected = cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR_EXACT)
    double_bytes(plane, doubled := np.empty_like(expected))
    np.testing.assert_array_equal(doubled, expected)
