"""How many objects the images hold, from where the marked ones rank among all candidates.

If the marks are a fair sample, and the tenth best of twenty has 100 candidates above it, there
are about 200 objects. No candidate has to be judged for that.
"""

import numpy as np

# How sharply the share of true objects may fall with rank: from a poor detector to a good one.
_STEEPNESS = np.array([2.5, 4, 7, 15])[:, None, None]
# The share of marks that may rank anywhere, as a slip or a correction of a miss does.
_STRAY = 0.04
_THRESHOLDS = 120


def plausible_totals(marked: np.ndarray, unmarked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending totals of objects, and the probability of each.

    `marked` are the marks' scores, each from a detector that did not learn from it, and `unmarked`
    those of all other candidates. Every threshold is equally likely beforehand, so a gap in the
    scores draws the estimate to the count above that gap.
    """
    scores = np.sort(np.concatenate([marked, unmarked]))
    ranks = len(scores) - np.searchsorted(scores, marked) - 0.5
    thresholds = np.linspace(np.quantile(marked, 0.75), scores[0], _THRESHOLDS)
    totals = np.maximum(len(scores) - np.searchsorted(scores, thresholds), len(marked))
    # The precision at rank r is 1 / (1 + (r / half) ** steepness), which sums to the total.
    half = totals[:, None] * np.sinc(1 / _STEEPNESS)
    typical = 1 / (1 + (ranks / half) ** _STEEPNESS) / totals[:, None]
    stray = 1 / (ranks * np.log(2 * len(scores)))
    fit = np.log((1 - _STRAY) * typical + _STRAY * stray).sum(axis=2)
    likelihood = np.exp(fit - fit.max()).sum(axis=0)
    return totals, likelihood / likelihood.sum()
