"""Data sets as their makers ship them, opened from the top folder."""

import json

import numpy as np
import pytest

from boostviz.data.annotation_files.mask_files import save_mask
from boostviz.data.dataset import load_dataset, read_dataset
from boostviz.data.dataset.layouts import dataset_images, read_layout
from boostviz.errors import BoostvizError
from tests.data.test_dataset import PHOTO, make
from tests.data.test_marks import voc
from tests.data.test_masks import squares


def boxes(count):
    return [(5 + 12 * k, 10, 7, 7) for k in range(count)]


def coco(name, count, **fields):
    entries = [{"image_id": 1, "category_id": 1, "bbox": box} | fields for box in boxes(count)]
    return json.dumps({"images": [{"id": 1, "file_name": name}], "annotations": entries})


def yolo(count, kind=0, end=""):
    return "".join(f"{kind} {(x + 3.5) / 80} 0.225 0.09 0.12{end}\n" for x, *_ in boxes(count))


def dota(count):
    rows = (f"{x} 10 {x + 7} 10 {x + 7} 17 {x} 17 ship 0\n" for x, *_ in boxes(count))
    return "imagesource:drawn\ngsd:null\n" + "".join(rows)


def table(count, header="x,y", form="{},13"):
    return "\n".join([header, *(form.format(x + 3) for x, *_ in boxes(count))])


def named(name, count):
    return table(count, "image,x,y", name + ",{},13")


def instances(count):
    return squares(*range(4, 4 + count))


def counts(folder, **options):
    return sorted(len(example.annotation.points) for example in load_dataset(folder, **options))


def split_files(image, file, write, splits=("train", "val", "test")):
    """Namesakes with 2, 3 and 4 objects."""
    files = {image.format(split): PHOTO for split in splits}
    return files | {file.format(split): write(count) for count, split in enumerate(splits, 2)}


FLAT = {f"images/{name}.png": PHOTO for name in "abc"}
FLAT_YOLO = FLAT | {f"labels/{name}.txt": yolo(count) for count, name in enumerate("abc", 2)}
SETS = {
    "COCO 2017": split_files(
        "{}2017/a.jpg", "annotations/instances_{}2017.json", lambda n: coco("a.jpg", n)
    )
    | {"annotations/person_keypoints_val2017.json": coco("a.jpg", 1)},
    "Roboflow": split_files(
        "{}/a.jpg",
        "{}/_annotations.coco.json",
        lambda n: coco("a.jpg", n),
        ("train", "valid", "test"),
    ),
    "YOLO": split_files("images/{}/a.png", "labels/{}/a.txt", yolo),
    "YOLO's lists": FLAT_YOLO | {"val.txt": "./images/b.png", "test.txt": "/home/me/images/c.png"},
    "YOLO's settings": split_files(
        "{}/images/a.png", "{}/labels/a.txt", yolo, ("one", "two", "held")
    )
    | {"data.yaml": "names: [car]\ntrain: ../one/images\nval: two/images\ntest: /x/held/images"},
    "DOTA": split_files("{}/images/part1/a.png", "{}/labelTxt-v1.0/labelTxt/a.txt", dota),
    "VOC": {f"VOCdevkit/VOC2007/JPEGImages/{name}.jpg": PHOTO for name in "abc"}
    | {f"VOCdevkit/VOC2007/Annotations/{k}.xml": voc(boxes(n)) for n, k in enumerate("abc", 2)}
    | {
        f"VOCdevkit/VOC2007/ImageSets/Main/{split}.txt": names
        for split, names in {
            "trainval": "a\nb\nc",
            "val": "b",
            "test": "c  1\r\n\r\n",
            "car_test": "a 1",
        }.items()
    },
    "side by side": split_files("{}_images/a.png", "{}_masks/a.png", instances),
    "wrapped": split_files(
        "set/{}/a.png", "set/{}/a.csv", table, ("Training", "Validation", "TestSet")
    ),
    "Cellpose": split_files("{}/a_img.tif", "{}/a_masks.tif", instances)
    | {
        "train/a_img_flows.tif": PHOTO,
        "train/a_img_cp_masks.png": instances(5),
        "train/a_seg.npy": "?",
    },
    "ilastik": split_files("{}/a.png", "{}/a_Object Identities.tif", instances)
    | {"val/a_Probabilities.tif": PHOTO, "val/a_Simple Segmentation.tif": squares(2, background=1)},
    "QuPath": split_files(
        "{}/a.tif", "{}/a.tif-points.tsv", lambda n: table(n, "x\ty", "{}.5\t13.5")
    ),
    "a table for each split": FLAT
    | {"train.csv": named("a.png", 2), "val.csv": named("b.png", 3), "test.csv": named("c.png", 4)},
    "a column of splits": FLAT
    | {
        "all.csv": table(2, "image,split,x,y", "a.png,train,{},13")
        + table(3, "", "b.png,val,{},13")
        + table(4, "", "c.png,test,{},13")
    },
}


