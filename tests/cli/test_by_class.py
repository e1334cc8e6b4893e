import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from boostviz import load_model, load_project, save_annotation
from tests.objects.scenes import class_model, class_scene
from tests.quick_models import write_picture

KNOWN = class_scene(5).annotation


@pytest.fixture
def run(boostviz):
    """The command line, beside a data set `cells` of three classes and a model of them."""
    write_picture(Path("cells/images/a.png"), class_scene(5).image.pixels.array)
    Path("cells/points").mkdir()
    save_annotation("cells/points/a.csv", KNOWN)
    class_model().save("m.boostviz")
    return boostviz


def test_train_learns_every_class_some_or_all_as_one(run):
    quick = "train objects cells --preset fast --rounds 1 --size 12 -o new.boostviz"
    said = run(f"{quick} --class disc --class yard --class-sizes yard=60").err
    assert "class disc: 12 px" in said and "class yard: 60 px" in said and "ring" not in said
    run(f"{quick} --merge-classes")
    assert load_model("new.boostviz").class_names == ["object"]
    assert "class_sizes" in run(f"{quick} --class-sizes yard", code=1).err
    assert "no class yrad" in run(f"{quick} --class-sizes yrad=60", code=1).err
    assert "class ring" in run("info m.boostviz").out


def test_scores_and_checked_totals_go_by_class(run):
    run("detect m.boostviz cells -o out")
    score = "evaluate objects out cells --radius 4 --class-radius yard=20"
    figures = json.loads(run(f"{score} --json").out)
    assert figures["mean_f1"] > 0.9 and figures["confusion"]["ring"]["ring"] == 18
    assert "marked \\ detected" in run(score).out
    assert (
        json.loads(run("evaluate objects out cells --radius 4 --class ring --json").out)["f1"] == 1
    )

    run("audit draw out -o squares")
    table = Path("squares/squares.csv")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    for row in rows:
        offsets = KNOWN.points - (int(row["y"]), int(row["x"]))
        inside = ((offsets >= 0) & (offsets < (int(row["height"]), int(row["width"])))).all(axis=1)
        for number, name in enumerate(("disc", "ring", "yard"), 1):
            row[f"class {number}: {name}"] = str(np.sum(KNOWN.classes[inside] == name) or "")

    def total(code=0):
        table.write_text("\n".join(map(";".join, [rows[0], *(row.values() for row in rows)])))
        return run("audit total squares --json", code)

    figures = json.loads(total().out)
    assert figures["total"] == 38
    assert [own["total"] for own in figures["classes"].values()] == [18, 18, 2]
    rows[0]["count"] = "99"
    assert "line 2: its classes add up to" in total(code=1).err


def test_a_projects_classes_are_renamed_merged_and_deleted(run):
    def counts():
        [example] = load_project("p").examples()
        return dict(zip(*np.unique(example.annotation.classes, return_counts=True), strict=True))

    run("project create p cells")
    run("project rename-class p disc dot")
    assert "class Ring already" in run("project rename-class p dot Ring", code=1).err
    assert "2 marked objects" in run("project delete-class p yard", code=1).err
    assert counts() == {"dot": 18, "ring": 18, "yard": 2}
    run("project merge-classes p ring dot")
    run("project delete-class p yard --with-marks")
    assert counts() == {"dot": 36} and "dot (#e69f00)" in run("info p").out


def test_a_class_with_too_long_a_name_is_refused_in_a_short_line(boostviz):
    Path("train/points/0.csv").write_text(f"x,y,class\n20,20,a\n40,40,{'b' * 900}\n")
    message = boostviz("train objects train --labels points --size 9 -o long", code=1).err
    assert "over 200 characters" in message and len(message) < 200


def test_the_script_of_a_model_of_one_class_learns_no_others(run):
    run("train objects cells --preset fast --rounds 1 --size 12 --class ring -o ring.boostviz")
    run("export script ring.boostviz cells -o again.py")
    runpy.run_path("again.py")
    assert load_model("again.boostviz").class_names == ["ring"]


def test_the_script_of_merged_classes_merges_only_those_that_were_picked(run):
    quick = "train objects cells --preset fast --rounds 1 --size 12 -o round.boostviz"
    run(f"{quick} --class ring --class disc --merge-classes --labels points")
    run("export script round.boostviz cells -o again.py")
    [example] = runpy.run_path("again.py")["examples"]
    assert set(example.annotation.classes) == {"ring", "disc"}
    assert "labels='points'" in Path("again.py").read_text()
