"""Objects that differ fivefold are each found once, with their own size."""

import cv2
import numpy as np
import pytest

import boostviz
from boostviz import Detections, Example, ObjectAnnotation, Window, as_image
from boostviz.boosting.loop import complete
from boostviz.inspection.rounds import RoundViewer
from boostviz.objects.blob_sizes import blob_sizes
from boostviz.objects.forest.views import choose_views, labelled_tiles
from boostviz.objects.labels import ImageLabels
from boostviz.objects.method import Marked
from boostviz.objects.scoring import match_nearest
from boostviz.objects.size_levels import level_sizes, merge_levels, size_range, without_pairs
from tests.objects.scenes import CarPark


def speckled_discs(seed, lengths=(60, 40, 26, 17, 12)):
    """Discs with specks in them that look like smaller discs. Returns image, centres and sizes."""
    rng, centres, sizes = np.random.default_rng(seed), [], []
    pixels = np.full((300, 330), 30, np.float32)
    for size in np.repeat(lengths, 4) * rng.uniform(0.9, 1.1, 4 * len(lengths)):
        while True:
            centre = rng.uniform(size / 2, np.subtract(pixels.shape, size / 2)).round()
            gaps = np.hypot(*(np.reshape(centres, (-1, 2)) - centre).T) - np.add(sizes, size) / 2
            if (gaps > 4).all():
                break
        cv2.circle(pixels, centre[::-1].astype(int), round(size / 2), 150, -1)
        for speck in centre + rng.uniform(-0.27, 0.27, (int(size // 20), 2)) * size:
            cv2.circle(pixels, speck[::-1].astype(int), 4, 185, -1)
        centres.append(centre)
        sizes.append(size)
    pixels = cv2.GaussianBlur(pixels, (0, 0), 1) + rng.normal(0, 4, pixels.shape)
    return as_image(pixels.clip(0, 255).astype(np.uint8)), np.array(centres), np.array(sizes)


@pytest.fixture(scope="module")
def model():
    image, centres, _ = speckled_discs(0)
    return boostviz.train([Example(image, ObjectAnnotation(points=centres[::2]))], rounds=50)


def test_clicks_alone_teach_every_size(model):
    image, centres, sizes = speckled_discs(1)
    found = model.detect(image)
    partners = match_nearest(found.points, centres, 8)
    assert sorted(partners) == list(range(len(centres)))
    assert np.abs(np.log(found.columns["size"] / sizes[partners])).max() < np.log(1.5)


def test_windows_saved_models_and_the_inspector_agree_with_the_whole_image(model, tmp_path):
    image = speckled_discs(2)[0]
    whole = model.detect(image, threshold=0.02)
    model.save(tmp_path / "model")
    loaded, tiles = boostviz.load_model(tmp_path / "model"), Window.whole(image.shape).tiles(120)
    parts = Detections.concatenate(loaded.detect(image, threshold=0.02, window=t) for t in tiles)
    assert parts.as_dict() == whole.as_dict()
    shown = RoundViewer(image).at(model).detections
    assert shown.as_dict() == whole.above(model.threshold).as_dict()


def test_stated_sizes_set_the_range_and_held_out_objects_of_all_sizes_are_scored():
    examples = [
        Example(image, ObjectAnnotation(points=centres, sizes=sizes, complete=True))
        for image, centres, sizes in map(speckled_discs, (3, 4))
    ]
    model = boostviz.train(examples[:1], validation=examples[1:], size=26, rounds=25)
    assert model.method.sizes == pytest.approx(26 * 1.5 ** np.arange(-2, 3))
    assert model.held_out.score > 0.9


def test_only_clear_blobs_that_differ_are_measured():
    def measured(image, centres):
        return complete(blob_sizes([(image, centre) for centre in centres]))

    image, centres, sizes = speckled_discs(5)
    assert measured(image, centres) == pytest.approx(sizes, rel=0.2)
    assert np.isnan(measured(*speckled_discs(5, (20, 24))[:2])).all()
    park = CarPark(0)
    assert np.isnan(measured(park.image, park.points)).all()


def test_the_strongest_level_wins_and_its_neighbours_shift_its_size():
    small = Detections([(50, 50), (50, 58), (50, 70)], [0.2, 0.3, 0.4])
    large = Detections([(50, 51)], [0.6])
    merged = merge_levels([small, large], [20, 30], weakest=0.03)
    assert merged.points.tolist() == [[50, 51], [50, 70]]
    assert merged.columns["size"] == pytest.approx([30 / 1.5 ** (1 / 3), 20], abs=0.1)
    assert len(merge_levels([large, large], [20, 30], weakest=0.03)) == 1


def test_levels_span_the_marks_but_not_a_slip():
    assert size_range(np.array([*[20.0] * 40, 200, np.nan])) is None
    assert size_range(np.repeat([12.0, 60], 20)) == (12, 60)
    assert level_sizes(20, 3, 45) == pytest.approx((20 / 1.5, 20, 30, 45))
    assert len(level_sizes(100, 3, 2000)) == 9


@pytest.mark.parametrize(("specks", "finest"), [(6, 23.3), (25, 15.6)])
def test_a_few_small_objects_get_no_level_that_would_blur_all_the_others(specks, finest):
    sizes = np.append(np.full(specks, 15.0), np.linspace(24, 55, 100 - specks))
    assert level_sizes(35, *size_range(sizes))[0] == pytest.approx(finest, abs=0.1)


def test_a_varied_tile_shows_the_same_objects_at_another_size_and_tone():
    image = boostviz.as_image(np.zeros((600, 600), np.uint8))
    centres = np.array([(300.0, 300), (500, 500), (200, 300)])
    entry = Marked(0, image, ImageLabels.of(boostviz.ObjectAnnotation(points=centres), 20))
    tile, rng = labelled_tiles([entry], choose_views(9_999), [1])[0], np.random.default_rng(0)
    tile = tile._replace(window=boostviz.Window(256, 256, 512, 512))
    varied = [tile.varied(rng) for _ in range(20)]
    for own in varied:
        assert own.grid.source(own.window).holds(centres).tolist() == [True, True, False]
    assert np.ptp([own.grid.scale for own in varied]) > 0.2
    assert 0 < sum(own.view.retone is None for own in varied) < 20


@pytest.mark.parametrize(("second", "objects"), [(0.5, 2), (0.3, 1)])
def test_a_touching_pair_is_not_taken_for_one_larger_object(second, objects):
    pair = Detections([(50, 42), (50, 58)], [0.6, second])
    levels = without_pairs([pair, Detections([(50, 50)], [0.7])], (20, 30), weakest=0.05)
    assert len(merge_levels(levels, (20, 30), weakest=0.05)) == objects
