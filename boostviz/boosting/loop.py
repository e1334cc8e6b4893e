"""The boosting loop: Anyboost (Mason et al.), with every part chosen by a preset."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from boostviz.boosting.losses import Loss
from boostviz.boosting.pool import Draw, Pool

Result = TypeVar("Result")

_DRAWN_PLACES_KEPT = 4_000


@dataclass(frozen=True)
class Progress:
    """Yielded during long work, so that the caller can report, pause or stop.

    `fraction` is the share of the present step that is done, from 0 to 1, if that is known.
    """

    message: str
    fraction: float | None = None


Steps = Generator[Progress, None, Result]


def complete(steps: Generator[Any, None, Result]) -> Result:
    """Run a generator of progress reports to its end, and return its result."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return cast(Result, end.value)


@dataclass(frozen=True, eq=False)
class Round:
    """One finished round of boosting, which adds a weak hypothesis such as a tree to the model.

    A pixel's margin is its score before that is turned into a confidence. The round adds `step`
    times the response of `weak` to it. `Model.describe` puts a round into words.
    """

    number: int  # from 1
    weak: Any
    step: float
    loss: float  # on the training pool, after this round
    validation: float | None = None  # the score on held-out labels, on rounds that measure it
    # The threshold and so on that suit the model as of this round, on rounds that choose them.
    readout: Any = field(default=None, repr=False)
    # Some of the points that were drawn, as `Pool.places`. Model files leave them out.
    drawn: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int32), repr=False)


class WeakLearner(Protocol):
    def fit(self, pool: Any, draw: Draw, rng: np.random.Generator) -> Steps[Any]:
        """Fit one weak hypothesis, such as a tree, to the gradient of the drawn instances."""

    def respond(self, weak: Any, pool: Any) -> np.ndarray:
        """The hypothesis's output on every instance of the pool: float32 (points, bag)."""


DrawPool = Callable[[Sequence[Round], np.random.Generator], Steps[Pool]]


@dataclass(frozen=True)
class Parts:
    """The pieces that a learner plugs into the boosting loop.

    Each round, `sample` draws points from the pool by the gradient of the `loss`, `learner` fits
    a weak hypothesis to them, and `step` says how much of it to add. No part may remember
    anything from round to round.
    """

    # Makes the training points, with the margins that the given rounds give them.
    draw_pool: DrawPool
    loss: Loss
    sample: Callable[[np.ndarray, np.ndarray, np.random.Generator], Draw]
    learner: WeakLearner
    # Its last two arguments are the round's random numbers and its number.
    step: Callable[[Loss, Pool, np.ndarray, np.random.Generator, int], float]
    # Whether a new pool is drawn once this many rounds are done.
    redraws_after: Callable[[int], bool] = lambda done: False


def fixed_pool(pool: Pool) -> DrawPool:
    """The `Parts.draw_pool` of a preset that learns from the same points in every round."""

    def copy(rounds: Sequence[Round], rng: np.random.Generator) -> Steps[Pool]:
        yield from ()
        return replace(pool, margins=pool.margins.copy())

    return copy


def boost(parts: Parts, seed: int, done: Sequence[Round] = ()) -> Iterator[Progress | Round]:
    """Yield the rounds that follow `done`, for as long as the caller asks.

    They are those of one unbroken run: the pool is drawn as that run last drew it, and the
    rounds since then are replayed on it.
    """
    start = max(filter(parts.redraws_after, range(len(done) + 1)), default=0)
    rounds, pool = list(done[:start]), None
    for number in count(start + 1):
        rng = np.random.default_rng([seed, number])
        if pool is None or parts.redraws_after(len(rounds)):
            pool = None  # frees the old one first
            pool = yield from parts.draw_pool(rounds, rng)
        if number <= len(done):
            yield Progress("Going back", number / len(done))
            rounds.append(done[number - 1])
            pool.advance(rounds[-1].step, parts.learner.respond(rounds[-1].weak, pool))
        else:
            rounds.append((yield from _next_round(parts, pool, number, rng)))
            yield rounds[-1]


def _next_round(parts: Parts, pool: Pool, number: int, rng: np.random.Generator) -> Steps[Round]:
    draw = parts.sample(*pool.derivatives(parts.loss), rng)
    weak = yield from parts.learner.fit(pool, draw, rng)
    response = parts.learner.respond(weak, pool)
    step = parts.step(parts.loss, pool, response, rng, number)
    pool.advance(step, response)
    shown = draw.instances[:: 1 + len(draw.instances) // _DRAWN_PLACES_KEPT]
    drawn = pool.places[shown // pool.margins.shape[1]]
    return Round(number, weak, step, pool.loss(parts.loss), drawn=drawn)


def boost_rounds(parts: Parts, seed: int, rounds: int, message: str) -> Steps[list[Round]]:
    """Train a helper model of this many rounds, and report on it as one piece of work."""
    finished: list[Round] = []
    events = boost(parts, seed)
    while len(finished) < rounds:
        yield Progress(message, len(finished) / rounds)
        if isinstance(event := next(events), Round):
            finished.append(event)
    return finished
