"""The boosting loop: Anyboost (Mason et al.), with every part supplied by a preset."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from boostviz.boosting.losses import Loss
from boostviz.boosting.pool import Draw, Pool

Result = TypeVar("Result")

_DRAWN_PLACES_KEPT = 4_000


@dataclass(frozen=True)
class Progress:
    """Yielded inside long work, so that the caller can report, pause or stop."""

    message: str
    fraction: float | None = None


Steps = Generator[Progress, None, Result]


@dataclass(frozen=True, eq=False)
class Round:
    """One finished round. It adds `step` times the response of `weak` to the margin."""

    number: int  # from 1
    weak: Any
    step: float
    loss: float  # on the training pool, after this round
    validation: float | None = None  # the score on held-out ground, on rounds that measure it
    # Some of the points that were drawn, as `Pool.places`. Model files leave them out.
    drawn: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int32), repr=False)


class Learner(Protocol):
    def fit(self, pool: Any, draw: Draw, rng: np.random.Generator) -> Steps[Any]:
        """The weak hypothesis that best follows the drawn gradient."""

    def respond(self, weak: Any, pool: Any) -> np.ndarray:
        """Its output on every instance of the pool: float32 (points, bag)."""


@dataclass(frozen=True)
class Parts:
    """What a preset plugs into the loop.

    `supply` is asked for a pool before each round. It may return the pool it returned last,
    whose margins the loop keeps current, or a new one with the margins of the rounds given.
    """

    supply: Callable[[Sequence[Round], np.random.Generator], Steps[Pool]]
    loss: Loss
    sample: Callable[[np.ndarray, np.ndarray, np.random.Generator], Draw]
    learner: Learner
    step: Callable[[Loss, Pool, np.ndarray, np.random.Generator], float]


def boost(parts: Parts, seed: int, done: Sequence[Round] = ()) -> Iterator[Progress | Round]:
    """Yield rounds that follow `done`, for as long as the caller asks."""
    rounds = list(done)
    while True:
        number = len(rounds) + 1
        rng = np.random.default_rng([seed, number])
        pool = yield from parts.supply(rounds, rng)
        draw = parts.sample(*pool.derivatives(parts.loss), rng)
        weak = yield from parts.learner.fit(pool, draw, rng)
        response = parts.learner.respond(weak, pool)
        step = parts.step(parts.loss, pool, response, rng)
        pool.advance(step, response)
        shown = draw.instances[:: 1 + len(draw.instances) // _DRAWN_PLACES_KEPT]
        drawn = pool.places[shown // pool.margins.shape[1]]
        rounds.append(Round(number, weak, step, pool.loss(parts.loss), drawn=drawn))
        yield rounds[-1]
