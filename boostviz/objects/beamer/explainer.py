"""Explaining BEAMER's stumps: their programs as graphs, and what those look for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.features.grammar.program import Program
from boostviz.learning.explainer import Explainer, Influence, NeedleSet, Node, RoundState
from boostviz.objects.beamer.post_filters import PostFilter
from boostviz.objects.beamer.scorer import ProgramScene, ProgramScorer
from boostviz.window import Window

_ANGLES = np.arange(4) * np.pi / 4
_PLACES_EACH_SIDE = 4
_PROGRAMS_PROBED = 40
_GREY, _BAR = 0.4, 0.3
_SQUARE = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)])


class ProgramExplainer(Explainer):
    needle_legend = (
        "How the programs answer a short bright bar at each place and direction on flat grey. "
        "Red moves them towards calling the centre {thing}, blue away from it."
    )

    def __init__(self, scorer: ProgramScorer, working_size: float) -> None:
        super().__init__(scorer)
        self._stride = max(1, round(working_size * 0.75 / _PLACES_EACH_SIDE))

    def nodes(self, state: RoundState, pixel: np.ndarray) -> list[Node]:
        """The program's steps. The last gives the feature, and outlines all that it sees."""
        program = state.round.weak.program
        nodes = [
            Node(number, step.label, tuple(map(program.nodes.index, step.inputs)))
            for number, step in enumerate(program.nodes)
        ]
        return [*nodes[:-1], nodes[-1]._replace(outline=_outline(program))]

    def node_images(
        self, state: RoundState, nodes: Sequence[int], window: Window
    ) -> list[np.ndarray]:
        program = state.round.weak.program
        images = state.scene.node_images(program, window.moved(state.scene.window.origin))
        return [images[program.nodes[node]] for node in nodes]

    def split(
        self, state: RoundState, node: int, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Whichever node is asked about, only the program's last one is tested."""
        values, reached, _ = super().split(state, -1, pixels)
        return values, reached, state.round.weak.threshold

    def unfiltered_votes(self, state: RoundState, window: Window) -> np.ndarray:
        scene, stump = state.scene, replace(state.round.weak, post_filter=PostFilter())
        return scene.votes(stump, window.moved(scene.window.origin)) * scene.valid[window.slices]

    def influences(
        self,
        scene: ProgramScene,
        rounds: Sequence[Round],
        parts: np.ndarray,
        pixel: np.ndarray,
        winner: int,
    ) -> list[Influence]:
        pairs = zip((entry.weak.program for entry in rounds), parts.tolist(), strict=True)
        return [Influence(str(program), part, _outline(program)) for program, part in pairs]

    def needles(self, rounds: Sequence[Round]) -> list[NeedleSet]:
        """For each plane, the weightiest programs' answers to a bar, summed by their say.

        A program has no fixed sample points, and may hold any operator that a user has added. So
        it is probed from outside: run on flat grey with one bar, it shows where a bar matters.
        """
        says = [(r.step * (r.weak.for_object - r.weak.for_background), r.weak) for r in rounds]
        totals: dict[str, np.ndarray] = {}
        shares: dict[str, float] = defaultdict(float)
        for say, stump in sorted(says, key=lambda pair: -abs(pair[0]))[:_PROGRAMS_PROBED]:
            for name, answers in _probe(stump.program, self._stride).items():
                totals[name] = totals.get(name, 0) + (say if stump.above else -say) * answers
                shares[name] += abs(say) * float(np.abs(answers).sum())
        places = self._stride * np.arange(-_PLACES_EACH_SIDE, _PLACES_EACH_SIDE + 1.0)
        angles, *offsets = (a.ravel() for a in np.meshgrid(_ANGLES, places, places, indexing="ij"))
        lines, whole = (np.column_stack(offsets), angles), sum(shares.values()) or 1
        return [
            NeedleSet(name, *lines, totals[name].ravel(), places[-1], shares[name] / whole)
            for name in sorted(totals, key=lambda name: -shares[name])
        ]

    def needle_response(self, state: RoundState, needles: NeedleSet) -> np.ndarray:
        return state.scene.plane(needles.name, state.scene.window)


def _outline(program: Program) -> np.ndarray:
    return (program.reach + 0.5) * _SQUARE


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
