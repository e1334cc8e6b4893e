"""One clear message, no hang, and no lost paint."""

import threading

import napari
import numpy as np
import pytest

import boostviz
from boostviz import Label
from boostviz.data.project_folder import load_project
from boostviz.data.project_folder.autosave import recoverable
from boostviz.learning.training import Training
from napari_boostviz.launch import show_dock
from napari_boostviz.workbench import Workbench
from tests.plugin.driver import Driver, wait_until
from tests.plugin.scenes import SIZE, spots, train_on_spots

DOCK_IN_SIGHT = Workbench.dock_in_sight  # which the `bench` fixture replaces


def only_problem(bench):
    (problem,) = bench.problems
    bench.problems.clear()
    assert "\n" not in problem
    assert bench.session.runs.state == "idle"
    return problem


@pytest.fixture
def centres(bench):
    pixels, centres = spots()
    bench.viewer.add_image(pixels, name="spots")
    bench.settle()
    return centres


def test_training_needs_an_object_but_no_background(bench, centres):
    bench.train(size=SIZE)
    assert "nothing to train on" in only_problem(bench)
    bench.key("W")
    bench.stroke((32, 10), (32, 90))
    bench.train()
    assert "No object is marked" in only_problem(bench)
    bench.key("Q")
    bench.bench.marks.paint.layer.fill((32, 30), Label.OBJECT)
    bench.settle()
    bench.train()
    assert not bench.problems and bench.session.runs.model
    assert bench.item.objects.mask[32, 30] == Label.OBJECT


def test_a_problem_pops_up_only_if_the_dock_cannot_show_it(bench, centres, monkeypatch):
    monkeypatch.setattr(Workbench, "dock_in_sight", DOCK_IN_SIGHT)
    bench.train(size=SIZE)
    assert not bench.problems
    assert "nothing to train on" in bench.dock.footer.problem.text()
    bench.dock.hide()
    bench.session.failed.emit("Unseen.")
    bench.dock.show()
    assert only_problem(bench) == "Unseen."


def test_an_exception_in_the_worker(bench, centres, monkeypatch):
    def broken(_training):
        yield boostviz.Progress("about to fail")
        raise RuntimeError("broken")

    with monkeypatch.context() as patch:
        patch.setattr(Training, "__iter__", broken)
        assert train_on_spots(bench, centres) is None
    assert "RuntimeError" in only_problem(bench)
    assert bench.train() is not None


def test_deleting_every_layer_during_training(bench, centres):
    train_on_spots(bench, centres, rounds=2)
    bench.key("R")
    bench.stroke((32, 20), (32, 40))
    bench.session.change_settings(rounds=10_000)
    bench.press(bench.dock.train.start)
    wait_until(lambda: bench.frame and len(bench.frame.model.rounds) > 2)
    bench.viewer.layers.clear()
    wait_until(
        lambda: {"spots", "paint", "detections"} <= {one.name for one in bench.viewer.layers}
    )
    bench.press(bench.dock.train.stop)
    bench.settle()
    assert bench.viewer.layers["paint"].data[32, 30] == Label.CONFUSER
    assert bench.session.runs.current.final is not None


def test_a_deleted_paint_layer_comes_back_with_the_brush(bench, centres):
    bench.key("Q")
    bench.stroke(centres[0])
    bench.viewer.layers.remove("paint")
    bench.key("W")
    assert bench.viewer.layers["paint"].data[tuple(centres[0].astype(int))] == Label.OBJECT


def test_closing_the_dock_or_the_window_during_training(bench):
    other = Driver(napari.Viewer())
    pixels, centres = spots()
    other.viewer.add_image(pixels, name="spots")
    other.settle()
    train_on_spots(other, centres, rounds=2)
    other.session.change_settings(rounds=10_000)
    other.press(other.dock.train.start)
    wait_until(lambda: other.session.runs.round > 2)
    other.viewer.window.remove_dock_widget(other.dock)
    assert show_dock(other.viewer).train.stop.isEnabled()
    other.key("R")
    other.stroke((32, 20), (32, 40))
    other.viewer.close()
    wait_until(lambda: "training" not in [thread.name for thread in threading.enumerate()])
    (recovery,) = recoverable()
    (entry,) = load_project(recovery.folder).entries
    assert entry.load_marks().objects.mask[32, 30] == Label.CONFUSER
    np.testing.assert_array_equal(entry.load_image().read_stored()[..., 0], pixels)


def test_a_model_for_other_channels_says_so_once(bench, centres):
    train_on_spots(bench, centres)
    bench.viewer.add_image(np.random.default_rng(0).random((64, 64, 3)), name="colour")
    bench.settle()
    bench.key("Left")
    bench.settle()
    assert "3 channel" in only_problem(bench)
    assert "detections" not in bench.viewer.layers


@pytest.mark.parametrize("name", ["cut.png", "cut.tif", "cut.boostviz", "lone.seg"])
def test_a_bad_file_is_one_notification_and_changes_nothing(bench, centres, tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89PNG\r\n")
    item = bench.item
    bench.open(tmp_path / name)
    assert name in only_problem(bench)
    assert bench.item is item
    assert bench.session.images.items == [item]
