"""A trained F³-boost detector."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from boostviz.boosting.losses import Loss, bag_logit, sigmoid
from boostviz.boundaries import suppression
from boostviz.boundaries.f3boost.projections import Projection
from boostviz.boundaries.f3boost.scorer import F3Scorer
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.f3boost.targets import label_weights, loss_of, negative_scale
from boostviz.boundaries.model import BoundaryMap, BoundaryModel
from boostviz.boundaries.patches import crop_annotation
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.features.descriptors import ORIENTATION_ANGLES
from boostviz.features.filters import blur, blur_reach
from boostviz.learning.scene import Scene

_SMOOTHING = 1.2
_SOFTENING = 3.0


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class F3Model(BoundaryModel):
    settings: F3Settings
    scorer: F3Scorer

    tile_side: ClassVar[int] = 512
    readout_reach: ClassVar[int] = blur_reach(_SMOOTHING) + suppression.REACH

    @property
    def loss(self) -> Loss:
        return loss_of(self.settings)

    @property
    def projections(self) -> tuple[Projection, ...]:
        """The SAVE projections, cue by cue and best first."""
        return self.scorer.maker.projections

    def targets(
        self, scene: Scene, annotation: BoundaryAnnotation
    ) -> tuple[np.ndarray, np.ndarray]:
        positive, negative = label_weights(crop_annotation(annotation, scene.window), scene.valid)
        return positive, negative * negative_scale(self.settings)

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        """The noisy-OR, softened and smoothed.

        The F-measure drives probabilities to 0 and 1, which would leave a boundary no crest and
        strong ones no order. Softening is monotone and leaves ½ where it is.
        """
        softened = sigmoid(np.arcsinh(bag_logit(margins) / np.float32(_SOFTENING)))
        return blur(softened * scene.valid, _SMOOTHING) * scene.valid

    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        """Thins across the strength's own ridges, as the winning orientation is too coarse."""
        strength = self.confidence(scene, margins)
        orientation = ORIENTATION_ANGLES.astype(np.float32)[margins.argmax(axis=2)]
        return BoundaryMap(strength, orientation, suppression.suppress(strength))
