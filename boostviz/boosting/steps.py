"""Ways to choose how much of a weak hypothesis to add."""

from dataclasses import dataclass

import numpy as np

from boostviz.boosting.losses import Loss, bag_logit, sigmoid
from boostviz.boosting.pool import Pool
from boostviz.boosting.sampling import systematic


@dataclass(frozen=True)
class FixedStep:
    """A `Parts.step` that adds the same share, `rate`, of every weak hypothesis."""

    rate: float = 1.0

    def __call__(self, *_: object) -> float:
        return self.rate


@dataclass(frozen=True)
class LineSearch:
    """Minimise the loss on an importance sample of its own (Kokkinos, equation 12)."""

    draws: int | None  # None if the pool is such a sample already
    rate: float = 1.0
    longest: float = 4.0

    def __call__(
        self, loss: Loss, pool: Pool, response: np.ndarray, rng: np.random.Generator, _number: int
    ) -> float:
        from scipy.optimize import minimize_scalar

        drawn, weight = line_search_sample(pool, self.draws, rng)
        margins, direction = pool.margins[drawn], response[drawn]
        positive, negative = pool.positive[drawn] * weight, pool.negative[drawn] * weight

        def loss_after(step: float) -> float:
            return loss(bag_logit(margins + np.float32(step) * direction), positive, negative).value

        best = minimize_scalar(
            loss_after, bounds=(0, self.longest), method="bounded", options={"xatol": 0.05}
        )
        return self.rate * float(best.x)


def line_search_sample(
    pool: Pool, draws: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw points by how far each can move the F-measure: the paper's d = [y = 1] + p."""
    if draws is None:
        drawn = np.flatnonzero(pool.positive + pool.negative)
        return drawn, np.ones(len(drawn), np.float32)
    hit = sigmoid(bag_logit(pool.margins))
    return systematic(pool.positive + (pool.positive + pool.negative) * hit, draws, rng)
