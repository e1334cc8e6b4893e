"""A learner that boostviz knows nothing about, in the dock and in every tab."""

import numpy as np
import pytest

from boostviz import ObjectAnnotation
from boostviz.inspection.details import node_image
from boostviz.inspection.rounds import RoundViewer
from tests.extending import outside_learner, passing_registrations
from tests.plugin.scenes import SIZE, spots


@pytest.fixture
def blurs(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with passing_registrations():
        outside_learner()
        yield
        bench.session.set_preset("default")


def test_an_outside_learner_shows_in_the_inspector(bench, visitor, folder, blurs):
    bench.open(folder / "spots 0.png")
    centres = spots()[1]
    marks = ObjectAnnotation(points=centres, complete=True)
    bench.session.images.annotate(bench.item, objects=marks)
    bench.session.set_preset("blurs")
    model = bench.train(rounds=12, size=SIZE)
    assert len(bench.frame.points) == len(centres)

    assert visitor.open("timeline").rounds.rows[0].description.startswith("blur ")
    tab = visitor.open("round")
    visitor.click(tab.graph, tab.graph.mapFromScene(tab.graph.boxes[0].center()))
    expected = node_image(RoundViewer(bench.item.image).at(model), 0).values
    np.testing.assert_array_equal(bench.overlays.get("round feature").data, expected)
    assert visitor.open("explain").table.item(0, 1).text().startswith("blur ")
    assert "no needles" in visitor.open("needles").notice.text()
    assert "Nothing to review" in visitor.open("review").status.text()
