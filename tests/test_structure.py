"""Rules for the whole source that the linters do not know."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import boostviz

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in (*ROOT.glob("boostviz/**/*.py"), *ROOT.glob("plugins/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_every_name_at_the_top_can_be_had():
    assert [name for name in boostviz.__all__ if not hasattr(boostviz, name)] == []


def test_importing_the_package_loads_nothing_slow():
    check = "import sys, boostviz; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode == 0
