"""Starting from a ready-made model, and stepping through its outliner."""

import numpy as np
import pytest

import boostviz
from boostviz.inspection.rounds import RoundViewer
from boostviz.inspection.script import write_script
from tests.plugin.scenes import distances, spots


def offers_script(bench):
    menu = bench.dock.export.menu.menu()
    menu.aboutToShow.emit()
    return next(one for one in menu.actions() if "script" in one.text()).isEnabled()


def test_a_ready_made_model_counts_is_studied_and_learns_more(bench, monkeypatch, tmp_path):
    pixels, centres = spots((64, 96))
    bench.viewer.add_image(pixels)
    dock, runs, study = bench.dock, bench.session.runs, bench.session.study
    bench.choose(dock.train.ready_made, "Ready-made nucleus")
    bench.settle()
    ready, count = runs.model, dock.count.found.text()
    assert distances(bench.frame.points.points, centres).max() < 3
    assert dock.annotate.classes.cells[0].pick.text() == "nucleus"

    bench.reveal(dock.study)
    dock.study.part.setCurrentIndex(1)
    dock.study.part.activated.emit(1)
    dock.study.round.setValue(3)
    bench.key("Left")
    bench.settle()
    view = RoundViewer(bench.item.image).at(boostviz.outline_model(ready), 2)
    assert dock.study.rule.description.full_text == view.description
    np.testing.assert_allclose(bench.viewer.layers["confidence"].data, view.confidence.values)
    assert runs.model is ready and dock.count.found.text() == count
    study.choose_part(study.parts[0])

    monkeypatch.setattr("napari_boostviz.state.session._FURTHER_ROUNDS", 3)
    bench.key("Q")
    bench.stroke(centres[0])
    bench.press(dock.train.start)
    bench.settle()
    assert runs.current.name == "Run 1 (from nuclei)"
    assert len(runs.model.rounds) == len(ready.rounds) + 3
    runs.model.save(tmp_path / "further.boostviz")
    further = boostviz.load_model(tmp_path / "further.boostviz")
    with pytest.raises(boostviz.BoostvizError, match="went on from another"):
        write_script(tmp_path / "train.py", further.settings, tmp_path, further)
    assert not offers_script(bench)
    bench.press(dock.train.going_on)
    assert len(bench.train(rounds=2, size=12, draws=500).rounds) == 2
    assert offers_script(bench)
    runs.select(runs.all[0])
    assert runs.model.scorer is ready.scorer and not offers_script(bench)
