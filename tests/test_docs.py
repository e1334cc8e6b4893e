import re
import runpy
from pathlib import Path

import pytest

import boostviz
from tests.extending import examples_of, run_examples

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))
# extending.md registers operators, so test_extending.py runs it apart.
PAGES = [page for page in MANUAL if examples_of(page) and page.name != "extending.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    run_examples(examples_of(page))


def test_the_manual_imports_from_the_top_of_the_package_alone():
    for page in MANUAL:
        text = page.read_text("utf-8")
        assert not re.search(r"(from|import) boostviz\.", text), page.name
        for name in re.findall(r"\bboostviz\.(\w+)", "\n".join(examples_of(page))):
            assert name in boostviz.__all__, (page.name, name)


def test_the_sample_files_that_the_manual_names_exist():
    for page in MANUAL:
        for path in re.findall(r"sample_data[\w/.-]*\w", page.read_text("utf-8")):
            assert (ROOT / path).exists(), (page.name, path)


@pytest.mark.parametrize("name", ["settings", "api"])
def test_a_generated_page_is_current(name):
    expected = runpy.run_path(ROOT / f"docs/make_{name}.py")["page"]()
    written = (ROOT / f"docs/{name}.md").read_text("utf-8")
    assert written == expected, f"Run python -m docs.make_{name}"


def test_the_api_reference_has_every_public_name():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert set(boostviz.__all__) <= set(
        re.findall(r"(?:^\||^Also:|`,) `(\w+)", reference, re.MULTILINE)
    )
