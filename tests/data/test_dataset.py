import json

import numpy as np
import PIL.Image
import pytest
import tifffile

from boostviz.data.dataset import load_dataset
from boostviz.data.dataset.layouts import boundary_files, find_annotations, find_images, read_layout
from boostviz.data.image_files import tiff
from boostviz.data.project import Entry
from boostviz.errors import BoostvizError
from tests.data.test_boundary_files import REGIONS, seg_text
from tests.data.test_marks import coco, voc
from tests.data.test_masks import squares, with_stroke

PHOTO = np.random.default_rng(0).integers(0, 255, (60, 80), dtype=np.uint8)
POINT = "x,y\n8,13\n"


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).write_text(content)
        else:
            PIL.Image.fromarray(content).save(root / name)
    return root


@pytest.mark.parametrize(
    "image, file, content",
    [
        ("images/a.png", "points/a.csv", POINT),
        ("Images/Caf\u00e9 1.v2.JPG", "Points/cafe\u0301 1.v2.csv", POINT),
        ("images/a.png", "points/a.png.csv", POINT),
        ("images/a.ome.tif", "points/a.csv", POINT),
        ("images/a.png", "all.csv", "image,x,y\na.png,8,13\nb.png,1,1\n"),
        ("images/a.png", "annotations/instances.json", coco([{"bbox": [5, 10, 7, 7]}])),
        ("JPEGImages/a.jpg", "Annotations/a.xml", voc([(5, 10, 7, 7)])),
        ("images/train/a.png", "labels/train/a.txt", f"0 {8.5 / 80} {13.5 / 60} 0.1 0.1"),
        ("train/images/a.png", "train/points/a.csv", POINT),
        ("a.png", "a_points.csv", POINT),
        ("a.png", "_annotations.coco.json", coco([{"bbox": [5, 10, 7, 7]}])),
        ("01cell.png", "01dots.png", np.pad([[True]], ((13, 46), (8, 71)))),
    ],
)
def test_layouts(tmp_path, image, file, content):
    make(tmp_path, {image: PHOTO, file: content, "Thumbs.db": "", "notes.txt": "Taken in May"})
    [example] = load_dataset(tmp_path)
    np.testing.assert_allclose(example.annotation.points, [[13, 8]])
    assert find_annotations(tmp_path / image) == (tmp_path / file,)
    assert [pairing.image for pairing in find_images(tmp_path / file)] == [tmp_path / image]
    assert find_images(tmp_path / image) == []


def test_masks_and_points_are_both_used_unless_one_is_picked(tmp_path):
    make(
        tmp_path,
        {"images/a.png": PHOTO, "masks/a.png": squares(1, background=2), "points/a.csv": POINT},
    )
    for labels, expected in {None: (True, 1), "masks": (True, 0), "points": (False, 1)}.items():
        annotation = load_dataset(tmp_path, labels=labels)[0].annotation
        assert (annotation.mask is not None, len(annotation.points)) == expected


def test_an_image_without_annotation_is_left_out_and_named(tmp_path, caplog):
    make(tmp_path, {"images/a.png": PHOTO, "images/b.png": PHOTO, "points/a.csv": POINT})
    assert [len(pairing.annotations) for pairing in read_layout(tmp_path).pairings] == [1, 0]
    assert [example.image.name for example in load_dataset(tmp_path)] == ["a"]
    assert ["b.png" in message for message in caplog.messages] == [True]
    with pytest.raises(BoostvizError, match=r"a\.png: has no annotation.*masks/a\.png"):
        load_dataset(tmp_path, labels="masks")
    make(tmp_path, {"annotations.json": json.dumps({"images": []})[:-2]})
    with pytest.raises(BoostvizError, match=r"annotations\.json: cannot be read"):
        load_dataset(tmp_path)
    with pytest.raises(BoostvizError, match="no such folder"):
        load_dataset(tmp_path / "absent")


def test_one_name_in_several_splits(tmp_path):
    for x, split in enumerate(["test", "train", "val"]):
        make(tmp_path, {f"images/{split}/a.png": PHOTO, f"points/{split}/a.csv": f"x,y\n{x},0"})

    def columns(*args, **options):
        return [example.annotation.points[0, 1] for example in load_dataset(*args, **options)]

    assert columns(tmp_path) == [1, 2]
    assert columns(tmp_path, splits=["test", "val"]) == [0, 2]
    assert columns(tmp_path / "images/test") == columns(tmp_path / "points/test") == [0]
    with pytest.raises(BoostvizError, match=r"no split dev.*test, train, val"):
        load_dataset(tmp_path, splits=["dev"])


