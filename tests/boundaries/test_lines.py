"""The default preset on thin lines, and the regions that its models give."""

import pickle

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import boostviz
from boostviz import BoostvizError, BoundaryAnnotation, Example, Window, as_image
from boostviz.boundaries import model as boundary_model
from boostviz.boundaries import training
from boostviz.boundaries.method import BoundaryMethod
from boostviz.boundaries.patches import cut_patches
from boostviz.boundaries.ridges import method as ridge_method
from boostviz.boundaries.ridges.lines.marks import marks_follow_lines
from boostviz.boundaries.scoring import score_image
from boostviz.learning.model_file import write_model_file
from tests.boundaries.cells import QUICK, cell_example, cells, train_on_cells
from tests.learning.saved_models import fixture_path

BRIGHT = 0.35


@pytest.fixture(scope="module")
def model():
    """Of bright walls, with a second stage and a learned merger."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ridge_method, "LEAST_FOR_TWO_STAGES", (100, 100))
        patch.setattr(training, "LEAST_PIXELS_FOR_MERGER", 100)
        return train_on_cells(3, BRIGHT, first_stage_rounds=10)


def line_f(model, pixels, regions):
    """Within 1.5 px, so that the flanks of a wall are false alarms."""
    found = model.detect(pixels, threshold=model.threshold).thinned > 0
    return score_image(found, BoundaryAnnotation.from_regions(regions), 1, tolerance=1.5).f[0]


def accuracy(model, pixels, regions):
    labels = model.regions(pixels).label_image(as_image(pixels))
    return boostviz.evaluate_regions([labels], [regions])["accuracy"]


def test_marks_tell_lines_of_either_sign_and_any_colour_from_edges():
    pixels, regions = cells(0)
    steps = np.float32(np.random.default_rng(0).random(99))[regions]
    red = np.dstack([pixels, 0.5 + (0.5 - pixels) / 2, np.full_like(pixels, 0.5)])
    for picture, is_line in (pixels, True), (1 - pixels, True), (red, True), (steps, False):
        assert marks_follow_lines(cut_patches([cell_example(picture, regions)])) == is_line


def test_two_stages_find_bright_walls_and_the_cells_between_them(model):
    assert model.stages == 2
    assert model.merger.rounds
    assert line_f(model, *cells(9, contrast=BRIGHT)) > 0.85
    assert accuracy(model, *cells(9, contrast=BRIGHT)) > 0.9


def test_two_stages_score_half_the_lattice_unless_their_file_is_older(model, tmp_path):
    stored, image = model.store(), as_image(cells(9, (64, 64), BRIGHT)[0])
    del stored["scorer"]["maker"]["sparse"]
    write_model_file(tmp_path / "older.boostviz", stored)
    model.save(tmp_path / "newer.boostviz")
    older, newer = (boostviz.load_model(tmp_path / f"{age}.boostviz") for age in ("older", "newer"))
    assert older.scene(image).valid.sum() == 2 * newer.scene(image).valid.sum() == 32 * 32
    assert np.abs(older.detect(image).strength - newer.detect(image).strength).mean() < 0.03


def test_two_traced_cells_are_enough_for_dark_walls():
    pixels, regions = cells(0)
    traced = np.where(np.isin(regions, (6, 7)), regions, 0)
    gaps = distance_transform_edt(~BoundaryAnnotation.from_regions(traced).boundaries[0])
    paint = np.where(gaps < 2, 1, 2 * (traced > 0) * (gaps > 4))
    marked = Example(as_image(pixels), BoundaryAnnotation.from_paint(paint))
    first = boostviz.train([marked], **QUICK)
    assert line_f(first, *cells(9)) > 0.75
    assert accuracy(first, *cells(9)) > 0.8
    weights = np.add(*first.targets(first.scene(marked.image), marked.annotation))
    assert not weights[(gaps > 8) & (traced == 0)].any()


def test_tiles_give_the_whole_images_lines_and_regions(model, monkeypatch):
    image = as_image(cells(7, (60, 701), BRIGHT)[0])
    whole, labels = model.detect(image), model.hierarchy(image).labels(model.level)
    window = Window(7, 333, 40, 391)
    part = model.detect(image, window=window)
    assert np.abs(part.strength - whole.strength[window.slices]).max() < 1e-5
    monkeypatch.setattr(BoundaryMethod, "tile_side", 270)
    assert np.array_equal(model.hierarchy(image).labels(model.level), labels)


def test_a_saved_model_gives_the_same_regions_at_every_level(model, tmp_path):
    pixels = cells(8, (60, 80), BRIGHT)[0]
    model.with_readout(level=0.37).save(tmp_path / "model.boostviz")
    copy = pickle.loads(pickle.dumps(boostviz.load_model(tmp_path / "model.boostviz")))
    assert copy.level == 0.37
    assert np.array_equal(copy.hierarchy(pixels).levels, model.hierarchy(pixels).levels)
    assert not copy.prefix(5).merger.rounds


def test_pixels_without_data_are_in_no_region(model):
    pixels = cells(4, (60, 80), BRIGHT)[0]
    pixels[:, 31:44] = np.nan
    hierarchy = model.hierarchy(pixels)
    assert np.array_equal(hierarchy.labels(model.level) == 0, np.isnan(pixels))
    assert len(hierarchy.regions(1)) == 2
    assert not len(model.regions(pixels * np.nan))


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_a_blank_image_is_one_region(model, shape):
    [outline] = model.regions(np.full(shape, 0.5, np.float32)).outlines
    assert outline.pixels.shape == shape
    assert outline.pixels.all()


def test_a_bad_level_or_too_large_an_image_is_refused(model, monkeypatch):
    with pytest.raises(BoostvizError, match="level is 50"):
        model.regions(np.zeros((9, 9)), 50)
    monkeypatch.setattr(boundary_model, "MAX_REGION_PIXELS", 80)
    with pytest.raises(BoostvizError, match="the limit for regions"):
        model.regions(np.zeros((9, 9)))


def test_a_model_from_before_regions_gives_them():
    from tests.learning.saved_models import coloured
    from tests.quick_models import discs

    pixels, centres, _ = discs(9, (96, 96))
    old = boostviz.load_model(fixture_path("boundaries-default"))
    labels = old.hierarchy(coloured(pixels)).labels(old.level)
    at_centres = labels[tuple(np.rint(centres).astype(int).T)]
    assert len({*at_centres, np.bincount(labels.ravel()).argmax()}) == len(centres) + 1
