"""Scoring rounds on held-out labels, and tuning the read-out on them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.losses import logit, sigmoid
from boostviz.data.annotations import Label
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.learning.model import HeldOut
from boostviz.learning.scene import Scene, Scorer
from boostviz.objects.confidence_map import ConfidenceMap, locate_on_levels
from boostviz.objects.locators import Locator
from boostviz.objects.method import Marked, ObjectMethod, ObjectReadout
from boostviz.objects.model import ObjectModel
from boostviz.objects.scoring import Curve, score_curve
from boostviz.objects.settings import Goal
from boostviz.results.table import Detections
from boostviz.threads import parallel_map
from boostviz.window import Window

# In object lengths.
MATCH_RADIUS = {"tracking": 1 / 3, "cueing": 1 / 3, "counting": 2.0}

LOG_ODDS = np.linspace(-3.5, 4, 151)  # of the thresholds that are tried

_TILE = 512
_MOST_PIXELS = 4_000_000
_LOWEST_THRESHOLD = 0.01
_CURVE_POINTS = _MOST_MARKS = 400
_CLEAR_GAIN = 0.01


class _HeldOutTile(NamedTuple):
    entry: Marked
    scored: Window  # in image pixels
    scenes: list[Scene]  # one for each size of object


class Validator:
    def __init__(
        self, method: ObjectMethod, scorer: Scorer, windows: Sequence[tuple[Marked, Window]]
    ) -> None:
        self.method = method
        tiles = []
        for entry, window in windows:
            grid = method.grids(entry.image)[0]
            held = grid.cover(window)
            inside = (tile.overlap(held) for tile in entry.marks.tiles(grid, _TILE))
            tiles += [(entry, grid, tile) for tile in inside if tile.area]
        if not method.searches_whole_grid:
            tiles = tiles[:: 1 + sum(tile.area for _, _, tile in tiles) // _MOST_PIXELS]
        context = round(method.working_size)

        def prepare(job: tuple[Marked, Grid, Window]) -> _HeldOutTile:
            entry, finest, tile = job
            scored = finest.nearest_source(tile)
            scenes = [
                scorer.scene(
                    entry.image, grid, grid.cover(scored).grown(context).overlap(grid.whole)
                )
                for grid in method.grids(entry.image)
            ]
            return _HeldOutTile(entry, scored, scenes)

        self._parts = parallel_map(prepare, tiles)
        self._follow = method.follower(scorer, [s for part in self._parts for s in part.scenes])
        self.objects = sum(len(self._truth(part)) for part in self._parts)

    def tune(self, rounds: Sequence[Round], every_locator: bool) -> tuple[ObjectReadout, HeldOut]:
        """The locator and threshold that suit the user's goal, and the accuracy with them."""
        maps, whole_grid = self._maps(rounds), self.method.searches_whole_grid
        locators = self.method.locators[: None if every_locator or whole_grid else 1]
        curves = [self._curve(maps, locator) for locator in locators]
        # Narrow locators gain area from a long tail of repeats, so only those compete that also
        # do well at their best threshold. The preset's own stays unless they clearly do better.
        merits = np.array([self._merit(curve).max() for curve in curves])
        scores = np.where(merits >= merits.max() - self.noise, list(map(self._score, curves)), -1)
        best = int(scores.argmax()) if merits.max() > merits[0] + self.noise + _CLEAR_GAIN else 0
        best = int(np.argmax(list(map(self._score, curves)))) if whole_grid else best
        curve = curves[best]
        threshold = threshold_for(self.method, curve, self._merit(curve), self.objects)
        held_out = held_out_of(curve, self.method.score_name)
        return ObjectReadout(threshold=threshold, locator=locators[best]), held_out

    @property
    def windows(self) -> list[tuple[Marked, Window]]:
        """The parts of the images that are scored."""
        return [(part.entry, part.scored) for part in self._parts]

    def peaks(self, rounds: Sequence[Round], locator: Locator, weakest: float) -> list[Detections]:
        """What these rounds find in each of the `windows`, on every level of the pyramid."""
        return self._located(self._maps(rounds), locator, weakest, rivals_stay=True)

    @property
    def noise(self) -> float:
        return _noise(self.objects)

    def _maps(self, rounds: Sequence[Round]) -> list[list[ConfidenceMap]]:
        confidences = iter(self._follow(rounds))
        return [
            [ConfidenceMap(next(confidences), scene.grid, scene.window) for scene in part.scenes]
            for part in self._parts
        ]

    def _score(self, curve: Curve) -> float:
        return _score(curve, self.method.score_name)

    def _merit(self, curve: Curve) -> np.ndarray:
        images = len({part.entry.example for part in self._parts})
        return merit(curve, self.method.settings.goal, self.objects / images)

    def _truth(self, part: _HeldOutTile) -> np.ndarray:
        centres = part.entry.marks.centres
        return centres[part.scored.holds(centres)]

    def _located(
        self,
        maps: Sequence[list[ConfidenceMap]],
        locator: Locator,
        weakest: float = _LOWEST_THRESHOLD,
        rivals_stay: bool = False,
    ) -> list[Detections]:
        def locate(job: tuple[_HeldOutTile, list[ConfidenceMap]]) -> Detections:
            (entry, scored, _), levels = job
            found = locate_on_levels(
                levels, locator, self.method.working_size, weakest, rivals_stay
            )
            return found.select(scored.holds(found.points) & entry.marks.is_labelled(found.points))

        return parallel_map(locate, zip(self._parts, maps, strict=True))

    def _curve(self, maps: Sequence[list[ConfidenceMap]], locator: Locator) -> Curve:
        found = self._located(maps, locator)
        images: dict[int, list[int]] = {}
        for index, part in enumerate(self._parts):
            images.setdefault(part.entry.example, []).append(index)
        goal, outlines = self.method.settings.goal, None
        if goal == "cueing":
            outlines = [_outline(self._parts[group[0]].entry) for group in images.values()]
        detected, truths = [], []
        for group in images.values():
            # One radius matches every image, so each is measured in its own objects' length.
            marks = self._parts[group[0]].entry.marks
            zoom = (
                1 if outlines or not len(marks.centres) else marks.size / np.median(marks.lengths)
            )
            joined = Detections.concatenate([found[i] for i in group])
            detected.append(replace(joined, points=joined.points * zoom))
            truths.append(np.vstack([self._truth(self._parts[i]) for i in group]) * zoom)
        return score_curve(
            detected,
            truths,
            MATCH_RADIUS[goal] * self.method.size,
            "cueing" if goal == "cueing" else "nearest",
            outlines,
        )


