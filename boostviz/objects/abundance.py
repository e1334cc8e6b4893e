"""How many objects the images hold, from the scores of the marked ones and of all candidates.

There are two witnesses, and neither needs any candidate to be judged. One is where the marks rank:
if the tenth best of twenty has 100 candidates above it, there are about 200 objects. That needs
the marks to be a fair sample, and people favour clear objects. The other is how many candidates
stand above the clutter. That needs no fair sample, but misses objects that lie within the clutter.

Corrections bias the first witness, since a missed object ranks low and so seems to have many
others above it. The confusers among them correct that: objects end about where confusers begin.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# How sharply the share of true objects may fall with rank: from a poor detector to a good one.
_STEEPNESS = np.array([2.5, 4, 7, 15])[:, None, None]
# The share of marks that may rank anywhere, as a slip or a correction of a miss does.
_STRAY = 0.04
# The share of confusers that rank as objects do, and how many are heeded for each marked object.
_STRAY_CONFUSERS, _MOST_CONFUSERS = 0.4, 3
_THRESHOLDS = 120
# The scores of clutter fall off as exp(-(score / spread) ** tail).
_TAIL, _FITTING_STEPS = 1.4, 40
_PLAIN_TO_CLUTTERED = (0.12, 0.25)  # spreads


class Abundance(NamedTuple):
    expected: float  # objects, the marked ones included
    most: float  # a generous total
    clutter: float  # the spread of its scores, as a share of a usual mark's score


def estimate_abundance(
    marked: np.ndarray, unmarked: np.ndarray, confusers: ArrayLike = ()
) -> Abundance:
    """From the scores that `plausible_totals` takes. None may be negative."""
    totals, chances = plausible_totals(marked, unmarked, confusers)
    by_rank = math.exp(chances @ np.log(totals))
    clear, spread = above_clutter(marked, unmarked)
    # Where clutter scores nearly as the marks do, what stands above it may be more clutter.
    clear = min(clear, by_rank * float(np.interp(spread, _PLAIN_TO_CLUTTERED, (10, 1))))
    expected = max(clear, math.sqrt(by_rank * max(clear, by_rank / 2)))
    most = max(totals[np.searchsorted(chances.cumsum(), 0.75)], 1.2 * clear)
    return Abundance(expected, most, spread)


def above_clutter(marked: np.ndarray, unmarked: np.ndarray) -> tuple[float, float]:
    """The candidates that are likelier objects than clutter, and the clutter's spread.

    It fits a mixture in which the scores of objects are spread evenly up to the best marks'.
    """
    usual, top = np.maximum(np.quantile(marked, [0.5, 0.9]), 1e-9)
    scores = np.concatenate([marked, unmarked])
    lower = scores[scores < top]
    if not lower.any():
        return len(scores), 0.0
    is_clutter = np.where(lower < min(np.median(lower), usual / 2), 0.95, 0.05)
    for _ in range(_FITTING_STEPS):
        spread = (_TAIL * np.average(lower**_TAIL, weights=is_clutter + 1e-9)) ** (1 / _TAIL)
        clutter = np.exp(-((lower / spread) ** _TAIL)) / spread / math.gamma(1 + 1 / _TAIL)
        clutter *= is_clutter.sum()
        is_clutter = clutter / (clutter + (1 - is_clutter).sum() / top + 1e-9)
    return max(len(marked), len(scores) - int((is_clutter >= 0.5).sum())), float(spread / usual)


def plausible_totals(
    marked: np.ndarray, unmarked: np.ndarray, confusers: ArrayLike = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending totals of objects, and the probability of each.

    `marked` are the marks' scores, each from a detector that did not learn from it. `confusers`
    are those of the candidates marked as wrong, and `unmarked` those of all others. Every threshold
    is equally likely beforehand, so a gap in the scores draws the estimate to the count above it.
    """
    scores = np.sort(np.concatenate([marked, unmarked]))
    ranks = len(scores) - np.searchsorted(scores, marked) - 0.5
    thresholds = np.linspace(np.quantile(marked, 0.75), scores[0], _THRESHOLDS)
    totals = np.maximum(len(scores) - np.searchsorted(scores, thresholds), len(marked))
    # The precision at rank r is 1 / (1 + (r / half) ** steepness), which sums to the total.
    half = totals[:, None] * np.sinc(1 / _STEEPNESS)

    def precision(at: np.ndarray) -> np.ndarray:
        return 1 / (1 + (at / half) ** _STEEPNESS)

    typical = precision(ranks) / totals[:, None]
    stray = 1 / (ranks * np.log(2 * len(scores)))
    fit = np.log((1 - _STRAY) * typical + _STRAY * stray).sum(axis=2)
    wrong = np.sort(len(scores) - np.searchsorted(scores, confusers)) + 0.5
    # One wide stroke may cover hundreds, which are not so many independent judgements.
    heeded = wrong[: _MOST_CONFUSERS * len(marked)]
    fit += np.log1p((_STRAY_CONFUSERS - 1) * precision(heeded)).sum(axis=2)
    likelihood = np.exp(fit - fit.max()).sum(axis=0)
    return totals, likelihood / likelihood.sum()
