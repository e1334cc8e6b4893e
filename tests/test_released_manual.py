"""A program that follows the manual of 0.1.0 keeps working."""

import importlib
import re
from pathlib import Path

import pytest

import boostviz
from tests.extending import passing_registrations, run_examples

ROOT = Path(__file__).parents[1]
# The Python examples of each page, exactly as they were released.
PAGES = sorted((ROOT / "tests/fixtures/manual-0.1.0").glob("*.txt"))
# The names that its text gives with their modules, besides those that its examples import.
NAMED_IN_THE_TEXT = {
    "boosting.loop": "boost",
    "boundaries.scoring": "evaluate_boundaries",
    "data.annotation_files": "load_annotation save_annotation",
    "data.bsds500": "download_bsds500",
    "data.exports": "save_raster",
    "data.image_files": "load_image load_planes",
    "data.marks": "annotation_from_points annotation_from_shapes",
    "inspection.animation": "write_animation",
    "inspection.comparison": "compare_models compare_results",
    "inspection.counts": "apply_corrections count_regions",
    "inspection.curves": "operating_point",
    "inspection.decisions": "decide",
    "inspection.details": "round_details node_image class_histograms unfiltered_votes",
    "inspection.figures": "boundary_pr_figure roc_figure timeline_figure save_figure",
    "inspection.needle_figure": "needle_figure",
    "inspection.needles": "needle_sets place_needles needle_response",
    "inspection.review": "review_queue",
    "inspection.script": "write_script",
    "inspection.suspects": "likely_mistakes",
    "inspection.timeline": "round_table loss_curve held_out_curve",
    "learning.training": "Training",
    "objects.locators": "Locator",
    "objects.scoring": "evaluate_objects",
}


def released_names():
    imports = re.findall(
        r"^from boostviz\.(\S+) import (.+)", "\n".join(p.read_text("utf-8") for p in PAGES), re.M
    )
    for module, names in (*imports, *NAMED_IN_THE_TEXT.items()):
        yield from ((f"boostviz.{module}", name) for name in re.findall(r"\w+", names))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_its_examples_run_unchanged(page, tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    with passing_registrations():
        run_examples([page.read_text("utf-8")])


def test_its_module_paths_are_where_the_names_are_defined():
    for path, name in released_names():
        module = importlib.import_module(path)
        home = Path(module.__file__)  # a module may have become a package
        files = home.parent.glob("*.py") if home.stem == "__init__" else [home]
        source = "\n".join(file.read_text("utf-8") for file in files)
        assert re.search(rf"^(def |class )?{name}\b", source, re.M), f"{path}.{name}"
        if name not in ("boost", "Training"):  # named only to show how the package is built
            assert getattr(boostviz, name) is getattr(module, name)
