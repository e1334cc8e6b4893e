import numpy as np
import pytest
from scipy import ndimage

from boostviz.features.grammar.program import Program
from boostviz.objects.beamer.fitting import fit_stump, post_filters_of
from boostviz.objects.beamer.mosaic import Mosaic
from boostviz.objects.beamer.post_filters import AMOUNTS, PostFilter, Vote
from boostviz.objects.beamer.stump import Stump
from boostviz.window import Window
from tests.objects.beamer import reference

FILTERS = post_filters_of(AMOUNTS, size=6)
IMAGE = Program("I")


def terrain(seed, shape=(90, 101)):
    noise = np.random.default_rng(seed).normal(size=shape)
    return (ndimage.gaussian_filter(noise, 1.8) * 6).astype(np.float32)


def mosaic_of(image, is_object):
    """Class-balanced weights on all but the rim, and the same as whole images."""
    inside = np.zeros(image.shape, bool)
    inside[6:-6, 6:-6] = True
    positive, negative = (
        each / each.sum() / 2 for each in (is_object & inside, ~is_object & inside)
    )
    mosaic = Mosaic({"I": image}, np.flatnonzero(inside), positive[inside], negative[inside])
    return mosaic, positive, negative


@pytest.mark.parametrize("post_filter", FILTERS, ids=str)
def test_post_filters_agree_with_scipy_and_under_tiling(post_filter):
    for level in (-0.5, 0.3):
        chosen = terrain(0) > level
        votes, whole = post_filter.apply(chosen), Window.whole(chosen.shape)
        assert np.array_equal(votes, reference.votes(chosen, post_filter))
        for tile in whole.tiles(23):
            outer = tile.grown(post_filter.reach).overlap(whole)
            part = post_filter.apply(chosen[outer.slices])[tile.within(outer).slices]
            assert np.array_equal(part, votes[tile.slices])


def test_region_growing_abstains_on_wide_or_long_regions_and_is_four_connected():
    chosen = np.zeros((40, 40), bool)
    chosen[2:6, 2:6] = chosen[6:16, 6:16] = chosen[30, 5:25] = True
    votes = PostFilter("region", 25).apply(chosen)
    assert votes[3, 3] == Vote.OBJECT
    assert votes[10, 10] == votes[30, 10] == Vote.ABSTAIN
    assert votes[0, 0] == Vote.BACKGROUND


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("post_filter", FILTERS, ids=str)
def test_the_gain_is_real_and_no_threshold_does_better(post_filter, sign):
    image = terrain(1).round(1)
    image[:3] = image[-3:] = image[:, :3] = image[:, -3:] = -9  # no region meets the edge
    mosaic, positive, negative = mosaic_of(sign * image, image + terrain(2) / 2 > 1)

    def gain(stump):
        votes = reference.votes(stump.choose(sign * image), post_filter)
        return reference.gain(votes, positive, negative)

    fit = fit_stump(IMAGE, mosaic, [post_filter])
    assert fit.stump.above == (sign > 0)
    assert fit.gain == pytest.approx(gain(fit.stump))
    if post_filter.kind != "region" and post_filter.amount < 3:
        rivals = (Stump(IMAGE, level, sign > 0) for level in np.arange(-2.05, 2, 0.1))
        assert fit.gain >= max(map(gain, rivals)) - 1e-9


@pytest.mark.parametrize(
    "planted",
    [PostFilter(), PostFilter("erosion", 2), PostFilter("dilation", 3), PostFilter("median", 2)],
    ids=str,
)
def test_a_planted_post_filter_is_recovered(planted):
    image = terrain(3)
    mosaic, _, _ = mosaic_of(image, planted.apply(image > 0.4) == Vote.OBJECT)
    stump = fit_stump(IMAGE, mosaic, FILTERS).stump
    assert (stump.post_filter, stump.above) == (planted, True)
    assert stump.threshold == pytest.approx(0.4, abs=0.02)


def test_region_growing_is_chosen_where_a_swath_looks_like_the_objects():
    is_object = np.zeros((90, 101), bool)
    is_object[10:13, 10:13] = is_object[20:23, 80:83] = True
    image = is_object.astype(np.float32)
    image[40:80, 10:90] = 1
    assert (
        fit_stump(IMAGE, mosaic_of(image, is_object)[0], FILTERS).stump.post_filter.kind == "region"
    )


def test_the_search_does_at_least_as_well_as_the_reference_round():
    image = terrain(4)
    mosaic, positive, negative = mosaic_of(image, terrain(4) + terrain(5) > 1.5)
    programs = [Program("ggm", (IMAGE,), (1,)), Program("erode", (IMAGE,), (0, 3, 2))]
    local = [each for each in FILTERS if each.amount < 3]
    gain, stump = reference.best_stump(
        programs, local, [{"I": image}], positive.ravel(), negative.ravel()
    )
    best = max((fit_stump(program, mosaic, local) for program in programs), key=lambda f: f.gain)
    assert best.stump.program == stump.program
    assert gain - 1e-9 <= best.gain < gain + 0.02


def test_a_mosaic_keeps_each_point_in_its_surroundings_and_the_total_weight():
    image = np.arange(300 * 280, dtype=np.float32).reshape(300, 280)
    whole, _, _ = mosaic_of(image, terrain(6, image.shape) > 1.5)
    mosaic = whole.cropped(70, 8, 10, np.random.default_rng(0))
    plane, width = mosaic.planes["I"].ravel(), mosaic.shape[1]
    assert plane.size < image.size
    assert np.all(plane[mosaic.points + 5 * width - 5] - plane[mosaic.points] == 5 * 280 - 5)
    was_object = np.isin(plane[mosaic.points], whole.points[whole.positive > 0])
    assert np.array_equal(mosaic.positive > 0, was_object)
    assert mosaic.positive.sum() + mosaic.negative.sum() == pytest.approx(1, abs=0.02)
