"""Kill a process at 100 random moments of a save, and check the project after each.

A moment is a count of Python and C calls, so it does not depend on the machine's speed.
"""

import os
import random
import signal
import sys
from itertools import count
from pathlib import Path

from boostviz.data.project import Entry, Marks, Project
from boostviz.data.project_folder import ProjectFolder, load_project
from tests.projects import painted


def state(path, number):
    """Every file of it tells its number."""
    marks = Marks(painted(number % 19, points=[[number, 0]]))
    entries = tuple(Entry(path / name, marks=marks) for name in ("a.png", "b.png", "c.png"))
    return Project(entries=entries, settings={"number": number})


def number_on_disk(path):
    project = load_project(path)
    number = project.settings["number"]
    assert len(project.entries) == 3
    for entry in project.entries:
        objects = entry.load_marks().objects
        assert objects.points.tolist() == [[number, 0]], "points of another save"
        assert objects.mask[:, 0].argmax() == number % 19, "a mask of another save"
    return number


def save(path, number, watch):
    folder = ProjectFolder(path)
    folder.open()
    sys.setprofile(lambda frame, event, called: watch(called) if event == "c_call" else None)
    folder.save(state(path, number))
    sys.setprofile(None)


def save_and_die(path, number, moment):
    calls = count()
    save(path, number, lambda _: next(calls) == moment and os.kill(os.getpid(), signal.SIGKILL))


def main(path):
    ProjectFolder(path).save(state(path, 0))
    calls = []
    save(path, 1, calls.append)
    commit = calls.index(os.rename)
    rng, number, kills, before_commit, after_commit = random.Random(0), 1, 0, 0, 0
    while kills < 100:
        moment = rng.randrange(*rng.choice([(0, commit), (commit, len(calls))]))
        if not (child := os.fork()):
            try:
                save_and_die(path, number + 1, moment)
            finally:
                os._exit(sys.exception() is not None)
        status = os.waitpid(child, 0)[1]
        assert status == 0 or os.WIFSIGNALED(status), "saving failed after a kill"
        kills += os.WIFSIGNALED(status)
        before_commit += (path / ".saving").exists()
        committed = (path / ".saved").exists()
        after_commit += committed
        found = number_on_disk(path)
        assert found == number + 1 or (found == number and status and not committed)
        number = found
    print(before_commit, after_commit, number)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
