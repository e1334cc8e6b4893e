"""The training points that a round can draw from."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from boostviz.boosting.losses import Loss, Measured, measure


class Draw(NamedTuple):
    """The sample that one round learns from, weighted so that its sums estimate the pool's."""

    instances: np.ndarray  # ascending indices into the flattened (points, bag) margins
    gradient: np.ndarray  # float32; minus the loss's derivative, so positive asks for more margin
    curvature: np.ndarray  # float32


@dataclass(eq=False)
class Pool:
    """Labelled pixels with their current margins. A learner's subclass adds their features.

    Each pixel is a point, and holds a bag of instances: one for each orientation that is tried.
    A point counts `positive` times as a positive and `negative` times as a negative. The two
    carry class balance, annotator counts, soft targets and importance weights alike.
    """

    margins: np.ndarray  # float32 (points, bag)
    positive: np.ndarray  # float32 (points,)
    negative: np.ndarray  # float32 (points,)
    places: np.ndarray  # int32 (points, 3): example, row and column in the image's own pixels
    _measured: Measured | None = field(default=None, init=False, repr=False)

    def loss(self, loss: Loss) -> float:
        return self._measure(loss).value

    def derivatives(self, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and curvature of every instance."""
        measured = self._measure(loss)
        return measured.gradient, measured.curvature

    def advance(self, step: float, response: np.ndarray) -> None:
        self.margins += np.float32(step) * response
        self._measured = None

    def _measure(self, loss: Loss) -> Measured:
        # One pass gives both this round's loss and the next round's gradient.
        if self._measured is None:
            self._measured = measure(loss, self.margins, self.positive, self.negative)
        return self._measured
