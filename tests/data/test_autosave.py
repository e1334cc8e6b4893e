import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from boostviz import BoostvizError, as_image
from boostviz.data.project import Entry, Marks, Project
from boostviz.data.project_folder import load_project
from boostviz.data.project_folder.autosave import ProjectSaver, recoverable, recovery_root
from tests.projects import SHAPE, make_project, painted


@pytest.fixture(autouse=True)
def private_root(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOSTVIZ_AUTOSAVE", str(tmp_path / "autosave"))


def row_of(project):
    return project.examples()[0].annotation.mask[:, 0].argmax()


def repainted(project, row):
    return replace(project, entries=(replace(project.entries[0], marks=Marks(painted(row))),))


def test_work_is_offered_after_a_crash(tmp_path):
    crash = (
        "import os, sys, pathlib, tests.projects;"
        "from boostviz.data.project_folder import autosave;"
        "saver = autosave.ProjectSaver();"
        "saver.autosave(tests.projects.make_project(pathlib.Path(sys.argv[1])));"
        "os._exit(0)"
    )
    subprocess.run(
        [sys.executable, "-c", crash, tmp_path], cwd=Path(__file__).parents[2], check=True
    )
    (recovery,) = recoverable()
    assert recovery.image_names == ("a", "b")
    saver = ProjectSaver()
    assert row_of(saver.recover(recovery)) == 2 and saver.folder is None


def test_a_live_windows_work_is_left_alone(tmp_path):
    saver = ProjectSaver()
    saver.autosave(make_project(tmp_path))
    assert recoverable() == []
    saver.close()
    (recovery,) = recoverable()
    saver.recover(recovery)
    for action in (recovery.discard, lambda: ProjectSaver().recover(recovery)):
        with pytest.raises(BoostvizError, match="another window"):
            action()
    saver.close()
    recovery.discard()
    assert list(recovery_root().iterdir()) == []


def test_recovered_work_moves_whole_into_its_project(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, SHAPE, np.uint8)
    project, saver = make_project(tmp_path), ProjectSaver()
    layer = Entry(as_image(pixels, name="layer"), marks=Marks(painted(4)))
    saver.autosave(replace(project, entries=(layer,)))
    saver.close()
    recovered = saver.recover(recoverable()[0])
    saver.save(recovered, tmp_path / "project")
    assert row_of(recovered) == 4  # what the window holds can still be read
    saver.autosave(repainted(recovered, 6))
    saver.close()
    assert list(recovery_root().iterdir()) == []
    final = load_project(tmp_path / "project")
    assert row_of(final) == 6 and final.runs[0].model.read_bytes() == b"model"
    np.testing.assert_array_equal(final.entries[0].load_image().read_stored()[..., 0], pixels)


def test_the_loser_of_a_conflict_keeps_its_strokes(tmp_path):
    project, first, second = make_project(tmp_path), ProjectSaver(), ProjectSaver()
    first.save(project, tmp_path / "project")
    theirs = second.open(tmp_path / "project")
    first.autosave(repainted(project, 5))
    with pytest.raises(BoostvizError, match="another window.*autosaved"):
        second.autosave(repainted(theirs, 7))
    second.close()
    assert row_of(load_project(tmp_path / "project")) == 5
    assert row_of(second.recover(recoverable()[0])) == 7


def test_an_unwritable_place_is_reported(tmp_path):
    project = make_project(tmp_path)
    with pytest.raises(BoostvizError, match="no folder yet"):
        ProjectSaver().save(project)
    recovery_root().write_text("a file is in the way")
    with pytest.raises(BoostvizError, match="cannot autosave"):
        ProjectSaver().autosave(Project())
    with pytest.raises(BoostvizError, match="cannot be saved"):
        ProjectSaver().save(project, tmp_path / "model" / "project")