@pytest.mark.parametrize("name", SETS)
def test_each_split_has_its_own_marks_and_the_test_split_is_left_out(tmp_path, name):
    make(tmp_path, SETS[name])
    assert counts(tmp_path) == [2, 3]
    assert (counts(tmp_path, splits=["val"]), counts(tmp_path, splits=["test"])) == ([3], [4])
    for example in load_dataset(tmp_path):
        np.testing.assert_allclose(example.annotation.points[:2], [[13, 8], [13, 20]])
    assert len(dataset_images(tmp_path)) == 3


def test_one_split_of_coco_finds_its_annotations_above_it(tmp_path):
    assert counts(make(tmp_path, SETS["COCO 2017"]) / "val2017") == [3]


def test_a_test_split_is_not_learned_from_for_want_of_another(tmp_path):
    with pytest.raises(BoostvizError, match="only a test split"):
        load_dataset(make(tmp_path / "one", {"test/a.png": PHOTO, "test/a.csv": table(1)}))
    assert counts(make(tmp_path / "two", {"a.png": PHOTO, "test.csv": named("a.png", 2)})) == [2]


def test_the_marks_of_an_absent_folder_do_not_go_to_a_namesake(tmp_path):
    files = {"images/may/a.png": PHOTO, "images/may/b.png": PHOTO, "points/may/b.csv": table(1)}
    assert counts(make(tmp_path, files | {"points/june/a.csv": table(2)})) == [1]


def test_a_table_that_may_be_for_either_namesake_is_refused(tmp_path):
    make(tmp_path, {"images/may/a.png": PHOTO, "images/june/a.png": PHOTO})
    with pytest.raises(BoostvizError, match=r"all\.csv: may be for .*june.*may"):
        load_dataset(make(tmp_path, {"all.csv": named("a.png", 1)}))
    both = named("C:\\photos\\may\\a.png", 1) + table(2, "", "june/a.png,{},13")
    assert [len(e.annotation.points) for e in load_dataset(make(tmp_path, {"all.csv": both}))] == [
        2,
        1,
    ]


@pytest.mark.parametrize(
    "files, expected",
    [
        ({"labels/a.txt": yolo(2)}, [0, 0, 2]),
        ({"images/a.txt": yolo(2)}, [2]),
        ({"labels/a.txt": dota(2)}, [2]),
        ({"all.csv": named("a.png", 2)}, [2]),
        ({"all.csv": named("a.png", 2) + "\nb.png,,\nc.png,NA,NA"}, [0, 0, 2]),
        ({"all.csv": "image,xmin,ymin,xmax,ymax\na.png,0,0,0,0\nb.png,0,0,5,5"}, [0, 1]),
        ({"all.csv": "image,geometry\na.png,POLYGON EMPTY\nb.png,POINT (3 4)\nc.png,"}, [0, 0, 1]),
    ],
)
def test_an_image_is_empty_only_where_its_format_says_so(tmp_path, files, expected):
    examples = load_dataset(make(tmp_path, FLAT | files))
    assert sorted(len(example.annotation.points) for example in examples) == expected
    assert all(example.annotation.complete for example in examples)


def test_a_yolo_split_without_any_labels_is_not_empty(tmp_path):
    files = {"images/train/a.png": PHOTO, "labels/train/a.txt": yolo(1), "images/val/b.png": PHOTO}
    assert counts(make(tmp_path, files)) == [1]


@pytest.mark.parametrize("names", ["names: [car, no]", "names:\n  0: car\n  1: no"])
def test_yolo_classes_go_by_name_or_number(tmp_path, names):
    make(tmp_path, FLAT | {"labels/a.txt": yolo(1) + yolo(2, 1), "data.yaml": names})
    assert [counts(tmp_path, classes=[name])[-1] for name in ("car", "no", 1)] == [1, 2, 2]


PREDICTIONS = {
    "a.csv": table(5, "x,y,confidence", "{},13,1"),
    "a.tsv": table(5, "x\ty\tScore", "{}\t13\t0,9"),
    "a.txt": yolo(5, end=" 0.8"),
    "found.json": coco("a.png", 5, score=0.5),
    "points/a.csv": "x,y,confidence\n",
}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predictions_are_not_the_truth(tmp_path, name):
    make(tmp_path, {"a.png": PHOTO, name: PREDICTIONS[name]})
    with pytest.raises(BoostvizError, match="detector's results"):
        load_dataset(tmp_path)
    assert counts(make(tmp_path, {"checked.csv": named("a.png", 2)})) == [2]


