import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from boostviz import BoundaryAnnotation
from boostviz.data.annotation_files import load_boundaries
from tests.quick_models import write_picture

TRUTH = np.repeat([[1, 2, 3]], 20, axis=1).repeat(30, axis=0).astype(np.uint8)
WALLS = np.isin(np.arange(60), (19, 20, 39, 40)) & (TRUTH > 0)


def write_mat(folder):
    cell = np.empty((1, 1), object)
    cell[0, 0] = {"Segmentation": TRUTH, "Boundaries": np.zeros_like(TRUTH)}
    savemat(folder / "a.mat", {"groundTruth": cell})


def write_seg(folder):
    runs = [f"{k} {row} {20 * k} {20 * k + 19}" for row in range(30) for k in range(3)]
    (folder / "a.seg").write_text("\n".join(["width 60", "height 30", "data", *runs]))


@pytest.mark.parametrize(
    "write",
    [
        write_mat,
        write_seg,
        lambda folder: write_picture(folder / "a.png", TRUTH),
        lambda folder: write_picture(folder / "a.png", np.uint8(255 * ~WALLS)),
        lambda folder: write_picture(folder / "a.png", np.uint8(255 * (TRUTH == 2))),
    ],
    ids=["mat", "seg", "regions", "lines", "two values"],
)
def test_every_kind_of_truth_gives_the_same_figures(boostviz, write):
    Path("truth").mkdir()
    write(Path("truth"))
    write_picture(Path("out/labels/a.png"), np.minimum(TRUTH, 2))
    figures = json.loads(boostviz("evaluate regions out truth --json --per-image each.csv").out)
    expected = {"covering": 2 / 3, "pri": 7 / 9, "vi": 2 / 3, "accuracy": 2 / 3, "rand_f": 3 / 4}
    assert figures == pytest.approx({**expected, "images": 1}, abs=1e-3)
    assert Path("each.csv").read_text().splitlines()[1].startswith("a,0.66")


def test_labels_of_another_size_are_refused(boostviz):
    write_picture(Path("truth/a.png"), TRUTH)
    write_picture(Path("out/a.png"), TRUTH[:9])
    assert "a.png: its shape is (9, 60)" in boostviz("evaluate regions out truth", 1).err


def test_a_blank_truth_is_refused(boostviz):
    write_picture(Path("truth/a.png"), 0 * TRUTH)
    write_picture(Path("out/a.png"), TRUTH)
    assert "its truth is all 0" in boostviz("evaluate regions out truth", 1).err


def test_a_wall_of_zeros_between_regions_is_one_boundary(tmp_path):
    write_picture(tmp_path / "a.png", TRUTH * ~WALLS)
    lines = load_boundaries(tmp_path / "a.png").boundaries
    assert np.array_equal(lines, BoundaryAnnotation.from_regions(TRUTH).boundaries)
