"""Training a boundary detector, with any method: the hold-out and the threshold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.boundaries.method import BoundaryMethod
from boostviz.boundaries.model import BoundaryModel
from boostviz.boundaries.patches import (
    Patch,
    count_labels,
    cut_patches,
    hold_out,
    holds_data,
    spread,
)
from boostviz.boundaries.scoring import BoundaryCurve, BoundaryScores, score_image
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.margins import MarginWalker
from boostviz.learning.method import Readout
from boostviz.learning.model import HeldOut
from boostviz.learning.progress import map_in_steps
from boostviz.learning.training import Training
from boostviz.threads import parallel_map

_QUICK_THRESHOLDS, _THOROUGH_THRESHOLDS = 24, 99
# Differences in held-out F below this are noise, and then more rounds generalise better.
_CLEAR_GAIN = 0.01


class BoundaryTraining(Training[BoundaryModel]):
    method_type: type[BoundaryMethod]
    method: BoundaryMethod

    model_type = BoundaryModel

    def prepare(self) -> Steps[Sequence[Parts]]:
        yield Progress("Reading the labels")
        self.method = self.method_type(self.settings)
        patches = cut_patches(self.examples)
        _require_both_classes(patches)
        if self.validation:
            runs, held = [patches], spread(cut_patches(self.validation), self.method.held_patches)
        else:
            patches = hold_out(patches, self.method.held_patches)
            held = [patch for patch in patches if patch.held_out]
            runs = [patches, [p for p in patches if not p.held_out]] if held else [patches]
        self.scorer, parts = yield from self.method.prepare(runs, self.cache)
        self._judges = yield from map_in_steps(self._judge, held, "Preparing held-out labels", 2)
        return parts

    def assess(self, rounds: int, thorough: bool) -> tuple[Readout, HeldOut | None]:
        if not self._judges:
            return self.method.readout, None
        scored = self.scored_rounds(rounds)
        thresholds = _THOROUGH_THRESHOLDS if thorough else _QUICK_THRESHOLDS
        curves = parallel_map(lambda judge: judge(scored, thresholds), self._judges)
        curve = BoundaryScores(curves).curve
        best, shown = curve.best, curve.counts[3] > 0
        points = curve.thresholds[shown], curve.precision[shown], curve.recall[shown]
        readout = Readout(threshold=best.threshold) if best.f > 0 else self.method.readout
        return readout, HeldOut(self.score_name, best.f, *points)

    def rounds_to_keep(self) -> int:
        return self.best_round(_CLEAR_GAIN)

    def _judge(self, patch: Patch) -> Callable[[Sequence[Round], int], BoundaryCurve]:
        """A function that scores any rounds on a held-out patch, at a number of thresholds."""
        grid = Grid(patch.image.shape)
        context = patch.window.grown(self.method.readout_reach).overlap(grid.whole)
        scene = self.scorer.scene(patch.image, grid, context)
        visible = patch.annotation.boundaries & holds_data(patch.image, patch.window)
        annotation = replace(patch.annotation, boundaries=visible)
        walker = MarginWalker(scene, self.scorer.bias)

        def score(rounds: Sequence[Round], thresholds: int) -> BoundaryCurve:
            thinned = self.method.map_of(scene, walker.jump(rounds)).thinned
            inside = thinned[patch.window.within(context).slices]
            return score_image(inside, annotation, thresholds, tolerance=patch.tolerance)

        return score


def _require_both_classes(patches: Sequence[Patch]) -> None:
    marks, blank = count_labels(patches, (1, 1))
    if not marks:
        raise BoostvizError("No boundary is marked. Paint along a boundary, or paint two regions.")
    if not blank:
        raise BoostvizError(
            "Only boundaries are marked. Paint some background that is not a boundary, or say "
            "that everything is marked."
        )
