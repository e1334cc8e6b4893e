"""What training has in common for every boundary preset: the hold-out and the threshold."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.boundaries.model import BoundaryModel
from boostviz.boundaries.patches import (
    Patch,
    count_labels,
    cut_patches,
    hold_out,
    holds_data,
    spread,
)
from boostviz.boundaries.scoring import BoundaryScores, Curve, score_image
from boostviz.boundaries.settings import BoundarySettings
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.forest_scorer import ForestScene, ForestScorer
from boostviz.learning.model import HeldOut
from boostviz.learning.progress import map_in_steps
from boostviz.learning.training import Training
from boostviz.threads import parallel_map

_CURVE_THRESHOLDS = 24
_FINAL_THRESHOLDS = 99
_CURVE_POINTS = 20
# Differences in held-out F below this are noise, and then more rounds generalise better.
_CLEAR_GAIN = 0.01


@dataclass(eq=False)
class _Judged:
    """A held-out patch, with the margins of the rounds that were last scored on it."""

    patch: Patch
    scene: ForestScene
    annotation: BoundaryAnnotation
    response: np.ndarray
    rounds: Sequence[Round] = ()

    def score(self, model: BoundaryModel, thresholds: int) -> Curve:
        known = len(self.rounds)
        if known > len(model.rounds) or (known and model.rounds[known - 1] is not self.rounds[-1]):
            self.response[:], known = 0, 0
        self.response += self.scene.respond(model.rounds[known:])
        self.rounds = model.rounds
        thinned = model.map_of(self.scene, np.float32(model.scorer.bias) + self.response).thinned
        inside = thinned[self.patch.window.within(self.scene.window).slices]
        return score_image(inside, self.annotation, thresholds, tolerance=self.patch.tolerance)


class BoundaryTraining(Training):
    """A preset supplies `model_type`, `learn_scorer` and `make_parts`."""

    score_name = "F"
    settings: BoundarySettings
    scorer: ForestScorer

    model_type: ClassVar[type[BoundaryModel]]
    held_patches: ClassVar[int] = 24  # their scenes stay in memory
    usual_threshold: ClassVar[float] = 0.3  # where nothing is held out

    @abstractmethod
    def learn_scorer(self, patches: Sequence[Patch]) -> Steps[ForestScorer]:
        """The channels, features and bias, learned from patches that are not held out."""

    @abstractmethod
    def make_parts(self, patches: Sequence[Patch], twin: bool) -> Steps[Sequence[Parts]]:
        """The parts that learn from all patches and, if `twin`, those that skip the held out."""

    def prepare(self) -> Steps[Sequence[Parts]]:
        yield Progress("Reading the labels")
        patches = cut_patches(self.examples)
        _require_both_classes(patches)
        if self.validation:
            offered = cut_patches(self.validation)
            held = [offered[index] for index in spread(range(len(offered)), self.held_patches)]
        else:
            patches = hold_out(patches, self.held_patches)
            held = [patch for patch in patches if patch.held_out]
        self.scorer = yield from self.learn_scorer([p for p in patches if not p.held_out])
        parts = yield from self.make_parts(patches, any(patch.held_out for patch in patches))
        self._curve: Curve | None = None
        self._judged = yield from map_in_steps(self._judge, held, "Preparing held-out ground", 2)
        return parts

    def validate(self, rounds: Sequence[Round]) -> float | None:
        number, stride = len(rounds), -(-self.settings.rounds // _CURVE_POINTS)
        is_early = number < stride and number.bit_count() == 1
        if not self._judged or not (is_early or number % stride == 0 or number == self.planned):
            return None
        self._curve = self._score(rounds, _CURVE_THRESHOLDS)
        return self._curve.best.f

    def snapshot(self) -> BoundaryModel:
        self.require_rounds()
        return self._model(self.rounds, self._curve)

    def finish(self, rounds: int | None = None) -> BoundaryModel:
        self.require_rounds()
        kept = self.rounds[: rounds or self.best_round(_CLEAR_GAIN)]
        if not self._judged:
            return self._model(kept, None)
        curve = self._score(self.scored_rounds[: len(kept)], _FINAL_THRESHOLDS)
        shown = curve.counts[3] > 0
        points = curve.thresholds[shown], curve.precision[shown], curve.recall[shown]
        held_out = HeldOut(self.score_name, curve.best.f, *points)
        return replace(self._model(kept, curve), held_out=held_out)

    def _model(self, rounds: Sequence[Round], curve: Curve | None) -> BoundaryModel:
        tuned = curve is not None and curve.best.f > 0
        return self.model_type(
            settings=self.settings,
            channels=self.channels,
            scorer=self.scorer,
            rounds=tuple(rounds),
            threshold=curve.best.threshold if curve and tuned else self.usual_threshold,
        )

    def _score(self, rounds: Sequence[Round], thresholds: int) -> Curve:
        model = self._model(rounds, None)
        return BoundaryScores(
            parallel_map(lambda j: j.score(model, thresholds), self._judged)
        ).curve

    def _judge(self, patch: Patch) -> _Judged:
        grid = Grid(patch.image.shape)
        context = patch.window.grown(self.model_type.readout_reach).overlap(grid.whole)
        scene = self.scorer.scene(patch.image, grid, context)
        visible = patch.annotation.boundaries & holds_data(patch.image, patch.window)
        annotation = replace(patch.annotation, boundaries=visible)
        return _Judged(patch, scene, annotation, np.zeros((*scene.shape, scene.bag), np.float32))


def _require_both_classes(patches: Sequence[Patch]) -> None:
    marks, blank = count_labels(patches, (1, 1))
    if not marks:
        raise BoostvizError("No boundary is marked. Paint along a boundary, or paint two regions.")
    if not blank:
        raise BoostvizError(
            "Only boundaries are marked. Paint some ground that is not a boundary, or say that "
            "everything is marked."
        )
