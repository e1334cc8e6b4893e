"""A trained ridge detector and its read-out."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from boostviz.boosting.losses import Loss, logistic_loss
from boostviz.boundaries import suppression
from boostviz.boundaries.model import BoundaryMap, BoundaryModel
from boostviz.boundaries.patches import crop_annotation, learning_tolerance
from boostviz.boundaries.ridges.first_stage import spread_out
from boostviz.boundaries.ridges.samples import ridge_targets
from boostviz.boundaries.ridges.scorer import RidgeScene
from boostviz.boundaries.ridges.second_stage import ContextChannels
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.features.filters import blur_reach
from boostviz.learning.scene import Scene

_SPREAD = 1.5


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class RidgeModel(BoundaryModel):
    readout_reach: ClassVar[int] = blur_reach(_SPREAD) + suppression.REACH

    @property
    def loss(self) -> Loss:
        return logistic_loss

    @property
    def stages(self) -> int:
        return 2 if isinstance(self.scorer.maker, ContextChannels) else 1

    @property
    def takes_grey(self) -> bool:
        # A model of a few images may go by colour alone, and would find nothing without saying so.
        return super().takes_grey and self.stages == 2

    def targets(
        self, scene: Scene, annotation: BoundaryAnnotation
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = np.zeros((2, *scene.shape), np.float32)
        weights[:, scene.valid] = ridge_targets(
            np.argwhere(scene.valid),
            crop_annotation(annotation, scene.window),
            learning_tolerance(scene.grid.image_shape),
        )
        return weights[0], weights[1]

    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        """The gradient's ridges are ragged and are thinned anew; a first stage's are final."""
        confidence = self.confidence(scene, margins)
        strength = spread_out(confidence, _SPREAD) * cast(RidgeScene, scene).field.known
        orientation = suppression.ridge_orientation(strength)
        if self.stages == 1:
            return BoundaryMap(strength, orientation, suppression.suppress(strength, orientation))
        return BoundaryMap(np.where(scene.valid, confidence, strength), orientation, confidence)
