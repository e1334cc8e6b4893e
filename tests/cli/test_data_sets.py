"""What `check` and `train` say of a data set, and that the other commands take it too."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

from boostviz import load_model
from boostviz.data.project.classes import class_colour
from boostviz.inspection.colours import rgb
from tests.cli.test_commands import QUICK
from tests.data.test_dataset import PHOTO, make
from tests.data.test_layouts import SETS, table, yolo
from tests.quick_models import discs, quick_model


def test_check_says_what_it_understood_and_draws_it(boostviz):
    files = SETS["YOLO"] | {"labels/val/a.txt": yolo(3, 1), "data.yaml": "names: [car, $bus]"}
    make(Path("set"), files | {"images/val/empty.png": PHOTO, "images/val/b.ndpi": "?"})
    facts = " ".join(boostviz("check set -o marks.png").out.split())
    assert "test 1 (not learned from), train 1, val 2" in facts
    assert "objects 9 classes car (6), $bus (3) object size 7.2 px" in facts
    assert "class sizes $bus 7.2 px, car 7.2 px without objects 1" in facts
    assert "complete 4 of 4 Passed over images/val/b.ndpi: is of an unsupported" in facts
    crops = np.asarray(PIL.Image.open("marks.png"))[:-60, :, :3]
    assert all(
        (crops == rgb(colour)).all(axis=2).sum() > 50 for colour in map(class_colour, (0, 1))
    )


@pytest.mark.parametrize(
    "line",
    [
        "check test -o mine.png",
        f"train objects train {QUICK} -o mine.png",
        "evaluate objects test test --radius 2 --plot mine.png",
        "evaluate objects test test --radius 2 --per-image mine.png",
    ],
)
def test_no_output_replaces_the_users_file(boostviz, line):
    boostviz(line)
    boostviz(line)
    Path("mine.png").write_text("mine")
    assert "must not be overwritten" in boostviz(line, code=1).err
    assert Path("mine.png").read_text() == "mine"


@pytest.mark.parametrize("name", ["COCO 2017", "VOC", "Cellpose", "a table for each split"])
def test_detect_and_evaluate_take_what_train_takes(boostviz, name):
    make(Path("set"), SETS[name])
    quick_model("objects").save("model")
    assert "in 3 files" in boostviz("detect model set -o out").err
    for result in Path("out/points").iterdir():
        result.write_text(table(2, "x,y,confidence", "{},13,0.9"))
    for option, recall in {"": 6 / 9, "--split test": 2 / 4}.items():
        scores = json.loads(boostviz(f"evaluate objects out set --radius 2 --json {option}").out)
        assert (scores["precision"], scores["recall"]) == (1, pytest.approx(recall))


def test_only_the_splits_with_results_are_scored(boostviz):
    make(Path("."), {"found/a.csv": table(2), "set/test/a.png": PHOTO, "set/test/a.csv": table(2)})
    make(Path("set/train"), {"b.png": PHOTO, "b.csv": table(5)})
    assert json.loads(boostviz("evaluate objects found set --radius 2 --json").out)["f1"] == 1


def test_results_are_refused_as_the_truth(boostviz):
    make(Path("found"), {"a.csv": table(2, "x,y,confidence", "{},13,0.9")})
    assert "detector's results" in boostviz("evaluate objects found found --radius 2", 1).err


def test_train_sums_up_and_can_take_pages_as_channels(boostviz):
    for path in list(Path("train/images").iterdir()):
        pages = np.stack([np.asarray(PIL.Image.open(path))] * 5)
        tifffile.imwrite(path.with_suffix(".tif"), pages, photometric="minisblack")
        path.unlink()
    line = f"train objects train -o model --labels points --size 12 {QUICK}"
    assert "--pages-as-channels" in boostviz(line, code=1).err
    assert (
        "train: 3 images; 39 objects; images with everything marked: 3 of 3."
        in boostviz(f"{line} --pages-as-channels").err
    )
    assert "39 found in 3 file" in boostviz("detect model train -o out").err


def test_files_that_mark_only_some_objects(boostviz):
    for path in Path("train/points").iterdir():
        path.write_text("\n".join(path.read_text().splitlines()[:4]))
    train = f"train objects train {QUICK} --labels points --channels 1 -o model"
    assert "again with --partly-marked" in boostviz(train).err
    said = boostviz(f"{train} --partly-marked").err
    assert "everything marked: 0 of 3" in said and "again with" not in said
    assert len(load_model("model").detect("test/images/7.png")) == len(discs(7)[1])
    assert "channels 1 depth" in " ".join(boostviz("info model").out.split())
    boostviz("export script model train -o again.py")
    assert "partly_marked=True" in Path("again.py").read_text()
    boostviz("project create study train --val test --partly-marked")
    assert "2 of 5" in boostviz("check study").out
    assert "0 of 3" in boostviz("check train --partly-marked").out
