"""The loss of `f3boost`, and what it needs to know of the annotations."""

import numpy as np

from boostviz.boosting.losses import Loss, SoftFMeasure, exponential_loss, logistic_loss
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.patches import label_weights
from boostviz.boundaries.suppression import ridge_orientation
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.features.descriptors import ORIENTATIONS

# The line search's range. The F-measure's best step is about 6 times a tree's own, but a longer
# one hardens the probabilities, which often raises the soft F-measure without end.
LONGEST_STEP = 32.0


def loss_of(settings: F3Settings) -> Loss:
    if settings.loss == "f-measure":
        return SoftFMeasure(settings.kappa)
    return exponential_loss if settings.loss == "exponential" else logistic_loss


def negative_scale(settings: F3Settings) -> np.float32:
    """The F-measure applies κ by itself. The other losses get it as the negatives' weight."""
    return np.float32(1 if settings.loss == "f-measure" else settings.kappa)


def printed_weights(
    annotation: BoundaryAnnotation, valid: np.ndarray, settings: F3Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Float32 (h, w) weights as a boundary and as background. The first is N_i of equation 13.

    That count belongs to the F-measure. To the standard losses every point counts once.
    """
    counts = annotation.boundaries.sum(axis=0, dtype=np.float32) * valid
    positive = counts if settings.loss == "f-measure" else np.minimum(counts, 1)
    return positive, label_weights(annotation, valid)[1]


def annotated_turns(positive: np.ndarray) -> np.ndarray:
    """The orientation, 0 to 7, in which the marks run near each pixel."""
    turns = np.rint(ridge_orientation(positive) * (ORIENTATIONS / np.pi))
    return turns.astype(np.uint8) % ORIENTATIONS
