"""Steering training, without a viewer."""

import numpy as np
import pytest

import boostviz
from boostviz.data.project import Entry, Marks
from napari_boostviz.state.images import Item
from napari_boostviz.state.run import Run
from napari_boostviz.state.session import examples_of
from tests.learning.test_any_round import finished_run
from tests.plugin.driver import busy_lanes, wait_until
from tests.plugin.inspector.visitor import Visitor
from tests.plugin.scenes import SIZE, spots


@pytest.fixture
def runs(session):
    pixels, centres = spots()
    marks = Marks(objects=boostviz.ObjectAnnotation(points=centres, complete=True))
    session.images.add([Item(Entry(boostviz.as_image(pixels), marks=marks))])
    session.change_settings(size=SIZE, rounds=8, draws=500)
    return session.runs


def settle(session):
    wait_until(lambda: not busy_lanes(session.worker))
    assert session.problems == []


def steps(run):
    return [(one.step, one.loss) for one in run.rounds]


def test_pausing_and_resuming_gives_the_rounds_of_a_script(session, runs):
    session.change_settings(rounds=40)
    runs.changed.connect(lambda: runs.current and runs.pause())
    session.train()
    settle(session)
    assert runs.state == "paused"
    assert 0 < runs.round < 40
    runs.resume()
    settle(session)
    script = boostviz.start_training(examples_of(session.images.items, "objects"), session.settings)
    script.run()
    assert runs.state == "idle"
    assert steps(runs.current) == steps(script)


def test_pausing_before_training_has_begun(session, runs):
    session.worker.run("training", lambda: None, delay=60)  # holds the lane
    session.train()
    runs.pause()
    runs.resume()
    settle(session)
    assert len(runs.current.rounds) == 8


def test_stop_keeps_the_rounds_so_far(session, runs):
    session.change_settings(rounds=10_000)
    runs.changed.connect(lambda: runs.current and runs.stop())
    session.train()
    settle(session)
    assert runs.state == "idle"
    assert 0 < len(runs.current.final.rounds) < 10_000


def test_more_keep_and_continue(session, runs):
    session.train()
    settle(session)
    first = steps(runs.current)
    runs.train_more(4)
    settle(session)
    assert len(runs.current.rounds) == 12
    assert steps(runs.current)[:8] == first
    runs.choose_round(3)
    runs.keep_round()
    settle(session)
    assert len(runs.current.final.rounds) == len(runs.model.rounds) == 3
    kept = runs.current.rounds[:3]
    runs.continue_from_round()
    settle(session)
    assert runs.current.rounds[:3] == kept
    assert len(runs.current.rounds) == 12


def test_a_chosen_round_stays_on_show_while_training_goes_on(session, runs):
    session.change_settings(rounds=10_000)
    session.train()
    wait_until(lambda: runs.round > 2)
    runs.choose_round(2)
    seen = len(runs.current.rounds)
    wait_until(lambda: len(runs.current.rounds) > seen)
    assert runs.round == len(runs.model.rounds) == 2


def test_live_mode_retrains_after_marks_but_not_after_corrections(session, runs):
    item = session.images.items[0]
    session.set_live(True)
    for _ in range(3):
        session.images.annotate(item, objects=item.objects.joined(boostviz.ObjectAnnotation()))
    settle(session)
    assert [run.name for run in runs.all] == ["Run 1 (default)"]
    session.images.annotate(item, corrections=item.corrections.add((5, 5)))
    settle(session)
    assert len(runs.all) == 1


def test_live_mode_does_not_nag_about_too_few_marks(session, runs):
    news = []
    runs.failed.connect(news.append)
    session.set_live(True)
    marks = boostviz.ObjectAnnotation(confuser_points=np.array([[20.0, 20.0]]))
    session.images.annotate(session.images.items[0], objects=marks)
    settle(session)
    assert "No object" in news[0]


def test_runs_wait_while_the_other_task_is_chosen(session, runs):
    session.train()
    settle(session)
    run = runs.current
    session.set_task("boundaries")
    assert runs.model is None
    session.set_task("objects")
    assert runs.current is run


def test_the_size_and_class_name_outlast_a_change_of_preset(session):
    session.change_settings(size=20, class_name="cell", rounds=7)
    session.set_preset("beamer")
    assert (session.size, session.classes.current.name) == (20, "cell")
    assert session.settings.rounds == boostviz.PRESETS["objects"]["beamer"].rounds


def test_another_round_has_its_own_threshold_and_none_of_the_kept_figures():
    training = finished_run("objects")
    run = Run("run", training, training.snapshot(), training.finish(5))
    assert run.model_at(5).held_out is run.final.held_out is not None
    for number in (1, 12):
        model = run.model_at(number)
        assert (len(model.rounds), model.held_out) == (number, None)
        assert model.readout == training.rounds[number - 1].readout != run.final.readout
    run.readout = {"threshold": 0.9}
    assert run.model_at(1).threshold == 0.9


def test_the_brightness_setting_changes_the_model_on_show(session, runs):
    session.train()
    settle(session)
    dim = boostviz.as_image(session.images.current.image.read_stored() // 4)
    session.change_settings(brightness="shared")
    settle(session)
    assert runs.model.matched(dim).value_range[1] > 2 * dim.value_range[1]
    session.change_settings(brightness="own")
    settle(session)
    assert runs.current.model_at().matched(dim).value_range == dim.value_range


def test_clicks_alone_train_at_the_size_shown_and_claim_no_accuracy(bench, folder):
    bench.open(folder)
    bench.press(bench.dock.annotate.clicking)
    bench.key("Q")
    for seed in range(2):
        for centre in spots(seed=seed)[1][:4]:
            bench.stroke(centre)
        bench.key("PageDown")
        bench.settle()
    shown, status = bench.session.size, bench.dock.footer.status
    assert bench.dock.annotate.size_title.text() == "Size (a guess)" and 8 <= shown <= 15
    model = bench.train(rounds=40, draws=500)
    assert model.size == shown and bench.dock.count.found.text() == "12 found"
    assert status.full_text == (
        "Finds 8 of your 8; missed objects and false alarms not checked yet."
    )
    assert status.text() == status.full_text and not len(bench.dock.study.curve.score.xData)
    bench.dock.train.threshold.slider.setValue(100)
    assert status.full_text.startswith("Finds 0 of your 8")
    assert "finds 0 of your 8" in Visitor(bench).open("accuracy").figures.text()
    bench.dock.annotate.length.setValue(16)
    assert bench.train(rounds=5).size == 16
