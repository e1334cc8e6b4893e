"""Losses over noisy-OR bags. A bag of one instance is an ordinary point.

A loss takes each point's log odds and its weights as a positive and as a negative. It gives its
value and, for each point, minus its derivative and a curvature for Newton steps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Keeps exp() and its square finite in float32.
_LIMIT = 40.0
_TINY = 1e-30


class Measured(NamedTuple):
    value: float
    gradient: np.ndarray
    curvature: np.ndarray


Loss = Callable[[np.ndarray, np.ndarray, np.ndarray], Measured]


def sigmoid(margins: np.ndarray) -> np.ndarray:
    return 1 / (1 + _odds(-margins))


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-12), 1 - 1e-12)
    return float(np.log(probability / (1 - probability)))


def bag_logit(margins: np.ndarray) -> np.ndarray:
    """Log odds of the noisy-OR over the last axis (Kokkinos, equation 9)."""
    if margins.shape[-1] == 1:
        return margins[..., 0]
    either = np.zeros(margins.shape[:-1])  # float64 holds the odds of up to 17 sure instances
    for odds in np.moveaxis(_odds(margins), -1, 0):
        either += odds * (1 + either)
    return np.log(either).astype(margins.dtype)


def measure(
    loss: Loss, margins: np.ndarray, positive: np.ndarray, negative: np.ndarray
) -> Measured:
    """The loss of (..., bag) margins, and each instance's share of its derivatives."""
    log_odds = bag_logit(margins)
    value, gradient, curvature = loss(log_odds, positive, negative)
    if margins.shape[-1] == 1:
        return Measured(value, gradient[..., None], curvature[..., None])
    share = sigmoid(margins) / sigmoid(log_odds)[..., None]  # Kokkinos, equation 10
    return Measured(value, gradient[..., None] * share, curvature[..., None] * share)


def exponential_loss(log_odds: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> Measured:
    """AdaBoost's loss: the weighted mean of exp(-y f)."""
    odds, scale = _odds(log_odds), 1 / (_total(positive) + _total(negative))
    missed, false = positive / odds * scale, negative * odds * scale
    weight = missed + false
    return Measured(_total(weight), missed - false, weight)


def logistic_loss(log_odds: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> Measured:
    """The weighted mean of minus the log likelihood."""
    odds, weight = _odds(log_odds), positive + negative
    scale = 1 / _total(weight)
    value = _total(positive * np.log1p(1 / odds) + negative * np.log1p(odds)) * scale
    miss = 1 / (1 + odds)
    hit = odds * miss
    return Measured(value, (positive * miss - negative * hit) * scale, weight * hit * miss * scale)


@dataclass(frozen=True)
class SoftFMeasure:
    """One minus the soft F-measure (Kokkinos, equations 7, 8 and 13).

    `kappa` is the share of false alarms that survive suppression. The loss is not convex, so
    the gradient's size stands in for the curvature.
    """

    kappa: float = 0.1

    def __call__(
        self, log_odds: np.ndarray, positive: np.ndarray, negative: np.ndarray
    ) -> Measured:
        hit = sigmoid(log_odds)
        true_positives = _total(positive * hit)
        denominator = _total(positive) + true_positives + self.kappa * _total(negative * hit)
        f_measure = 2 * true_positives / denominator
        slope = hit * sigmoid(-log_odds) / denominator
        gain = positive * (2 - f_measure) * slope
        cost = negative * (self.kappa * f_measure) * slope
        return Measured(1 - f_measure, gain - cost, gain + cost)


def _odds(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(log_odds, -_LIMIT, _LIMIT))


def _total(values: np.ndarray) -> float:
    return max(float(values.sum()), _TINY)
