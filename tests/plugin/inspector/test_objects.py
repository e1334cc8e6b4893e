"""Every tab, worked by mouse and keyboard on the car sample."""

from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF
from qtpy.QtTest import QTest

from boostviz.inspection.details import node_image
from boostviz.inspection.rounds import RoundViewer
from boostviz.results.matches import Match
from tests.plugin.driver import LEFT, wait_until


def view_on(bench):
    return RoundViewer(bench.item.image, annotation=bench.item.objects).at(bench.session.runs.model)


def central_detection(bench):
    points = bench.frame.points.points
    return points[np.linalg.norm(points - np.divide(bench.item.image.shape, 2), axis=1).argmin()]


def place_in(plot, x, y):
    return plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(x, y)))


def test_the_timeline_sorts_plays_keeps_and_continues(bench, visitor):
    bench.train(rounds=8)
    tab, runs = visitor.open("timeline"), bench.session.runs
    assert bench.window.width() <= 1366 and bench.window.height() <= 768
    assert bench.canvas.width() >= 500 and bench.canvas.height() >= 330
    header = tab.table.horizontalHeader()
    visitor.click(header, QPoint(header.sectionViewportPosition(1) + 15, 5))
    best = min(runs.current.rounds, key=lambda entry: entry.loss)
    assert tab.rounds.rows[0].number == best.number > 3
    visitor.click_row(tab.table, 7)
    assert runs.round == len(bench.frame.model.rounds) == tab.rounds.rows[7].number

    visitor.click(tab.curve, place_in(tab.curve, 5, best.loss * 1.5))
    seen = [runs.round]
    runs.model_changed.connect(note := lambda: seen.append(runs.round))
    bench.press(tab.play)
    wait_until(lambda: not tab.play.isChecked())
    runs.model_changed.disconnect(note)
    assert seen == [5, 6, 7, 8]

    runs.choose_round(3)
    visitor.settle()
    visitor.press(tab.keep)
    before = runs.current.rounds
    assert len(runs.current.final.rounds) == 3
    visitor.press(tab.resume)
    after = runs.current.rounds
    assert len(after) == 8 and after[2] is before[2] and after[3] is not before[3]

    runs.reset()
    for name in ("round", "needles", "explain", "accuracy", "review", "compare", "timeline"):
        notice = visitor.open(name).notice
        assert notice.isVisible() and "Train or open a model" in notice.text()


def test_a_tree_and_a_pixel_are_explained_in_place(bench, visitor):
    bench.train(rounds=8)
    bench.key("Q")
    marks, tab, point = bench.item.marks, visitor.open("round"), central_detection(bench)
    visitor.click_image(point)
    assert bench.item.marks is marks  # the brush was put down
    starts = bench.overlays.get("sample points").data[:, 0]
    assert np.linalg.norm(starts - point, axis=1).max() < 2 * bench.session.size
    assert sum(bars.yData.sum() for bars in tab.bars) == pytest.approx(1)
    visitor.click_row(tab.outline, 0)
    view = view_on(bench)
    np.testing.assert_array_equal(
        bench.overlays.get("round feature").data, node_image(view, 0).values
    )
    tab.extra.setFocus()
    visitor.type("End")
    np.testing.assert_allclose(bench.overlays.get("round change").data, view.change.values)

    tab = visitor.open("explain")
    assert bench.overlays.get("round feature") is None
    assert np.linalg.norm(tab.explanation.point - point) < 3
    pushes = [float(tab.table.item(row, 0).text()) for row in range(tab.table.rowCount())]
    assert sum(pushes) == pytest.approx(tab.explanation.margin, abs=0.05)
    lines = len(bench.overlays.get("explained features").data)
    visitor.click_row(tab.table, 0)
    assert len(bench.overlays.get("explained features").data) < lines
    bench.key("Left")
    visitor.settle()
    assert len(tab.curve.yData) == bench.session.runs.round + 1

    visitor.open("timeline")
    shown = tab.explanation
    bench.key("Left")
    visitor.click_image(point + 30)
    assert tab.explanation is shown  # a hidden tab does no work


def test_a_program_is_a_graph_whose_nodes_become_layers(bench, visitor):
    bench.open_sample()
    bench.session.set_preset("beamer")
    bench.train(rounds=1, programs=6)
    tab = visitor.open("round")
    nodes = bench.session.runs.model.rounds[0].weak.program.nodes
    assert len(tab.graph.boxes) == len(nodes) and tab.before.isVisible()
    visitor.click(tab.graph, tab.graph.mapFromScene(tab.graph.boxes[len(nodes) - 1].center()))
    expected = node_image(view_on(bench), len(nodes) - 1).values
    np.testing.assert_array_equal(bench.overlays.get("round feature").data, expected)
    assert visitor.open("needles").gallery.count() > 0
    assert len(bench.overlays.get("needles").data) > 100
    bench.session.set_preset("default")


