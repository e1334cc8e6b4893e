"""Time a project of 500 images or, with `--fuzz SECONDS`, damage a small one at random."""

import argparse
import random
import shutil
import tempfile
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

from boostviz import load_dataset
from boostviz.data.project import Entry, Marks, Project
from boostviz.data.project_folder import ProjectFolder
from boostviz.data.samples import sample_folder
from tests.benchmarks.common import print_table, timed
from tests.projects import damage, make_project, use


def time_project(root):
    example = load_dataset(sample_folder("cars"))[1]
    entries = tuple(Entry(root / f"{k}.png", marks=Marks(example.annotation)) for k in range(500))
    shutil.copyfile(example.image.path, entries[0].path)
    for entry in entries[1:]:
        entry.path.hardlink_to(entries[0].path)
    steps = {"First save": timed(lambda: ProjectFolder(root).save(Project(entries=entries)))}
    folder, opened = ProjectFolder(root), []
    steps["Open"] = timed(lambda: opened.append(folder.open()))
    first, *others = opened[0].entries
    stroke = replace(first, marks=Marks(replace(example.annotation, points=[[5, 5]])))
    steps["Save after a stroke"] = timed(lambda: folder.save(Project(entries=(stroke, *others))))
    print_table(
        ["500 images of 684x547", "Seconds"], [[k, f"{v[1]:.3f}"] for k, v in steps.items()]
    )


def fuzz(root, seconds):
    ProjectFolder(root / "good").save(make_project(root))
    opened, first = 0, random.randrange(2**32)
    for seed in count(first):
        if time.process_time() > seconds:
            return print(f"{seed - first} damaged projects, {opened} opened, no crash")
        folder = shutil.copytree(root / "good", root / "damaged")
        damage(folder, random.Random(seed))
        try:
            opened += use(folder, root / "copy")
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        for path in (folder, root / "copy"):
            shutil.rmtree(path, ignore_errors=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuzz", type=float, metavar="SECONDS")
    seconds = parser.parse_args().fuzz
    with tempfile.TemporaryDirectory() as scratch:
        fuzz(Path(scratch), seconds) if seconds else time_project(Path(scratch))
