"""The Berkeley boundary benchmark (Martin, Fowlkes and Malik 2004; Arbeláez et al. 2011)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boostviz.boundaries.matching import match_levels
from boostviz.boundaries.suppression import suppress
from boostviz.boundaries.thinning import thin_levels
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.errors import BoostvizError
from boostviz.results.matches import Match
from boostviz.threads import parallel_map

TOLERANCE = 0.0075  # of the image's diagonal
MAX_THRESHOLDS = 1_000


class BestThreshold(NamedTuple):
    threshold: float
    recall: float
    precision: float
    f: float


@dataclass(frozen=True, eq=False)
class BoundaryCurve:
    """Pixel counts at ascending thresholds, for one image or summed over several."""

    thresholds: np.ndarray
    counts: np.ndarray  # int64 (4, thresholds): marks recalled, marks, pixels right, pixels shown
    name: str = ""
    tolerance: float = 0.0  # in pixels

    @property
    def recall(self) -> np.ndarray:
        return self.counts[0] / np.maximum(self.counts[1], 1)

    @property
    def precision(self) -> np.ndarray:
        return self.counts[2] / np.maximum(self.counts[3], 1)

    @property
    def f(self) -> np.ndarray:
        return f_measure(self.recall, self.precision)

    @property
    def best(self) -> BestThreshold:
        """The point of greatest F, looking between the thresholds too."""
        known = np.arange(len(self.thresholds))
        between = np.linspace(0, known[-1], 99 * known[-1] + 1)
        curves = (self.thresholds, self.recall, self.precision)
        thresholds, recall, precision = (np.interp(between, known, curve) for curve in curves)
        f = f_measure(recall, precision)
        return BestThreshold(*(float(c[f.argmax()]) for c in (thresholds, recall, precision, f)))

    @property
    def ap(self) -> float:
        """Precision summed at every hundredth of recall, as 0 beyond the curve's ends."""
        recall, last = np.unique(self.recall[::-1], return_index=True)
        if len(recall) < 2:
            return 0.0
        sampled = np.interp(np.linspace(0, 1, 101), recall, self.precision[::-1][last], 0, 0)
        return float(sampled.sum() / 100)


@dataclass(frozen=True, eq=False)
class BoundaryScores:
    """The benchmark's result for a set of images."""

    images: Sequence[BoundaryCurve]

    @property
    def curve(self) -> BoundaryCurve:
        counts = np.sum([image.counts for image in self.images], axis=0)
        tolerance = float(np.mean([image.tolerance for image in self.images]))
        return BoundaryCurve(self.images[0].thresholds, counts, tolerance=tolerance)

    @property
    def ods(self) -> float:
        """F at the best threshold for the whole set."""
        return self.curve.best.f

    @property
    def ois(self) -> float:
        """F with each image at its own best threshold."""
        best = [image.counts[:, -1 - image.f[::-1].argmax()] for image in self.images]
        return float(BoundaryCurve(np.zeros(1), np.sum(best, axis=0)[:, None]).f[0])

    @property
    def ap(self) -> float:
        return self.curve.ap


def f_measure(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return 2 * recall * precision / np.maximum(recall + precision, 1e-12)


def tolerance_in_pixels(shape: tuple[int, ...]) -> float:
    """The benchmark's matching distance for an image of this shape."""
    return TOLERANCE * float(np.hypot(shape[0], shape[1]))


def score_image(
    strength: np.ndarray,
    annotation: BoundaryAnnotation,
    thresholds: int = 99,
    *,
    tolerance: float | None = None,
    suppress_first: bool = False,
    name: str = "",
) -> BoundaryCurve:
    """Score one (H, W) map of strengths from 0 to 1, at thresholds k / (`thresholds` + 1).

    `tolerance` is in pixels. An unlabelled pixel counts only if it is matched.
    """
    if not 1 <= thresholds <= MAX_THRESHOLDS:
        raise BoostvizError(f"Use 1 to {MAX_THRESHOLDS} thresholds, not {thresholds}.")
    tolerance = _checked_tolerance(strength, annotation, tolerance, name)
    levels = np.arange(1, thresholds + 1) / (thresholds + 1)
    pixels, shown = thin_levels(suppress(strength) if suppress_first else strength, levels)
    votes, recalled, _ = match_levels(pixels, shown, annotation.boundaries, tolerance)
    if annotation.labelled is not None:
        shown &= annotation.labelled[tuple(pixels.T)] | (votes > 0)
    marks = np.full(thresholds, np.count_nonzero(annotation.boundaries))
    right, predicted = ([np.count_nonzero(row) for row in rows] for rows in (votes, shown))
    return BoundaryCurve(levels, np.array([recalled, marks, right, predicted]), name, tolerance)


def evaluate_boundaries(
    maps: Iterable[np.ndarray],
    annotations: Iterable[BoundaryAnnotation],
    thresholds: int = 99,
    *,
    tolerance: float | None = None,
    suppress_first: bool = False,
) -> BoundaryScores:
    """Score boundary maps against their annotations, as the Berkeley benchmark does.

    Each map is (height, width), with strengths from 0 to 1, and is cut at so many `thresholds`.
    `tolerance` is how many pixels a match may be off; by default 0.75% of the image's diagonal.
    `suppress_first` thins maps that are not thin yet. The result has `ods` (F at the best single
    threshold), `ois` (F at each image's best), `ap`, and a curve for each of its `images`.
    """
    maps, annotations = list(maps), list(annotations)
    if not maps or len(maps) != len(annotations):
        raise BoostvizError(
            f"Got {len(maps)} boundary maps and {len(annotations)} annotations; "
            "give one of each for every image."
        )

    def score(pair: tuple[np.ndarray, BoundaryAnnotation]) -> BoundaryCurve:
        return score_image(*pair, thresholds, tolerance=tolerance, suppress_first=suppress_first)

    return BoundaryScores(parallel_map(score, zip(maps, annotations, strict=True)))


def match_map(
    strength: np.ndarray,
    annotation: BoundaryAnnotation,
    threshold: float,
    tolerance: float | None = None,
) -> np.ndarray:
    """The `Match` of each pixel of a thinned map at one threshold: uint8 (H, W)."""
    tolerance = _checked_tolerance(strength, annotation, tolerance, "")
    pixels, shown = thin_levels(strength, np.array([max(threshold, 1e-9)]))
    votes, _, found = match_levels(pixels, shown, annotation.boundaries, tolerance)
    outcome = np.zeros(strength.shape, np.uint8)
    outcome[tuple(pixels.T)] = Match.FALSE_ALARM
    if annotation.labelled is not None:
        outcome[~annotation.labelled] = 0
    outcome[(annotation.boundaries & ~found).any(axis=0) & (outcome == 0)] = Match.MISS
    outcome[tuple(pixels[votes[0] > 0].T)] = Match.HIT
    return outcome


def _checked_tolerance(
    strength: np.ndarray, annotation: BoundaryAnnotation, tolerance: float | None, name: str
) -> float:
    subject = f"{name}: the boundary map" if name else "The boundary map"
    if strength.shape != annotation.boundaries.shape[1:]:
        raise BoostvizError(
            f"{subject} has shape {strength.shape} and its annotation "
            f"{annotation.boundaries.shape[1:]}; give a map of the image's own size."
        )
    if (strength > 1.001).any():
        raise BoostvizError(f"{subject} has values above 1; scale it to run from 0 to 1.")
    if tolerance is None:
        return tolerance_in_pixels(strength.shape)
    if not 0 <= tolerance <= 200:
        raise BoostvizError(f"A tolerance of {tolerance} pixels is out of range; use 0 to 200.")
    return tolerance