def merit(curve: Curve, goal: Goal, objects_per_image: float) -> np.ndarray:
    """How well the goal is met with no detections, and then at each threshold; 1 at best."""
    if goal != "counting":
        return np.append(0, curve.f1)
    return np.append(0, 1 - curve.count_error / objects_per_image)


def threshold_for(method: ObjectMethod, curve: Curve, merits: np.ndarray, objects: int) -> float:
    """The mean of the thresholds that do about as well as the best, which is less noisy."""
    if not len(curve.thresholds):
        return method.readout.threshold
    surprise = (LOG_ODDS - logit(method.readout.threshold)) / method.threshold_spread
    return likeliest_threshold(at_log_odds(curve, merits), objects, 1 / (1 + surprise**2))


def at_log_odds(curve: Curve, merits: np.ndarray) -> np.ndarray:
    """The merit of the threshold at each of `LOG_ODDS`."""
    return merits[np.searchsorted(-curve.thresholds, -sigmoid(LOG_ODDS), side="right")]


def likeliest_threshold(merits: np.ndarray, objects: int, prior: np.ndarray) -> float:
    """From the merit and the prior weight of each of `LOG_ODDS`."""
    likelihood = np.exp((merits - merits.max()) / _noise(objects)) * prior
    return round(sigmoid(np.average(LOG_ODDS, weights=likelihood, keepdims=True)).item(), 3)


def held_out_of(curve: Curve, score_name: str) -> HeldOut:
    shown = slice(None, None, 1 + len(curve.thresholds) // _CURVE_POINTS)
    curves = curve.thresholds, curve.precision, curve.recall, curve.false_per_image
    return HeldOut(score_name, _score(curve, score_name), *(values[shown] for values in curves))


def _score(curve: Curve, name: str) -> float:
    return curve.aroc if name == "AROC" else curve.ap


def _noise(objects: int) -> float:
    """A gain in score that is too small to tell from chance with so few objects."""
    return 0.1 / math.sqrt(max(1, objects))


def mark_confidences(model: ObjectModel, marked: Sequence[Marked]) -> tuple[float, ...]:
    """The confidence of the detection on each marked object, or on 400 of them; 0 for none."""
    marks = [
        (entry.image, centre[None], length)
        for entry in marked
        for centre, length in zip(entry.marks.centres, entry.marks.lengths, strict=True)
    ]

    def confidence(mark: tuple[Image, np.ndarray, float]) -> float:
        image, centre, length = mark
        around = Window.around(centre).grown(math.ceil(length / 2))
        found = model.detect(image, threshold=0, window=around)
        is_near = np.hypot(*(found.points - centre).T) <= length / 2
        return round(float(found.confidence.max(initial=0, where=is_near)), 4)

    return tuple(parallel_map(confidence, marks[:: math.ceil(len(marks) / _MOST_MARKS)]))


def _outline(entry: Marked) -> np.ndarray | None:
    """The objects' pixels. Only a complete mask is sure to fill them rather than dab them."""
    annotation = entry.marks.annotation
    if annotation.mask is None or not annotation.complete:
        return None
    return np.asarray(annotation.mask) == Label.OBJECT
