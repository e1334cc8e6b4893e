"""Training a boundary detector, with any method: the hold-out, the threshold and regions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.boundaries.method import BoundaryMap, BoundaryMethod
from boostviz.boundaries.model import BoundaryModel
from boostviz.boundaries.patches import (
    Patch,
    count_labels,
    cut_patches,
    hold_out,
    holds_data,
    spread,
)
from boostviz.boundaries.regions.basins import basin_reach, find_basins
from boostviz.boundaries.regions.learning import (
    MarkedBasins,
    choose_level,
    learn_merger,
    marked_regions,
)
from boostviz.boundaries.scoring import BoundaryCurve, BoundaryScores, score_image
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.margins import MarginWalker
from boostviz.learning.method import Readout
from boostviz.learning.model import HeldOut
from boostviz.learning.progress import map_in_steps
from boostviz.learning.scene import Scorer
from boostviz.learning.training import Training
from boostviz.threads import parallel_map

_QUICK_THRESHOLDS, _THOROUGH_THRESHOLDS = 24, 99
# Differences in held-out F below this are noise, and then more rounds generalise better.
# Few held-out marks are noisier still.
_CLEAR_GAIN = 0.01
# A model knows fewer pixels than this by heart, so its borders there say nothing of new images.
LEAST_PIXELS_FOR_MERGER = 1_000_000
_MERGER_PATCHES = 3  # times as many as may be held out
_HELD_OUT_WEIGHT = 3


class _PatchJudge:
    """Compares any rounds with the marks of one patch."""

    def __init__(self, patch: Patch, method: BoundaryMethod, scorer: Scorer) -> None:
        self._patch, self._method, grid = patch, method, Grid(patch.image.shape)
        self._context = patch.window.grown(method.readout_reach + basin_reach(1)).overlap(
            grid.whole
        )
        self._scene = scorer.scene(patch.image, grid, self._context)
        self._walker = MarginWalker(self._scene, scorer.bias)
        self._known = holds_data(patch.image, patch.window)

    def curve(self, rounds: Sequence[Round], thresholds: int) -> BoundaryCurve:
        patch = self._patch
        thinned = self._map(rounds).thinned[patch.window.within(self._context).slices]
        visible = replace(patch.annotation, boundaries=patch.annotation.boundaries & self._known)
        return score_image(thinned, visible, thresholds, tolerance=patch.tolerance)

    def basins(self, rounds: Sequence[Round]) -> MarkedBasins | None:
        """None unless the marks give closed regions."""
        image, truth = self._patch.image, marked_regions(self._patch)
        if not (truth and self._known.any()):
            return None
        found = self._map(rounds)
        tile = find_basins(found, image, image.channels, self._context, self._patch.window)
        return MarkedBasins.of(tile, truth)

    def _map(self, rounds: Sequence[Round]) -> BoundaryMap:
        return self._method.map_of(self._scene, self._walker.jump(rounds))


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
        marks = sum(np.count_nonzero(patch.annotation.boundaries) for patch in held)
        self._noise = max(_CLEAR_GAIN, max(marks, 1) ** -0.5)
        self._complete = [patch for patch in runs[-1] if np.all(patch.labelled)]
        self._judges = yield from map_in_steps(self._judge, held, "Preparing held-out labels", 2)
        return parts

    def assess(self, rounds: int, thorough: bool) -> tuple[Readout, HeldOut | None]:
        if not self._judges:
            return self.method.readout, None
        scored = self.scored_rounds(rounds)
        thresholds = _THOROUGH_THRESHOLDS if thorough else _QUICK_THRESHOLDS
        curves = parallel_map(lambda judge: judge.curve(scored, thresholds), self._judges)
        curve = BoundaryScores(curves).curve
        best, shown = curve.best, curve.counts[3] > 0
        points = curve.thresholds[shown], curve.precision[shown], curve.recall[shown]
        threshold = best.threshold if best.f > 0 else self.method.threshold
        if self._noise > _CLEAR_GAIN:
            # Few marks score alike at many thresholds, and then the usual one is the safest.
            as_good = np.append(curve.thresholds[curve.f >= best.f - self._noise], threshold)
            threshold = float(np.clip(self.method.threshold, as_good.min(), as_good.max()))
        return Readout(threshold=threshold), HeldOut(self.score_name, best.f, *points)

    def rounds_to_keep(self) -> int:
        return self.best_round(self._noise)

    def finish(self, rounds: int | None = None) -> BoundaryModel:
        """As for any task, and with what the marks teach of regions."""
        model = super().finish(rounds)
        if not (self.validation or self._complete):
            # A strip of a few strokes can steer training, but most errors fall where none lie.
            model = replace(model, held_out=None)
        scored = self.scored_rounds(len(model.rounds))
        held = list(filter(None, parallel_map(lambda judge: judge.basins(scored), self._judges)))
        most = _MERGER_PATCHES * self.method.held_patches
        taught, merger = spread(self._complete, most), model.merger
        if sum(patch.window.area for patch in taught) >= LEAST_PIXELS_FOR_MERGER:
            basins = parallel_map(lambda patch: self._judge(patch).basins(model.rounds), taught)
            if len(taught) < most and not self.validation:
                # Of a small set, only the held-out patches show the gaps that new images will have.
                # They then fit the merger to the usual level, and can no longer judge another.
                basins, held = basins + held * _HELD_OUT_WEIGHT, []
            merger = learn_merger(list(filter(None, basins)), model.threshold, self.settings.seed)
        return replace(model, merger=merger, level=choose_level(held, merger))

    def _judge(self, patch: Patch) -> _PatchJudge:
        return _PatchJudge(patch, self.method, self.scorer)


def _require_both_classes(patches: Sequence[Patch]) -> None:
    marks, blank = count_labels(patches, (1, 1))
    if not marks:
        raise BoostvizError("No boundary is marked. Paint along a boundary, or paint two regions.")
    if not blank:
        raise BoostvizError(
            "Only boundaries are marked. Paint some background that is not a boundary, or say "
            "that everything is marked."
        )
