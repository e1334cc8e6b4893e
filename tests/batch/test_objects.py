"""Measurements, filters, regions and formats, from the command line."""

import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile

import boostviz
from boostviz import BatchOptions, Corrections, Entry, Marks, Project, ProjectFolder
from boostviz.batch import products
from boostviz.cli.app import main
from boostviz.inspection.flags import confidence_flags
from boostviz.learning.model import HeldOut
from boostviz.results.record import load_candidates
from tests.objects.scenes import class_model, class_scene
from tests.quick_models import discs, quick_model, write_picture, write_scene
from tests.results.shapes import blobs, table_of

CENTRES = discs(10)[1]


@pytest.fixture
def detect(tmp_path, monkeypatch):
    """Runs the command on two images, and gives its exit code."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_scene(tmp_path / "in" / f"{name}.png", 10)

    def run(*options, task="objects", source="in", out="out"):
        quick_model(task).save("model")
        return main(["detect", "model", source, "-o", out, *options])

    return run


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_labels_table_and_filters_agree(detect, tmp_path, monkeypatch):
    pixels = discs(10)[0][CENTRES[:, 0].min() - 2 :]  # cuts the first row of discs
    write_picture(tmp_path / "in/a.png", pixels)
    assert detect("--format", "labels", "--format", "overlay", "--format", "geotiff") == 0
    every, labels = rows("out/points/a.csv"), tifffile.imread("out/labels/a.tif")
    assert list(every[0])[:4] == ["x", "y", "confidence", "id"] and labels.shape == pixels.shape
    for row in every:
        inside = pixels[labels == int(row["id"])]
        assert (float(row["area"]), float(row["intensity_total"])) == (len(inside), inside.sum())
    assert (tifffile.imread("out/geotiff/a.tif") == (labels > 0)).all()
    assert (tmp_path / "out/overlay/a.png").exists()
    least = np.median([float(row["area"]) for row in every])
    monkeypatch.setattr(products.objects, "WORKING_TILE", 90)
    assert detect("--filter", f"area>={least}", "--exclude-edges") == 0
    large = [row for row in every if float(row["area"]) >= least]
    wanted = [row for row in large if int(row["id"]) not in labels[0]]
    assert rows("out/points/a.csv") == wanted and labels[0].any()
    assert rows("out/counts.csv")[0] == {"image": "a", "count": str(len(wanted))}


@pytest.mark.parametrize(
    "rule",
    [
        "aera>3",
        "area",
        "class=dsic",
        "volume>3",
        "intensity_max-1>3",
        "region=1",
        "9<area<5",
        "touches_edge=nope",
    ],
)
def test_a_wrong_filter_stops_the_batch_before_it_starts(detect, tmp_path, rule):
    assert detect("--filter", rule) == 1 and not (tmp_path / "out").exists()


def test_a_filter_that_suits_some_of_the_files_runs_on_those(detect, tmp_path):
    stack = np.stack([discs(10)[0][:40, :40]] * 3)
    tifffile.imwrite(tmp_path / "in/c.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    assert detect("--filter", "volume>3") == 1
    assert [row["image"] for row in rows("out/counts.csv")] == ["c"]


def test_objects_are_counted_in_another_runs_labels(detect, tmp_path, capsys):
    cells = np.zeros((120, 160), np.uint16)
    cells[:, :60], cells[:, 60:120], cells[:3, 150:] = 300, 7, 2
    (tmp_path / "cells/labels").mkdir(parents=True)
    tifffile.imwrite("cells/labels/a.tif", cells)
    assert detect("--regions", "cells") == 1 and "no regions for" in capsys.readouterr().err
    assert len(rows("out/points/b.csv")) == len(CENTRES)
    tifffile.imwrite("cells/labels/b_mask.tif", cells[::-1, ::-1])
    assert detect("--regions", "cells") == 0 and "1 done earlier" in capsys.readouterr().err
    inside = cells[tuple(CENTRES.T)].tolist()
    counts = [(r["image"], int(r["region"]), int(r["count"])) for r in rows("out/regions.csv")]
    assert counts[:3] == [("a", n, inside.count(n)) for n in (2, 7, 300)] and len(counts) == 6
    assert sorted(int(row["region"]) for row in rows("out/points/a.csv")) == sorted(inside)
    assert detect("--regions", "cells", "--filter", "region=7") == 0
    assert rows("out/counts.csv")[0]["count"] == str(inside.count(7))
    assert detect("--format", "labels") == 0 and not (tmp_path / "out/regions.csv").exists()
    assert detect("--regions", "out") == 1 and (tmp_path / "out/labels/a.tif").exists()


def test_objects_are_counted_in_polygons(detect, tmp_path, capsys):
    ring, left = [[0, 0], [60, 0], [60, 120], [0, 120], [0, 0]], str(np.sum(CENTRES[:, 1] < 60))
    shape = {"type": "Polygon", "coordinates": [ring]}
    feature = {"type": "Feature", "geometry": shape, "properties": {"name": "=" + "龚滇仇襟" * 3}}
    (tmp_path / "plots.geojson").write_bytes(json.dumps(feature, ensure_ascii=False).encode())
    assert detect("--regions", "plots.geojson") == 0
    first, _ = rows("out/regions.csv")
    assert (first["region"], first["count"], first["area"]) == (
        "'=" + "龚滇仇襟" * 3,
        left,
        "0.0072",
    )
    shape["coordinates"] = [(np.array(ring) + 500).tolist()]
    (tmp_path / "plots.geojson").write_text(json.dumps(feature))
    assert detect("--regions", "plots.geojson") == 0 and "No region lies" in capsys.readouterr().err
    marks = Marks(polygons=(np.array(ring)[:4, ::-1] - 0.5,))
    ProjectFolder(tmp_path / "study").save(Project(entries=(Entry("in/b.png", marks=marks),)))
    assert detect("--regions", "study") == 0
    assert [(row["image"], row["count"]) for row in rows("out/regions.csv")] == [("b", left)]


def test_a_volume_is_counted_in_its_labels_and_by_class():
    labels = blobs((6, 40, 50))
    found = table_of(labels, **{"class": ["count"] * labels.max()})
    volume = boostviz.as_volume(labels, spacing=(2, 0.5, 0.5))
    table = boostviz.count_by_region(found, volume, labels)
    assert {*table["count"], *table["count (class)"], *table["unit"]} == {1, "mm³"}
    np.testing.assert_allclose(table["area"] * 1e9, np.bincount(labels.ravel())[1:] / 2)


def test_a_projects_outline_edits_reach_the_table_and_the_labels(detect, tmp_path):
    found = quick_model("objects").with_outlines().detect("in/a.png")
    edits = boostviz.merge_objects(Corrections().add((3, 3)), found, [0, 1])
    entry = Entry("in/a.png", marks=Marks(corrections=boostviz.delete_objects(edits, found, [2])))
    ProjectFolder(tmp_path / "study").save(Project(entries=(entry,)))
    assert detect("--format", "labels", source="study") == 0
    (merged, added, *_), labels = rows("out/points/a.csv"), tifffile.imread("out/labels/a.tif")
    area = sum(outline.pixels.sum() for outline in found.outlines[:2])
    assert (merged["origin"], float(merged["area"]), (labels == 1).sum()) == ("drawn", area, area)
    assert float(added["area"]) == (labels == 2).sum() > 0 and labels.max() == len(found) - 1
    assert list(rows("out/counts.csv")[0].values()) == ["a", str(len(found) - 1), *"1011"]


def test_each_class_has_its_own_threshold_and_count(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", class_scene(5).image.read_stored()[..., 0])
    every = class_model().detect(tmp_path / "a.tif")
    rings = every.confidence[every.columns["class"] == "ring"]
    model = class_model().with_thresholds({"ring": float(np.median(rings)), "yard": 1})

    def counts(**options):
        list(
            boostviz.run_batch(
                model, [tmp_path / "a.tif"], tmp_path / "out", BatchOptions(**options)
            )
        )
        [row] = rows(tmp_path / "out/counts.csv")
        classes = [own["class"] for own in rows(tmp_path / "out/points/a.csv")]
        assert list(row) == ["image", "count", *model.class_names]
        assert [int(row[name]) for name in model.class_names] == list(
            map(classes.count, model.class_names)
        )
        assert int(row["count"]) == len(classes)
        return classes

    assert counts() == model.detect(tmp_path / "a.tif").columns["class"].tolist()
    batch = boostviz.load_batch(tmp_path / "out")
    weak = load_candidates(tmp_path / "out", batch.planes[0])
    assert batch.planes[0].classes["ring"] < len(rings) <= np.sum(weak.columns["class"] == "ring")
    assert batch.planes[0].classes["yard"] == 0 and batch.class_thresholds["yard"] == 1
    assert set(counts(threshold=0.1, filters=["class!=Disc"])) == {"ring", "yard"}


def test_a_boundary_model_gives_regions_when_asked(detect, tmp_path):
    assert detect(task="boundaries", source="in/a.png") == 0
    lines = (tmp_path / "out/boundaries/a.png").read_bytes()
    assert not (tmp_path / "out/counts.csv").exists()
    assert detect("--format", "labels", task="boundaries", source="in/a.png") == 0
    wanted = quick_model("boundaries").regions("in/a.png")
    assert (tifffile.imread("out/labels/a.tif") == wanted.label_image(discs(10)[0])).all()
    assert rows("out/counts.csv")[0]["count"] == str(len(wanted)) and len(wanted) > 1
    assert (tmp_path / "out/boundaries/a.png").read_bytes() == lines
    assert not (tmp_path / "out/flagged.csv").exists()
    assert detect("--level", "1", task="boundaries", source="in/a.png") == 0
    assert "all one region" in rows("out/flagged.csv")[0]["how"]


def test_images_unlike_the_training_ones_come_first_in_the_summary(detect, tmp_path, capsys):
    pixels = discs(10)[0]
    write_picture(tmp_path / "in/dim.png", pixels // 3)
    write_picture(tmp_path / "in/zoomed.png", cv2.resize(pixels[:60, :80], None, fx=3, fy=3))
    assert detect() == 0
    *flagged, last = capsys.readouterr().err.splitlines()[-3:]
    assert {line.split(":")[0] for line in flagged} == {"- dim", "- zoomed"} and "Wrote" in last
    flags = {(row["image"], row["unlike"]) for row in rows("out/flagged.csv")}
    assert flags - {("zoomed", "confidence")} == {
        ("dim", "brightness"),
        ("zoomed", "scale"),
    }
    assert detect("--size", "36", source="in/zoomed.png", out="sized") == 0
    assert not (tmp_path / "sized/flagged.csv").exists()


@pytest.mark.parametrize(("precision", "flags"), [(0.95, {"confidence"}), (0.5, set())])
def test_more_near_misses_than_in_training_are_flagged(precision, flags):
    curve = HeldOut("AP", 1, np.array([0.6, 0.3]), np.array([1, precision]), np.ones(2))
    model = replace(quick_model("objects"), threshold=0.6, held_out=curve)
    for near, wanted in ((3, set()), (40, flags)):
        confidence = np.repeat([1, 0.5, 0.1], [40, near, 500])
        found = boostviz.Detections(np.zeros((len(confidence), 2)), confidence)
        assert confidence_flags(model, found).keys() == wanted
