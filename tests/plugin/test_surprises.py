"""What a new user expects of undo, keys, tools and runs, by real mouse and key events."""

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QCoreApplication, QEvent, QPoint
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractSlider

from boostviz.data.project_folder import load_project
from napari_boostviz.widgets.importing import ReadingDialog
from tests.plugin.driver import LEFT, wait_until
from tests.plugin.scenes import spots, train_on_spots
from tests.quick_models import discs, quick_model, write_scene


@pytest.fixture
def counted(bench, tmp_path):
    """Two images are open with a model. Gives the centres of the first one's objects."""
    bench.open(*(write_scene(tmp_path / f"{seed}.png", seed, (120, 150)) for seed in (4, 5)))
    bench.session.runs.add("model", quick_model("objects"))
    bench.settle()
    return discs(4, (120, 150))[1]


def test_one_history_undoes_every_kind_of_edit_across_images(bench, counted):
    first, found = bench.item, len(bench.frame.points)
    bench.key("W")
    bench.stroke((10, 10), (10, 40))
    bench.press(bench.dock.annotate.clicking)
    bench.key("Q")
    bench.stroke((10, 25))
    bench.key("E")
    bench.stroke((10, 20), (10, 25), (10, 30))  # takes paint and a point, as one step
    bench.press(bench.dock.correct.select)
    bench.stroke(bench.frame.points.points[0])
    bench.key("Delete")
    bench.settle()
    assert "you deleted" in bench.legend
    bench.key("PageDown")
    bench.settle()

    def state():
        paint = bench.viewer.layers["paint"].data[10, 25]
        return len(bench.frame.points), len(bench.viewer.layers["marked points"].data), paint

    states = [(found, 0, 0), (found, 1, 2), (found, 0, 2), (found, 0, 0)]
    for expected in states:
        bench.undo()
        assert bench.item is first and state() == expected
    assert not bench.dock.images.undo.isEnabled()
    bench.undo(redo=True)
    bench.press(bench.dock.images.redo)
    bench.settle()
    assert state() == states[1]
    bench.key("W")
    bench.stroke((50, 50))
    assert not bench.dock.images.redo.isEnabled()


def test_keys_work_wherever_the_focus_is_and_tools_light_up(bench, counted):
    tools, dock = bench.bench.tools, bench.dock
    bench.press(dock.annotate.clicking)
    assert tools.current is None
    QTest.mouseClick(dock.annotate.length, LEFT)
    dock.annotate.length.selectAll()
    bench.type("1", "8", "Q")
    assert (bench.session.size, tools.current) == (18, "object")
    assert dock.annotate.classes.cells[0].pick.isChecked()
    bench.type("W")
    bench.press(dock.annotate.clicking)
    assert tools.current == "background" and dock.annotate.tools["background"].isChecked()

    buttons = [dock.correct.add, dock.correct.select, dock.annotate.complete_region]
    for pressed in [*buttons, dock.correct.region]:
        bench.press(pressed)
        bench.settle()
        assert [one for one in [*buttons, dock.correct.region] if one.isChecked()] == [pressed]
    for key, tool in ("R", "third"), ("E", "erase"):
        bench.press(dock.correct.region)
        bench.type(key)
        assert tools.current == tool and not dock.correct.region.isChecked()

    bench.viewer.layers.selection.active = bench.overlays.anchor
    sliders = bench.window.findChildren(QAbstractSlider)
    contrast = next(s for s in sliders if s.isVisible() and "Range" in type(s).__name__)
    contrast.setFocus()
    bench.type("PageDown")
    bench.settle()
    assert bench.item.name == "5"

    mine = bench.viewer.add_labels(np.zeros((120, 150), int))
    mine.paint((5, 5), 1)
    bench.canvas.setFocus()
    bench.undo()
    assert not mine.data.any()


def test_an_earlier_run_and_round_are_chosen_again_and_saved(bench, folder, tmp_path):
    bench.open(folder)
    runs, listed, dock = bench.session.runs, bench.dock.train.runs, bench.dock
    first = train_on_spots(bench, spots()[1], rounds=6)
    bench.press(dock.train.start)
    assert dock.count.found.text() == "Counting…" and not dock.study.rule.description.full_text
    assert not len(bench.viewer.layers["detections"].data)
    bench.press(dock.train.stop)  # before its first round, so Run 2 leaves nothing
    assert runs.model is first
    bench.train(rounds=4)
    QTest.mouseClick(listed.viewport(), LEFT, pos=listed.visualItemRect(listed.item(1)).center())
    assert runs.model is first
    bench.reveal(dock.study)
    bench.key("Left")
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    assert not dock.study.rule.patch.shown.isNull()
    assert load_project(tmp_path / "project").runs[-1].name == "Run 1 (default)"

    bench.open(tmp_path / "project")
    assert (runs.current.name, runs.round) == ("Run 1 (default)", len(first.rounds) - 1)
    bench.key("T")
    bench.settle()
    names = [listed.item(row).text().split(" (")[0] for row in range(listed.count())]
    assert names == ["Run 4", "Run 3", "Run 1"]

    write_scene(tmp_path / "other" / "a.png", 4, (60, 60))
    (tmp_path / "other" / "a.csv").write_text("x,y\n20,20\n")
    bench.open(tmp_path / "other")
    assert runs.model is None and dock.count.found.text() == "No count yet"


