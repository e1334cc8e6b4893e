"""What the user decided reaches every output, and outlasts training and closing."""

import csv

import numpy as np
import pytest
from PIL import Image

import boostviz
from boostviz.cli.app import main
from boostviz.data.annotation_files import load_annotation
from tests.plugin.driver import wait_until
from tests.plugin.inspector.visitor import Visitor
from tests.plugin.scenes import SIZE, spots, train_on_spots
from tests.quick_models import quick_model


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def files(folder):
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(n): (folder / n).read_bytes() for n in names if not str(n).startswith(".")}


@pytest.fixture
def export(bench, answer, tmp_path):
    def export(title, name):
        answer(tmp_path / name)
        bench.export(title)
        return tmp_path / name

    return export


def apply_to(bench, folder, *out):
    panel = bench.dock.export.batch
    panel.out.line_edit.value, panel.folder.line_edit.value = "", ""
    panel.folder.value = folder
    for path in out:
        panel.out.value = path
    bench.press(panel.start)
    bench.settle()
    return panel.out.value


@pytest.fixture
def data_set(tmp_path):
    for seed in range(2):
        pixels, centres = spots(seed=seed)
        for part in ("images", "points"):
            (tmp_path / "set" / part / "day").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / f"set/images/day/{seed}.png")
        table = tmp_path / f"set/points/day/{seed}.csv"
        np.savetxt(table, centres[:, ::-1], "%g", ",", header="x,y", comments="")
    return tmp_path / "set"


def test_the_dock_the_command_and_a_script_write_the_same_bytes(
    bench, folder, tmp_path, export, monkeypatch
):
    bench.open(folder)
    first, second = train_on_spots(bench, spots()[1]).detect(bench.item.image).points[:2]
    bench.dock.train.threshold.slider.setValue(40)
    bench.press(bench.dock.correct.add)
    for place in ((32, 32), (64, 96)):
        bench.stroke(place)
        bench.settle()
    changes = bench.item.corrections.delete(first)
    bench.session.images.annotate(bench.item, corrections=changes)
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    assert bench.dock.count.found.text() == "13 found"

    table = export("Table", "dock/points/spots 0.csv").read_bytes()
    counts = export("Counts of all", "dock/counts.csv").read_bytes()
    written = files(apply_to(bench, folder, tmp_path / "dock"))
    assert (written["points/spots 0.csv"], written["counts.csv"]) == (table, counts)
    assert [row["count"] for row in rows(tmp_path / "dock/counts.csv")] == ["13", "12", "12"]
    assert boostviz.load_batch(tmp_path / "dock").threshold == 0.4

    project, model = str(tmp_path / "project"), str(export("Model", "model.boostviz"))
    monkeypatch.chdir(tmp_path)
    assert main(["detect", model, project, "-o", "command"]) == 0
    list(boostviz.run_batch(boostviz.load_model(model), [boostviz.load_project(project)], "script"))
    written.pop("points/.boostviz-outputs")
    assert files(tmp_path / "command") == files(tmp_path / "script") == written

    mask = load_annotation(export("Mask", "mask.png"), bench.item.image).mask == 1
    places = np.rint([first, second, (32, 32)]).astype(int)
    assert mask[tuple(places.T)].tolist() == [False, True, True]


def test_boundary_maps_are_the_batchs(bench, folder, tmp_path, export):
    model = quick_model("boundaries")
    model.save(tmp_path / "model.boostviz")
    bench.open(folder)
    bench.open(tmp_path / "model.boostviz")
    options = boostviz.BatchOptions(formats=("geotiff",))
    list(boostviz.run_batch(model, [bench.item.path], tmp_path / "out", options))
    for name in ("boundaries/spots 0.png", "geotiff/spots 0.tif"):
        assert export("Boundary map", name).read_bytes() == files(tmp_path / "out")[name]


def test_a_file_that_the_dialog_did_not_ask_about_is_kept(bench, folder, tmp_path, export):
    bench.open(folder)
    bench.key("Q")
    bench.stroke((20, 20))
    (tmp_path / "mine.png").write_text("mine")
    export("Your paint", "mine")
    assert (tmp_path / "mine.png").read_text() == "mine"
    assert bench.problems.pop().startswith("mine.png: exists")  # the pop-up has one short line
    problem = bench.dock.footer.problem
    assert problem.isVisible() and tmp_path.name in problem.text() and "Choose" in problem.text()


