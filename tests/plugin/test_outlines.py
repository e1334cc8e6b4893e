"""Outlines and the table of measurements, worked with real mouse and key events."""

import csv
import zipfile

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from boostviz import as_image
from boostviz.data.annotations.outline import outlines_of
from boostviz.inspection import outline_picture as pictures
from boostviz.results.table import Detections
from boostviz.window import Window
from tests.plugin.driver import LEFT
from tests.plugin.scenes import spots, train_on_spots
from tests.quick_models import discs, quick_model, write_picture

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def centres(bench, folder):
    bench.open(folder / "spots 0.png")
    train_on_spots(bench, spots()[1], rounds=12)
    return spots()[1]


def label_at(bench, place):
    return int(bench.viewer.layers["outlines"].data[tuple(np.int32(place))])


def test_outlines_wait_until_the_user_rests_on_a_round(bench, monkeypatch):
    monkeypatch.setattr("napari_boostviz.state.preview._RESTING_SECONDS", 0)
    bench.viewer.add_image(spots((64, 96))[0])
    bench.session.load_ready_made("nuclei")
    bench.settle()
    layer, frames = bench.viewer.layers["outlines"], []
    bench.session.preview.drawn.connect(record := lambda: frames.append(bench.frame))
    bench.session.runs.choose_round(bench.session.runs.round - 1)
    bench.settle()
    bench.session.preview.drawn.disconnect(record)
    assert [frame.points.outlines is None for frame in frames] == [True, False]
    assert bench.viewer.layers["outlines"] is layer and layer.data.any()


def use(bench, tool, *path):
    button = bench.dock.outlines.tools[tool]
    if not bench.dock.outlines.shown.isChecked():
        assert not button.isVisible()
        bench.press(bench.dock.outlines.shown)
        bench.settle()
    if not button.isChecked():
        bench.press(button)
        bench.settle()
    bench.stroke(*path)
    bench.settle()
    return len(bench.frame.points)


def test_outlines_are_edited_undone_saved_and_taught(bench, centres, tmp_path):
    panel, count, (a, b, c, d) = bench.dock.outlines, len(centres), centres[:4]
    assert use(bench, "split", a - (9, 0), a, a + (9, 0)) == count + 1
    assert panel.kind.text() == "best guess"
    assert 0 != label_at(bench, a - (0, 3)) != label_at(bench, a + (0, 3)) != 0
    assert use(bench, "split", b - (9, 0), b) == count + 1  # not right across
    assert label_at(bench, b - (8, 0)) == 0 and "across" in bench.dock.footer.status.full_text
    assert use(bench, "merge", a - (0, 3), a + (0, 3)) == count
    assert label_at(bench, a - (0, 3)) == label_at(bench, a + (0, 3))
    assert use(bench, "delete", b) == count - 1 and label_at(bench, b) == 0
    assert use(bench, "repaint", c, c + (10, 0)) == count - 1
    assert label_at(bench, c + (9, 0)) == label_at(bench, c) != 0
    assert use(bench, "trim", c + (9, -4), c + (9, 4)) == count - 1
    assert label_at(bench, c + (9, 0)) == 0
    loop = (32, 32) + 5 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1), (-0.2, -1)])
    assert use(bench, "repaint", *loop) == count and label_at(bench, (32, 32))
    bench.key("Z", CONTROL)
    bench.settle()
    assert len(bench.frame.points) == count - 1 and not label_at(bench, (32, 32))

    bench.press(panel.teach)
    bench.settle()
    marks = bench.item.objects
    assert sum(outline is not None for outline in marks.outlines) == 2
    assert len(marks.points) == count - 1 and np.abs(marks.confuser_points - b).max() < 2
    bench.press(panel.accept)
    bench.settle()
    marks = bench.item.objects
    assert (len(marks.points), len(marks.confuser_points)) == (count - 1, 1) and all(marks.outlines)

    before = bench.viewer.layers["outlines"].data.copy()
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    bench.files.start_afresh()
    bench.open(tmp_path / "project")
    np.testing.assert_array_equal(bench.viewer.layers["outlines"].data, before)
    assert label_at(bench, d) and all(bench.item.objects.outlines)


