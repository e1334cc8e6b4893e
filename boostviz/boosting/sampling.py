"""Ways to choose the instances that a round learns from."""

from dataclasses import dataclass

import numpy as np

from boostviz.boosting.pool import Draw
from boostviz.compiled import kernel


@dataclass(frozen=True)
class Filtering:
    """A `Parts.sample` that draws `draws` points a round, favouring those with a large gradient.

    This is equation 11 of Kokkinos, "Boundary Detection Using F-Measure-, Filter- and Feature-
    (F³) Boost".
    """

    draws: int

    def __call__(
        self, gradient: np.ndarray, curvature: np.ndarray, rng: np.random.Generator
    ) -> Draw:
        gradient, curvature = gradient.ravel(), curvature.ravel()
        # A soft target that is met has no gradient, yet its curvature must still resist a step.
        drawn, weight = systematic(np.maximum(np.abs(gradient), curvature), self.draws, rng)
        return Draw(drawn, gradient[drawn] * weight, curvature[drawn] * weight)


def systematic(
    sizes: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` distinct ascending indices, drawn in proportion to `sizes`.

    Also returns each one's weight, the inverse of its chance, so weighted sums are unbiased.
    An item too large to be drawn in proportion is certain, and has weight 1.
    """
    sizes = np.ascontiguousarray(sizes, np.float32)
    room = min(count, len(sizes)) + 1
    indices, weights = np.empty(room, np.int64), np.empty(room, np.float32)
    found = _systematic(sizes, count, rng.random(), indices, weights)
    return indices[:found], weights[:found]


@kernel
def _systematic(
    sizes: np.ndarray, count: int, phase: float, indices: np.ndarray, weights: np.ndarray
) -> int:
    rate = 0.0
    for _ in range(3):  # Hand the draws that certain items cannot use to the others.
        certain, rest = 0, 0.0
        for size in sizes:
            is_certain = size * rate >= 1
            certain += is_certain
            rest += 0.0 if is_certain else size
        if rest <= 0:
            break
        rate = max(rate, (count - certain) / rest)
    found = 0
    for index in range(len(sizes)):
        chance = min(1.0, sizes[index] * rate)
        phase += chance
        if phase >= 1 and found < len(indices):
            phase -= 1
            indices[found], weights[found] = index, 1 / chance
            found += 1
    return found
