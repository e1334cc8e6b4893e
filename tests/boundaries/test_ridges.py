"""The `default` and `fast` presets, on mosaics whose boundaries are known."""

import pickle

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, distance_transform_edt, gaussian_filter
from scipy.spatial import cKDTree

import boostviz
from boostviz.boosting.loop import Round, complete
from boostviz.boundaries.engine import warm_up
from boostviz.boundaries.method import BoundaryMethod
from boostviz.boundaries.patches import cut_patches, hold_out
from boostviz.boundaries.ridges import method as ridge_method
from boostviz.boundaries.ridges.contours import pool_along
from boostviz.boundaries.scoring import score_image
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image
from boostviz.errors import BoostvizError
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model_file import write_model_file
from boostviz.window import Window

QUICK = {"rounds": 30, "learning_rate": 0.3, "draws": 4_000, "features_per_tree": 60}


def mosaic(seed, shape=(129, 161), bands=3):
    """Cells of their own colour and grain, with speckles that are no boundaries."""
    rng = np.random.default_rng(seed)
    count = 2 + shape[0] * shape[1] // 2_500
    places = np.indices(shape).reshape(2, -1).T
    regions = cKDTree(rng.random((count, 2)) * shape).query(places)[1].reshape(shape)
    grain = gaussian_filter(rng.normal(size=shape), 1) * rng.uniform(0.02, 0.3, count)[regions]
    pixels = rng.uniform(0.2, 0.8, (count, bands))[regions] + grain[..., None]
    return pixels.clip(0, 1).astype(np.float32), BoundaryAnnotation.from_regions(regions)


def example(pixels, annotation):
    return Example(as_image(pixels, channel_axis=-1), annotation)


def f_of(model, pixels, annotation):
    found = model.detect(as_image(pixels, channel_axis=-1), threshold=model.threshold).thinned
    return score_image(found > 0, annotation, 1, tolerance=2.5).f[0]


def start(examples, cache=None, **changes):
    settings = boostviz.preset("boundaries", **{**QUICK, **changes})
    return boostviz.start_training(examples, settings, cache=cache)


def trees(rounds):
    return [(r.weak.feature.tolist(), r.weak.leaves.tolist()) for r in rounds]


@pytest.fixture(scope="module")
def examples():
    return [example(*mosaic(seed)) for seed in range(6)]


@pytest.fixture(scope="module", params=[1, 2], ids=["one stage", "two stages"])
def model(request, examples):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == 2:
            patch.setattr(ridge_method, "LEAST_FOR_TWO_STAGES", (100, 100))
        trained = start(examples, first_stage_rounds=15).run()
    assert trained.stages == request.param
    return trained


def test_finds_the_boundaries_of_a_new_image_at_its_own_threshold(model):
    assert f_of(model, *mosaic(99)) > 0.88
    assert model.held_out.score > 0.85


def test_only_a_two_stage_colour_model_takes_a_grey_image(model):
    grey = mosaic(99)[0].mean(axis=2)
    if model.stages == 2:
        as_colour = np.dstack([grey] * 3)
        assert np.array_equal(model.detect(grey).thinned, model.detect(as_colour).thinned)
    else:
        with pytest.raises(BoostvizError, match="1 channel"):
            model.detect(grey)
    with pytest.raises(BoostvizError, match="5 channel"):
        model.detect(as_image(mosaic(1, bands=5)[0], channel_axis=-1))


def test_tiles_and_windows_equal_the_whole(model, monkeypatch):
    image = as_image(mosaic(7, (150, 1403))[0])
    monkeypatch.setattr(BoundaryMethod, "tile_side", 2_000)
    whole = model.detect(image)
    monkeypatch.setattr(BoundaryMethod, "tile_side", 500)
    window = Window(37, 701, 90, 779)
    for part, where in (
        (model.detect(image), ...),
        (model.detect(image, window=window), window.slices),
    ):
        assert np.abs(part.strength - whole.strength[where]).max() < 1e-6
        assert np.abs(part.thinned - whole.thinned[where]).max() < 1e-6
        turn = np.sin(part.orientation - whole.orientation[where])
        assert np.abs(turn[part.thinned > 0.05]).max() < 1e-3


