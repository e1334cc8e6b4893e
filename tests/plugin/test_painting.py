"""Painting, training and looking, with real mouse and key events."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QScrollBar

import boostviz
from boostviz import Label
from boostviz.data.samples import sample_folder
from boostviz.inspection.rounds import RoundViewer
from boostviz.objects.centres import object_centres
from tests.plugin.driver import wait_until
from tests.plugin.scenes import SIZE, spots, train_on_spots


@pytest.fixture
def centres(bench):
    pixels, centres = spots()
    bench.viewer.add_image(pixels, name="spots")
    bench.settle()
    bench.session.change_settings(size=SIZE)
    return centres


def test_cars_painted_on_one_image_are_found_on_another(bench):
    avenue, crossing = boostviz.load_dataset(sample_folder("cars"))
    bench.viewer.add_image(avenue.image.read_stored(), name="avenue")
    bench.settle()
    bench.dock.annotate.length.setValue(34)
    bench.press(bench.dock.annotate.classes.cells[0].pick)
    for car in object_centres(avenue.annotation, 34)[::2]:
        bench.stroke(car)
    bench.key("W")
    background = np.asarray(avenue.annotation.mask) == Label.BACKGROUND
    for row in range(15, background.shape[0], 40):
        ends = np.flatnonzero(np.diff(background[row], prepend=False, append=False)).reshape(-1, 2)
        for left, right in ends[np.ptp(ends, axis=1) > 50]:
            bench.stroke((row, left + 8), (row, right - 8))
    assert set(np.unique(bench.item.objects.mask)) == {0, Label.OBJECT, Label.BACKGROUND}
    assert not bench.item.objects.complete

    model = bench.train(rounds=60)
    for name in ("weights", "weak hypothesis"):
        bench.press(bench.dock.study.parts[name])
    bench.key("Left")
    bench.settle()
    number = len(model.rounds) - 1
    view = RoundViewer(bench.item.image, annotation=bench.item.objects).at(model, number)
    assert bench.dock.study.round.value() == number
    assert bench.dock.study.rule.description.full_text == view.description
    layers = bench.viewer.layers
    np.testing.assert_allclose(layers["confidence"].data, view.confidence.values, atol=1e-4)
    np.testing.assert_allclose(layers["weights"].data, view.weights.values, atol=1e-2)
    np.testing.assert_array_equal(layers["weak hypothesis"].data, view.weak.values)
    assert bench.bench.tools.current == "background"
    assert layers.index("confidence") < layers.index("paint") < layers.index("weights")
    assert all(word in bench.legend for word in ("confidence", "weights", "votes for", "found"))
    layers["weights"].visible = False
    assert "weights" not in bench.legend

    bench.viewer.add_image(crossing.image.read_stored(), name="crossing")
    bench.settle()
    found, cars = layers["detections"].data, object_centres(crossing.annotation, 34)
    shown = boostviz.evaluate_objects([boostviz.Detections(found, np.ones(len(found)))], [cars], 12)
    assert shown["precision"] > 0.75 and shown["recall"] > 0.5
    # In an unlike scene many cars lie near the threshold, so the ranking is the steadier check.
    ranked = model.detect(crossing.image, threshold=0.02)
    assert boostviz.evaluate_objects([ranked], [cars], 12)["best_f1"] > 0.75
    assert bench.dock.count.found.text() == f"{len(found)} found"


def test_each_brush_has_a_key_and_undo_reaches_the_annotation(bench, centres):
    for key, label, row in (("Q", 1, 10), ("W", 2, 40), ("R", 3, 70)):
        bench.key(key)
        bench.stroke((row, 10), (row, 50))
        assert (bench.item.objects.mask[row, 12:48] == label).all()
    assert bench.dock.annotate.tools["third"].isChecked()
    bench.key("E")
    bench.stroke((40, 30))
    assert bench.item.objects.mask[40, 30] == 0
    bench.key("Z", Qt.KeyboardModifier.ControlModifier)
    assert bench.item.objects.mask[40, 30] == Label.BACKGROUND
    bench.press(bench.dock.annotate.complete)
    assert bench.item.objects.complete


def test_clicks_mark_points_and_the_eraser_takes_them(bench, centres):
    bench.press(bench.dock.annotate.clicking)
    bench.key("Q")
    for centre in centres[:3]:
        bench.stroke(centre)
    bench.key("R")
    bench.stroke((50, 100))
    bench.stroke((-5, 20))
    np.testing.assert_allclose(bench.item.objects.points, centres[:3], atol=0.5)
    np.testing.assert_allclose(bench.item.objects.confuser_points, [(50, 100)], atol=0.5)
    bench.key("E")
    bench.stroke(centres[1])
    np.testing.assert_allclose(
        bench.viewer.layers["marked points"].data[:2], centres[[0, 2]], atol=0.5
    )
    assert bench.item.objects.mask is None


def test_the_size_is_a_circle_round_a_mark_that_follows_its_box(bench, centres):
    bench.dock.annotate.length.setValue(20)
    assert bench.session.settings.size == 20 and "object size" not in bench.viewer.layers
    bench.key("Q")
    for centre in centres[[0, 5]]:
        bench.stroke(centre)
    bench.settle()
    dashes = bench.viewer.layers["object size"].data[:, 0]
    np.testing.assert_allclose(np.linalg.norm(dashes - centres[5], axis=1), 10, atol=1)
    assert bench.dock.annotate.tally.full_text.startswith("2 marked on 1 of 1 image. About 23 more")


def test_the_threshold_and_the_locator_move_the_points(bench, centres):
    model = train_on_spots(bench, centres)
    section, shown = bench.dock.train.threshold, bench.viewer.layers["detections"]
    np.testing.assert_allclose(shown.data, model.detect(bench.item.image).points, atol=0.05)
    assert len(shown.data) == len(centres)
    section.slider.setValue(100)
    bench.settle()
    assert bench.dock.count.found.text() == "0 found"
    section.slider.setValue(30)
    for kind, choice in bench.dock.study.locators.kinds.items():
        bench.press(choice)
        bench.dock.study.locators.width_slider.setValue(15)
        bench.settle()
        chosen = bench.session.runs.model
        assert (chosen.locator.kind, chosen.locator.width, chosen.threshold) == (kind, 0.15, 0.3)
        assert len(shown.data) == len(chosen.detect(bench.item.image))
    bench.press(section.reset)
    assert bench.session.runs.model is model


def test_detections_can_be_added_moved_and_deleted(bench, centres):
    train_on_spots(bench, centres)
    section = bench.dock.correct
    bench.press(section.add)
    bench.stroke((32, 32))
    bench.settle()
    bench.press(section.select)
    bench.stroke(centres[0], centres[0] + 1, centres[0] + (0, 7))
    bench.settle()
    bench.stroke(centres[5])
    bench.key("Delete")
    bench.settle()
    expected = {"count": len(centres), "added": 1, "moved": 1, "deleted": 1}
    assert expected.items() <= bench.frame.points.tally().items()
    assert bench.dock.count.found.text() == f"{len(centres)} found"
    assert bench.dock.count.found_note.full_text.endswith("(1 added, 1 moved, 1 deleted)")
    bench.train(rounds=24)
    assert expected.items() <= bench.frame.points.tally().items()


def test_a_region_gets_its_count_and_density(bench, centres):
    train_on_spots(bench, centres)
    bench.press(bench.dock.correct.region)
    bench.stroke((1, 1), (20, 20), (64, 64))
    bench.settle()
    (region,) = bench.bench.regions.counts
    assert region.total == 4
    assert region.density == pytest.approx(4e6 / 63**2, rel=0.05)
    assert ">4</b> in region 1" in bench.bench.region_badges.badges[0].text()
    assert bench.bench.region_badges.badges[0].y() >= bench.bench.legend.height()
    assert bench.dock.correct.region_counts.full_text.startswith("Region 1: 4 (")


def test_painting_goes_on_during_training(bench, centres):
    train_on_spots(bench, centres, rounds=2)
    bench.session.change_settings(rounds=10_000)
    bench.key("R")
    bench.press(bench.dock.train.start)
    wait_until(lambda: bench.frame and len(bench.frame.model.rounds) > 2)
    bench.stroke((32, 20), (32, 40))
    bench.press(bench.dock.train.pause)
    assert bench.dock.train.pause.text() == "Resume"
    bench.press(bench.dock.train.stop)
    bench.settle()
    assert bench.item.objects.mask[32, 30] == Label.CONFUSER
    assert bench.session.runs.current.training.examples[0].annotation.mask is None


@pytest.mark.parametrize("task", ["objects", "boundaries"])
def test_the_dock_fits_a_small_screen_and_explains_itself(bench, task):
    bench.session.set_task(task)
    bench.settle()
    assert bench.window.width() <= 1366 and bench.window.height() <= 768
    for page in bench.dock.steps.pages.values():
        bench.reveal(page.widget())
        bench.settle()
        assert page.verticalScrollBar().maximum() == page.horizontalScrollBar().maximum() == 0
    for widget in bench.dock.findChildren((QAbstractButton, QAbstractSlider, QComboBox)):
        assert widget.toolTip() or isinstance(widget, QScrollBar) or not widget.isVisible()


def test_the_form_follows_the_fields_of_every_preset(bench):
    form = bench.dock.train.form
    bench.reveal(form)
    for task, presets in boostviz.PRESETS.items():
        bench.session.set_task(task)
        for name, settings in presets.items():
            bench.session.set_preset(name)
            assert set(type(settings).model_fields) - set(form.fields) <= {
                "preset",
                "size",
                "class_name",
                "class_sizes",
                "channels",
                "extra_channels",
            }
            for field, widget in form.fields.items():
                value = getattr(settings, field)
                shown = tuple(widget.value) if isinstance(value, tuple) else widget.value
                assert widget.native.text() == "automatic" if value is None else shown == value
                assert widget.native.toolTip()
            form.fields["rounds"].native.setValue(7)
            assert bench.session.settings == settings.changed(rounds=7)
    bench.press(bench.dock.train.settings.button)
