"""Likely labelling mistakes: the annotations that boosting keeps weighting up.

Boosting gives a pixel weight for as long as the model disagrees with its label. The last rounds
learn even a wrong label by heart, so the disagreement is averaged over the earlier ones.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from boostviz.boosting.loop import complete
from boostviz.boundaries.model import BoundaryModel
from boostviz.boundaries.patches import cut_patches
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.inspection.findings import (
    Finding,
    Scan,
    best_near,
    boundary_findings,
    object_findings,
)
from boostviz.inspection.outcomes import read_marks
from boostviz.learning.model import Model
from boostviz.learning.scene import Scene
from boostviz.objects.model import ObjectModel
from boostviz.window import Window

MOST_SUSPECTS = 40

_ROUNDS_WATCHED = 64
_TILE = 384
# A suspect has this many times the odds of being wrong that the median marked object has.
_ODDS_RATIO = 3.0
_LEAST_DISAGREEMENT = 0.3


def disagreement(suspect: Finding) -> float:
    """From 0 to 1: how strongly the rounds, on average, contradicted the label."""
    return 1 - suspect.confidence if suspect.kind == "miss" else suspect.confidence


def likely_mistakes(model: Model, examples: Sequence[Example]) -> list[Finding]:
    """The most contradicted labels first. A "miss" is marked, and a "false alarm" is not."""
    return complete(scan_for_mistakes(model, examples))


def scan_for_mistakes(
    model: Model, examples: Sequence[Example]
) -> Generator[Scan, None, list[Finding]]:
    """`likely_mistakes`, reporting after each tile."""
    suspects: list[Finding] = []
    usual: list[float] = []
    for index, example in enumerate(examples):
        if isinstance(model, ObjectModel):
            batches = _object_suspects(model, example, usual)
        else:
            batches = _boundary_suspects(cast(BoundaryModel, model), example)
        for batch in batches:
            suspects = sorted(suspects + batch, key=disagreement, reverse=True)[:MOST_SUSPECTS]
            yield Scan(index / len(examples), _standing_out(suspects, usual))
    return _standing_out(suspects, usual)


def _standing_out(suspects: list[Finding], usual: list[float]) -> list[Finding]:
    median = float(np.median(usual)) if usual else 0.25
    least = _ODDS_RATIO * median / (1 - median + _ODDS_RATIO * median)
    return [entry for entry in suspects if disagreement(entry) >= max(least, _LEAST_DISAGREEMENT)]


def _mean_margins(model: Model, scene: Scene) -> np.ndarray:
    """The margins averaged over the watched rounds. Each counts for as long as it has been in."""
    watched = model.rounds[:_ROUNDS_WATCHED]
    fading = [replace(r, step=r.step * (1 - k / len(watched))) for k, r in enumerate(watched)]
    return np.float32(model.scorer.bias) + scene.respond(fading)


def _object_suspects(
    model: ObjectModel, example: Example, usual: list[float]
) -> Generator[list[Finding], None, None]:
    """Each tile's candidates. Adds the disagreement with every marked object to `usual`."""
    image, grid = example.image, model.grid(example.image)
    marks = read_marks(model, cast(ObjectAnnotation, example.annotation))
    lenient = model.with_readout(threshold=_LEAST_DISAGREEMENT)
    for tile in marks.tiles(grid, _TILE):
        own = Window(*np.rint(np.reshape(tile, (2, 2)) * grid.spacing).astype(int).ravel().tolist())
        scene = model.scene(image, own.grown(round(model.size)))
        mapped = model.map_of(scene, _mean_margins(model, scene))
        centres = marks.centres[own.holds(marks.centres)]
        confidences = best_near(mapped, centres, model.size / 3)
        usual += (1 - confidences).tolist()
        batch = [
            f
            for f in object_findings(lenient, image, marks, mapped, own)
            if f.kind == "false alarm"
        ]
        pairs = zip(centres, confidences.tolist(), strict=True)
        yield batch + [Finding(image, "miss", *pair, model.size) for pair in pairs]


def _boundary_suspects(
    model: BoundaryModel, example: Example
) -> Generator[list[Finding], None, None]:
    for patch in cut_patches([example]):
        scene = model.scene(patch.image, patch.window)
        found = model.map_of(scene, _mean_margins(model, scene))
        findings = boundary_findings(patch.image, patch.whole, found, patch.window, model.threshold)
        yield [finding for finding in findings if finding.kind != "uncertain"]