def test_the_table_follows_the_image_and_its_filters_change_the_count(
    bench, centres, answer, tmp_path, monkeypatch
):
    count, large, marks = len(centres), centres[5], bench.item.objects
    bench.key("Q")
    bench.reveal(bench.dock.outlines)
    bench.stroke((32, 32))
    assert bench.item.objects is marks  # the brush went with its page
    use(bench, "repaint", large, large + (12, 0))
    use(bench, "repaint", (0, 30), (3, 30))
    bench.reveal(bench.dock.annotate)
    assert bench.bench.outline_tools.current is None
    bench.bench.complete_regions.edit()
    bench.settle()
    bench.press(bench.dock.outlines.measurements)
    bench.settle()
    panel = bench.viewer.window.dock_widgets["Measurements (boostviz)"]
    table, header = panel.table, panel.table.horizontalHeader()
    area = next(k for k, title in enumerate(table.titles) if title.startswith("area"))
    table.select(count - 1)
    for _ in range(2):
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(area) + 9, 5))
    areas = bench.frame.points.columns["area"]
    assert areas[table.order].tolist() == sorted(areas, reverse=True)
    QTest.mouseClick(table.viewport(), LEFT, pos=QPoint(9, 5))
    assert np.abs(bench.viewer.layers["selected object"].data - large).max() < 5
    assert np.abs(bench.viewer.scene.camera.center[1:] - large).max() < 5
    bench.stroke(centres[6])
    row = table.order[table.selectionModel().selectedRows()[0].row()]
    assert np.abs(bench.frame.points.points[row] - centres[6]).max() < 2

    bench.press(panel.away_from_edge)
    bench.settle()
    assert len(bench.frame.points) == len(table.order) == count
    panel.histogram.handles.setRegion((-np.inf, np.sort(areas)[-2:].mean()))
    bench.settle()
    assert bench.dock.count.found.text().startswith(f"{count - 1} ") and panel.high.text()
    QTest.keyClicks(panel.low, "5000\r")
    bench.settle()
    assert len(table.order) == 0
    bench.key("Z", CONTROL)
    bench.settle()
    assert len(table.order) == count - 1 and not panel.low.text()

    for title, name in (("Table", "a.csv"), ("Label image", "a.tif"), ("ImageJ ROIs", "a.zip")):
        answer(tmp_path / name)
        bench.export(title)
    offered = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *a: (offered.append(a[2]), ""))
    bench.export("Table")
    assert offered == [str(tmp_path / "spots 0.csv")]
    ids = bench.frame.points.columns["id"]
    assert [int(row["id"]) for row in csv.DictReader((tmp_path / "a.csv").open())] == list(ids)
    shown = bench.viewer.layers["outlines"].data
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), shown * np.isin(shown, ids))
    assert len(zipfile.ZipFile(tmp_path / "a.zip").namelist()) == count - 1
    bench.bench.batch.start(bench.item.path.parent, tmp_path / "out")
    bench.settle()
    assert (tmp_path / "out/points/spots 0.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()


def test_a_boundary_models_regions_are_edited_and_exported_alike(bench, tmp_path, answer):
    quick_model("boundaries").save(tmp_path / "model.boostviz")
    pixels, (disc, *_), _ = discs(5)
    bench.open(write_picture(tmp_path / "images" / "a.png", pixels))
    bench.open(tmp_path / "model.boostviz")
    bench.press(bench.dock.outlines.shown)
    bench.settle()
    count, slider = len(bench.frame.points), bench.dock.outlines.level
    for level, expected in (100, 1), (slider.value(), count):
        slider.setValue(level)
        bench.settle()
        assert len(bench.frame.points) == expected
    assert label_at(bench, disc) != label_at(bench, disc + (12, 0))
    inside = np.argmin([label_at(bench, disc + (k, 0)) == label_at(bench, disc) for k in range(13)])
    across = disc + (inside, 0)
    assert use(bench, "merge", across - (1, 0)) == count - 1  # one click, on the border
    assert label_at(bench, disc) == label_at(bench, across)
    answer(tmp_path / "a.tif")
    bench.export("Label image")
    bench.bench.batch.start(tmp_path / "images", tmp_path / "out", ("labels",))
    bench.settle()
    for name in ("a.tif", "out/labels/a.tif"):
        written = tifffile.imread(tmp_path / name)
        np.testing.assert_array_equal(written, bench.viewer.layers["outlines"].data)
    assert use(bench, "split", (2, 28.0), (28, 28), (28.0, 2)) >= count  # both ends stop short
    assert label_at(bench, (25, 25)) != label_at(bench, (31, 31))
    assert bench.viewer.layers["outlines"].data.all()
    bench.press(bench.dock.outlines.teach)
    bench.settle()
    taught = bench.item.annotation("boundaries")
    assert taught.boundaries[0, 3, 27:30].any() and taught.labelled[3, 3]
    assert taught.labelled[tuple(np.int32(across))] and not taught.boundaries[0, *np.int32(across)]

    before = bench.viewer.layers["outlines"].data.copy()
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    bench.files.start_afresh()
    bench.open(tmp_path / "project")
    bench.session.table.change(guesses=True)
    bench.settle()
    np.testing.assert_array_equal(bench.viewer.layers["outlines"].data, before)
    assert not (bench.item.corrections.drawn or bench.item.corrections.erased)  # as of objects


@pytest.mark.parametrize(
    "window", [Window(0, 0, 60, 80), Window(7, 13, 52, 71), Window(5, 5, 20, 25)]
)
def test_a_window_of_outlines_is_the_label_image_at_a_stride(window, monkeypatch):
    monkeypatch.setattr(pictures, "_SIDE", 24)
    labels = np.random.default_rng(0).permutation(48).reshape(6, 8).repeat(10, 0).repeat(10, 1)
    outlines = outlines_of(labels)
    columns = {"id": list(outlines), "outline": np.array([*outlines.values()], object)}
    found = Detections([one.centre for one in outlines.values()], np.ones(47), columns)
    picture, _ = pictures.outline_picture(found, window)
    stride = picture.scale[0]
    expected = found.label_image(as_image(labels))[window.slices][::stride, ::stride]
    np.testing.assert_array_equal(picture.values, expected)
