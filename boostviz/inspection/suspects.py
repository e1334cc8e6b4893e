"""Likely labelling mistakes: the annotations that boosting keeps weighting up.

Boosting gives a pixel weight for as long as the model disagrees with its label. The last rounds
learn even a wrong label by heart, so the disagreement is averaged over the earlier ones.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from boostviz.boosting.loop import Round, complete
from boostviz.data.dataset import Example
from boostviz.inspection.findings import Finding, Scan
from boostviz.inspection.judges import judge_of
from boostviz.inspection.judges.base import LEAST_DISAGREEMENT
from boostviz.learning.model import Model

MOST_SUSPECTS = 40

_ROUNDS_WATCHED = 64
# A suspect has this many times the odds of being wrong that the median marked object has.
_ODDS_RATIO = 3.0


def disagreement(suspect: Finding) -> float:
    """From 0 to 1: how strongly the rounds, on average, contradicted the label."""
    return 1 - suspect.confidence if suspect.kind == "miss" else suspect.confidence


def likely_mistakes(model: Model, examples: Sequence[Example]) -> list[Finding]:
    """Find labels that may be wrong: those that the model contradicts most come first.

    A finding of the `kind` "miss" is marked but looks like background, and a "false alarm" is
    labelled background but looks like an object. Findings are as in `review_queue`.
    """
    return complete(scan_for_mistakes(model, examples))


def scan_for_mistakes(
    model: Model, examples: Sequence[Example]
) -> Generator[Scan, None, list[Finding]]:
    """Like `likely_mistakes`, but yields what it has found after each tile."""
    suspects: list[Finding] = []
    usual: list[float] = []
    for index, example in enumerate(examples):
        parts = judge_of(model, example.image, example.annotation).parts
        for batch, typical in chain.from_iterable(p.suspects(_fading(p.model)) for p in parts):
            usual += typical
            suspects = sorted(suspects + batch, key=disagreement, reverse=True)[:MOST_SUSPECTS]
            yield Scan(index / len(examples), _standing_out(suspects, usual))
    return _standing_out(suspects, usual)


def _fading(model: Model) -> list[Round]:
    """Rounds that give the mean of the margins: each counts for as long as it has been in."""
    watched = model.rounds[:_ROUNDS_WATCHED]
    return [replace(r, step=r.step * (1 - k / len(watched))) for k, r in enumerate(watched)]


def _standing_out(suspects: list[Finding], usual: list[float]) -> list[Finding]:
    median = float(np.median(usual)) if usual else 0.25
    least = _ODDS_RATIO * median / (1 - median + _ODDS_RATIO * median)
    return [entry for entry in suspects if disagreement(entry) >= max(least, LEAST_DISAGREEMENT)]
