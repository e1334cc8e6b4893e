"""From checked squares to a total with its 95% interval.

Each square gives an unbiased estimate by itself: the objects counted in earlier draws, plus a
prediction for all that was left, plus the prediction's error in this square divided by the square's
chance. The prediction is fitted to earlier draws only, so a bad one costs precision and no more.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from scipy.special import stdtrit

from boostviz.audit.squares import SquareDraw
from boostviz.errors import plural

_FIRST_COEFFICIENTS = np.array([0.4, 0.5, 0, 0])  # of the predictors, before any square is checked
_PRIOR_SQUARES = 2  # how many checked squares those are worth


class Answer(BaseModel, frozen=True):
    """How many objects a square holds. The rest is known only if the user gave their places."""

    count: NonNegativeInt
    detected: NonNegativeInt | None = None  # the model's count there
    found: NonNegativeInt | None = None  # the objects that have a detection
    by_class: dict[str, "Answer"] = {}

    def __add__(self, other: "Answer") -> "Answer":
        """Of two classes that are merged. Mistaking one for the other is then no longer known."""
        return Answer(count=self.count + other.count)

    def with_class_names(self, rename: Callable[[str], str | None]) -> "Answer":
        """Merged classes add up, and the objects of a deleted one leave the count."""
        by_class: dict[str, Answer] = {}
        deleted = 0
        for old, own in self.by_class.items():
            if new := rename(old):
                by_class[new] = by_class[new] + own if new in by_class else own
            else:
                deleted += own.count
        whole = Answer(count=self.count - deleted) if deleted else self
        return whole.model_copy(update={"by_class": by_class})


class Estimate(NamedTuple):
    """A total, and the interval from `low` to `high` that holds the truth 95 times in 100."""

    total: float
    low: float
    high: float
    squares: int
    more_to_halve: int  # roughly how many more squares would halve the interval
    precision: float | None = None
    recall: float | None = None

    def __str__(self) -> str:
        squares = plural(self.squares, "square")
        if self.low == self.high:
            return f"{self.total:,.0f} exactly, from all {squares}"
        return f"{self.total:,.0f} ({self.low:,.0f} to {self.high:,.0f}), from {squares}"

    @property
    def advice(self) -> str:
        """What else is known, in words."""
        shares = {"precision": self.precision, "recall": self.recall}
        known = ", ".join(f"{name} {v:.0%}" for name, v in shares.items() if v is not None)
        more = f"About {self.more_to_halve:,} more would halve the interval. "
        accuracy = f"Model when checked: {known}." if known else ""
        return (more + accuracy).strip() if self.more_to_halve else accuracy

    def figures(self) -> dict[str, float | None]:
        """The fields by name, rounded for a file."""
        whole = {name: round(getattr(self, name)) for name in ("total", "low", "high")}
        return {name: value and round(value, 3) for name, value in self._asdict().items()} | whole


def estimate_total(draws: Sequence[SquareDraw], answers: Sequence[Answer]) -> Estimate:
    """The estimate from the answers to the first squares of the draws."""
    checked = len(answers)
    counts = np.array([answer.count for answer in answers], float)
    starts = np.cumsum([0, *(len(draw.squares) for draw in draws)])
    rows = [
        (draw, square, start, min(len(draw.squares), checked - start))
        for draw, start in zip(draws, starts, strict=False)
        for square in draw.squares
    ][:checked]
    # How many squares like it each one stands for, and the chance that it is checked by now.
    expansions = np.array([len(draw.squares) / square.chance for draw, square, *_ in rows])
    chances = np.array([done for *_, done in rows]) / expansions
    expanded = np.array([square.predictors for _, square, *_ in rows]) * expansions[:, None]
    singles, shares = counts * expansions, np.empty(checked)
    for index, (draw, _, start, done) in enumerate(rows):
        coefficients = _fit(expanded[:start], (counts * expansions)[:start], draw)
        singles[index] += counts[:start].sum() + (draw.predictors - expanded[index]) @ coefficients
        # Later draws leave less to chance, so they weigh more. Weights that depended on the
        # answers, or on later models, would bias the total.
        shares[index] = 1 / (max(draws[0].left - start, 1) * max(draws[0].left - start - done, 1))
    shares /= shares.sum()
    draw, _, _, done = rows[-1]
    counted, unchecked = float(counts.sum()), int(draw.left - done)
    if not unchecked:
        return Estimate(
            counted, counted, counted, checked, 0, *_accuracy(answers, np.ones(checked))
        )
    total = max(float(shares @ singles), counted)
    variance = (total - counted) ** 2
    if checked > 1:
        variance = shares**2 @ ((singles - total) ** 2 * (1 - chances)) / (1 - shares @ shares)
    margin = stdtrit(max(checked - 1, 1), 0.975) * np.sqrt(variance)
    # The interval now, and as more squares shrink the variance by each of these factors.
    shrunk = np.linspace(1, 0.05, 96)
    below, above = _reach(margin * shrunk**0.5, total - counted, unchecked, shrunk / checked)
    halving = shrunk[np.abs(below + above - (below[0] + above[0]) / 2).argmin()]
    more = np.ceil(unchecked * checked * (1 - halving) / (checked + halving * unchecked))
    later = np.array([shares[start + done :].sum() for *_, start, done in rows])
    precision, recall = _accuracy(answers, shares * expansions + later)
    low, high = total - float(below[0]), total + float(above[0])
    return Estimate(total, low, high, checked, int(more), precision, recall)


def _fit(predictors: np.ndarray, counts: np.ndarray, draw: SquareDraw) -> np.ndarray:
    """Ridge regression of the counts on the predictors, towards the first coefficients."""
    ridge = _PRIOR_SQUARES * np.diag(np.square(draw.predictors) + 1)
    errors = counts - predictors @ _FIRST_COEFFICIENTS
    change = np.linalg.solve(predictors.T @ predictors + ridge, predictors.T @ errors)
    return np.asarray(_FIRST_COEFFICIENTS + change)


def _reach(
    margin: np.ndarray, rest: float, unchecked: int, per_square: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far the interval goes below and above the total, of which `rest` was not seen.

    A sample that misses the few squares full of missed objects has both too low a total and too
    small a `margin`. So the upper end is that of a score interval, whose variance grows with the
    total. Even if n squares all agree with the model, 3 in n of the others may not (the rule of
    three), so neither end closes in faster than that.
    """
    typical = max(rest, unchecked)  # at least one object to a square
    skew = np.minimum(margin**2 / (2 * typical), margin)
    above = np.hypot(np.hypot(margin, skew) + skew, 3 * typical * per_square)
    return np.minimum(np.maximum(margin, 2 * rest * per_square), rest), above


def _accuracy(answers: Sequence[Answer], weights: np.ndarray) -> tuple[float | None, float | None]:
    """Precision and recall, with each square weighed by how many it stands for."""
    if any(answer.found is None for answer in answers):
        return None, None
    objects, detected, found = weights @ [(a.count, a.detected, a.found) for a in answers]
    precision = min(float(found / detected), 1) if detected else None
    return precision, float(found / objects) if objects else None
