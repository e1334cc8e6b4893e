"""Operators, channels and learners from outside the package."""

import numpy as np
import pytest

import boostviz
from boostviz import BoostvizError, BoundaryAnnotation, Example, ObjectAnnotation, as_image
from boostviz.features import channels
from boostviz.features.grammar import operators
from tests.extending import PAGE, examples_of, outside_learner, passing_registrations, run_examples
from tests.quick_models import SIZE, discs


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with passing_registrations():
        yield


def test_the_documented_operator_and_channel_are_learned_saved_and_loaded():
    script = run_examples(examples_of(PAGE))
    model, image = script["model"], script["examples"][0].image
    used = {node.name for entry in model.rounds for node in entry.weak.program.nodes}
    assert {"localRange", "saturation"} <= used
    assert len(script["found"]) > 0
    assert np.array_equal(script["found"].points, model.detect(image).points)

    del operators.OPERATORS["localRange"]
    with pytest.raises(BoostvizError, match="localRange.*register_operator"):
        boostviz.load_model("extended.boostviz")
    channels._EXTRA_CHANNELS.clear()
    with pytest.raises(BoostvizError, match="saturation.*register_channel"):
        boostviz.load_model("extended.boostviz")
    del boostviz.PRESETS["objects"]["blurs"]
    with pytest.raises(BoostvizError, match="blurs.*register_preset"):
        boostviz.load_model("blurs.boostviz")


def register_for_boundaries(script):
    """The same scorer and weak learner, with only the pool made anew."""

    class Lines(boostviz.BoundaryMethod):
        prepare, restore = script["BlurMethod"].prepare, script["BlurMethod"].restore

        def pool(self, scorer, run):
            parts = []
            for patch in run:
                scene = scorer.scene(patch.image, boostviz.Grid(patch.image.shape), patch.window)
                weights = [part.ravel() for part in self.targets(scene, patch.whole)]
                places = np.insert(np.argwhere(scene.valid), 0, patch.example, axis=1)
                parts.append((*weights, places, scene.features.reshape(-1, 3)))
            positive, *rest = map(np.concatenate, zip(*parts, strict=True))
            return script["BlurPool"](np.zeros((len(positive), 1), np.float32), positive, *rest)

    boostviz.register_preset("blurs", Lines, boostviz.BoundarySettings(rounds=20))


def example_for(task, seed):
    pixels, centres, _ = discs(seed)
    if task == "objects":
        return Example(as_image(pixels), ObjectAnnotation(points=centres, complete=True, size=SIZE))
    lines = np.zeros((64, 64), bool)
    lines[10 + 9 * seed] = lines[:, 50 - 7 * seed] = True
    return Example(as_image(np.uint8(40 + 200 * lines)), BoundaryAnnotation(lines[None]))


@pytest.mark.parametrize("task", ["objects", "boundaries"])
def test_an_outside_learner_trains_saves_loads_and_is_inspected(task):
    register_for_boundaries(outside_learner())
    trained = boostviz.train([example_for(task, 0)], "blurs", [example_for(task, 1)])
    assert trained.held_out.score > 0.9
    trained.save("mine.boostviz")
    model, new = boostviz.load_model("mine.boostviz"), example_for(task, 2)
    assert (model.readout, model.task) == (trained.readout, task)

    view = boostviz.RoundViewer(new.image, annotation=new.annotation).at(model)
    assert np.mean(view.outcomes.outcome == 1) > 0.9
    assert boostviz.round_details(view).nodes[0].label == view.description
    assert boostviz.class_histograms(view).objects.sum() > 0
    why = boostviz.explain(model, new.image, view.points[0])
    assert why.margin == pytest.approx(sum(entry.amount for entry in why.influences))
    assert why.influences[0].name.startswith("blur ")
    boostviz.write_report("report.html", model, [new])


def test_a_preset_cannot_take_over_the_settings_of_another():
    with pytest.raises(BoostvizError, match="subclass"):
        boostviz.register_preset("mine", boostviz.ObjectMethod, boostviz.preset("objects"))
    assert "mine" not in boostviz.PRESETS["objects"]
