"""Judging detected objects."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.errors import plural
from boostviz.inspection.findings import Finding, Kind
from boostviz.inspection.judges.base import LEAST_DISAGREEMENT, Judge
from boostviz.inspection.pictures import around
from boostviz.objects.confidence_map import ConfidenceMap
from boostviz.objects.labels import ImageLabels
from boostviz.objects.model import ObjectModel
from boostviz.objects.scoring import match_cueing, match_nearest
from boostviz.objects.validation import MATCH_RADIUS
from boostviz.results.matches import Judged, Match
from boostviz.results.table import Detections
from boostviz.window import Window

_TILE = 384  # working pixels


class ObjectJudge(Judge):
    model: ObjectModel

    @property
    def size(self) -> float:
        return self.model.size_in(self.image)

    @property
    def class_name(self) -> str:
        """The model's class, if it is one of several."""
        return self.model.sought[0] if len(self.model.sought) == 1 else ""

    @cached_property
    def marks(self) -> ImageLabels:
        """The annotation as the model's training reads it."""
        ignores = self.model.settings.confusers == "ignore"
        own = self.model.own_marks(self.annotation or ObjectAnnotation())
        return ImageLabels.of(own, self.size, ignores)

    def describe_marks(self) -> str:
        return plural(len(self.marks.centres), "object")

    def detect(self, window: Window) -> Judged:
        return self.judge(self.model.detect(self.image, window=window).points, window)

    def judge(self, points: np.ndarray, window: Window) -> Judged:
        """The points in their own order, then the objects in `window` that they miss."""
        partners = self._match(points, self.marks.centres)
        unmatched = Match.FALSE_ALARM * self.marks.is_labelled(points)
        missed = np.delete(self.marks.centres, partners[partners >= 0], axis=0)
        missed = missed[window.holds(missed)]
        outcome = np.append(
            np.where(partners >= 0, Match.HIT, unmatched), [Match.MISS] * len(missed)
        )
        return Judged(np.vstack([points, missed]), outcome.astype(np.uint8), self.size)

    def paired(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        partners = self._match(first, second)
        return partners >= 0, np.isin(np.arange(len(second)), partners)

    def findings(self, tile: Window) -> list[Finding]:
        mapped = self.model.confidence_map(self.image, tile.grown(round(2 * self.size)))
        found = self.model.locate(mapped, self.model.threshold / 2)
        judged = self.judge(found.above(self.model.threshold).points, tile)
        return [*self._misses(judged.of(Match.MISS), mapped), *self.doubts(found, tile)]

    def doubts(self, found: Detections, tile: Window) -> list[Finding]:
        """The uncertain ones and the false alarms among detections, some under the threshold."""
        threshold = self.model.threshold
        judged = self.judge(found.above(threshold).points, tile)
        # A detection on a confuser has been rejected already.
        is_open = match_cueing(found.points, self.marks.confusers, self.size / 2) < 0
        is_open &= (self.marks.paint_at(found.points) != Label.CONFUSER) & tile.holds(found.points)
        unsure = ~self.marks.is_labelled(found.points) & (found.confidence <= (1 + threshold) / 2)
        # The best come first, so those above the threshold have the same places in both.
        false = np.isin(np.arange(len(found)), np.flatnonzero(judged.outcome == Match.FALSE_ALARM))
        return [
            *self.listed("uncertain", found.select(is_open & unsure)),
            *self.listed("false alarm", found.select(is_open & false)),
        ]

    def suspects(self, rounds: Sequence[Round]) -> Iterator[tuple[list[Finding], list[float]]]:
        model, centres, grid = self.model, self.marks.centres, self.model.grid(self.image)
        for tile in self.marks.tiles(grid, _TILE):
            own = grid.nearest_source(tile)
            scene = model.scene(self.image, own.grown(round(self.size)))
            mapped = model.map_of(scene, model.margins(scene, rounds))
            found = model.locate(mapped, LEAST_DISAGREEMENT)
            false = self.judge(found.points, own).outcome[: len(found)] == Match.FALSE_ALARM
            unmarked = self.listed("false alarm", found.select(false & own.holds(found.points)))
            marked = self._misses(centres[own.holds(centres)], mapped)
            yield unmarked + marked, [1 - finding.confidence for finding in marked]

    def _match(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return match_nearest(points, others, MATCH_RADIUS["tracking"] * self.size)

    def listed(self, kind: Kind, found: Detections) -> list[Finding]:
        pairs = zip(found.points, found.confidence.tolist(), strict=True)
        return [
            Finding(self.image, kind, *pair, self.size, class_name=self.class_name)
            for pair in pairs
        ]

    def _misses(self, points: np.ndarray, mapped: ConfidenceMap) -> list[Finding]:
        """Marked points, each with the greatest confidence within a third of an object of it."""
        side = 2 / 3 * self.size / mapped.grid.spacing.mean() + 1
        pixels = mapped.grid.to_grid(points) - mapped.window.origin
        windows = (around(pixel, side, mapped.values.shape) for pixel in pixels)
        best = np.array([mapped.values[window.slices].max() for window in windows])
        return self.listed("miss", Detections(points, best))
