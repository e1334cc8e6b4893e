"""Judging detected boundaries."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from boostviz.boosting.loop import Round
from boostviz.boundaries.model import BoundaryModel, in_image_pixels
from boostviz.boundaries.patches import crop_annotation, cut_patches, learning_tolerance
from boostviz.boundaries.scoring import match_map
from boostviz.data.dataset import Example
from boostviz.errors import plural
from boostviz.features.resample import Grid
from boostviz.inspection.findings import Finding, Kind
from boostviz.inspection.judges.base import Judge
from boostviz.learning.rescaling import boundaries_on
from boostviz.results.matches import Judged, Match
from boostviz.window import Window

# A boundary is reviewed in stretches, so that one picture shows all that a decision changes.
_STRETCH_CELL, _SHORTEST_STRETCH = 48, 12
_SAME_BOUNDARY = 2  # pixels


class BoundaryJudge(Judge):
    model: BoundaryModel

    def describe_marks(self) -> str:
        return plural(len(self.annotation.boundaries), "boundary map")

    def detect(self, window: Window) -> Judged:
        thinned, threshold = self._thinned(window), self.model.threshold
        matches = self.matches(thinned, window, threshold)
        shown = (matches > 0) | (thinned >= max(threshold, 1e-9))
        return Judged(np.argwhere(shown).astype(float) + window.origin, matches[shown], None)

    def matches(
        self, thinned: np.ndarray, window: Window, threshold: float, grid: Grid | None = None
    ) -> np.ndarray:
        """Uint8 (h, w): the `Match` of each pixel in a window of the image, or of a grid on it."""
        if self.annotation is None:
            return np.zeros(thinned.shape, np.uint8)
        grid = grid or Grid(self.image.shape)
        annotation = crop_annotation(boundaries_on(grid, self.annotation), window)
        return match_map(thinned, annotation, threshold, learning_tolerance(grid.shape))

    def paired(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def is_near(points: np.ndarray, others: np.ndarray) -> np.ndarray:
            return KDTree(others).query(points, p=np.inf)[0] <= _SAME_BOUNDARY

        return is_near(first, second), is_near(second, first)

    def findings(self, tile: Window) -> list[Finding]:
        return self._findings(self._thinned(tile), tile)

    def suspects(self, rounds: Sequence[Round]) -> Iterator[tuple[list[Finding], list[float]]]:
        for patch in cut_patches([Example(self.image, self.annotation)]):
            scene = self.model.scene(self.image, patch.window)
            found = self.model.map_of(scene, self.model.margins(scene, rounds))
            thinned = in_image_pixels(found, scene, patch.window).thinned
            yield [f for f in self._findings(thinned, patch.window) if f.kind != "uncertain"], []

    def _thinned(self, window: Window) -> np.ndarray:
        return self.model.detect(self.image, window=window).thinned

    def _findings(self, thinned: np.ndarray, window: Window) -> list[Finding]:
        threshold = self.model.threshold
        doubtful = (thinned > 2 / 3 * threshold) & (thinned < 3 / 2 * threshold)
        if self.annotation is not None:
            labelled = self.annotation.labelled
            doubtful &= False if labelled is None else ~labelled[window.slices]
        matches = self.matches(thinned, window, threshold)
        # Where annotators run side by side, the pixels left over beside a hit are no miss.
        beside_hit = cv2.dilate((matches == Match.HIT).view(np.uint8), np.ones((7, 7), np.uint8))
        masks: dict[Kind, np.ndarray] = {
            "uncertain": doubtful,
            "false alarm": matches == Match.FALSE_ALARM,
            "miss": (matches == Match.MISS) & (beside_hit == 0),
        }
        strength, findings = cv2.dilate(thinned, np.ones((5, 5), np.uint8)), []
        for kind, mask in masks.items():
            for pixels in _stretches(mask):
                confidence = float(strength[tuple(pixels.T)].mean())
                pixels = pixels + window.origin
                middle = 1.0 * pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()]
                findings.append(
                    Finding(self.image, kind, middle, confidence, _STRETCH_CELL, pixels)
                )
        return findings


def _stretches(mask: np.ndarray) -> list[np.ndarray]:
    """The (n, 2) pixels of each connected piece, cut where it leaves a cell."""
    pixels = np.argwhere(mask)
    pieces = cv2.connectedComponents(mask.astype(np.uint8))[1][mask]
    keys = np.column_stack([pieces, pixels // _STRETCH_CELL])
    _, stretch, lengths = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    parts = np.split(pixels[np.argsort(stretch.ravel(), kind="stable")], np.cumsum(lengths)[:-1])
    return [part for part in parts if len(part) and np.ptp(part, axis=0).max() >= _SHORTEST_STRETCH]
