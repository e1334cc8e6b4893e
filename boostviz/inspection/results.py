"""A picture of what a model finds in one window."""

from typing import cast

import numpy as np

from boostviz.boundaries.model import BoundaryModel
from boostviz.data.annotations import Annotation, BoundaryAnnotation, ObjectAnnotation
from boostviz.data.image import Image
from boostviz.inspection.colours import FOUND, OUTCOME_COLOURS, OUTCOME_SYMBOLS, Outcome
from boostviz.inspection.outcomes import Judged, boundary_outcomes, object_outcomes, read_marks
from boostviz.inspection.pictures import mark_points, picture, tint
from boostviz.inspection.placed import Placed
from boostviz.learning.model import Model
from boostviz.objects.model import ObjectModel
from boostviz.window import Window


def result_picture(
    model: Model, image: Image, window: Window, side: int, annotation: Annotation | None = None
) -> np.ndarray:
    """Uint8 (h, w, 3): the model's points or boundaries, judged against any annotation."""
    canvas = picture(image, window, side)
    if isinstance(model, ObjectModel):
        detections = model.detect(image, window=window)
        marks = read_marks(model, cast(ObjectAnnotation, annotation or ObjectAnnotation()))
        _draw_judged(canvas, object_outcomes(detections, marks, window), model.size_in(image))
        return canvas.values
    thinned = cast(BoundaryModel, model).detect(image, window=window).thinned
    lines = thinned >= max(model.threshold, 1e-9)
    canvas.values[:] = canvas.values * 0.55
    tint(canvas, Placed(lines, offset=window.origin), FOUND)
    if isinstance(annotation, BoundaryAnnotation):
        outcomes = boundary_outcomes(thinned, window, annotation, model.threshold)
        for outcome in (Outcome.MISS, Outcome.FALSE_ALARM, Outcome.HIT):
            cover = (outcomes == outcome) * (0.55 if outcome == Outcome.MISS else 1)
            tint(canvas, Placed(cover, offset=window.origin), OUTCOME_COLOURS[outcome])
    return canvas.values


def _draw_judged(canvas: Placed, judged: Judged, size: float) -> None:
    mark_points(canvas, judged.points[judged.outcome == 0], size / 2, FOUND, "d")
    for outcome, colour in OUTCOME_COLOURS.items():
        mark_points(canvas, judged.of(outcome), size / 2, colour, OUTCOME_SYMBOLS[outcome])