def test_a_stand_in_size_trains_and_work_put_off_stays_away(bench, tmp_path):
    Image.new("L", (90, 90), 80).save(tmp_path / "flat.png")
    bench.open(tmp_path / "flat.png")
    bench.press(bench.dock.annotate.clicking)
    bench.key("Q")
    bench.stroke((40, 40))
    bench.session.change_settings(rounds=1, draws=500)
    bench.press(bench.dock.steps.next)
    bench.settle()
    assert bench.session.runs.model.size == bench.dock.annotate.length.value() == 24
    assert bench.dock.steps.current == "train"

    banner = bench.dock.banner
    bench.choose(bench.dock.images.open, "Close everything")
    wait_until(banner.isVisible)
    bench.press(banner.buttons[2])
    bench.choose(bench.dock.images.open, "Close everything")
    bench.settle()
    assert banner.isHidden()
    bench.choose(bench.dock.images.open, "Unsaved work")
    bench.press(banner.buttons[0])
    assert banner.text.text() == "Opening…" and not banner.buttons[0].isVisible()
    bench.settle()
    assert banner.isHidden() and len(bench.item.objects.points) == 1


def test_a_drag_whose_events_come_all_at_once_is_kept_whole(bench, counted):
    corners = [(20, 20), (20, 60), (50, 60), (50, 20)]
    bench.key("W")
    bench.stroke(*corners)
    paint = bench.item.objects.mask
    assert [paint[place] for place in ((20, 40), (35, 60), (50, 40), (35, 40))] == [2, 2, 2, 0]
    bench.press(bench.dock.correct.region)
    bench.settle()
    bench.stroke((10, 10), (40, 40), (100, 130))
    (region,) = bench.item.marks.polygons
    np.testing.assert_allclose([region.min(0), region.max(0)], [(10, 10), (100, 130)], atol=1)


def test_closed_panels_harm_nothing_and_open_again(bench, counted):
    window = bench.viewer.window
    for opener, name in (
        (bench.dock.correct.review, "Inspector (boostviz)"),
        (bench.dock.outlines.measurements, "Measurements (boostviz)"),
    ):
        bench.press(opener)
        window.dock_widgets[name].parent().destroyOnClose()  # as its × does
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        bench.key("PageDown")
        bench.settle()
        bench.press(opener)
        assert window.dock_widgets[name].isVisible()
    bench.choose(bench.dock.images.open, "Close everything")
    assert bench.dock.steps.current == "mark" and not window.dock_widgets[name].isVisible()


def test_the_dock_shows_the_next_step_and_keeps_study_to_its_page(bench, tmp_path):
    dock, layers = bench.dock, bench.viewer.layers
    bench.open(write_scene(tmp_path / "a.png", 4, (120, 150)))
    bench.reveal(dock.train)
    assert not dock.steps.next.isEnabled() and dock.train.start.property("role") == "main"
    bench.session.runs.add("model", model := quick_model("objects"))
    bench.settle()
    assert dock.steps.next.property("role") == "main" != dock.train.start.property("role")

    place = dock.images.open.mapTo(dock, QPoint())
    bench.press(dock.study.parts["weak hypothesis"])
    bench.key("Left")
    bench.settle()
    assert layers["confidence"].visible and "votes for" in bench.legend
    bench.press(dock.correct.select)
    bench.settle()
    assert bench.legend == "found" and "Delete key" in dock.footer.status.full_text
    assert f"round {len(model.rounds) - 1}" in dock.banner.text.text()
    assert dock.images.open.mapTo(dock, QPoint()) == place
    bench.press(dock.banner.buttons[0])
    assert bench.session.runs.round == len(model.rounds) and dock.banner.isHidden()
    bench.key("W")
    assert dock.steps.current == "mark" and "Delete key" not in dock.footer.status.full_text


def test_imported_marks_come_and_go_with_their_classes(bench, tmp_path, answer):
    bench.open(write_scene(tmp_path / "a.png", 4, (120, 150)))
    answer(table := tmp_path / "marks.csv")
    for count, listed in ((21, 0), (3, 3)):
        table.write_text("x,y,class\n" + "".join(f"{5 * k},9,kind {k}\n" for k in range(count)))
        bench.choose(bench.dock.images.open, "Annotations")
        bench.settle()
        bench.dock.findChildren(ReadingDialog)[-1].accept()
        bench.settle()
        assert len(bench.session.classes.named) == len(bench.item.objects.points) == listed
    assert "limit of 20" in bench.problems.pop()
    bench.undo()
    assert not bench.session.classes.named and not len(bench.item.objects.points)
