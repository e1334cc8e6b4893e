"""Figures, the report, the animation and the script."""

import ast
import runpy
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image as Pillow

import boostviz
from boostviz import BoostvizError, Example
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.project import Entry, Marks, Project
from boostviz.data.project_folder import ProjectFolder
from boostviz.inspection.animation import write_animation
from boostviz.inspection.figures import boundary_pr_figure, save_figure
from boostviz.inspection.needle_figure import needle_figure
from boostviz.inspection.needles import needle_sets, strokes_of
from boostviz.inspection.report import write_report
from boostviz.inspection.script import script_text, write_script
from tests.inspection.runs import bars, train_on

AWKWARD = "<script>x</script> \"'''\\ é\n=1+1 $a_$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts += [text.strip()] if text.strip() else []


def test_the_pr_figure_names_each_curve_with_its_best_f(tmp_path):
    curves = {"_mine $a_$": ([0, 0.5, 1], [0, 1, 0.2]), "none": ([], [])}
    figure = boundary_pr_figure(curves)
    labels = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert labels == [r"_mine \$a_\$ (F 0.667)", "none (F 0.000)"]
    recall, precision = figure.axes[0].lines[4].get_data()
    np.testing.assert_allclose(2 * recall * precision / (recall + precision), 0.5)
    save_figure(figure, tmp_path / "pr.svg")
    assert "<svg" in (tmp_path / "pr.svg").read_text()
    with pytest.raises(BoostvizError, match="must end in"):
        save_figure(figure, tmp_path / "pr.txt")


def test_the_needle_figure_has_a_column_for_each_cue(f3):
    panels = needle_figure(f3.model).axes
    assert [axes.get_title() for axes in panels[:3]] == [
        f"{cue} projection 1" for cue in ("intensity", "colour", "texture")
    ]
    drawn = np.array(panels[0].collections[0].get_segments())
    np.testing.assert_allclose(drawn[..., ::-1], strokes_of(needle_sets(f3.model)[0]).ends)


def test_the_report_is_self_contained_and_keeps_text_as_text(trees, tmp_path):
    model = replace(trees.model, settings=trees.model.settings.changed(class_name=AWKWARD))
    other, centres = bars(2, name=AWKWARD)
    changes = Corrections().delete(centres[0]).delete(centres[1]).add((3, 3)).add((0, 60))
    # The filter takes out the last of those points.
    write_report(
        tmp_path / "report.html", model, [trees.example], {other: changes}, [other], (), ["y>1"]
    )
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags and AWKWARD in page.texts
    assert len(page.sources) == 6 and all(s.startswith("data:image/") for s in page.sources)
    total = page.texts.index("Total")
    assert page.texts[total + 1 : total + 6] == ["95", "94", "1", "0", "2"]
    assert f"{model.held_out.score:.3f}" in page.texts


def test_a_report_without_held_out_labels_claims_no_accuracy(f3, tmp_path):
    write_report(tmp_path / "report.html", replace(f3.model, held_out=None), [f3.example])
    texts = Page(tmp_path / "report.html").texts
    assert any(text.startswith("Not measured") for text in texts)
    assert not any("precision" in text for text in texts)


def test_the_animation_has_a_frame_for_each_early_round(run, tmp_path):
    write_animation(tmp_path / "rounds.gif", run.model.prefix(3), run.example)
    with Pillow.open(tmp_path / "rounds.gif") as gif:
        first = np.array(gif.convert("RGB"))
        assert gif.n_frames == 3
        gif.seek(2)
        assert (np.array(gif.convert("RGB")) != first)[30:].any()
    with pytest.raises(BoostvizError, match="must end in .gif"):
        write_animation(tmp_path / "rounds.mp4", run.model, run.example)


def test_the_script_repeats_the_run(tmp_path):
    image, centres = bars()
    annotation = boostviz.ObjectAnnotation(points=centres, complete=True)
    folder = tmp_path / "it's é"
    ProjectFolder(folder).save(Project(entries=(Entry(image, marks=Marks(annotation)),)))
    run = train_on(Example(image, annotation), "objects-fast")
    kept = run.training.finish(15).with_readout(threshold=0.4)
    write_script(tmp_path / "again.py", kept.settings.changed(class_name=AWKWARD), folder, kept)
    runpy.run_path(str(tmp_path / "again.py"))
    again = boostviz.load_model(tmp_path / "again.boostviz")
    assert (again.settings.class_name, again.threshold) == (AWKWARD, 0.4)
    np.testing.assert_array_equal(again.detect(image).confidence, kept.detect(image).confidence)


@pytest.mark.parametrize("task", boostviz.PRESETS)
def test_the_script_of_every_preset_restores_its_settings(task, tmp_path):
    for settings in boostviz.PRESETS[task].values():
        statements = ast.parse(script_text(settings, tmp_path)).body
        (call,) = (s.value for s in statements if ast.unparse(s).startswith("settings ="))
        assert eval(ast.unparse(call), {"boostviz": boostviz}) == settings
