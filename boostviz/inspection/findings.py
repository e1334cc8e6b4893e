"""Places worth a second look: uncertain detections, false alarms and misses."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import cv2
import numpy as np

from boostviz.boundaries.method import BoundaryMap
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import Image
from boostviz.inspection.colours import FOUND, OUTCOME_COLOURS, OUTCOME_SYMBOLS, Outcome
from boostviz.inspection.outcomes import boundary_outcomes, object_outcomes
from boostviz.inspection.pictures import around, mark_points, picture, tint_pixels
from boostviz.objects.labels import Marks
from boostviz.objects.model import ConfidenceMap, ObjectModel
from boostviz.window import Window

Kind = Literal["uncertain", "false alarm", "miss"]

# A boundary is judged in stretches, so that one picture shows all that a decision changes.
_STRETCH_CELL, _SHORTEST_STRETCH = 48, 12
_OUTCOMES = {"false alarm": Outcome.FALSE_ALARM, "miss": Outcome.MISS}


@dataclass(frozen=True, eq=False)
class Finding:
    """A point, or a stretch of boundary. An "uncertain" one lies on unlabelled ground."""

    image: Image
    kind: Kind
    point: np.ndarray  # (row, column)
    confidence: float  # the model's, that there is an object or a boundary here
    size: float  # the object's length, or the side of the stretch's cell
    pixels: np.ndarray = field(default_factory=lambda: np.empty((0, 2), int))  # of a stretch

    def picture(self, side: int) -> np.ndarray:
        """Uint8 (h, w, 3): the place, marked in the colour and symbol of its kind."""
        outcome, is_stretch = _OUTCOMES.get(self.kind), len(self.pixels) > 0
        window = around(self.point, self.size * (1.6 if is_stretch else 3), self.image.shape)
        canvas = picture(self.image, window, side)
        colour = OUTCOME_COLOURS[outcome] if outcome else FOUND
        if is_stretch:
            tint_pixels(canvas, self.pixels, colour)
        else:
            # A cross would hide the very thing to be judged.
            symbol = OUTCOME_SYMBOLS[Outcome.MISS] if outcome == Outcome.MISS else "o"
            mark_points(canvas, self.point[None], 0.7 * self.size, colour, symbol)
        return canvas.values


class Scan(NamedTuple):
    """How far a search has come, and the best of what it has found."""

    fraction: float
    findings: list[Finding]


def object_findings(
    model: ObjectModel, image: Image, marks: Marks, mapped: ConfidenceMap, tile: Window
) -> list[Finding]:
    """The findings in a tile of the image, given a confidence map that reaches a little beyond."""
    threshold, size = model.threshold, model.size_in(image)
    found = model.locate(mapped, threshold / 2)
    judged = object_outcomes(found.above(threshold), marks)
    outcomes = np.zeros(len(found), np.uint8)
    shown = found.confidence >= threshold
    outcomes[shown] = judged.outcome[: shown.sum()]
    doubtful = ~marks.is_labelled(found.points) & (found.confidence <= (1 + threshold) / 2)
    missed = judged.of(Outcome.MISS)
    missed = missed[tile.holds(missed)]
    groups: list[tuple[Kind, np.ndarray, np.ndarray]] = [
        ("miss", missed, best_near(mapped, missed, size / 3))
    ]
    kinds: dict[Kind, np.ndarray] = {
        "uncertain": doubtful,
        "false alarm": outcomes == Outcome.FALSE_ALARM,
    }
    for kind, chosen in kinds.items():
        part = found.select(chosen & tile.holds(found.points))
        groups.append((kind, part.points, part.confidence))
    return [
        Finding(image, kind, point, float(confidence), size)
        for kind, points, confidences in groups
        for point, confidence in zip(points, confidences, strict=True)
    ]


def best_near(mapped: ConfidenceMap, points: np.ndarray, radius: float) -> np.ndarray:
    """The greatest confidence within about `radius` image pixels of each point."""
    side = 2 * radius / mapped.grid.spacing.mean() + 1
    pixels = mapped.grid.to_grid(points) - mapped.window.origin
    windows = (around(pixel, side, mapped.values.shape) for pixel in pixels)
    return np.array([mapped.values[window.slices].max() for window in windows])


def boundary_findings(
    image: Image,
    annotation: BoundaryAnnotation | None,
    found: BoundaryMap,
    window: Window,
    threshold: float,
) -> list[Finding]:
    """The findings in a window of the image, given its boundary map."""
    doubtful = (found.thinned > 2 / 3 * threshold) & (found.thinned < 3 / 2 * threshold)
    masks: dict[Kind, np.ndarray] = {"uncertain": doubtful}
    if annotation is not None:
        outcomes = boundary_outcomes(found.thinned, window, annotation, threshold)
        doubtful &= False if annotation.labelled is None else ~annotation.labelled[window.slices]
        # Where annotators run side by side, the pixels left over beside a hit are no miss.
        beside_hit = cv2.dilate((outcomes == Outcome.HIT).view(np.uint8), np.ones((7, 7), np.uint8))
        masks["false alarm"] = outcomes == Outcome.FALSE_ALARM
        masks["miss"] = (outcomes == Outcome.MISS) & (beside_hit == 0)
    strength = cv2.dilate(found.thinned, np.ones((5, 5), np.uint8))
    findings = []
    for kind, mask in masks.items():
        for pixels in _stretches(mask):
            confidence = float(strength[tuple(pixels.T)].mean())
            pixels = pixels + window.origin
            middle = pixels[np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).argmin()]
            findings.append(Finding(image, kind, 1.0 * middle, confidence, _STRETCH_CELL, pixels))
    return findings


def _stretches(mask: np.ndarray) -> list[np.ndarray]:
    """The (n, 2) pixels of each connected piece, cut where it leaves a cell."""
    pixels = np.argwhere(mask)
    pieces = cv2.connectedComponents(mask.astype(np.uint8))[1][mask]
    keys = np.column_stack([pieces, pixels // _STRETCH_CELL])
    _, stretch, lengths = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    parts = np.split(pixels[np.argsort(stretch.ravel(), kind="stable")], np.cumsum(lengths)[:-1])
    return [part for part in parts if len(part) and np.ptp(part, axis=0).max() >= _SHORTEST_STRETCH]
