"""Naming, marking, counting and studying several classes, by real mouse and key events."""

import numpy as np
from qtpy.QtGui import QColor
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialog, QLineEdit, QMessageBox

import boostviz
from boostviz.data.annotations.classes import marked_classes
from boostviz.data.project import Entry, Marks
from boostviz.data.project.classes import class_colour
from boostviz.inspection.rounds import RoundViewer
from napari_boostviz.layers.style import rgba
from napari_boostviz.state.images import Item
from tests.objects.scenes import class_scene
from tests.plugin.driver import LEFT
from tests.plugin.inspector.visitor import Visitor
from tests.plugin.scenes import SIZE, spots


def dialog(bench):
    (shown,) = (one for one in bench.dock.annotate.findChildren(QDialog) if one.isVisible())
    return shown


def name_it(bench, name):
    box = dialog(bench).findChild(QLineEdit)
    box.selectAll()
    QTest.keyClicks(box, f"{name}\r")
    bench.settle()


def test_classes_are_named_marked_renamed_merged_and_deleted(bench, folder, tmp_path):
    bench.open(folder)
    panel, session, first, at = bench.dock.annotate.classes, bench.session, bench.item, spots()[1]
    bench.dock.annotate.length.setValue(SIZE)
    bench.key("Q")
    bench.stroke(at[0])
    bench.press(panel.add)
    name_it(bench, "<b>&rod")
    bench.stroke(at[1])
    bench.press(bench.dock.annotate.clicking)
    bench.stroke(at[2])
    bench.dock.annotate.length.setValue(20)
    bench.key("1")
    bench.stroke(at[3])
    bench.settle()
    assert [cell.pick.text() for cell in panel.cells[:2]] == ["object · 2", "<b>&&rod · 2"]
    assert session.settings.class_sizes == {"object": SIZE, "<b>&rod": 20}
    bench.choose(panel.cells[1].menu, "Colour")
    dialog(bench).setCurrentColor(QColor("#123456"))
    dialog(bench).accept()
    layers = bench.viewer.layers
    painted = layers["paint"].get_color(layers["paint"].data[tuple(at[1].astype(int))])
    np.testing.assert_allclose(
        [painted, layers["marked points"].face_color[0]], rgba(["#123456"] * 2)
    )

    bench.key("PageDown")
    bench.choose(panel.cells[0].menu, "Rename")
    name_it(bench, "<B>&ROD")
    assert "already" in bench.problems.pop()
    bench.choose(panel.cells[0].menu, "Rename")
    name_it(bench, "cell")
    both = {"cell": 2, "<b>&rod": 2}
    assert session.tally.counts() == both and session.size == SIZE
    session.classes.recolour("<b>&rod", class_colour(1))
    bench.choose(panel.cells[0].menu, "Merge into")
    bench.settle()
    assert session.classes.colour_of("cell") != session.classes.colour_of("<b>&rod")
    assert session.tally.counts() == {"<b>&rod": 4} and session.settings.size == 20
    bench.canvas.setFocus()
    bench.undo()
    bench.undo()
    bench.choose(panel.cells[1].menu, "Delete")
    assert "its 2 marks" in dialog(bench).text()
    QTest.mouseClick(dialog(bench).button(QMessageBox.StandardButton.Yes), LEFT)
    bench.settle()
    assert session.tally.counts() == {"cell": 2} and marked_classes([first.objects]) == ["cell"]
    bench.press(bench.dock.images.undo)

    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    bench.open(tmp_path / "project")
    assert session.tally.counts() == both and session.classes.colour_of("<b>&rod") == "#123456"


def test_each_class_is_counted_corrected_and_stepped_through(bench, tmp_path):
    scene, session, dock = class_scene(0), bench.session, bench.dock
    session.images.add([Item(Entry(scene.image, marks=Marks(objects=scene.annotation)))])
    session.set_preset("fast")
    bench.settle()
    assert session.classes.all.names == ["disc", "ring", "yard"]
    model = bench.train(rounds=12, class_sizes={"disc": 12, "ring": 12, "yard": 60})

    def counts():
        bench.settle()
        return [int(figure) for figure in dock.count.by_class.figures.values()]

    found = model.detect(scene.image)
    before = [int(np.sum(found.columns["class"] == name)) for name in model.class_names]
    assert counts() == before and min(before) > 0
    colours = [session.classes.colour_of(name) for name in bench.frame.points.columns["class"]]
    np.testing.assert_allclose(bench.viewer.layers["detections"].border_color, rgba(colours))

    bench.press(dock.correct.select)
    bench.stroke(found.points[(found.columns["class"] == "disc") & (found.points[:, 1] > 160)][0])
    bench.key("2")
    assert counts() == [before[0] - 1, before[1] + 1, before[2]]
    bench.undo()
    dock.train.threshold.slider.setValue(100)
    assert counts() == [before[0], 0, before[2]]

    bench.press(dock.study.parts["weights"])  # for which no short cut is taken
    bench.key("Left")
    for index, part in enumerate(session.study.parts[:2]):
        dock.study.part.setCurrentIndex(index)
        dock.study.part.activated.emit(index)
        bench.settle()
        whole = session.runs.model
        own = (whole.finder_of if part.stage == "finder" else whole.of_class)("disc")
        view = RoundViewer(scene.image).at(own, len(model.rounds) - 1)
        assert dock.study.rule.description.full_text == view.description
        confidence = bench.viewer.layers["confidence"].data
        np.testing.assert_allclose(confidence, view.confidence.values, atol=1e-3)

    bench.press(dock.check.start)
    bench.settle()
    square = session.checking.square
    bench.key("0")
    for key, point in zip("22", square.window.origin + np.array([(3, 3), (15, 15)]), strict=True):
        bench.key(key)
        bench.stroke(point)
    bench.key("1")
    bench.stroke(point)
    bench.key("Return")
    bench.settle()
    bench.key("Escape")
    answer = session.checking.checks[-1].answers[0]
    assert [answer.by_class[name].count for name in model.class_names] == [1, 1, 0]
    assert list(dock.check.by_class.figures) == model.class_names and counts()[1] == 1
    bench.undo()

    tab = Visitor(bench).open("review")
    tab.only.setCurrentIndex(tab.only.findData("ring"))
    tab.only.activated.emit(0)
    assert tab.review.findings[tab.gallery.currentRow()].class_name == "ring"
    discs = counts()[0]
    bench.type("1")
    assert counts()[0] == discs + 1
    bench.undo()

    session.classes.rename("ring", "hoop")
    bench.settle()
    assert dock.count.by_class.figures["hoop"] == "0" and len(counts()) == 3
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    saved = boostviz.load_model(boostviz.load_project(tmp_path / "project").runs[-1].model)
    assert saved.thresholds["hoop"] == 1
    bench.open(tmp_path / "project")
    bench.press(dock.train.threshold.reset)
    assert counts()[1] > 0


def test_the_sizes_on_show_are_those_that_training_uses(bench):
    bench.open(boostviz.sample_folder("cars") / "detect" / "street-74.png")
    bench.session.classes.add("dark")
    bench.press(bench.dock.annotate.clicking)
    light, dark = ((118, 171), (114, 584), (171, 744)), ((86, 458), (238, 448), (240, 657))
    for key, places in (("1", light), ("2", dark)):
        bench.key(key)
        for place in places:
            bench.stroke(place)
    bench.settle()
    shown = {name: bench.session.tally.size_of(name) for name in ("object", "dark")}
    assert shown["object"] == shown["dark"] > 25
    assert bench.train(rounds=2).settings.class_sizes == shown
