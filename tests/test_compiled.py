"""Kernels get going again by themselves, whatever has happened to their cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from boostviz import precompile
from boostviz.boosting import tree_kernels
from boostviz.features import gathering
from boostviz.learning import forest_kernels
from tests.quick_models import quick_model

ROOT = Path(__file__).parents[1]
MODULE = """
import subprocess, threading
from boostviz.compiled import compile_ahead, kernel

subprocess.run = lambda command, **_: print("precompiling", command[-1])
compile_ahead("outlines")

@kernel
def twice(number):
    return 2 * number

answer = twice(21)
compile_ahead("outlines")  # it is on its way already, so the next kernel starts nothing
twice(0.5)
for thread in threading.enumerate()[1:]:
    thread.join()
print(answer, "cached" if twice.stats.cache_hits else "compiled")
"""


def run(folder, **changes):
    (script := folder / "twice.py").exists() or script.write_text(MODULE)
    kept = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    kept["BOOSTVIZ_THREADS"] = "2"
    done = subprocess.run(
        [sys.executable, script], env=kept | changes, capture_output=True, text=True, check=False
    )
    assert done.stderr == ""
    return done.stdout.strip()


def test_a_cache_that_is_cut_short_is_made_again(tmp_path):
    assert run(tmp_path) == "precompiling outlines\n42 compiled"
    for suffix in ("nbc", "nbi"):  # the code, and then its index
        for file in tmp_path.glob(f"__pycache__/*.{suffix}"):
            file.write_bytes(file.read_bytes()[:40])
        assert run(tmp_path) == "precompiling outlines\n42 compiled"
    assert run(tmp_path) == "42 cached"


@pytest.mark.skipif(os.name == "nt", reason="Windows does not find its cache folder by HOME")
def test_kernels_run_where_nothing_can_be_written(tmp_path):
    # A file in a folder's place stops even the superuser, whom permissions would not.
    (blocked := tmp_path / "__pycache__").touch()
    assert run(tmp_path, HOME=str(blocked)) == "42 compiled"


def test_precompiling_gives_kernels_the_types_that_training_does():
    precompile.training()
    precompile.outlines()
    quick_model("objects")
    for compiled in tree_kernels.search_level, gathering._gather, forest_kernels.walk_trees:
        assert len(compiled.signatures) == 1


def test_every_kernel_is_compiled_this_way():
    users = [p.name for p in ROOT.glob("boostviz/**/*.py") if "njit" in p.read_text("utf-8")]
    assert users == ["compiled.py"]


def test_loading_from_the_cache_imports_none_of_the_compiler(tmp_path):
    (tmp_path / "twice.py").write_text(f"{MODULE}import sys; print('scipy.linalg' in sys.modules)")
    assert run(tmp_path).endswith("compiled\nTrue")
    assert run(tmp_path) == "42 cached\nFalse"
