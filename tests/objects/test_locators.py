import numpy as np
import pytest
from scipy import ndimage

from boostviz.objects.locators import Locator, locate, reach
from boostviz.window import Window

KINDS = ["cc", "llm", "kde"]


def blobs(centres, heights, shape=(60, 80), sigma=2.5):
    rows, columns = np.indices(shape)
    bells = [
        height * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (2 * sigma**2))
        for (row, column), height in zip(centres, heights, strict=True)
    ]
    return np.max(bells, axis=0).astype(np.float32)


def terrain(seed, levels=None):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(230, 251)), 2)
    confidence = np.clip(0.4 + 2 * field, 0, 1)
    return (np.round(confidence * levels) / levels if levels else confidence).astype(np.float32)


@pytest.mark.parametrize("kind", KINDS)
def test_finds_blobs_best_first(kind):
    centres = [(20.3, 30.6), (45, 60)]
    found = locate(blobs(centres, [0.7, 0.95]), Locator(kind=kind, width=0.1), 10, 0.1)
    assert np.allclose(found.points, centres[::-1], atol=0.05 if kind == "llm" else 0.5)
    assert 1 >= found.confidence[0] > found.confidence[1] > 0.5


def test_llm_agrees_with_scipy():
    confidence = terrain(0)
    smooth = ndimage.gaussian_filter(confidence, 2, truncate=3)
    expected = np.argwhere((smooth == ndimage.maximum_filter(smooth, 3)) & (smooth >= 0.3))
    found = locate(confidence, Locator(kind="llm", width=0.2), 10, 0.3)
    assert len(found) == len(expected)
    assert np.abs(found.points[:, None] - expected).max(axis=2).min(axis=0).max() <= 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_a_plateau_is_one_point_and_flat_ground_is_none(kind):
    confidence = np.zeros((90, 90), np.float32)
    confidence[10:17, 20:29] = 1
    locator = Locator(kind=kind, width=0)
    assert locate(confidence, locator, 10, 0).points.tolist() == [[13, 24]]
    assert len(locate(np.full((90, 90), 0.8), locator, 10, 0)) == 0
    assert len(locate(np.zeros((1, 1)), locator, 10, 0)) == 0


def test_a_shelf_is_not_a_maximum():
    confidence = np.zeros((30, 30), np.float32)
    confidence[10:15, 10:20] = 0.6
    confidence[12, 19] = 0.9
    assert len(locate(confidence, Locator(kind="llm", width=0), 10, 0)) == 1


def test_cc_dilation_and_kde_kernel_join_neighbours():
    confidence = blobs([(30, 30), (30, 36)], [0.8, 0.8], sigma=1.5)
    for kind in ("cc", "kde"):
        assert len(locate(confidence, Locator(kind=kind, width=0.05), 10, 0.1)) == 2
        joined = locate(confidence, Locator(kind=kind, width=0.4), 10, 0.1)
        assert np.allclose(joined.points, [[30, 33]], atol=0.01)
    assert joined.confidence[0] > 0.8


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [0, 0.15, 0.6])
@pytest.mark.parametrize("levels", [None, 3])
def test_tiles_agree_with_the_whole_image(kind, width, levels):
    confidence, locator = terrain(1, levels), Locator(kind=kind, width=width)
    whole, everything = Window.whole(confidence.shape), locate(confidence, locator, 5, 0.05)
    assert len(everything) or (kind, width) == ("cc", 0.6)
    for tile in whole.tiles(47):
        context = tile.grown(reach(locator, 5)).overlap(whole)
        found = locate(confidence[context.slices], locator, 5, 0.05)
        points = found.points + context.origin
        expected = everything.select(tile.holds(everything.points))
        assert np.array_equal(points[tile.holds(points)], expected.points)
        assert np.array_equal(found.confidence[tile.holds(points)], expected.confidence)


@pytest.mark.parametrize("kind", KINDS)
def test_the_floor_only_prunes(kind):
    confidence, locator = terrain(2), Locator(kind=kind, width=0.1)
    high, low = locate(confidence, locator, 10, 0.7), locate(confidence, locator, 10, 0)
    assert 0 < len(high) < len(low)
    assert np.array_equal(high.points, low.above(0.7).points)
