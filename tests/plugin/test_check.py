"""Check the count, and complete regions, with real clicks and keys."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

import boostviz
from boostviz import Window
from boostviz.cli.app import main
from boostviz.results.filters import AWAY_FROM_EDGE
from napari_boostviz.layers.check import POINTS
from napari_boostviz.state.exports import EXPORTS, export
from napari_boostviz.widgets.common import choose
from tests.plugin.scenes import distances
from tests.quick_models import discs, quick_model, write_scene

SHAPE = (240, 300)
CENTRES = {f"{seed}": discs(seed, SHAPE)[1] for seed in (4, 5)}


@pytest.fixture
def bench(bench, tmp_path):
    bench.open(*(write_scene(tmp_path / f"images/{n}.png", int(n), SHAPE) for n in CENTRES))
    bench.session.runs.add("model", quick_model("objects"))
    bench.settle()
    return bench


def start(bench, scope="all"):
    choose(bench.dock.check.scope, scope)
    bench.dock.check.scope.activated.emit(0)
    bench.press(bench.dock.check.start)
    bench.settle()
    return bench.session.checking


def answer(bench):
    """Clear the square, click on each of its objects, and go on. Returns the square."""
    square = bench.session.checking.square
    assert square.item is bench.item
    bench.key("0")
    for centre in CENTRES[square.item.name][square.window.holds(CENTRES[square.item.name])]:
        bench.stroke(centre)
    bench.key("Return")
    bench.settle()
    return square


def test_squares_are_corrected_saved_learned_from_and_exported(bench, tmp_path):
    checking, section = start(bench), bench.dock.check
    first, layers = checking.square, bench.viewer.layers
    layers["detections"].visible = True
    bench.settle()
    assert not layers["detections"].visible
    assert distances(CENTRES[first.item.name], layers[POINTS].data).max() < 3
    bench.stroke(first.points[0])
    bench.stroke(first.window.grown(5).origin)  # outside, so it adds nothing
    assert len(layers[POINTS].data) == len(first.points) - 1
    bench.key("Return")
    bench.settle()
    assert section.advice.text().startswith("From 1 square.")
    assert first.item.corrections.deleted.tolist() == [first.points[0].tolist()]
    bench.undo()
    assert checking.square.window == first.window and not checking.checks[-1].answers
    assert not first.item.corrections and not first.item.objects.complete_regions
    bench.undo(redo=True)
    assert len(checking.checks[-1].answers) == len(first.item.corrections) == 1
    bench.key("Backspace")
    bench.settle()
    assert checking.square.window == first.window
    assert len(checking.square.points) == len(first.points) - 1
    squares = [answer(bench) for _ in range(3)]
    estimate, waiting = checking.checks[-1].estimate(), checking.square
    assert estimate.low < sum(map(len, CENTRES.values())) < estimate.high
    total = bench.dock.count.total.text()
    assert total.startswith(f"{estimate.total:.0f} ") and f"–{estimate.high:.0f})" in total
    assert f"finds {estimate.recall:.0%}" in section.advice.text()
    bench.key("Escape")
    bench.settle()
    assert POINTS not in layers and layers["detections"].visible and not section.start.isChecked()

    for title, name in (("Counts of all images", "counts.csv"), ("Report", "report.html")):
        export(bench.session, EXPORTS[title], tmp_path / name)
    bench.files.saving.save(tmp_path / "study")
    bench.settle()
    [row] = csv.DictReader((tmp_path / "counts-checked.csv").read_text().splitlines())
    assert (row["counted"], int(row["total"]), row["squares"]) == (
        "2 images",
        round(estimate.total),
        "3",
    )
    assert str(estimate) in (tmp_path / "report.html").read_text("utf-8")
    taught = {
        e.image.name: e.annotation for e in boostviz.load_project(tmp_path / "study").examples()
    }
    assert sum(len(annotation.complete_regions) for annotation in taught.values()) == 3
    for item, window, *_ in squares:
        assert taught[item.name].complete_at(np.mgrid[window.slices].T).all()
        assert (
            window.holds(taught[item.name].points).sum() == window.holds(CENTRES[item.name]).sum()
        )

    bench.files.start_afresh()
    assert not bench.dock.count.total.isVisible()
    bench.open(tmp_path / "study")
    assert bench.dock.count.total.text() == total
    assert start(bench).square.window == waiting.window


def test_a_check_of_regions_goes_on_with_a_new_model_and_sets_its_threshold(bench):
    region = Window(10, 10, 110, 140)
    bench.session.images.annotate(bench.item, polygons=(region.outline,))
    bench.session.runs.set_readout(threshold=1.0)
    checking, truth = start(bench, "regions"), region.holds(CENTRES["4"]).sum()
    square = answer(bench)
    dots = square.window.holds(CENTRES["4"]).sum()
    assert dots and bench.dock.count.found.text() == str(dots)  # the model itself finds none
    bench.session.runs.add("better", quick_model("objects").with_readout(threshold=0.03))
    bench.settle()
    assert checking.subject.search.threshold == 0.03
    while checking.square:
        answer(bench)
    assert re.fullmatch(f"{truth} .*exactly.*", bench.dock.count.total.text())
    checking.reset(checking.checks)  # as after reopening the project
    bench.press(bench.dock.check.threshold)
    bench.settle()
    model = bench.session.runs.model
    assert model.threshold != 0.03 and len(model.detect(bench.item.image, window=region)) == truth


def test_the_threshold_is_left_alone_if_none_reaches_the_total(bench):
    checking, before = start(bench), bench.session.runs.model.threshold
    checking.checks = (checking.checks[-1].record(500),)
    checking.changed.emit()
    bench.press(bench.dock.check.threshold)
    assert "misses too many" in bench.problems.pop()
    assert bench.session.runs.model.threshold == before and not bench.session.runs.current.readout


def test_a_batch_is_checked_without_a_model(bench, tmp_path, monkeypatch):
    quick_model("objects").save(tmp_path / "model.boostviz")
    main(["detect", f"{tmp_path}/model.boostviz", f"{tmp_path}/images", "-o", f"{tmp_path}/out"])
    bench.files.start_afresh()
    monkeypatch.setattr("napari_boostviz.widgets.check.ask_folder", lambda *_: tmp_path / "out")
    checking = start(bench, "batch")
    assert len(checking.square.points) > 0
    answer(bench)
    assert "results in out" in bench.dock.count.total_note.full_text
    bench.session.table.set_filters((AWAY_FROM_EDGE,))
    assert bench.dock.count.total_note.full_text.startswith("unfiltered total")
    bench.key("Q")  # a brush ends the check
    assert checking.scope is None


def test_any_region_can_be_marked_complete(bench):
    added = bench.item.corrections.add((50, 50)).add((200, 200))
    bench.session.images.annotate(bench.item, corrections=added)
    bench.press(bench.dock.annotate.complete_region)
    bench.stroke((20, 30), (60, 70), (100, 130))
    [region] = bench.item.objects.complete_regions
    assert np.abs(np.subtract(Window.around(region), (20, 30, 101, 131))).max() <= 1
    assert bench.item.objects.points.tolist() == [[50, 50]]
    both = replace(bench.item.objects, complete_regions=(region, region + 100))
    bench.session.images.annotate(bench.item, objects=both)
    assert len(bench.viewer.layers["complete region"].data) == 2
