from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import boostviz
from boostviz.boosting.loop import Round, complete
from boostviz.boosting.losses import measure
from boostviz.boundaries.f3boost import sampler as sampling
from boostviz.boundaries.f3boost.appearance import Appearance
from boostviz.boundaries.f3boost.field_store import FieldStore
from boostviz.boundaries.f3boost.sampler import Sampler
from boostviz.boundaries.patches import cut_patches
from boostviz.boundaries.scoring import score_image
from boostviz.boundaries.tree_sums import sum_of_trees
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image
from boostviz.errors import BoostvizError
from boostviz.features.descriptors import describe
from boostviz.learning.forest_scorer import ForestScene
from boostviz.learning.model_file import write_model_file
from boostviz.window import Window

QUICK = {"rounds": 12, "draws": 4_000, "projections": 2, "depth": 4, "learning_rate": 0.4}


def mosaic(seed, shape=(81, 97), cells=7, channels=3):
    """Noisy cells, some striped, and their borders."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    centres = rng.random((cells, 2, 1, 1)) * np.reshape(shape, (2, 1, 1))
    regions = np.hypot(rows - centres[:, 0], columns - centres[:, 1]).argmin(axis=0)
    angles, depths = rng.random(cells) * np.pi, rng.choice([0, 0.12], cells)
    phase = rows * np.cos(angles)[regions] + columns * np.sin(angles)[regions]
    pixels = rng.uniform(0.2, 0.8, (cells, channels))[regions]
    pixels += (depths[regions] * np.sin(1.2 * phase))[..., None] + rng.normal(0, 0.02, pixels.shape)
    image = as_image(pixels.clip(0, 1).astype(np.float32), channel_axis=2)
    return Example(image, BoundaryAnnotation.from_regions(regions))


def settings(**changes):
    return boostviz.preset("boundaries", "f3boost", **{**QUICK, **changes})


def best_f(model, example):
    thinned = model.detect(example.image).thinned
    return score_image(thinned, example.annotation, 30, tolerance=2).best.f


def margins_of(model, scene):
    return np.float32(model.scorer.bias) + scene.respond(model.rounds)


@pytest.fixture(scope="module")
def examples():
    return [mosaic(seed) for seed in range(3)]


@pytest.fixture(scope="module")
def model(examples):
    training = boostviz.start_training(examples, settings())
    list(training)
    return training.finish(QUICK["rounds"])  # on such easy images the first round can score best


def test_finds_boundaries_in_a_new_image(model):
    assert best_f(model, mosaic(10)) > 0.85
    assert model.held_out.score > 0.8
    assert model.rounds[-1].loss < model.rounds[0].loss


@pytest.mark.parametrize(
    "change",
    [{"loss": "exponential"}, {"loss": "logistic"}, {"bags": False}, {"projections": 0}],
    ids=str,
)
def test_each_comparison_learns_too(examples, change):
    model = boostviz.train(examples[:1], "f3boost", **{**QUICK, **change})
    assert best_f(model, mosaic(10)) > 0.75


def test_learns_grey_images_from_sparse_paint():
    example = mosaic(0, channels=1)
    paint = np.where(example.annotation.boundaries[0], 1, 2)
    paint[:, 70:] = 0
    sparse = Example(example.image, BoundaryAnnotation.from_paint(paint))
    model = boostviz.train([sparse], "f3boost", **QUICK)
    assert {projection.cue for projection in model.projections} == {"intensity", "texture"}
    assert max(entry.drawn[:, 2].max() for entry in model.rounds) < 70
    assert best_f(model, mosaic(10, channels=1)) > 0.7


def test_a_colour_model_takes_a_grey_image(model):
    assert best_f(model, mosaic(10, channels=1)) > 0.7


@pytest.mark.parametrize(
    ("move", "turn"),
    [
        (np.rot90, lambda a: a - np.pi / 2),
        (lambda x: x[::-1, ::-1], lambda a: a),
        (np.flipud, np.negative),
    ],
    ids=["quarter turn", "half turn", "mirror"],
)
def test_turning_the_image_turns_the_result(model, move, turn):
    pixels = mosaic(10).image.read()
    expected, found = model.detect(pixels), model.detect(move(pixels))
    assert np.abs(found.strength - move(expected.strength)).mean() < 0.01
    ranked = np.sort(margins_of(model, model.scene(as_image(pixels))), axis=2)
    has_winner = ranked[..., -1] > ranked[..., -2]
    strong = move((expected.thinned > model.threshold) & has_winner)
    agreement = np.cos(2 * (found.orientation - turn(move(expected.orientation))))
    assert strong.sum() > 100
    assert agreement[strong].mean() > 0.95


def test_scoring_whole_rows_equals_following_each_path(model):
    scene, rounds = model.scene(mosaic(10, (150, 300)).image), model.rounds
    np.testing.assert_array_equal(scene.respond(rounds), ForestScene.respond(scene, rounds))


def test_a_window_of_a_small_image_is_exact(model):
    image, window = mosaic(10).image, Window(13, 21, 60, 70)
    for part, whole in zip(model.detect(image, window=window), model.detect(image), strict=True):
        np.testing.assert_allclose(part, whole[window.slices], atol=1e-6)


def test_in_a_large_image_only_the_spectral_cue_depends_on_the_window(model):
    image, window = mosaic(11, (64, 1100), 50).image, Window(0, 403, 64, 660)
    whole, part = model.scene(image), model.scene(image, window)
    cut = whole.field.planes[:, :, window.left : window.right + 2 * whole.field.pad]
    gaps = np.abs(cut.astype(int) - part.field.planes).reshape(len(part.table.channels), -1)
    for channel, gap in zip(part.table.channels, gaps, strict=True):
        assert "spectral" in channel.name or gap.max() <= 1, channel.name

    expected = model.detect(image).strength[window.slices]
    assert np.abs(model.detect(image, window=window).strength - expected).mean() < 0.02


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (9, 5), (60, 60)])
def test_blank_images_of_any_size_have_no_boundary(model, shape):
    image = as_image(np.full((*shape, 3), 0.4, np.float32), channel_axis=2)
    assert model.detect(image).thinned.max() < model.threshold


def test_missing_pixels_are_neither_learned_nor_detected(model):
    example = mosaic(10)
    pixels = example.image.read().copy()
    pixels[20:50, 30:70] = np.nan
    holed = Example(as_image(pixels), example.annotation)
    found = model.detect(holed.image)
    assert np.isfinite(found.strength).all()
    assert not found.strength[20:50, 30:70].any()
    drawn = np.vstack([r.drawn for r in boostviz.train([holed], "f3boost", **QUICK).rounds])
    assert not np.isnan(pixels[drawn[:, 1], drawn[:, 2]]).any()


def test_marks_only_on_missing_pixels_are_refused():
    example = mosaic(10)
    pixels = example.image.read().copy()
    pixels[ndimage.binary_dilation(example.annotation.boundaries[0])] = np.nan
    with pytest.raises(BoostvizError, match="no data"):
        boostviz.train([Example(as_image(pixels), example.annotation)], "f3boost", **QUICK)


def test_a_response_image_is_the_needles_times_the_descriptor(model):
    image = model.matched(mosaic(10).image)
    scene = model.scene(image)
    margins = margins_of(model, scene)
    appearance = Appearance.around(image, scene.window, colour=True)
    points = np.indices(scene.shape).reshape(2, -1).T[::7]
    turns = margins.argmax(axis=2)[tuple(points.T)]
    for projection in model.projections:
        descriptors = describe(appearance.layers(projection.cue), points, turns)
        expected = descriptors @ projection.weights.ravel() - projection.mean
        expected = np.clip(expected if projection.signed else np.abs(expected), -3.55, 3.53)
        found = projection.response(scene, margins)[tuple(points.T)]
        np.testing.assert_allclose(found, expected, atol=0.03)


def sampler_of(examples, model, **changes):
    store = FieldStore(model.scorer.maker, model.scorer.table.reach)
    sampler = Sampler(cut_patches(examples), model.scorer, settings(**changes), store)
    complete(sampler.survey())
    return sampler


def test_pools_reach_every_point_and_estimate_the_exact_sums(examples, model):
    example = examples[0]
    scene = model.scene(example.image)
    positive, negative = model.targets(scene, example.annotation)
    exact = measure(model.loss, margins_of(model, scene), positive, negative)
    sampler, visits, losses = sampler_of([example], model), np.zeros(scene.shape), []
    for number in range(150):
        sample = complete(sampler.sample(number))
        np.add.at(visits, tuple(sample.places[:, 1:].T), (sample.positive + sample.negative) / 150)
        if number < 10:
            margins = sum_of_trees(model.rounds, sample.features, model.scorer.bias)
            weights = sample.positive, sample.negative
            losses.append(measure(model.loss, margins.reshape(-1, 8), *weights).value)
    assert visits.min() > 0
    distances = ndimage.distance_transform_edt(positive == 0)
    for zone in distances == 0, distances == 1, distances > 8:
        assert visits[zone].mean() == pytest.approx(1, abs=0.02)
    assert np.mean(losses) == pytest.approx(exact.value, abs=0.005)


def test_a_pool_is_as_large_for_many_images_as_for_one(examples, model):
    for chosen in examples[:1], examples * 3:
        sample = complete(sampler_of(chosen, model).sample(0))
        assert 4_000 <= len(sample.places) <= 4_000 + len(chosen)


@pytest.mark.parametrize("filtering", [True, False])
def test_only_filtering_draws_fresh_points(examples, model, filtering):
    sampler, due = sampler_of(examples, model, filtering=filtering), sampling.ROUNDS_PER_POOL
    assert [done for done in range(1, due + 2) if sampler.redraws_after(done)] == [due] * filtering
    first, later = (complete(sampler.draw_pool(model.rounds[:1] * n, None)) for n in (0, due))
    assert not np.array_equal(first.places, later.places)


def test_the_validation_run_gives_held_out_points_no_weight(examples, model):
    sampler = sampler_of(examples, model)
    sampler.patches = [replace(patch, held_out=patch.example == 1) for patch in sampler.patches]
    pool = complete(sampler.draw_pool([], None, for_validation=True))
    assert set(pool.places[pool.positive + pool.negative > 0, 0]) == {0, 2}


@pytest.mark.parametrize("room", [0, 10**9])
def test_the_store_returns_the_same_field_with_or_without_disk(examples, model, room):
    store = FieldStore(model.scorer.maker, model.scorer.table.reach, room)
    images = [model.matched(example.image) for example in examples[:2]]
    fields = [store.field(image, Window.whole(image.shape)) for image in images * 2]
    for field, example in zip(fields[2:], examples, strict=False):
        np.testing.assert_array_equal(field.planes, model.scene(example.image).field.planes)


def test_rewinding_and_threads_change_nothing(examples, monkeypatch):
    monkeypatch.setattr(sampling, "ROUNDS_PER_POOL", 3)

    def steps(threads, rewind):
        monkeypatch.setenv("BOOSTVIZ_THREADS", str(threads))
        training = boostviz.start_training(examples[:2], settings(rounds=7), examples[2:])
        for event in training:
            if rewind and isinstance(event, Round) and event.number == 5:
                training.rewind(rewind)
                rewind = 0
        return [(entry.step, entry.weak.leaves.tolist()) for entry in training.rounds]

    assert steps(1, rewind=0) == steps(2, rewind=2)


def test_a_saved_model_gives_the_same_result(model, tmp_path):
    model.save(tmp_path / "model.boostviz")
    loaded, image = boostviz.load_model(tmp_path / "model.boostviz"), mosaic(10).image
    np.testing.assert_array_equal(loaded.detect(image).thinned, model.detect(image).thinned)
    assert [p.name for p in loaded.projections] == [p.name for p in model.projections]


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored, found: found.pop(),
        lambda stored, found: found.extend(found * 1000),
        lambda stored, found: found[0].update(weights=np.zeros((65, 9), np.float32)),
        lambda stored, found: found[0].update(weights=np.full((65, 8), np.nan, np.float32)),
        lambda stored, found: found[0].update(mean="none"),
        lambda stored, found: stored["settings"].update(projections=10**6),
        lambda stored, found: stored.update(channels=1),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage):
    stored = model.store()
    damage(stored, stored["scorer"]["maker"]["projections"])
    write_model_file(tmp_path / "model.boostviz", stored)
    with pytest.raises(BoostvizError, match="damaged"):
        boostviz.load_model(tmp_path / "model.boostviz")
