import numpy as np
import pytest
import tifffile

from boostviz.boundaries.map_files import load_boundary_map, save_boundary_map
from boostviz.boundaries.scoring import evaluate_boundaries
from boostviz.errors import BoostvizError
from tests.benchmarks.boundary_scorer import load_reference


@pytest.mark.parametrize("peak", [0, 0.002, 1])
def test_a_saved_map_keeps_its_strengths_however_faint(tmp_path, peak):
    strength = np.random.default_rng(0).random((20, 30)) * peak
    save_boundary_map(tmp_path / "é map.png", strength)
    assert load_boundary_map(tmp_path / "é map.png") == pytest.approx(strength, abs=1e-5)


def test_a_damaged_matrix_is_named(tmp_path):
    (tmp_path / "map.mat").write_bytes(b"MATLAB 5.0")
    with pytest.raises(BoostvizError, match=r"map\.mat"):
        load_boundary_map(tmp_path / "map.mat")


def test_ucm2_equals_its_png(shared_data):
    folder = shared_data / "bsds500-reference/five-images"
    png = load_boundary_map(folder / "png/2018.png")
    assert np.abs(load_boundary_map(folder / "ucm2/2018.mat") - png).max() < 1 / 255


def test_scores_agree_with_the_official_ones(shared_data):
    pairs, thresholds, official = load_reference(shared_data, "five images")
    scores = evaluate_boundaries(*zip(*pairs, strict=True), thresholds)
    assert [scores.ods, scores.ois, scores.ap] == pytest.approx(official, abs=0.002)


def test_no_data_in_a_float_map_is_no_boundary(tmp_path):
    tifffile.imwrite(tmp_path / "map.tif", np.array([[np.nan, 0.5], [1, 0]], np.float32))
    assert load_boundary_map(tmp_path / "map.tif").tolist() == [[0, 0.5], [1, 0]]