def test_a_verdict_holds_at_any_threshold_and_after_training(bench):
    model = bench.train(rounds=10)
    tab = Visitor(bench).open("review")
    index, card = next(
        (index, finding)
        for index, finding in enumerate(tab.review.findings)
        if finding.kind != "miss" and finding.confidence >= model.threshold
    )
    tab.gallery.setCurrentRow(index)

    def counted():
        bench.session.go_to(bench.session.images.item_of(card.image))
        bench.settle()
        return np.sum(
            np.linalg.norm(bench.frame.points.points - card.point, axis=1) < model.size / 3
        )

    tab.accept()
    for threshold in (100, 1):
        bench.dock.train.threshold.slider.setValue(threshold)
        assert counted() == 1
    bench.train(rounds=10)
    assert counted() == 1
    tab.gallery.setCurrentRow(index)
    tab.reject()
    assert counted() == 0


def test_the_users_threshold_outlasts_training_and_reopening(bench, folder, tmp_path):
    bench.open(folder)
    tuned = train_on_spots(bench, spots()[1]).threshold
    bench.dock.train.threshold.slider.setValue(61)
    assert bench.train(rounds=25).threshold == 0.61
    assert "yours" in bench.dock.train.threshold.text.text()
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    bench.files.start_afresh()
    bench.open(tmp_path / "project")
    bench.press(bench.dock.train.threshold.reset)
    assert bench.session.runs.model.threshold == tuned
    bench.dock.train.threshold.slider.setValue(61)
    bench.open(tmp_path / "project")
    bench.session.set_live(True)
    bench.key("W")
    bench.stroke((32, 32))
    wait_until(lambda: bench.session.runs.all[-1].live and bench.session.runs.state == "idle")
    assert bench.session.runs.model.threshold == 0.61


def test_a_model_trained_without_painting_is_recovered(bench, data_set):
    bench.open(data_set)
    model = bench.train(rounds=10, size=SIZE, draws=500)
    bench.choose(bench.dock.images.open, "Close everything")
    bench.settle()
    bench.press(bench.dock.banner.buttons[0])
    bench.settle()
    assert len(bench.session.runs.model.rounds) == len(model.rounds)


def test_a_paused_run_is_recovered(bench, data_set):
    bench.open(data_set)
    bench.session.change_settings(rounds=5000, size=SIZE, draws=500)
    bench.press(bench.dock.train.start)
    wait_until(lambda: bench.session.runs.model)
    bench.press(bench.dock.train.pause)
    rounds = len(bench.session.runs.model.rounds)
    bench.choose(bench.dock.images.open, "Close everything")
    bench.settle()
    bench.press(bench.dock.banner.buttons[0])
    bench.settle()
    assert len(bench.session.runs.model.rounds) == rounds


def test_results_stay_out_of_the_data_set(bench, data_set):
    bench.open(data_set)
    bench.train(rounds=10, size=SIZE, draws=500)
    out = apply_to(bench, data_set / "images" / "day")
    assert out == data_set / "images-day-results" and (out / "counts.csv").is_file()
    assert [len(one.annotation.points) for one in boostviz.load_dataset(data_set)] == [12, 12]


def test_settings_outlast_a_look_at_the_other_task(bench):
    bench.session.change_settings(size=17, class_name="seal")
    for task in ("boundaries", "objects"):
        bench.session.set_task(task)
    assert (bench.session.size, bench.session.classes.current.name) == (17, "seal")


def test_a_stray_click_leaves_no_region(bench, folder, export):
    bench.open(folder)
    train_on_spots(bench, spots()[1])
    bench.press(bench.dock.correct.region)
    bench.stroke((32, 96))
    bench.settle()
    bench.stroke((2, 2), (30, 30), (64, 64))
    bench.settle()
    assert len(bench.item.marks.polygons) == len(bench.viewer.layers["count in region"].data) == 1
    (region,) = rows(export("Counts by region", "regions.csv"))
    assert (region["image"], region["region"], region["count"]) == ("spots 0", "1", "4")