@pytest.mark.parametrize(
    "clear, sparse, expected, complete",
    [
        (with_stroke(squares(1, 1)), squares(1), squares(1), False),
        (with_stroke(squares(1, 1)), squares(2), squares(2), False),
        (squares(1, 2, 3, 4), squares(1, 2), squares(1, 1), True),
        (squares(128, 255), squares(255), squares(3), True),
    ],
)
def test_a_mask_with_few_values_is_read_like_its_neighbours(
    tmp_path, clear, sparse, expected, complete
):
    make(tmp_path, {"images/a.png": PHOTO, "images/b.png": PHOTO})
    annotation = load_dataset(make(tmp_path, {"masks/a.png": clear, "masks/b.png": sparse}))[
        1
    ].annotation
    np.testing.assert_array_equal(annotation.mask, expected)
    assert annotation.complete == complete


def test_a_class_need_only_be_somewhere(tmp_path):
    make(tmp_path, {"a.png": PHOTO, "a.csv": "x,y,class\n1,1,car"})
    make(tmp_path, {"b.png": PHOTO, "b.csv": "x,y,class\n1,1,bus"})
    assert [len(e.annotation.points) for e in load_dataset(tmp_path, classes=["bus"])] == [0, 1]
    with pytest.raises(BoostvizError, match="no class van"):
        load_dataset(tmp_path, classes=["bus", "van"])


def test_stacks_and_the_memory_budget(tmp_path, monkeypatch):
    monkeypatch.setattr("boostviz.data.dataset.objects.DENSE_MASK_BYTES", PHOTO.size)
    stack = np.stack([squares(255), squares(0, 255)])
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PHOTO, PHOTO]))
    tifffile.imwrite(tmp_path / "a_mask.tif", stack)
    masks = [example.annotation.mask for example in load_dataset(tmp_path)]
    np.testing.assert_array_equal([mask[:] for mask in masks], stack // 255)
    assert [isinstance(mask, np.ndarray) for mask in masks] == [True, False]


def test_the_bsds300_layout(tmp_path):
    files = {f"human/{who}/7.seg": seg_text(REGIONS) for who in ("color/1", "color/2", "gray/3")}
    root = make(
        tmp_path / "BSDS300", files | {"images/train/7.jpg": REGIONS, "iids_train.txt": "7"}
    )
    [example] = load_dataset(tmp_path, splits=["train"])
    assert example.annotation.boundaries.shape == (2, 40, 60)
    assert len(boundary_files(tmp_path)["7"]) == 2
    for name, annotators in (("color/1", 2), ("gray/3", 1)):
        [pairing] = find_images(root / f"human/{name}/7.seg")
        assert (pairing.image, len(pairing.annotations)) == (
            root / "images/train/7.jpg",
            annotators,
        )


def test_region_images_of_several_annotators(tmp_path):
    files = {
        "images/a.png": REGIONS,
        "groundTruth/a_1.png": REGIONS,
        "groundTruth/a_2.png": REGIONS,
    }
    assert len(load_dataset(make(tmp_path, files))[0].annotation.boundaries) == 2


def test_real_sets(shared_data):
    cars = load_dataset(shared_data / "nwpu-cars/val", "objects")
    assert (len(cars), sum(len(example.annotation.points) for example in cars)) == (22, 215)
    assert all(example.annotation.complete for example in cars)
    pairings = read_layout(shared_data / "bsds500").pairings
    assert [pairing.split for pairing in pairings].count("val") == 100
    assert all(p.annotations[0].stem == p.image.stem for p in pairings) and len(pairings) == 500


def test_a_stack_is_parsed_once_and_not_for_each_frame(tmp_path, monkeypatch):
    opened, open_planes = [], tiff.open_planes
    monkeypatch.setattr(tiff, "open_planes", lambda path: opened.append(path) or open_planes(path))
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PHOTO] * 6))
    tifffile.imwrite(tmp_path / "a_mask.tif", np.stack([squares(255)] * 6))
    assert len(load_dataset(tmp_path)) == 6 and len(opened) == 2
    frames = [Entry(tmp_path / "a.tif", frame).load_image().frame for frame in range(6)]
    assert frames == list(range(6)) and len(opened) == 3
