"""Labelled pixels with their features, which a run and its validation run share."""

from typing import NamedTuple

import numpy as np

from boostviz.boosting.trees import FeaturePool


class Samples(NamedTuple):
    positive: np.ndarray  # float32 (points,), importance weights included
    negative: np.ndarray
    places: np.ndarray  # int32 (points, 3), as in a `Pool`
    held_out: np.ndarray  # bool (points,)
    features: np.ndarray  # uint8 (features, points * bag)

    def pool(self, margins: np.ndarray, for_validation: bool) -> FeaturePool:
        """The validation run's pool gives no weight to held-out points."""
        used = ~(self.held_out & for_validation)
        weights = self.positive * used, self.negative * used
        return FeaturePool(margins, *weights, self.places, self.features)
