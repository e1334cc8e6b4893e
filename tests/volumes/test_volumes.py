"""Learning from volumes, and counting each of their objects once."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import boostviz
from boostviz import BatchOptions, BoostvizError, Entry, Marks, Project, Window, as_volume
from boostviz.batch import products
from boostviz.cli.app import main
from boostviz.cli.info import summary
from boostviz.cli.inputs import open_dataset
from boostviz.data.annotations.corrections import Corrections
from boostviz.inspection import report
from boostviz.inspection.dataset_summary import summary_line
from boostviz.inspection.volume_counts import correct_volume
from boostviz.results.outline_edits import merge_objects, split_object
from boostviz.volumes import detection
from tests.volumes.balls import (
    CENTRES,
    SHAPE,
    SIZE,
    THICKNESS,
    ball_labels,
    misplacement,
    picture,
    save,
)

LABELS = ball_labels()
OTHER = np.flip(LABELS, axis=(0, 2))
OTHER_CENTRES = np.abs((SHAPE[0] - 1, 0, SHAPE[2] - 1) - CENTRES)
VOLUME = as_volume(picture(OTHER, seed=1), spacing=(1.5, 1, 1))


def trained(folder, masks=None, table=None, axes="ZYX", **settings):
    save(folder / "images/a.tif", picture(LABELS), axes)
    if table is None:
        save(folder / "masks/a.tif", masks)
    else:
        (folder / "points").mkdir()
        (folder / "points/a.csv").write_text("\n".join(",".join(map(str, row)) for row in table))
    return boostviz.train(boostviz.load_dataset(folder), "fast", rounds=15, **settings)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("balls")
    trained(folder, LABELS).save(folder / "model")
    return boostviz.load_model(folder / "model")


def batch(model, source, out, **options):
    events = boostviz.run_batch(model, [source], out, BatchOptions(**options))
    return [event for event in events if isinstance(event, boostviz.Outcome)]


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_masks_teach_3d_outlines_and_touching_objects_come_apart(model):
    assert model.thickness.planes == pytest.approx(THICKNESS, rel=0.25)
    found = model.detect(VOLUME)
    assert misplacement(found, OTHER_CENTRES) < 1.5
    assert boostviz.evaluate_outlines([found.label_image(VOLUME)], [OTHER])["accuracy"] == 1
    window = Window(0, 30, 30, 64)
    part, wanted = model.detect(VOLUME, window=window), found.select(window.holds(found.points))
    assert len(part) == 2 and part.as_dict() == wanted.as_dict()


def test_planes_that_lie_closer_make_objects_thicker(model):
    finer = as_volume(picture(OTHER.repeat(3, axis=0)[:, :32, 32:]), spacing=(0.5, 1, 1))
    assert len(model.detect(finer)) == 2


def test_a_model_of_flat_images_counts_each_object_once(model):
    flat = replace(model, thickness=None, outliner=None)
    found = flat.detect(VOLUME)
    assert misplacement(found, OTHER_CENTRES) < 1.5 and found.outlines is None
    assert not len(flat.detect(as_volume(picture(0 * OTHER[:4]))))


def test_centres_teach_and_their_z_says_that_unnamed_pages_are_depth(tmp_path):
    table = [("z", "y", "x", "class"), *((*c, "ab"[k % 2]) for k, c in enumerate(CENTRES + 0.2))]
    model = trained(tmp_path, table=table, axes=None, size=SIZE)
    found = model.detect(VOLUME, threshold=0.15)
    assert misplacement(found, OTHER_CENTRES) < 2 and set(found.columns["class"]) <= {"a", "b"}


def test_planes_without_marks_are_not_background_when_only_a_few_have_any(tmp_path, caplog):
    few = LABELS * np.isin(np.arange(SHAPE[0]), (7, 13))[:, None, None]
    model = trained(tmp_path, few)
    assert "Only a few planes" in caplog.text
    assert misplacement(model.detect(VOLUME), OTHER_CENTRES) < 1.5


def test_a_batch_keeps_time_points_apart_and_its_tiles_give_the_whole(model, tmp_path, monkeypatch):
    emptier = OTHER * (OTHER > 2)
    series = np.stack([picture(OTHER, seed=1), picture(emptier)])
    source = save(tmp_path / "a.tif", series, "TZYX")
    monkeypatch.setattr(products.objects, "_LARGEST_TILE", 40)
    outcomes = batch(model, source, tmp_path / "out", formats=("labels", "geotiff"))
    assert [(one.frame, one.count) for one in outcomes] == [(0, 5), (1, 3)]
    assert "flat mask" in outcomes[0].unwritten[0]
    labels, table = (
        tifffile.imread(tmp_path / "out/labels/a.tif"),
        rows(tmp_path / "out/points/a.csv"),
    )
    assert labels.shape == series.shape
    assert np.array_equal(labels[0], model.detect(VOLUME).label_image(VOLUME))
    for row in table:
        voxels = np.argwhere(labels[int(row["frame"])] == int(row["id"]))
        assert float(row["volume"]) == pytest.approx(1.5 * len(voxels))
        assert float(row["z"]) == pytest.approx(voxels[:, 0].mean(), abs=0.6)


def test_an_unnamed_stack_is_asked_about(model, tmp_path):
    source = save(tmp_path / "a.tif", picture(OTHER[8:18, 32:, :32]), axes=None)
    assert "--stack volume" in batch(model, source, tmp_path / "a")[0].error
    assert [one.count for one in batch(model, source, tmp_path / "a", stack="volume")] == [1]
    assert len(batch(model, source, tmp_path / "a", stack="planes")) == 10
    entries = tuple(map(Entry, boostviz.load_planes(source, stack="volume")))
    boostviz.ProjectFolder(tmp_path / "project").save(Project(entries=entries))
    project = boostviz.load_project(tmp_path / "project")
    assert project.entries[3].load_image().z == 3
    assert [one.count for one in batch(model, project, tmp_path / "b")] == [1]


def test_a_correction_in_one_plane_acts_on_one_whole_object(model, tmp_path):
    source = save(tmp_path / "a.tif", picture(OTHER[:, :32, 32:]))
    changes = {16: Corrections().delete((14, 17)), 2: Corrections().add((28, 3))}
    entries = tuple(Entry(source, z, marks=Marks(corrections=own)) for z, own in changes.items())
    [outcome] = batch(model, Project(entries=entries), tmp_path / "out", formats=("labels",))
    assert (outcome.count, outcome.edits.added, outcome.edits.deleted) == (2, 1, 1)
    table = rows(tmp_path / "out/points/a.csv")
    assert {row["origin"]: round(float(row["z"])) for row in table} == {"added": 2, "detected": 7}


def test_edits_of_3d_outlines_are_saved_and_hold_in_a_batch(model, tmp_path):
    source = save(tmp_path / "a.tif", picture(OTHER))
    found = model.detect(source)
    merged = merge_objects(
        Corrections(), found, np.flatnonzero((found.points[:, 0] < 20) & (found.points[:, 1] > 40))
    )
    shown = correct_volume(found, [Corrections(volume=merged)], SIZE, THICKNESS)
    cut = split_object(merged, shown, 0, [(11, 14, 48)])

    def counted(changes):
        entries = (Entry(source, z, marks=Marks(corrections=own)) for z, own in changes.items())
        folder, out = tmp_path / f"project {len(changes)}", tmp_path / f"out {len(changes)}"
        boostviz.ProjectFolder(folder).save(Project(entries=tuple(entries)))
        batch(model, boostviz.load_project(folder), out)
        return sorted(float(r["z"]) for r in rows(out / "points/a.csv") if r["origin"] == "drawn")

    changes = {12: Corrections(volume=merged)}
    assert counted(changes) == pytest.approx([11], abs=1)
    assert counted(changes | {3: Corrections(volume=cut)}) == pytest.approx([7, 15], abs=1)
    planes = [Corrections(volume=merged), Corrections().delete(shown.points[0])]
    assert len(correct_volume(found, planes, SIZE, THICKNESS)) == 3


def test_volumes_past_the_limits_are_refused(model, tmp_path, monkeypatch):
    huge = as_volume(np.broadcast_to(np.uint8(0), (1100, 4096, 4096)))
    with pytest.raises(BoostvizError, match="voxels, over the limit"):
        model.detect(huge)
    monkeypatch.setattr(detection, "MAX_SECTIONS", 3)
    [outcome] = batch(model, save(tmp_path / "a.tif", picture(OTHER[:8])), tmp_path / "out")
    assert "sections" in outcome.error


def test_points_are_scored_in_three_dimensions_and_flat_squares_are_refused(
    model, tmp_path, capsys
):
    def run(*arguments):
        main(list(map(str, arguments)))
        return capsys.readouterr()

    batch(model, save(tmp_path / "set/images/a.tif", picture(OTHER[:, :32, 32:])), tmp_path / "out")
    scoring = "evaluate", "objects", tmp_path / "out", tmp_path / "set", "--radius", 3, "--json"
    (tmp_path / "set/points").mkdir()
    # The second is right across, but far too deep.
    (tmp_path / "set/points/a.csv").write_text("x,y,z\n16,14,8\n17,14,21\n")
    figures = json.loads(run(*scoring).out)
    assert (figures["images"], figures["precision"], figures["recall"]) == (1, 0.5, 0.5)
    save(tmp_path / "set/masks/a.tif", OTHER[:, :32, 32:])
    assert "evaluate outlines" in run(*scoring, "--labels", "masks").err
    assert "flat square" in run("audit", "draw", tmp_path / "out", "-o", tmp_path / "s").err


def test_a_report_counts_each_object_once_with_its_corrections(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(report, "_PICTURES_OF_A_KIND", 0)
    model.save("model")
    source = save(tmp_path / "a.tif", picture(OTHER[:, :32, 32:]))
    changes = {16: Corrections().delete((14, 17)), 2: Corrections().add((28, 3)).add((3, 28))}
    entries = [
        Entry(source, z, marks=Marks(corrections=changes.get(z, Corrections())))
        for z in range(SHAPE[0])
    ]
    boostviz.ProjectFolder("study").save(Project(entries=tuple(entries)))
    assert main(["export", "report", "model", "study", "-o", "page.html"]) == 0
    total = (tmp_path / "page.html").read_text("utf-8").partition(">Total</th>")[2]
    count, detected, added, _, deleted = re.findall(r">(\d+)</th>", total)[:5]
    assert (count, detected, added, deleted) == ("3", "1", "2", "1")


def test_classes_are_scored_in_three_dimensions(tmp_path, capsys):
    # One lies above the other, and both are given the same class.
    for folder, second in (("found", "small"), ("truth", "large")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").write_text(f"x,y,z,class\n9,9,2,small\n9,9,12,{second}\n")
    main(["evaluate", "objects", f"{tmp_path}/found", f"{tmp_path}/truth", "--radius=3", "--json"])
    figures = json.loads(capsys.readouterr().out)
    assert figures["mean_f1"] == pytest.approx(1 / 3)
    assert figures["confusion"]["large"] == {"large": 0, "small": 1, "": 0}


def test_summaries_give_the_planes_and_a_microscopes_unit(model, tmp_path):
    save(tmp_path / "images/a.tif", picture(LABELS[:8]))
    save(tmp_path / "masks/a.tif", LABELS[:8])
    assert summary_line(open_dataset(tmp_path, "objects")).startswith("1 image (8 planes);")
    assert "pixels of 1 µm," in summary(model)
