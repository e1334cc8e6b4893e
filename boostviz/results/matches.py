"""How results compare with the marks."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Match(IntEnum):
    """How a result, or a piece of the truth, fared. 0 stands for a result that no mark judges."""

    HIT = 1
    MISS = 2
    FALSE_ALARM = 3

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", " ")


class Judged(NamedTuple):
    """Detections or boundary pixels, and the marked ones that were missed."""

    points: np.ndarray  # (n, 2) in the image
    outcome: np.ndarray  # (n,) of Match
    size: float | None  # of an object; None if the points are the pixels of lines

    def of(self, outcome: int) -> np.ndarray:
        return self.points[self.outcome == outcome]
