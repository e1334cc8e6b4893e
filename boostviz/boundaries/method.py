"""What a learner of boundaries adds to `Method`: how its confidence becomes thin lines."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from boostviz.boosting.loop import Parts, Steps
from boostviz.boundaries import suppression
from boostviz.boundaries.patches import Patch, crop_annotation, label_weights
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.learning.cache import FeatureCache
from boostviz.learning.method import Method
from boostviz.learning.scene import Scene, Scorer

_ASSESSMENTS = 20  # in a whole run, as each is slow


class BoundaryMap(NamedTuple):
    """What a boundary model detects, as three float32 (height, width) images.

    `strength` is the confidence, from 0 to 1, that a boundary passes through each pixel.
    `thinned` keeps only its crests, as lines one pixel wide. `orientation` is the direction along
    the boundary, from 0 to π, measured from +x (columns) towards +y (rows).
    """

    strength: np.ndarray  # 0 to 1
    orientation: np.ndarray  # along the boundary, 0 to pi from +x towards +y
    thinned: np.ndarray  # the strength where it survives non-maximum suppression, else 0


class BoundaryMethod(Method):
    """The base class of a learner of boundaries. Write `prepare` and `restore`, then register it.

    It learns an image of confidence, whose crests become the boundaries.
    """

    score_name = "F"
    threshold = 0.3
    held_patches: ClassVar[int] = 24  # the most that are held out; their scenes stay in memory
    tile_side: ClassVar[int] = 1024  # of the tiles in which an image is searched
    readout_reach: int = suppression.REACH  # how many pixels away `map_of` looks

    @abstractmethod
    def prepare(
        self, runs: Sequence[Sequence[Patch]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]: ...

    def targets(self, scene: Scene, labels: BoundaryAnnotation) -> tuple[np.ndarray, np.ndarray]:
        return label_weights(crop_annotation(labels, scene.window), scene.valid)

    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        return thinned_map(self.confidence(scene, margins))

    def takes_grey(self, scorer: Scorer) -> bool:
        """Whether a model of colour images accepts a grey one, as a picture with no colour."""
        return True

    def assesses_at(self, number: int) -> bool:
        stride = -(-self.settings.rounds // _ASSESSMENTS)
        return number % stride == 0 or (number < stride and number.bit_count() == 1)


def thinned_map(strength: np.ndarray) -> BoundaryMap:
    """The strength, with the direction of its own crests and thinned to them."""
    orientation = suppression.ridge_orientation(strength)
    return BoundaryMap(strength, orientation, suppression.suppress(strength, orientation))
