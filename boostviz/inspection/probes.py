"""What BEAMER's programs look for, found by showing them bars.

A program has no fixed sample points, and may hold any operator that a user has added. So it is
probed from outside: run on flat grey with one short bright bar, it shows where a bar matters.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from boostviz.features.grammar.program import Program
from boostviz.learning.model import Model
from boostviz.objects.model import ObjectModel

_ANGLES = np.arange(4) * np.pi / 4
_PLACES_EACH_SIDE = 4
_PROGRAMS_PROBED = 40
_GREY, _BAR = 0.4, 0.3


class Probed(NamedTuple):
    """One plane's needles, as `NeedleSet` takes them."""

    name: str
    offsets: np.ndarray
    angles: np.ndarray
    weights: np.ndarray
    radius: float
    share: float


def probe_programs(model: Model) -> Iterator[Probed]:
    """For each plane, the weightiest programs' answers, summed by their say in the vote."""
    model = cast(ObjectModel, model)
    stride = max(1, round(model.size * model.method.scale * 0.75 / _PLACES_EACH_SIDE))
    says = [(r.step * (r.weak.for_object - r.weak.for_background), r.weak) for r in model.rounds]
    totals: dict[str, np.ndarray] = {}
    shares: dict[str, float] = defaultdict(float)
    for say, stump in sorted(says, key=lambda pair: -abs(pair[0]))[:_PROGRAMS_PROBED]:
        for name, answers in _probe(stump.program, stride).items():
            totals[name] = totals.get(name, 0) + (say if stump.above else -say) * answers
            shares[name] += abs(say) * float(np.abs(answers).sum())
    places = stride * np.arange(-_PLACES_EACH_SIDE, _PLACES_EACH_SIDE + 1.0)
    angles, rows, columns = (a.ravel() for a in np.meshgrid(_ANGLES, places, places, indexing="ij"))
    for name, total in totals.items():
        share = shares[name] / (sum(shares.values()) or 1)
        yield Probed(
            name, np.column_stack([rows, columns]), angles, total.ravel(), places[-1], share
        )


@lru_cache(maxsize=4 * _PROGRAMS_PROBED)
def _probe(program: Program, stride: int) -> dict[str, np.ndarray]:
    """By plane, (angles, rows, columns): the change at the centre from a bar at each place."""
    half = stride * _PLACES_EACH_SIDE + program.reach
    rows, columns = np.indices((2 * half + 1,) * 2, np.float32) - half
    flat = {node.name: np.full_like(rows, _GREY) for node in program.nodes if not node.inputs}
    rest = program.evaluate(flat)
    answers: dict[str, list[np.ndarray]] = {name: [] for name in flat}
    for angle in _ANGLES:
        along = rows * np.sin(angle) + columns * np.cos(angle)
        across = rows * np.cos(angle) - columns * np.sin(angle)
        bar = _BAR * np.exp(-((along / (1.5 * stride)) ** 2) - (across / (0.5 * stride)) ** 2)
        for name, found in answers.items():
            change = program.evaluate({**flat, name: (_GREY + bar).astype(np.float32)}) - rest
            # The pixel at -d from the bar sees the bar at +d, so one run serves every place.
            found.append(np.nan_to_num(change[::-stride, ::-stride]))
    total = sum(np.abs(found).sum() for found in answers.values())
    return {name: np.array(found) / (total or 1) for name, found in answers.items()}