@pytest.mark.parametrize(("shape", "agreement"), [((129, 161), 0.99), ((130, 170), 0.95)])
def test_rotating_an_image_rotates_its_result(model, shape, agreement):
    """Sides of 16k + 1 pixels keep the pyramids in place; others shift them slightly."""
    pixels = mosaic(5, shape)[0]
    upright, turned = model.detect(pixels), model.detect(np.rot90(pixels))
    back = np.rot90(turned.strength, -1)
    assert np.corrcoef(back.ravel(), upright.strength.ravel())[0, 1] > agreement
    on = upright.thinned > model.threshold
    gaps = np.rot90(turned.orientation, -1)[on] - upright.orientation[on] + np.pi / 2
    assert np.median(np.abs(np.sin(gaps))) < 0.03


def test_a_saved_model_gives_the_same_result(model, tmp_path):
    model.save(tmp_path / "model.boostviz")
    pixels = mosaic(8)[0]
    for copy in boostviz.load_model(tmp_path / "model.boostviz"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.detect(pixels).thinned, model.detect(pixels).thinned)
        assert copy.threshold == model.threshold


def test_a_model_that_reads_outside_its_channels_is_refused(model, tmp_path):
    stored = model.store()
    scorer = stored["scorer"]["maker"].get("scorer", stored["scorer"])
    scorer["reads"] = scorer["reads"] + np.float32([0, 0, 50, 0])
    write_model_file(tmp_path / "model.boostviz", stored)
    with pytest.raises(BoostvizError, match="damaged"):
        boostviz.load_model(tmp_path / "model.boostviz")


def test_all_trees_at_once_equal_one_tree_at_a_time(model):
    scene = model.scene(as_image(mosaic(9)[0]))
    singly = sum(scene.respond([entry]) for entry in model.rounds)
    assert scene.respond(model.rounds) == pytest.approx(singly, abs=1e-5)


def test_blank_and_tiny_images_have_no_boundaries(model):
    for shape in (1, 1), (2, 50), (40, 40):
        found = model.detect(as_image(np.full((*shape, 3), 0.5, np.float32), channel_axis=-1))
        assert found.thinned.shape == shape
        assert not found.strength.any()


def test_missing_data_makes_no_boundary(model):
    pixels, annotation = mosaic(4)
    pixels[40:90, 50:110] = np.nan
    found, hole = model.detect(pixels), np.isnan(pixels[..., 0])
    assert np.isfinite(found).all()
    assert not found.strength[hole].any()
    rim = binary_dilation(hole, iterations=3) & (
        distance_transform_edt(~annotation.boundaries[0]) > 4
    )
    assert (found.thinned[rim] > model.threshold).sum() < 10


