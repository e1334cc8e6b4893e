"""The needles of F³-boost: its SAVE projections, as in Figure 1 of Kokkinos's paper."""

from collections.abc import Sequence

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.features.descriptors import OFFSETS, ORIENTATION_ANGLES
from boostviz.learning.explainer import NeedleSet, RoundState
from boostviz.learning.tree_explainer import TreeExplainer

_RINGS = (1 / 8, 1 / 4, 1 / 2, 1)  # those of the descriptor


class ProjectionExplainer(TreeExplainer):
    needle_legend = (
        "SAVE projections for a horizontal boundary. Each needle is one coefficient, at its "
        "place and orientation in the descriptor: red if positive, blue if negative."
    )

    def needles(self, rounds: Sequence[Round]) -> list[NeedleSet]:
        offsets = np.repeat(OFFSETS, len(ORIENTATION_ANGLES), axis=0).astype(float)
        lines = offsets, np.tile(ORIENTATION_ANGLES, len(OFFSETS))
        radius = float(np.hypot(*OFFSETS.T).max())
        return [
            NeedleSet(each.name, *lines, each.weights.ravel(), radius, None, each, each.cue, _RINGS)
            for each in self.scorer.projections
        ]

    def needle_response(self, state: RoundState, needles: NeedleSet) -> np.ndarray:
        return needles.key.response(state.scene, state.margins)
