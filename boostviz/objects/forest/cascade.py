"""Fast confidence: at most a quarter of the pixels are scored, most by a few trees only."""

from typing import NamedTuple

import cv2
import numpy as np

from boostviz.boosting.losses import bag_logit, sigmoid
from boostviz.features.filters import double
from boostviz.features.pyramid import add_doubled
from boostviz.learning.forest import Forest
from boostviz.learning.forest_kernels import REJECTED
from boostviz.learning.forest_scorer import ForestScene
from boostviz.objects.settings import Rejection

_SCOUTED_LENGTH = 24  # the peak of a shorter object can hide between the scouts
_NEARBY = np.ones((5, 5), np.uint8)  # sites of the lattice round a scout


class _Schedule(NamedTuple):
    """How far under its start a margin may fall before its pixel is given up."""

    first: float  # after the first tree. It grows by a tenth with each tree
    most: float
    # Detection has no use for small confidences, and late trees seldom make them large. So this
    # much is taken back, from tree `start` on and mostly within `pace` trees.
    regained: float
    start: int
    pace: int


_SCHEDULES = {
    "early": _Schedule(1, 2.2, 1.2, 15, 50),
    "late": _Schedule(1.3, 3, 1.7, 30, 80),
    "rare": _Schedule(1.5, 3.5, 0.5, 30, 80),
}
_TRAINING = _SCHEDULES["late"]._replace(regained=0)


def floors(bias: float, trees: int, schedule: _Schedule = _TRAINING) -> np.ndarray:
    """The margin below which a pixel is given up, after each tree."""
    first, most, regained, start, pace = schedule
    settled = 1 - np.exp(-np.maximum(np.arange(trees) - start, 0) / pace)
    return bias - np.minimum(first + 0.1 * np.arange(trees), most) + regained * settled


def cascade_confidence(
    forest: Forest, bias: float, scene: ForestScene, rejection: Rejection, length: float
) -> np.ndarray:
    """Exact on the grid's even rows and columns, unless rejected, and interpolated between.

    If objects are long on the grid and rejection is early, a quarter of those sites go first as
    scouts. The others are then scored only near a scout that passes every tree.
    """
    top, left = scene.window.top % 2, scene.window.left % 2
    lowest = floors(bias, len(forest.leaves), _SCHEDULES[rejection])
    field, valid = scene.field, scene.valid[top::2, left::2].copy()
    lattice = np.zeros(valid.shape, np.float32)

    def score(sites: np.ndarray) -> np.ndarray:
        """Fill in the confidence at these sites, and say which of them passed."""
        places, passed = np.flatnonzero(sites), np.zeros(sites.shape, np.uint8)
        rows = places // sites.shape[1]
        columns = places - rows * sites.shape[1]
        margins = forest.bag_margins(field, 2 * rows + top, 2 * columns + left, bias, lowest)
        kept = np.flatnonzero((margins != REJECTED).any(axis=1))
        lattice.put(places[kept], sigmoid(bag_logit(margins[kept])))
        passed.put(places[kept], 1)
        return passed

    if length >= _SCOUTED_LENGTH and rejection == "early" and valid.size:
        scouts = _scouts(scene.window.origin, valid.shape)
        valid = valid & ~scouts & cv2.dilate(score(valid & scouts), _NEARBY).view(bool)
    score(valid)
    if field.shrink == 2:  # a site stands for the middle of its block
        between = double(lattice)
    else:
        between = np.zeros(np.multiply(lattice.shape, 2), np.float32)
        add_doubled(lattice[None], between[None])
    confidence, (height, width) = np.zeros(scene.shape, np.float32), scene.shape
    where = scene.valid[top:, left:]
    np.multiply(between[: height - top, : width - left], where, out=confidence[top:, left:])
    return confidence


def _scouts(origin: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    """Every second site of every second row of the lattice, staggered like bricks."""
    rows, columns = (
        (start + 1) // 2 + np.arange(n) for start, n in zip(origin, shape, strict=True)
    )
    return (rows % 4)[:, None] == 2 * (columns % 2)
