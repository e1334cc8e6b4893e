"""The arithmetic of precision-recall and ROC plots."""

from typing import NamedTuple

import numpy as np

from boostviz.boundaries.scoring import f_measure
from boostviz.learning.model import HeldOut

ISO_F_LEVELS = tuple(level / 10 for level in range(1, 10))


class OperatingPoint(NamedTuple):
    """What one threshold gives on held-out labels."""

    threshold: float
    precision: float
    recall: float
    f: float
    false_per_image: float | None


def iso_f(level: float) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision along the line on which the F-measure is `level`."""
    recall = np.geomspace(level / (2 - level), 1, 60)
    return recall, level * recall / (2 * recall - level)


def operating_point(held_out: HeldOut, threshold: float) -> OperatingPoint:
    """The `precision`, `recall` and `f` that a threshold gives on a model's `held_out` labels.

    They are those of the next measured threshold at or above it.
    """
    passed = np.flatnonzero(held_out.thresholds >= threshold)
    false = held_out.false_per_image
    if not len(passed):
        return OperatingPoint(threshold, 1.0, 0.0, 0.0, None if false is None else 0.0)
    at = passed[held_out.thresholds[passed].argmin()]
    precision, recall = held_out.precision[at], held_out.recall[at]
    figures = float(precision), float(recall), float(f_measure(recall, precision))
    return OperatingPoint(threshold, *figures, None if false is None else float(false[at]))