def test_an_exported_mask_of_detections_is_not_the_truth(tmp_path):
    save_mask(make(tmp_path, {"a.png": PHOTO}) / "masks/a.png", squares(1), False, predicted=True)
    with pytest.raises(BoostvizError, match="detector's results"):
        load_dataset(tmp_path)


def test_two_files_for_one_image(tmp_path):
    cars = "image,x,y,class\na.png,8,13,car\na.png,20,13,car"
    make(tmp_path, {"a.png": PHOTO, "cars.csv": cars, "a.xml": voc(boxes(2))})
    [example] = load_dataset(tmp_path)
    assert (len(example.annotation.points), example.annotation.size) == (2, 7)
    assert counts(make(tmp_path, {"buses.csv": "image,x,y,class\na.png,50,40,bus"})) == [3]
    with pytest.raises(BoostvizError, match="marks the same image as .*but differently"):
        load_dataset(make(tmp_path, {"a.csv": table(4)}))


def test_two_masks_for_one_image_must_agree(tmp_path):
    make(tmp_path, {"a.png": PHOTO, "a_mask.png": squares(255), "masks/a.png": squares(1)})
    assert load_dataset(tmp_path)[0].annotation.mask.sum() == 49
    with pytest.raises(BoostvizError, match="differently"):
        load_dataset(make(tmp_path, {"a_mask.png": squares(255, 255)}))


def test_a_mask_does_not_bring_in_the_classes_that_were_not_chosen(tmp_path):
    marks = "x,y,class\n8,13,car\n20,13,bus"
    make(tmp_path, {"a.png": PHOTO, "a_mask.png": squares(255, 255), "a.csv": marks})
    annotation = load_dataset(tmp_path, classes="car")[0].annotation
    assert (annotation.mask, len(annotation.points)) == (None, 1)
    with pytest.raises(BoostvizError, match="no class car"):
        load_dataset(tmp_path, classes="car", labels="masks")


OTHER_FORMATS = {
    "a.xml": "<ASAP_Annotations/>",
    "a.json": '{"regions": []}',
    "a.kml": "?",
    "a_seg.npy": "?",
    "a.png.aux.xml": "<PAMDataset/>",
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_another_format_is_named_and_does_no_harm(tmp_path, name, caplog):
    make(tmp_path, {"a.png": PHOTO, name: OTHER_FORMATS[name]})
    with pytest.raises(BoostvizError, match=f"{name}: is .*unsupported format") as refusal:
        load_dataset(tmp_path)
    assert "damaged" not in str(refusal.value)
    assert counts(make(tmp_path, {"a.csv": table(2), "a.txt": "Exposure 20 ms"})) == [2]
    assert name in caplog.text and "a.txt" in caplog.text


def test_a_mistaken_table_among_good_ones_is_refused(tmp_path):
    make(tmp_path, {"a.png": PHOTO, "a.csv": table(2), "b.png": PHOTO, "b.csv": "8,13"})
    with pytest.raises(BoostvizError, match=r"b\.csv: .*x and y cannot be told"):
        load_dataset(tmp_path)


def test_results_and_other_folders_stay_out_and_are_named(tmp_path):
    files = {"images/a.png": PHOTO, "points/a.csv": table(2), "points/gone.csv": table(1)}
    files |= {"old/a.png": PHOTO, "old/a.csv": table(3), "images/b.webp": "?", "README.md": ""}
    files |= {"images/out/geotiff/a.tif": PHOTO, "images/out/.batch/record": ""}
    dataset = read_dataset(read_layout(make(tmp_path, files)))
    assert (len(dataset.examples), dataset.unannotated) == (1, [])
    assert {path.name for path in dataset.passed_over} == {"gone.csv", "old", "b.webp", "out"}
    assert dataset_images(tmp_path) == [tmp_path / "images/a.png"]


def test_a_plain_folder_stands_for_its_own_pictures(tmp_path):
    make(tmp_path, {"a.png": PHOTO, "a_mask.png": PHOTO, "b_flows.png": PHOTO, "may/c.png": PHOTO})
    assert [path.stem for path in dataset_images(tmp_path)] == ["a", "b_flows"]
    assert [path.stem for path in dataset_images(tmp_path, recursive=True)] == ["a", "b_flows", "c"]


def test_one_marked_subfolder_does_not_stand_for_the_others(tmp_path):
    make(tmp_path, {"control/a.png": PHOTO, "control/a.csv": table(2)})
    assert [path.stem for path in dataset_images(tmp_path)] == ["a"]
    make(tmp_path, {"treated/b.png": PHOTO})
    assert dataset_images(tmp_path) == []
    assert [path.stem for path in dataset_images(tmp_path, recursive=True)] == ["a", "b"]
