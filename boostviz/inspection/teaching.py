"""Turning outlines that the user drew or accepted into marks that a model can learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.editing import merged
from boostviz.data.annotations.outline import Outline
from boostviz.data.annotations.outline_sets import inner_point, meeting_pairs, pixel_at
from boostviz.results.redrawing import objects_under
from boostviz.results.table import Detections


def with_taught_outlines(
    marks: ObjectAnnotation, shown: Detections, rows: np.ndarray, corrections: Corrections
) -> ObjectAnnotation:
    """The marks, with some rows of a corrected table as objects and deleted outlines as confusers.

    Each takes the place of any point that was marked inside it, so teaching twice adds nothing.
    """
    taught = shown.select(rows)
    outlines = [] if taught.outlines is None else list(taught.outlines)
    taught = taught.select(np.flatnonzero([outline is not None for outline in outlines]))
    outlines = [outline for outline in outlines if outline is not None]
    classes = taught.columns.get("class", np.full(len(taught), "", object))
    deleted = _deleted(shown, corrections.erased)
    stays = np.ones(len(marks.points), bool)
    for mark, number in meeting_pairs(list(map(pixel_at, marks.points)), [*outlines, *deleted]):
        # An object of another class may lie inside this one.
        other = number < len(outlines) and marks.classes[mark] and classes[number]
        stays[mark] &= bool(other and marks.classes[mark] != classes[number])
    refuted = meeting_pairs(list(map(pixel_at, marks.confuser_points)), outlines)
    confusers = np.delete(marks.confuser_points, [mark for mark, _ in refuted], axis=0)
    new = ObjectAnnotation(
        points=np.array([inner_point(outline) for outline in outlines]),
        confuser_points=np.array([inner_point(outline) for outline in deleted]),
        classes=classes,
        sizes=np.array([max(outline.pixels.shape) for outline in outlines], float),
        outlines=np.array(outlines, object),
    )
    return merged(
        replace(marks.changed(points=marks.points[stays]), confuser_points=confusers), new
    )


def _deleted(shown: Detections, erased: Sequence[Outline]) -> list[Outline]:
    """The erased outlines whose place no object has taken over."""
    taken = {number for _, number in objects_under(shown, erased)} if erased else set()
    return [outline for number, outline in enumerate(erased) if number not in taken]
