from itertools import groupby

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.io import loadmat, savemat

from boostviz.data.annotation_files import load_annotation, load_boundaries, save_annotation
from boostviz.data.annotation_files.mat import read_variables
from boostviz.data.annotation_files.seg import parse_regions
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import as_image
from boostviz.data.image_files import load_image
from boostviz.errors import BoostvizError

REGIONS = np.repeat(np.repeat(np.array([[1, 2], [3, 3]], np.uint8), 20, 0), 30, 1)
LINES = BoundaryAnnotation.from_regions(REGIONS).boundaries[0]


def seg_text(regions):
    lines = ["format ascii cr", "date Thu Mar 22", "user 7", f"width {regions.shape[1]}"]
    lines += [f"height {regions.shape[0]}", "# a comment", "flipflop 0", "data"]
    for row, values in enumerate(regions.tolist()):
        for value, run in groupby(enumerate(values), lambda pair: pair[1]):
            columns = [column for column, _ in run]
            lines.append(f"{value} {row} {columns[0]} {columns[-1]}")
    return "\n".join(lines) + "\n"


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2)),
    st.randoms(),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_seg_runs_in_any_order(regions, random, newline):
    header, runs = seg_text(regions).split("data\n")
    runs = runs.splitlines()
    random.shuffle(runs)
    text = "\n".join([header, "data", *runs]).replace("\n", newline)
    np.testing.assert_array_equal(parse_regions(text.encode()), regions)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("3 39 0 59\n", "", "cover each pixel once"),
        ("1 0 0 29", "1 0 0 30", "cover each pixel once"),
        ("3 39 0 59", "3 39 0 60", "outside"),
        ("3 39 0 59", "3 39 0", "four whole numbers"),
        ("width 60", "width 999999999", "limit"),
        ("width 60", "", "width and height"),
        ("ascii", "binary", "ascii"),
        ("data\n", "", "data"),
    ],
)
def test_damaged_seg_files(tmp_path, old, new, message):
    (tmp_path / "a.seg").write_text(seg_text(REGIONS).replace(old, new))
    with pytest.raises(BoostvizError, match=rf"a\.seg.*{message}"):
        load_boundaries(tmp_path / "a.seg")


def test_berkeley_files_and_their_regions_agree(shared_data, tmp_path):
    path = shared_data / "bsds500/groundTruth/val/101085.mat"
    official = load_annotation(path, load_image(shared_data / "bsds500/images/val/101085.jpg"))
    files = []
    for number, entry in enumerate(loadmat(path)["groundTruth"][0]):
        files.append(tmp_path / f"{number}.seg")
        files[-1].write_text(seg_text(entry["Segmentation"][0, 0] - 1))
    np.testing.assert_array_equal(load_boundaries(files).boundaries, official.boundaries)
    assert official.complete and len(official.boundaries) == 5


@pytest.mark.parametrize(
    "pixels",
    [
        REGIONS,
        REGIONS * np.uint16(999),
        np.eye(4, dtype=np.uint8)[REGIONS, 1:] * 200,
        LINES,
        ~LINES,
    ],
)
def test_images_of_regions_or_lines(tmp_path, pixels):
    PIL.Image.fromarray(pixels).save(tmp_path / "a.png")
    annotation = load_boundaries(tmp_path / "a.png")
    np.testing.assert_array_equal(annotation.boundaries, LINES[None])
    assert annotation.complete


def test_two_regions_are_not_a_line_and_summed_lines_are_annotators(tmp_path):
    PIL.Image.fromarray(REGIONS == 3).save(tmp_path / "a.png")
    assert (
        np.argwhere(load_boundaries(tmp_path / "a.png").boundaries[0])[:, 0].tolist() == [19] * 60
    )
    votes = LINES * np.where(REGIONS == 1, 2, 1)
    PIL.Image.fromarray((votes * 127).astype(np.uint8)).save(tmp_path / "b.png")
    np.testing.assert_array_equal(load_boundaries(tmp_path / "b.png").consensus, votes / 2)


@given(
    arrays(st.sampled_from(["u1", "i2", "u2", "f4", "f8"]), array_shapes(min_dims=2)), st.booleans()
)
def test_mat_files_read_as_scipy_wrote_them(tmp_path_factory, array, compress):
    path = tmp_path_factory.mktemp("mat") / "a.mat"
    savemat(path, {"a": array, "note": "text", "s": {"long_name": array}}, do_compression=compress)
    variables = read_variables(path)
    np.testing.assert_array_equal(variables["a"], array, strict=True)
    np.testing.assert_array_equal(variables["s"][0]["long_name"], array, strict=True)


def test_other_files_are_refused(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (40, 60), dtype=np.uint8)
    PIL.Image.fromarray(noise).save(tmp_path / "a.png")
    savemat(tmp_path / "a.mat", {"ucm2": noise})
    (tmp_path / "a.seg").write_text(seg_text(REGIONS))
    for name, message in [("png", "cannot tell"), ("mat", "groundTruth"), ("seg", "60x40.*9x9")]:
        with pytest.raises(BoostvizError, match=message):
            load_boundaries(tmp_path / f"a.{name}", as_image(np.eye(9)) if name == "seg" else None)


@pytest.mark.parametrize("name", ["a.mat", "a.png"])
@pytest.mark.parametrize("complete", [False, True])
def test_painted_boundaries_come_back(tmp_path, name, complete):
    paint = np.zeros((40, 60), np.uint8)
    paint[10:13, 5:50], paint[30:] = 1, 2
    saved = BoundaryAnnotation.from_paint(paint, complete)
    assert saved.boundaries[0].sum(axis=0).max() == 1
    save_annotation(tmp_path / name, saved)
    loaded = load_annotation(tmp_path / name, as_image(paint))
    np.testing.assert_array_equal(loaded.boundaries, saved.boundaries)
    np.testing.assert_array_equal(loaded.labelled, None if complete else paint > 0)


def test_the_rim_of_partly_painted_regions_is_no_boundary():
    annotation = BoundaryAnnotation.from_regions(np.where(REGIONS == 3, 0, REGIONS), complete=False)
    assert set(np.argwhere(annotation.boundaries[0])[:, 1]) == {29}
    assert annotation.labelled[:19].all() and not annotation.labelled[19:].any()