def test_threads_do_not_matter(examples, monkeypatch):
    monkeypatch.setattr(ridge_method, "LEAST_FOR_TWO_STAGES", (100, 100))
    results = []
    for threads in "13":
        monkeypatch.setenv("BOOSTVIZ_THREADS", threads)
        model = start(examples, rounds=4, first_stage_rounds=10).run()
        results.append((trees(model.rounds), model.detect(mosaic(8)[0]).thinned.tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize("back_to", [0, 3, 5])
def test_rewinding_and_resuming_equals_one_run(examples, back_to):
    training = start(examples[:1], rounds=6)
    straight = training.run()
    training.rewind(back_to)
    next(event for event in training if isinstance(event, Round))
    again = training.run()
    assert trees(again.rounds) == trees(straight.rounds)
    assert again.held_out.score == pytest.approx(straight.held_out.score, abs=1e-3)


@pytest.mark.parametrize("bands", [1, 2, 4, 12])
def test_learns_from_any_number_of_bands(bands):
    model = start([example(*mosaic(seed, bands=bands)) for seed in range(3)]).run()
    assert f_of(model, *mosaic(99, bands=bands)) > 0.7


def test_learns_from_a_few_rough_strokes_and_never_from_unpainted_pixels():
    pixels, annotation = mosaic(3, (193, 257))
    distance = distance_transform_edt(~annotation.boundaries[0])
    paint = np.zeros(distance.shape, np.uint8)
    paint[(distance > 6) & (np.indices(paint.shape)[0] % 32 < 8)] = 2
    paint[np.roll(distance < 3, 1, axis=0)] = 1
    paint[:, 130:] = 0
    painted = example(pixels, BoundaryAnnotation.from_paint(paint))
    cache = FeatureCache()
    model = start([painted], cache).run()
    assert f_of(model, pixels[:, 130:], BoundaryAnnotation(annotation.boundaries[..., 130:])) > 0.8
    weights = np.add(*model.targets(model.scene(painted.image), painted.annotation))
    assert weights[:, :130].any()
    assert not weights[:, 135:].any()
    assert trees(start([painted], cache).run().rounds) == trees(model.rounds)


def test_too_few_marks_give_a_model_and_no_accuracy():
    pixels = np.zeros((40, 40), np.float32)
    pixels[:, 20:] = 1
    model = start([Example(as_image(pixels), BoundaryAnnotation.from_regions(pixels))]).run()
    assert model.held_out is None
    assert (model.detect(pixels.T).thinned[19:21] > model.threshold).any(axis=0).all()


@pytest.mark.parametrize(
    ("label", "complete", "message"),
    [(2, False, "No boundary is marked"), (1, False, "Only boundaries"), (1, True, "no edge")],
)
def test_unusable_marks_are_explained(label, complete, message):
    paint = np.zeros((40, 40), np.uint8)
    paint[5:35, 18:23] = label
    blank = Example(as_image(np.zeros((40, 40))), BoundaryAnnotation.from_paint(paint, complete))
    with pytest.raises(BoostvizError, match=message):
        start([blank]).run()


@pytest.mark.parametrize("count", [1, 6])
def test_hold_out_shares_the_pixels_without_overlap(examples, count):
    patches = hold_out(cut_patches(examples[:count]), 24)
    covered = np.zeros((count, 129, 161), int)
    for patch in patches:
        covered[patch.example][patch.window.slices] += 1
    assert (covered == 1).all()
    assert 0.1 < sum(p.window.area for p in patches if p.held_out) / covered.size < 0.4


def test_neither_validation_nor_the_first_stage_learns_held_out_labels(examples, monkeypatch):
    monkeypatch.setattr(ridge_method, "LEAST_FOR_TWO_STAGES", (100, 100))
    training = start(examples, first_stage_rounds=1)
    pools = [complete(parts.draw_pool([], None)) for parts in complete(training.prepare())]
    learned = [set(pool.places[pool.positive + pool.negative > 0, 0]) for pool in pools]
    kept = {patch.example for patch in hold_out(cut_patches(examples), 24) if not patch.held_out}
    assert learned[0] == set(range(len(examples))) > learned[1] == kept
    assert set(training.scorer.maker.first_rounds[0].drawn[:, 0]) == kept


def test_pooling_follows_a_curve_and_stops_at_its_end():
    rows, columns = np.mgrid[-40:41, -40:41]
    ring = np.abs(np.hypot(rows, columns) - 30) < 0.5
    tangents = (np.arctan2(rows, columns) + np.pi / 2).astype(np.float32)
    for ridges, least in (ring, 1), (ring & (rows < 0), 0):
        pooled = pool_along(ridges, tangents[ridges], np.ones((1, ridges.sum()), np.float32))
        assert pooled.min() == least
        assert (pooled[0].max(axis=-1) == 1).all()


def test_warming_up_compiles_the_second_stage():
    from boostviz.boundaries.ridges.contours import _link

    warm_up()
    assert len(_link.signatures) == 1
