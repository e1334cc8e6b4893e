import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boostviz.data.project_folder import ProjectFolder
from tests.projects import damage, make_project, use


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork to start 100 savers quickly")
def test_100_kills_leave_the_last_good_state(tmp_path):
    # In a process of its own, since forking one that has threads is not safe.
    command = [sys.executable, "-m", "tests.data.kill_saves", str(tmp_path)]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    before_commit, after_commit, saves = map(int, result.stdout.split())
    assert before_commit >= 10 and after_commit >= 10 and saves >= 20


def test_a_damaged_project_opens_or_says_why_not(tmp_path):
    ProjectFolder(tmp_path / "good").save(make_project(tmp_path))
    opened = 0
    for seed in range(80):
        folder = shutil.copytree(tmp_path / "good", tmp_path / str(seed))
        damage(folder, random.Random(seed))
        opened += use(folder, tmp_path / f"copy {seed}")
    assert 20 < opened < 75
