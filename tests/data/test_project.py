import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

from boostviz import (
    BoostvizError,
    BoundaryAnnotation,
    ObjectAnnotation,
    as_image,
    load_image,
    load_model,
    project_checks,
)
from boostviz.data.annotation_files import load_annotation
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.masks import new_mask
from boostviz.data.project import Entry, Marks, Project, SavedRun
from boostviz.data.project import commit as project_commit
from boostviz.data.project_folder import ProjectFolder, is_project, load_project
from tests.projects import SHAPE, full_marks, make_project, painted, write_image


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {p.relative_to(folder).as_posix(): (p.stat().st_ino, p.read_bytes()) for p in paths}


def with_marks(project, marks, index=0):
    entries = list(project.entries)
    entries[index] = replace(entries[index], marks=marks)
    return replace(project, entries=tuple(entries))


@pytest.fixture
def saved(tmp_path):
    folder = ProjectFolder(tmp_path / "survey é" / "project")
    project = make_project(tmp_path / "survey é")
    folder.save(project)
    return folder, project


def test_everything_comes_back(saved):
    opened = load_project(saved[0].path / "project.json")
    assert [(e.name, e.role) for e in opened.entries] == [("a", "train"), ("b", "validate")]
    assert opened.settings == {"preset": "fast", "size": 9.0}
    assert (opened.runs[0].name, opened.runs[0].model.read_bytes()) == ("=first", b"model")
    marks, wanted = opened.entries[0].load_marks(), full_marks()
    for name in ("mask", "points", "confuser_points", "complete", "size"):
        np.testing.assert_array_equal(getattr(marks.objects, name), getattr(wanted.objects, name))
    np.testing.assert_array_equal(marks.boundary_paint.mask, wanted.boundary_paint.mask)
    np.testing.assert_array_equal(marks.regions, wanted.regions)
    np.testing.assert_array_equal(marks.boundaries.boundaries, wanted.boundaries.boundaries)
    np.testing.assert_array_equal(marks.polygons, wanted.polygons)
    for name, points in vars(wanted.corrections).items():
        np.testing.assert_array_equal(getattr(marks.corrections, name), points)
    assert [example.image.name for example in opened.examples("validate")] == ["b"]
    assert opened.examples("test") == []


def test_a_save_writes_only_what_changed(saved):
    folder, project = saved
    before = files_of(folder.path)
    folder.save(project)
    assert files_of(folder.path) == before
    marks = project.entries[0].marks
    more = replace(marks.objects, points=[[1, 1]])
    folder.save(with_marks(project, replace(marks, objects=more, corrections=Corrections())))
    after = files_of(folder.path)
    changed = {name for name in before if before[name] != after.get(name)}
    assert changed == {"points/a.csv", "corrections/a.json", "project.json", ".project.backup"}
    assert "corrections/a.json" not in after


def test_opening_reads_no_image_or_annotation(saved):
    folder, project = saved
    for path in (project.entries[0].path, folder.path / "masks/a.png"):
        path.write_bytes(b"damaged")
    again = ProjectFolder(folder.path)
    opened = again.open()
    again.save(replace(opened, settings={}))
    assert opened.entries[1].load_marks().objects.complete
    with pytest.raises(BoostvizError, match="a.png"):
        opened.entries[0].load_marks()


@pytest.mark.parametrize("moved", ["survey é", "survey é/project"])
def test_it_opens_after_moving_with_or_without_its_images(saved, tmp_path, moved):
    (tmp_path / moved).rename(tmp_path / "elsewhere")
    opened = load_project(next(tmp_path.rglob("project.json")))
    assert not opened.missing and len(opened.examples()) == 1


def test_missing_images_are_named_and_relinked_together(saved, tmp_path):
    folder = ProjectFolder(saved[0].path)
    (tmp_path / "survey é/photos").rename(tmp_path / "moved")
    opened = folder.open()
    assert [entry.name for entry in opened.missing] == ["a", "b"] and not opened.examples()
    with pytest.raises(BoostvizError, match="a.png.*Relink"):
        opened.entries[0].load_image()
    with pytest.raises(BoostvizError, match="30x20.*5x5"):
        opened.relink(opened.entries[0], write_image(tmp_path / "small.png", (5, 5)))
    folder.save(opened.relink(opened.entries[0], tmp_path / "moved/a.png"))
    again = load_project(folder.path)
    assert not again.missing and len(again.examples()[0].annotation.points) == 2
    assert sorted(path.name for path in (folder.path / "masks").iterdir()) == ["a.png", "b.png"]


