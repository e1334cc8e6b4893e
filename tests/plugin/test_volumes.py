"""Volumes in the dock."""

import csv

import numpy as np
import pytest

from boostviz import Corrections, Detections, ObjectAnnotation
from boostviz.data.annotations.outline import Outline
from boostviz.inspection.volume_counts import correct_volume
from napari_boostviz.layers.outlines import OUTLINES
from napari_boostviz.layers.volume import OBJECTS
from napari_boostviz.state.exports import EXPORTS, export
from napari_boostviz.state.outline_editing import edited, stroke_outline
from tests.volumes.balls import CENTRES, SIZE, ball_labels, picture, save

LABELS = ball_labels()


def go_to_plane(bench, z):
    bench.dock.volume.plane.setValue(z)
    bench.settle()
    assert bench.item.image.z == z


def test_marks_in_two_planes_count_the_volume_and_show_it_in_3d(bench, tmp_path):
    dock, overlays, session = bench.dock, bench.overlays, bench.session
    bench.open(save(tmp_path / "balls.tif", picture(LABELS)))
    assert bench.item.image.z == len(LABELS) // 2
    for z in (7, 14):
        go_to_plane(bench, z)
        points = CENTRES[np.unique(LABELS[z])[1:] - 1, 1:]
        session.images.annotate(bench.item, objects=ObjectAnnotation(points=points, complete=True))
    session.table.change(guesses=True)
    bench.train(12, size=SIZE)
    assert (dock.count.found.text(), dock.count.found_note.full_text) == (
        "5 found",
        "in this volume",
    )
    assert len(overlays.get("detections").data) < 5
    assert np.mean((overlays.get(OUTLINES).data > 0) == (LABELS[14] > 0)) > 0.97
    bench.press(dock.outlines.shown)
    assert not overlays.get(OUTLINES).visible
    bench.press(dock.outlines.shown)
    bench.settle()
    far = np.abs(bench.frame.points.columns["z"] - 14).argmax()
    session.table.select(bench.frame.points.points[far])
    assert not any(layer.visible for layer in bench.viewer.layers if "selected" in layer.name)

    # The ball in this plane touches the one above it.
    for tool, z, count in (("merge", 11, 4), ("split", 10, 5), ("delete", 7, 4)):
        go_to_plane(bench, z)
        bench.press(dock.outlines.tools[tool])
        bench.stroke((14, 15))
        bench.settle()
        assert dock.count.found.text() == f"{count} found"
    for z, count in ((7, 5), (10, 4), (11, 5)):
        session.history.undo()
        bench.settle()
        assert (bench.item.image.z, dock.count.found.text()) == (z, f"{count} found")
    go_to_plane(bench, 14)

    layer = overlays.get("detections")
    layer.selected_data = {int(np.linalg.norm(layer.data - (14, 15), axis=1).argmin())}
    layer.remove_selected()
    bench.settle()
    go_to_plane(bench, 6)
    assert dock.count.found.text() == "4 found"
    assert np.linalg.norm(overlays.get("detections").data - (14, 14), axis=1).min() < 2
    export(session, EXPORTS["Counts of all images"], tmp_path / "counts.csv")
    bench.settle()
    [row] = csv.DictReader((tmp_path / "counts.csv").read_text("utf-8-sig").splitlines())
    assert (row["count"], row["deleted"]) == ("4", "1")

    bench.press(dock.volume.in_3d)
    bench.settle()
    assert not dock.outlines.tools["split"].isEnabled()
    objects = overlays.get(OBJECTS)
    assert bench.viewer.dims.ndisplay == 3 and objects.data.shape == LABELS.shape
    assert objects.scale == pytest.approx((1.5, 1, 1)) and len(np.unique(objects.data)) == 5
    assert all(layer.ndim == 3 for layer in bench.viewer.layers if layer.visible)
    bench.viewer.dims.ndisplay = 2
    bench.settle()
    assert overlays.get(OBJECTS) is None and overlays.anchor.visible
    assert not dock.volume.in_3d.isChecked()

    assert dock.check.isHidden() and dock.images.names.currentText() == "1/1  balls"
    session.runs.choose_round(3)
    bench.settle()
    assert dock.count.found_note.full_text == "in this plane only"
    session.table.change(guesses=False)

    bench.files.start_afresh()
    session.train()  # with nothing open, which is no work to recover
    bench.settle()
    assert "nothing to train on" in bench.problems.pop()
    bench.files.start_afresh()
    bench.settle()
    assert dock.banner.text.text().endswith(": balls.")


def test_brushes_change_one_plane_and_a_line_cuts_through_all():
    cube = Outline((2, 10, 10), np.ones((4, 10, 10), bool))
    found = Detections([(14.5, 14.5)], [0.9], {"z": [3.5], "outline": [cube]})

    def voxels_after(tool, *path):
        flat = stroke_outline(np.array(path, float), 1, (40, 40))
        stroke = Outline((3, *flat.origin), flat.pixels[None])
        edits = edited(tool, Corrections(), found, np.insert(path, 0, 3.0, axis=1), stroke, "")
        shown = correct_volume(found, [Corrections(volume=edits)], 10, 4)
        return sorted(outline.pixels.sum() for outline in shown.outlines)

    assert voxels_after("repaint", (15, 15), (15, 24)) == [405]
    assert voxels_after("trim", (10, 5), (10, 24)) == [390]
    assert voxels_after("split", (12, 5), (12, 24)) in ([80, 320], [120, 280])


def test_a_layer_of_unnamed_planes_is_asked_about(bench):
    dock = bench.dock
    bench.viewer.add_image(picture(LABELS[4:10]), name="balls", scale=(3, 1, 1))
    bench.settle()
    assert "does not say" in dock.banner.text.text() and dock.volume.isHidden()
    bench.press(dock.banner.buttons[0])
    bench.settle()
    assert dock.banner.isHidden() and bench.item.image.volume.shape == (6, 64, 64)
    go_to_plane(bench, 4)
    assert bench.viewer.dims.current_step[0] == 4
    bench.viewer.dims.ndisplay = 3
    bench.settle()
    assert bench.overlays.get("grey in 3-D").scale == pytest.approx((3, 1, 1))
    bench.press(dock.volume.in_3d)
    bench.settle()
    assert bench.viewer.layers["balls"].visible and bench.item.image.z == 4
