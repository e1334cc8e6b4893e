"""`as_printed` against plain references of the paper's steps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, special
from scipy.spatial import KDTree

import boostviz
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image
from boostviz.errors import BoostvizError
from boostviz.features.grammar.planes import PlaneSet
from boostviz.features.grammar.program import Program
from boostviz.features.resample import Grid
from boostviz.objects.beamer import printed
from boostviz.objects.beamer.fitting import post_filters_of
from boostviz.objects.beamer.large_regions import weight_in_large_regions
from boostviz.objects.beamer.post_filters import AMOUNTS, PostFilter, Vote
from boostviz.objects.beamer.scorer import ProgramScorer
from boostviz.objects.beamer.stump import Stump
from boostviz.objects.beamer.whole_fitting import fit_on_every_pixel
from boostviz.objects.locators import PRINTED_CANDIDATES, Locator, locate
from boostviz.objects.scoring import score_curve
from boostviz.window import Window
from tests.objects.beamer import reference
from tests.objects.beamer.scenery import SIZE, car_park
from tests.objects.beamer.test_training import f1, pool_of, settings

GREY = Program("I")
PRINTED = {"as_printed": True, "rounds": 4, "programs": 4}


def filled(seed, **options):
    pixels, centres, mask = car_park(seed, **options)
    annotation = ObjectAnnotation(mask, centres, complete=True)
    return Example(as_image(pixels, channel_axis=-1), annotation)


def scene_of(pixels, window=None):
    grid = Grid(pixels.shape)
    return ProgramScorer(PlaneSet()).scene(as_image(pixels), grid, window or grid.whole)


@pytest.fixture(scope="module")
def training():
    training = boostviz.start_training([filled(0)], settings(**PRINTED), [filled(1)])
    list(training)
    return training


def test_whole_objects_are_positive_and_each_class_starts_with_half_the_weight():
    entry = filled(0, colours=((0.8, 0.2, 0.9),))
    entry.annotation.mask[:5] = Label.CONFUSER
    [pool] = pool_of([entry], **PRINTED)
    is_object = (entry.annotation.mask == Label.OBJECT).ravel()
    np.testing.assert_allclose(pool.positive, is_object / is_object.sum() / 2, rtol=1e-5)
    np.testing.assert_allclose(pool.negative, ~is_object / (~is_object).sum() / 2, rtol=1e-5)
    assert list(pool.scenes[0][0].planes) == ["I"]


def test_each_round_is_adaboosts(training):
    model, entry = training.snapshot(), training.examples[0]
    scene, y = model.scene(entry.image), np.where(entry.annotation.mask == Label.OBJECT, 1, -1)
    weights = np.where(y > 0, 1 / (y > 0).sum(), 1 / (y < 0).sum()) / 2
    for one in model.rounds:
        outputs = one.weak.outputs[scene.votes(one.weak)]
        steps = np.append(np.linspace(0, 4, 41), one.step)
        normalisers = [(weights * np.exp(-step * y * outputs)).sum() for step in steps]
        assert normalisers[-1] == pytest.approx(min(normalisers), rel=1e-5)
        weights = weights * np.exp(-one.step * y * outputs)
        assert one.loss == pytest.approx(weights.sum(), rel=1e-3)


@pytest.mark.parametrize("kind", ["none", "erosion", "dilation", "median", "region", "all"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_search_finds_the_best_of_all_thresholds_and_filters(kind, sign):
    rng = np.random.default_rng(0)
    images = []
    for shape in ((20, 26), (17, 15)):
        smooth = ndimage.gaussian_filter(rng.normal(size=shape), 1)
        weights = rng.random(shape) * np.sign(sign * smooth + rng.normal(0, 0.2, shape) - 0.1)
        scene = scene_of(np.uint8(100 + 10 * np.rint(smooth * 6)))
        images.append((scene, np.float32(weights), np.arange(weights.size)))
    weights = np.concatenate([image[1].ravel() for image in images]).astype(float)
    features = [scene.feature(GREY) for scene, *_ in images]
    filters = post_filters_of(AMOUNTS if kind == "all" else [kind], 4, True)

    def gain(stump):
        votes = [reference.votes(stump.choose(own), stump.post_filter).ravel() for own in features]
        return reference.gain(np.concatenate(votes), weights.clip(0), (-weights).clip(0))

    values = np.unique(np.concatenate([feature.ravel() for feature in features]))
    stumps = (Stump(GREY, v, side, f) for v in values for side in (False, True) for f in filters)
    fit = fit_on_every_pixel(GREY, images, filters)
    assert fit.gain == pytest.approx(gain(fit.stump)) == max(map(gain, stumps))


def test_the_weight_in_large_regions_is_that_of_labelling_at_each_threshold():
    rng, limits = np.random.default_rng(0), (3, 20, 150)
    levels = np.uint8(
        128 + 150 * ndimage.gaussian_filter(rng.normal(size=(30, 41)), 1).clip(-0.8, 0.8)
    )
    weights = np.float32(rng.normal(size=levels.shape))
    found = weight_in_large_regions(levels, weights, limits)
    for own, side in zip(found, (~levels, levels), strict=True):
        for level in range(0, 256, 15):
            regions = ndimage.label(side >= level)[0]
            areas = np.bincount(regions.ravel())[regions] * (regions > 0)
            large = [weights[areas > limit] for limit in limits]
            expected = [(each.clip(0).sum(), (-each).clip(0).sum()) for each in large]
            np.testing.assert_allclose(own[:, level], expected, atol=1e-3)


def test_a_region_abstains_by_its_area_alone_in_any_window():
    pixels = np.zeros((12, 400), np.uint8)
    pixels[2, :290], pixels[6, :310], pixels[10, 3:9] = 255, 255, 255
    stump, window = Stump(GREY, 0.5, True, PostFilter("region", 300, True)), Window(0, 0, 12, 10)
    votes = scene_of(pixels, window).votes(stump)
    assert votes[[2, 6, 10], 5].tolist() == [Vote.OBJECT, Vote.ABSTAIN, Vote.OBJECT]
    np.testing.assert_array_equal(votes, scene_of(pixels).votes(stump)[window.slices])


def test_the_locators_work_on_the_summed_votes():
    margins = 10 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(50, 60)), 1)

    def found(kind, width, values=margins):
        locator = Locator(kind=kind, width=width, as_printed=True, seed_width=0.1)
        return locate(special.expit(values), locator, 10, 0.5)

    def maxima(values):
        tops = (values == ndimage.maximum_filter(values, 3)) & (values > 0)
        order = np.argsort(-values[tops])
        return np.argwhere(tops)[order], values[tops][order]

    peaks, heights = maxima(ndimage.gaussian_filter(margins, 1, truncate=3))
    gaps = np.abs(found("llm", 0.1).points - peaks)
    assert gaps.max() <= 1 and gaps.mean() < 0.02  # two pixels may all but tie
    np.testing.assert_allclose(found("llm", 0.1).confidence, special.expit(heights), atol=1e-3)
    peaks = found("llm", 0.1).points
    squares = ((np.indices(margins.shape)[..., None] - peaks.T[:, None, None]) ** 2).sum(axis=0)
    modes, densities = maxima(np.exp(-squares / (2 * 3**2)) @ heights)
    assert len(modes) < len(peaks)
    pooled = found("kde", 0.3)
    gaps, nearest = KDTree(pooled.points).query(modes[:8])
    assert gaps.max() < 1
    np.testing.assert_allclose(special.logit(pooled.confidence[nearest]), densities[:8], 0.03)
    assert found("cc", 0, np.ones((3, 200))).points.tolist() == [[1, 99.5]]


def test_the_rounds_and_the_locator_are_those_of_the_best_aroc(training):
    model, entry, scores = training.snapshot(), training.validation[0], []
    for count in range(1, 5):
        mapped = model.prefix(count).confidence_map(entry.image)
        for locator in PRINTED_CANDIDATES:
            found = mapped.locate(locator, SIZE, 0.01)
            aroc = score_curve([found], [entry.annotation.points], SIZE / 3).aroc
            scores.append((aroc, count, locator))
    best, kept = max(scores, key=lambda row: row[0]), training.finish()
    assert (kept.held_out.score, len(kept.rounds), kept.locator) == best


def test_it_finds_cars_and_is_the_same_once_saved(training, tmp_path):
    model, entry = training.finish(4), filled(2)
    assert f1(model, entry) > 0.9 and model.outliner is None
    region = replace(model.rounds[0].weak, post_filter=PostFilter("region", 90, True))
    model = replace(model, rounds=(*model.rounds, replace(model.rounds[0], weak=region, number=5)))
    model.save(tmp_path / "a.boostviz")
    loaded = boostviz.load_model(tmp_path / "a.boostviz")
    assert (loaded.locator, loaded.rounds[-1].weak.post_filter) == (
        model.locator,
        region.post_filter,
    )
    np.testing.assert_array_equal(
        loaded.detect(entry.image).points, model.detect(entry.image).points
    )


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(printed, "MOST_PIXELS", 19_000)
    with pytest.raises(BoostvizError, match="19,500 pixels.*turn as_printed off"):
        pool_of([filled(0)], **PRINTED)