def test_namesakes_frames_and_strangers_files_are_kept_apart(tmp_path):
    stranger = write_image(tmp_path / "project/masks/a.png")
    original = stranger.read_bytes()
    stack = np.arange(6, dtype=np.uint8)[:, None, None] * np.ones(SHAPE, np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": "TYX"})
    sources = [(write_image(tmp_path / name), None) for name in ("x/a.png", "y/A.png", "x/a.png")]
    sources += [(tmp_path / "a.tif", 1), (tmp_path / "a.tif", 4)]
    entries = [Entry(*source, marks=Marks(painted(k))) for k, source in enumerate(sources)]
    ProjectFolder(tmp_path / "project").save(Project(entries=tuple(entries)))
    examples = load_project(tmp_path / "project").examples()
    assert [e.annotation.mask[:, 0].argmax() for e in examples] == [0, 1, 2, 3, 4]
    assert examples[4].image.read_stored().max() == 4
    assert stranger.read_bytes() == original


@pytest.mark.parametrize("bands", [1, 2, 3, 5])
def test_an_image_from_memory_is_stored_once(tmp_path, bands):
    pixels = np.random.default_rng(0).random((*SHAPE, bands), np.float32)
    image, folder = as_image(pixels, channel_axis=2, name="../a layer"), ProjectFolder(tmp_path)
    folder.save(Project(entries=(Entry(image, marks=Marks(painted(1))),)))
    (stored,) = (tmp_path / "layer_pixels").iterdir()
    inode = stored.stat().st_ino
    folder.save(Project(entries=(Entry(image, marks=Marks(painted(2))),)))
    assert stored.stat().st_ino == inode
    np.testing.assert_array_equal(load_project(tmp_path).examples()[0].image.read(), image.read())


def test_a_huge_mask_is_saved_by_its_paint(tmp_path):
    mask = new_mask((9_000, 9_000))
    mask[8_000:8_010, 300:320] = 3
    entry = Entry(tmp_path / "huge.tif", marks=Marks(ObjectAnnotation(mask)))
    ProjectFolder(tmp_path).save(Project(entries=(entry,)))
    back = load_project(tmp_path).entries[0].load_marks().objects.mask
    assert not isinstance(back, np.ndarray) and back[7_990:8_020, 290:330].sum() == 600


def test_a_dropped_image_keeps_its_annotation_files(saved):
    folder, project = saved
    folder.save(replace(project, entries=project.entries[1:], runs=()))
    assert (folder.path / "masks/a.png").exists() and not list((folder.path / "runs").iterdir())


def test_a_copy_stands_alone(saved, tmp_path):
    ProjectFolder(tmp_path / "copy").save(load_project(saved[0].path))
    shutil.rmtree(saved[0].path)
    copy = load_project(tmp_path / "copy")
    assert len(copy.entries[0].load_marks().corrections) == 3 and copy.runs[0].model.exists()


def test_two_windows_do_not_overwrite_each_other(saved):
    first, project = saved
    second = ProjectFolder(first.path)
    theirs = second.open()
    first.save(with_marks(project, Marks(painted(5))))
    second.save(theirs)  # nothing to save, so nothing to refuse
    with pytest.raises(BoostvizError, match="another window"):
        second.save(with_marks(theirs, Marks(painted(7))))
    with pytest.raises(BoostvizError, match="another project"):
        ProjectFolder(first.path).save(Project())
    assert load_project(first.path).examples()[0].annotation.mask[5, 0] == 1


@pytest.mark.parametrize("failing", range(8))
def test_a_full_disk_leaves_the_last_good_state(saved, monkeypatch, failing):
    folder, project = saved
    before, calls = files_of(folder.path), iter(range(100))

    def sync(_):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    changed = with_marks(with_marks(project, Marks(painted(5))), Marks(painted(6)), 1)
    changed = replace(changed, runs=(SavedRun("second", project.runs[0].model),))
    with monkeypatch.context() as patch, pytest.raises(BoostvizError, match="No space"):
        patch.setattr(project_commit.os, "fsync", sync)
        folder.save(
            replace(changed, entries=(*changed.entries, Entry("c.png", marks=full_marks())))
        )
    assert files_of(folder.path) == before
    folder.save(changed)
    assert load_project(folder.path).examples()[0].annotation.mask[5, 0] == 1


def test_what_cannot_be_stored_is_refused_whole(saved):
    folder, project = saved
    before = files_of(folder.path)
    with pytest.raises(BoostvizError, match="cannot be saved"):
        folder.save(with_marks(project, Marks(painted(5), polygons=(np.full((3, 2), np.inf),))))
    assert files_of(folder.path) == before


def test_annotations_outlive_the_index(saved, caplog):
    folder, project = saved
    (folder.path / "project.json").write_text("{ cut sho")
    assert len(load_project(folder.path).examples()) == 1 and "its copy" in caplog.text
    (folder.path / ".project.backup").write_text("[]")
    with pytest.raises(BoostvizError, match="project.json: is damaged"):
        load_project(folder.path)
    for entry, complete in zip(project.entries, (False, True), strict=True):
        mask = folder.path / f"masks/{entry.name}.png"
        assert PIL.Image.open(mask).mode == "P"
        assert load_annotation(mask, load_image(entry.path)).complete is complete


def edit_index(folder, change):
    index = json.loads((folder / "project.json").read_text())
    change(index)
    for name in ("project.json", ".project.backup"):
        (folder / name).write_text(json.dumps(index))


def test_a_newer_project_is_refused(saved):
    edit_index(saved[0].path, lambda index: index.update(version=99))
    with pytest.raises(BoostvizError, match="newer"):
        load_project(saved[0].path)


@pytest.mark.parametrize("name", ["../photos/a.png", "/a.png", "runs/../../a", "runs/..\\a"])
def test_an_index_cannot_claim_files_outside_its_folder(saved, name):
    edit_index(saved[0].path, lambda index: index["runs"][0].update(model=name))
    with pytest.raises(BoostvizError, match="damaged"):
        load_project(saved[0].path)


def test_other_folders_are_not_projects(tmp_path):
    assert not is_project(tmp_path)
    with pytest.raises(BoostvizError, match="not a project"):
        load_project(tmp_path / "nowhere")


def test_paint_corrects_every_annotator():
    lines = np.zeros((2, *SHAPE), bool)
    lines[:, 3], lines[0, 9] = True, True
    paint = np.zeros(SHAPE, np.uint8)
    paint[2:5], paint[15] = 2, 1
    marks = Marks(boundary_paint=ObjectAnnotation(paint), boundaries=BoundaryAnnotation(lines))
    merged = marks.annotation("boundaries")
    assert merged.complete and merged.boundaries.sum(axis=0)[[3, 9, 15], 10].tolist() == [0, 1, 2]
    assert not replace(marks, boundaries=None).annotation("boundaries").complete
    assert Marks(ObjectAnnotation(np.zeros(SHAPE, np.uint8))).annotation("objects") is None


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_format_opens(version):
    project = load_project(Path(__file__).parents[1] / "fixtures" / f"project-{version}")
    marks = project.entries[0].load_marks()
    assert project.settings == {"preset": "fast", "size": 9.0} and not project.missing
    assert marks.objects.points.tolist() == [[4.25, 7.5], [11.0, 20.0]]
    assert marks.objects.mask[2, 0] == 1 and not marks.objects.complete
    assert marks.corrections.moved.tolist() == [[[5, 6], [7, 8]]]
    assert marks.polygons[0].tolist() == [[0, 0], [0, 9], [5, 9]]
    assert marks.annotation("boundaries").boundaries.shape == (2, 20, 30)
    assert project.examples("validate")[0].annotation.complete


def test_format_3_keeps_its_classes_outlines_filters_runs_and_checks():
    project = load_project(Path(__file__).parents[1] / "fixtures" / "project-3")
    marks = project.entries[0].load_marks()
    objects, corrections = marks.objects, marks.corrections
    assert list(project.classes) == [("disc", "#e69f00", 1), ("ring", "#112233", 4)]
    assert objects.classes.tolist() == ["disc", "ring"] and objects.sizes[0] == 3
    assert objects.paint_classes[objects.mask[5, 0]] == "ring"
    assert objects.complete_at(np.array([[9, 11], [10, 11]])).tolist() == [True, False]
    outlines = objects.outlines[0], *corrections.drawn, *corrections.erased
    assert [(*o.origin, o.pixels.sum()) for o in outlines] == [(3, 6, 7), (14, 2, 9), (14, 22, 8)]
    assert corrections.names == ("ring", "disc")
    assert len(corrections.of_regions) == 2  # this format kept one list for both tasks
    assert project.filters == ("area>5",) and project.guesses_outlines
    assert len(load_model(project.runs[0].model).rounds) == 12
    (check,) = project_checks(project)
    assert [round(check.estimate(name).total) for name in (None, "disc")] == [10, 7]


def test_an_image_has_the_same_name_before_and_after_it_is_read(tmp_path):
    tifffile.imwrite(path := tmp_path / "well.ome.tif", np.zeros((8, 8), np.uint8))
    assert Entry(path).name == Entry(load_image(path)).name == "well"
