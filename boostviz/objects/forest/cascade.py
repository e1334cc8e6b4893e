"""Fast confidence: a quarter of the pixels are scored, and most of those by a few trees only."""

import cv2
import numpy as np

from boostviz.boosting.losses import bag_logit, sigmoid
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScene

_BETWEEN = np.array([0.5, 1, 0.5], np.float32)


def floors(bias: float, trees: int) -> np.ndarray:
    """The margin below which a pixel is given up, after each tree."""
    return bias - np.minimum(1.3 + 0.1 * np.arange(trees), 3.0)


def _final_floors(bias: float, trees: int) -> np.ndarray:
    """Detection has no use for small confidences, and late trees seldom make them large."""
    settled = 1 - np.exp(-np.maximum(np.arange(trees) - 30, 0) / 80)
    return floors(bias, trees) + 1.7 * settled


def cascade_confidence(forest: Forest, bias: float, scene: ForestScene) -> np.ndarray:
    """Exact on the grid's even rows and columns, unless rejected, and interpolated between."""
    top, left = scene.window.top % 2, scene.window.left % 2
    rows, columns = np.nonzero(scene.valid[top::2, left::2])
    rows, columns = 2 * rows + top, 2 * columns + left
    margins = forest.bag_margins(
        scene.field, rows, columns, bias, _final_floors(bias, len(forest.leaves))
    )
    confidence = np.zeros(scene.shape, np.float32)
    confidence[rows, columns] = sigmoid(bag_logit(margins))
    return cv2.sepFilter2D(confidence, -1, _BETWEEN, _BETWEEN) * scene.valid
