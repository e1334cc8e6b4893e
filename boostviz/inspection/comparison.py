"""Two models side by side, such as two presets, or before and after a correction."""

from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from boostviz.boundaries.scoring import f_measure
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.inspection.colours import RUN_COLOURS
from boostviz.inspection.curves import operating_point
from boostviz.inspection.judges import judge_of
from boostviz.inspection.pictures import draw_results, picture
from boostviz.learning.model import Model
from boostviz.objects.holdout import FEWEST_OBJECTS
from boostviz.objects.model import ObjectModel
from boostviz.window import Window

_ABSENT = "–"
_POOR_F = 0.5  # about the most that is possible if a third of the objects are marked


class Disagreement(NamedTuple):
    """(n, 2) image points: detections, or boundary pixels."""

    both: np.ndarray
    only_first: np.ndarray
    only_second: np.ndarray

    def pictures(
        self, image: Image, window: Window, side: int, size: float | None
    ) -> list[np.ndarray]:
        """Each model's result: white where shared, coloured where not. `size` is an object's."""
        backdrop, pictures = picture(image, window, side), []
        for own, colour in zip(self[1:], RUN_COLOURS, strict=True):
            canvas = backdrop._replace(values=backdrop.values // 2)
            draw_results(canvas, self.both, size, "#ffffff")
            draw_results(canvas, own, size, colour)
            pictures.append(canvas.values)
        return pictures


def marks_found_in_words(model: Model, checked: bool = False) -> str:
    """What can be said of a model in place of an accuracy, if anything.

    Where only some objects are marked, its errors are unknown until the count is `checked`.
    """
    found, marked = model.marks_found
    if not marked:
        return ""
    unknown = "" if checked else "; missed objects and false alarms not checked yet"
    return f"finds {found:,} of your {marked:,}{unknown}"


def sign_of_unmarked_objects(model: Model) -> str:
    """What suggests that the "complete" images that a model learned from were not, if anything."""
    curves = [own.held_out for own in class_models(model).values() or [model] if own.held_out]
    marked = model.marks_found[1]
    if not curves:  # so few objects are more often a few clicks than a whole image's
        return f"only {marked} objects are marked" if 0 < marked < FEWEST_OBJECTS else ""
    # Unmarked objects are found as readily as marked ones, and pass for false alarms.
    best = fmean(f_measure(curve.recall, curve.precision).max(initial=0) for curve in curves)
    return "the model cannot tell marked places from unmarked ones" if best < _POOR_F else ""


def class_models(model: Any) -> dict[str, ObjectModel]:
    """The model of each class by its name, or nothing unless there are several."""
    names = model.class_names
    return {name: model.of_class(name) for name in names} if len(names) > 1 else {}


def class_facts(model: Model) -> dict[str, str]:
    """Each of several classes' size, threshold and held-out accuracy, as text."""
    facts = {}
    for name, own in class_models(model).items():
        words = f"{own.size:.3g} px, threshold {own.threshold:.3f}"
        if held_out := own.held_out:
            point = operating_point(held_out, own.threshold)
            words += f", held-out {held_out.name} {held_out.score:.3f}"
            words += f", precision {point.precision:.3f}, recall {point.recall:.3f}"
        facts[f"class {name}"] = words
    return facts


def summarise(model: Model) -> dict[str, str]:
    """A model's main facts, as text. The only scores are from held-out labels."""
    facts = {"preset": model.settings.preset, "rounds kept": str(len(model.rounds))}
    if classes := class_facts(model):
        found = marks_found_in_words(model)
        return facts | ({"accuracy": found} if found else {}) | classes
    if held_out := model.held_out:
        point = operating_point(held_out, model.threshold)
        facts[f"held-out {held_out.name}"] = f"{held_out.score:.3f}"
        facts["held-out precision"] = f"{point.precision:.3f}"
        facts["held-out recall"] = f"{point.recall:.3f}"
    elif found := marks_found_in_words(model):
        facts["accuracy"] = found
    return facts | model.readout.in_words()


def compare_models(first: Model, second: Model) -> list[tuple[str, str, str]]:
    """Compare two models in a table of text, whose rows have a name and each model's value.

    The main facts and held-out scores come first, and then each setting that differs.
    """
    facts = summarise(first), summarise(second)
    settings = [{name: str(value) for name, value in m.settings} for m in (first, second)]
    differing = [
        name for name, value in settings[0].items() if settings[1].get(name, value) != value
    ]
    a, b = (given | known for given, known in zip(settings, facts, strict=True))
    names = dict.fromkeys([*facts[0], *facts[1], *differing])
    return [(name, a.get(name, _ABSENT), b.get(name, _ABSENT)) for name in names]


def compare_results(
    first: Model, second: Model, image: Any, window: Window | None = None
) -> Disagreement:
    """Run two models of one task on an image, each at its own threshold, and pair their results.

    That gives `both`, `only_first` and `only_second`, each (n, 2) points as (row, column).
    """
    if first.task != second.task:
        raise BoostvizError(
            f"One model finds {first.task} and the other {second.task}. Compare two of a kind."
        )
    image = first.as_image(image)
    window = window or Window.whole(image.shape)
    a, b = (judge_of(model, image).detect(window).points for model in (first, second))
    in_b, in_a = judge_of(first, image).paired(a, b)
    return Disagreement(a[in_b], a[~in_b], b[~in_a])
