"""Each class's threshold and accuracy, from the labels that the group's finder holds out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.losses import logit
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import HeldOut
from boostviz.objects.classes.channels import pixels_at
from boostviz.objects.classes.group import ClassGroup
from boostviz.objects.locators import Locator
from boostviz.objects.scoring import Curve, score_curve
from boostviz.objects.validation import (
    LOG_ODDS,
    MATCH_RADIUS,
    Validator,
    at_log_odds,
    held_out_of,
    likeliest_threshold,
    merit,
)
from boostviz.results.table import Detections
from boostviz.threads import parallel_map

_VOTINGS = 0.8, 0.0  # like objects mostly lie together, so they vote unless that clearly harms
_OBJECTS_PER_IMAGE = 3  # those of one image err together, so they count as no more than this
_CLASS_SPREAD = 0.4  # in log odds: how far a class's threshold tends to lie from the common one
_CLEAR_GAIN = 0.005
_EVEN_ODDS = 0.5  # what the naming trees say of an object that is barely worth counting


class Tuned(NamedTuple):
    voting: float
    thresholds: list[float]
    held_out: list[HeldOut | None]  # None for a class of which no object is held out


class ClassTuner:
    """`labels` has the class of each centre of the validator's images, by `Marked.example`."""

    def __init__(
        self, validator: Validator, labels: Mapping[int, np.ndarray], cache: FeatureCache
    ) -> None:
        self._validator, self._fields, self._truths = validator, cache, []
        for entry, window in validator.windows:
            inside = window.holds(entry.marks.centres)
            self._truths.append((entry.marks.centres[inside], labels[entry.example][inside]))

    def tune(self, group: ClassGroup, finder_rounds: Sequence[Round], locator: Locator) -> Tuned:
        """For a group whose namers, like these rounds, have not learned the held-out labels."""
        peaks = self._validator.peaks(finder_rounds, locator, group.weakest_peak)
        margins = parallel_map(lambda k: self._margins(group, k, peaks[k]), range(len(peaks)))
        votings = _VOTINGS if len(group.namers) > 1 else (0.0,)
        trials = [self._curves(replace(group, voting=v), peaks, margins) for v in votings]
        gains = [np.mean([curve.best_f1 for curve, _ in trial]) for trial in trials]
        best = int(np.argmax(gains)) if max(gains) > gains[0] + _CLEAR_GAIN else 0
        return Tuned(
            votings[best],
            self._thresholds(group, trials[best]),
            [held_out_of(curve, "AP") if objects else None for curve, objects in trials[best]],
        )

    def _margins(self, group: ClassGroup, part: int, peaks: Detections) -> np.ndarray:
        entry, window = self._validator.windows[part]
        grid = Grid(entry.image.shape, group.namers[0].method.scale)
        covered = grid.cover(window).grown(1).overlap(grid.whole)
        key = group.scorer.table, entry.image, grid, covered
        field = self._fields.get(key, lambda: group.scorer.field(entry.image, grid, covered))
        return group.margins_in(field, pixels_at(grid, peaks.points) - covered.origin)

    def _curves(
        self, group: ClassGroup, peaks: Sequence[Detections], margins: Sequence[np.ndarray]
    ) -> list[tuple[Curve, int]]:
        """Each class's curve, and its number of held-out objects."""
        named = [group.named(*pair, group.finder.size) for pair in zip(peaks, margins, strict=True)]
        curves = []
        for number, namer in enumerate(group.namers):
            name, radius = namer.settings.class_name, MATCH_RADIUS[namer.settings.goal] * namer.size
            found = [own.select(own.columns["class"] == name) for own in named]
            truths = [centres[labels == number] for centres, labels in self._truths]
            curves.append((score_curve(found, truths, radius), sum(map(len, truths))))
        return curves

    def _thresholds(self, group: ClassGroup, scored: Sequence[tuple[Curve, int]]) -> list[float]:
        """Each class's strays from the best common one only as far as its evidence warrants."""
        method, merits, evidence = group.namers[0].method, [], []
        for number, (curve, objects) in enumerate(scored):
            own = merit(curve, method.settings.goal, max(objects, 1) / len(self._truths))
            counts = (np.sum(labels == number) for _, labels in self._truths)
            merits.append(at_log_odds(curve, own) * bool(objects))
            evidence.append(int(sum(min(count, _OBJECTS_PER_IMAGE) for count in counts)))
        expected = _EVEN_ODDS * group.finder.threshold**group.trust
        usual = (LOG_ODDS - logit(expected)) / method.threshold_spread
        common = likeliest_threshold(np.mean(merits, axis=0), sum(evidence), 1 / (1 + usual**2))
        prior = np.exp(-0.5 * ((LOG_ODDS - logit(common)) / _CLASS_SPREAD) ** 2)
        return [likeliest_threshold(*own, prior) for own in zip(merits, evidence, strict=True)]
