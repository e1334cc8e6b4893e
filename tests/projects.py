"""Small projects with something of everything, and ways to damage them."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import PIL.Image

from boostviz import BoostvizError, BoundaryAnnotation, ObjectAnnotation
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.project import Entry, Marks, Project, SavedRun
from boostviz.data.project_folder import ProjectFolder

SHAPE = (20, 30)
ODD_VALUES = [
    *(None, True, -1, 0, 2**70, 1e308, float("nan"), [], {}, [[]], [[1]], {"files": []}),
    *("", ".", "..", "/", "\0", "\ud800", "x" * 300, "a/" * 1_900, "boundaries", "test", "A"),
    *("masks/a.png", "points/a.csv", "polygons/a.json", "annotators/a.mat", "runs/none"),
]


def write_image(path, shape=SHAPE):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, shape, np.uint8)).save(path)
    return path


def painted(row, **others):
    mask = np.zeros(SHAPE, np.uint8)
    mask[row], mask[-1, -3:] = 1, (2, 3, 2)
    return ObjectAnnotation(mask, **others)


def full_marks():
    lines = np.zeros((2, *SHAPE), bool)
    lines[0, 4], lines[1, :, 7] = True, True
    return Marks(
        objects=painted(2, points=[[4.25, 7.5], [11, 20]], confuser_points=[[1, 2]], size=9.0),
        boundary_paint=painted(8),
        regions=(np.arange(600).reshape(SHAPE) // 150).astype(np.uint8),
        boundaries=BoundaryAnnotation(lines),
        polygons=(np.array([[0.0, 0], [0, 9], [5, 9]]),),
        corrections=Corrections().add([1, 2]).delete([3, 4]).move([5, 6], [7, 8]),
    )


def make_project(root):
    first, second = (write_image(root / "photos" / name) for name in ("a.png", "b.png"))
    (root / "model").write_bytes(b"model")
    entries = (
        Entry(first, marks=full_marks()),
        Entry(second, role="validate", marks=Marks(painted(3, complete=True))),
    )
    return Project(
        "objects", entries, {"preset": "fast", "size": 9.0}, (SavedRun("=first", root / "model"),)
    )


def _change_a_value(content, rng):
    holder, key = None, None
    while isinstance(content, dict | list) and content and (holder is None or rng.random() < 0.85):
        holder = content
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        content = holder[key]
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD_VALUES)


def damage(folder, rng):
    """Change a JSON value or some bytes of one file, or delete it."""
    (folder / ".project.backup").unlink()
    path = rng.choice([folder / "project.json"] * 8 + sorted(folder.glob("*/*")))
    data = bytearray(path.read_bytes())
    if path.suffix == ".json" and rng.random() < 0.8:
        content = json.loads(data)
        _change_a_value(content, rng)
        path.write_text(json.dumps(content))
    elif rng.random() < 0.1:
        path.unlink()
    else:
        at = rng.randrange(len(data))
        data[at : at + rng.choice([1, 1, 4, len(data)])] = rng.randbytes(rng.choice([0, 1, 1, 4]))
        path.write_bytes(data)


def use(path, copy):
    """Do all that a window would. Only a BoostvizError may come of it. Whether it opened."""
    folder = ProjectFolder(path)
    try:
        project = folder.open()
    except BoostvizError:
        return False
    for role, task in (("train", "objects"), ("train", "boundaries"), ("validate", None)):
        with suppress(BoostvizError):
            project.examples(role, task)
    for target in (ProjectFolder(copy), folder):
        with suppress(BoostvizError):
            entries = tuple(replace(entry, marks=entry.load_marks()) for entry in project.entries)
            target.save(replace(project, entries=entries) if target is folder else project)
    return True
