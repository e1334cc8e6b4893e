"""Hits, misses and false alarms of a model against an annotation."""

from typing import NamedTuple

import numpy as np

from boostviz.boundaries.patches import crop_annotation, learning_tolerance
from boostviz.boundaries.scoring import match_map
from boostviz.data.annotations import BoundaryAnnotation, ObjectAnnotation
from boostviz.inspection.colours import Outcome
from boostviz.objects.labels import Marks
from boostviz.objects.model import ObjectModel
from boostviz.objects.scoring import match_nearest
from boostviz.objects.validation import MATCH_RADIUS
from boostviz.results.table import Detections
from boostviz.window import Window


class Judged(NamedTuple):
    """The detections in their own order, then the marked objects that were missed."""

    points: np.ndarray  # (n, 2)
    outcome: np.ndarray  # (n,) of Outcome; 0 for a detection on unlabelled ground

    def of(self, outcome: Outcome) -> np.ndarray:
        return self.points[self.outcome == outcome]


def tally(outcomes: np.ndarray) -> list[int]:
    """How many there are of each `Outcome`, indexed by it."""
    return np.bincount(outcomes.ravel(), minlength=max(Outcome) + 1).tolist()


def read_marks(model: ObjectModel, annotation: ObjectAnnotation) -> Marks:
    """The annotation as the model's training reads it."""
    return Marks.of(annotation, model.size, model.settings.confusers == "ignore")


def object_outcomes(detections: Detections, marks: Marks, window: Window | None = None) -> Judged:
    """Match as the tracking goal does. Objects outside `window` are not counted as missed."""
    partners = match_nearest(
        detections.points, marks.centres, MATCH_RADIUS["tracking"] * marks.size
    )
    unmatched = Outcome.FALSE_ALARM * marks.is_labelled(detections.points)
    missed = np.delete(marks.centres, partners[partners >= 0], axis=0)
    if window is not None:
        missed = missed[window.holds(missed)]
    outcome = np.where(partners >= 0, Outcome.HIT, unmatched)
    outcome = np.append(outcome, np.full(len(missed), Outcome.MISS)).astype(np.uint8)
    return Judged(np.vstack([detections.points, missed]), outcome)


def boundary_outcomes(
    thinned: np.ndarray, window: Window, annotation: BoundaryAnnotation, threshold: float
) -> np.ndarray:
    """Uint8 `Outcome` of each pixel in a window's thinned map; 0 where there is no boundary."""
    tolerance = learning_tolerance(annotation.boundaries.shape[1:])
    return match_map(thinned, crop_annotation(annotation, window), threshold, tolerance)