def test_the_operating_point_sets_the_threshold_and_runs_compare(bench, visitor):
    bench.open_sample()
    for item in bench.session.images.items[:2]:  # only complete images give an accuracy
        bench.session.images.annotate(item, objects=replace(item.objects, complete=True))
    first = bench.train(rounds=3)
    assert "two finished runs" in visitor.open("compare").notice.text()
    second = bench.train(rounds=10)
    tab = visitor.open("compare")
    for model, count in zip((first, second), tab.counts, strict=True):
        found = model.detect(bench.item.image, window=bench.session.window)
        assert count.text().startswith(f"{len(found)} found")
    before = tab.counts[1].text()
    bench.session.runs.set_readout(threshold=1.0)
    wait_until(lambda: tab.counts[1].text() != before)
    bench.session.runs.set_readout()

    tab, held_out = visitor.open("accuracy"), second.held_out
    at = len(held_out.thresholds) // 10
    start, end = (
        place_in(tab.pr.plot, held_out.recall[k], held_out.precision[k]) for k in (-1, at)
    )
    QTest.mousePress(tab.pr, LEFT, pos=start)
    assert bench.session.runs.model.threshold < second.threshold
    visitor.drag(tab.pr, end)
    assert bench.session.runs.model.threshold == held_out.thresholds[at]
    assert tab.pr.handle.xData[0] == held_out.recall[at]
    visitor.press(tab.errors)
    missed = len(view_on(bench).outcomes.of(Match.MISS))
    assert missed and f"miss {missed}" in tab.tally.text() and "not accuracy" in tab.tally.text()


def test_the_review_is_worked_by_keyboard(bench, visitor):
    bench.train(rounds=10)
    images, tab = bench.session.images, visitor.open("review")
    rows = [row for row, finding in enumerate(tab.review.findings) if finding.kind == "uncertain"]
    finding = next(
        tab.review.findings[r] for r in rows if tab.review.findings[r].image is not bench.item.image
    )
    item = images.item_of(finding.image)
    tool, number = bench.bench.tools.current, bench.session.runs.round

    visitor.type(*["S"] * tab.review.findings.index(finding), "Right", "Left", "G")
    assert bench.item is item and bench.overlays.get("reviewed place") is not None
    for keys in ((), ("A",), ("Left",)):  # the image follows the cards
        visitor.type(*keys)
        current = tab.review.findings[tab.gallery.currentRow()]
        assert (current is finding) == (keys != ("A",)) and bench.item.image is current.image
        centre = bench.overlays.to_image(bench.viewer.scene.camera.center)
        np.testing.assert_allclose(centre, current.point, atol=1)
    assert item.objects.points.tolist() == [finding.point.tolist()]
    assert np.linalg.norm(bench.frame.points.points - finding.point, axis=1).min() < 1
    card = tab.gallery.item(tab.review.findings.index(finding))
    assert "counted now" in card.text()
    visitor.type("R", "Left")
    assert "not counted" in card.text()
    assert item.objects.confuser_points.tolist() == [finding.point.tolist()]
    assert not len(item.objects.points)
    assert np.linalg.norm(bench.frame.points.points - finding.point, axis=1).min() > 1
    visitor.type("U")
    assert len(item.objects.points) == 1 and not len(item.objects.confuser_points)
    for _ in range(3):
        bench.undo()
    assert not len(item.objects.points) and not len(item.corrections)
    assert "accepted" not in card.text()
    # The same keys are the viewer's too, and it must not have heard them.
    assert (bench.bench.tools.current, bench.session.runs.round) == (tool, number)
    visitor.type("Q")
    assert bench.bench.tools.current == "object"


def test_a_wrong_dab_is_listed_one_click_away(bench, visitor):
    bench.open_sample()
    item = bench.item
    background = np.argwhere(item.objects.mask == 2)
    wrong = background[np.linalg.norm(background - np.divide(item.image.shape, 2), axis=1).argmin()]
    bench.key("Q")
    bench.stroke(wrong)
    bench.train(rounds=10)
    bench.key("PageDown")
    tab = visitor.open("mistakes")
    assert bench.item is not item
    row = next(
        r for r, f in enumerate(tab.review.findings[:3]) if np.linalg.norm(f.point - wrong) < 5
    )
    visitor.click_row(tab.gallery, row)
    assert bench.item is item
    visitor.type("R")
    assert item.objects.mask[tuple(wrong)] == 3


def test_tabs_follow_a_run_while_it_trains(bench, visitor):
    bench.train(rounds=2)
    runs = bench.session.runs
    tabs = [visitor.open(name) for name in ("timeline", "round", "explain", "needles")]
    timeline, details, explain, needles = tabs
    bench.session.change_settings(rounds=10_000)
    bench.press(bench.dock.train.start)
    wait_until(lambda: runs.state == "training" and runs.round > 2)
    wait_until(lambda: bench.overlays.get("needles") is not None)
    first = bench.overlays.get("needles").data.copy()
    for tab, has_moved_on in (
        (needles, lambda: not np.array_equal(bench.overlays.get("needles").data, first)),
        (timeline, lambda: len(timeline.rounds.rows) > 2),
        (details, lambda: not details.heading.text().startswith("Round 2:")),
        (explain, lambda: len(explain.explanation.parts) > 2),
    ):
        visitor.inspector.setCurrentWidget(tab)
        wait_until(has_moved_on, 60)
    assert runs.round == len(runs.current.rounds)  # looking did not stop the following
    runs.reset()
