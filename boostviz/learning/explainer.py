"""How a learner takes its rounds apart for the inspector.

Places are (row, column) pixels of a scene, and offsets are in the same working pixels.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.window import Window

AT_THE_PIXEL = np.zeros((1, 2))


class RoundState(NamedTuple):
    """A scene just after one round."""

    scene: Any  # as the learner's own scorer made it
    round: Round
    margins: np.ndarray  # float32 (h, w, bag)


class Node(NamedTuple):
    """One box in the diagram of a round: a question or leaf of a tree, or a step of a program."""

    number: int
    label: str
    inputs: tuple[int, ...] = ()  # the nodes that lead to it, which are listed before it
    active: bool = True  # whether the pixel in focus passes through it
    outline: np.ndarray = AT_THE_PIXEL[:0]  # (n, 2) offsets from that pixel: what the node reads
    output: float | None = None  # what it adds to the margin, if it is a leaf; those have no image


class Influence(NamedTuple):
    """What one feature added to a pixel's margin over all rounds. A positive `amount` is for it."""

    name: str
    amount: float
    outline: np.ndarray  # (n, 2): the one or two points that it reads, or a line round them


class NeedleSet(NamedTuple):
    """Where and along which direction a model reads one channel, round a pixel that faces +x.

    Each needle is one such place. Offsets are (row, column), in working pixels.
    """

    name: str
    offsets: np.ndarray  # (n, 2) from the pixel
    angles: np.ndarray  # (n,) radians from +x towards +y; NaN where the channel has no direction
    weights: np.ndarray  # (n,) positive where more of the channel raises the margin
    radius: float  # of the whole pattern
    share: float | None = None  # of all that the model learned
    key: Any = None  # whatever `Explainer.needle_response` needs to find the channel
    column: str = ""  # in a figure, sets that name the same column are drawn one under another
    rings: tuple[float, ...] = (0.5, 1)  # guides to draw behind them, as shares of the radius

    @property
    def title(self) -> str:
        return self.name if self.share is None else f"{self.name} ({self.share:.0%})"


class Explainer:
    """Takes a learner's rounds apart for the inspector and for `explain`.

    This one shows each round as one box with its response, which suits any learner. A learner
    that has more to show names a subclass as its `Method.explainer`.
    """

    diagram: ClassVar[Literal["graph", "tree"]] = "graph"
    # How to read the needles. "{thing}" stands for "an object" or "a boundary".
    needle_legend: ClassVar[str] = "This learner does not say where it looks for {thing}."

    def __init__(self, scorer: Any) -> None:
        self.scorer = scorer

    @property
    def reach(self) -> float:
        """How far round a pixel the image is shown behind drawings."""
        return 19

    def nodes(self, state: RoundState, pixel: np.ndarray) -> list[Node]:
        """The round's diagram, as it applies to one pixel."""
        return [Node(0, self.scorer.describe(state.round.weak), outline=AT_THE_PIXEL)]

    def node_images(
        self, state: RoundState, nodes: Sequence[int], window: Window
    ) -> list[np.ndarray]:
        """The values at each of these nodes, over a window of the scene."""
        return [state.scene.respond([state.round])[window.slices].max(axis=2) for _ in nodes]

    def split(
        self, state: RoundState, node: int, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """For (n, 2) pixels: the value that is tested, which reach the test, and its threshold."""
        (values,) = self.node_images(state, [node], Window.whole(state.scene.shape))
        return values[tuple(pixels.T)], np.ones(len(pixels), bool), 0.0

    def unfiltered_votes(self, state: RoundState, window: Window) -> np.ndarray | None:
        """The round's votes as uint8 `Label`s before its post-filter, if it has one."""
        return None

    def pose(self, scene: Any, pixel: np.ndarray, winner: int) -> tuple[float | None, bool]:
        """The angle of one instance in the pixel's bag, and whether it is mirrored."""
        return None, False

    def influences(
        self, scene: Any, rounds: Sequence[Round], parts: np.ndarray, pixel: np.ndarray, winner: int
    ) -> list[Influence]:
        """Share out among features what the rounds added, `parts`, to one instance's margin."""
        amounts: dict[str, float] = defaultdict(float)
        for entry, part in zip(rounds, parts.tolist(), strict=True):
            amounts[self.scorer.describe(entry.weak)] += part
        return [Influence(name, amount, AT_THE_PIXEL) for name, amount in amounts.items()]

    def needles(self, rounds: Sequence[Round]) -> list[NeedleSet]:
        """Where the model looks, the most telling set first."""
        return []

    def needle_response(self, state: RoundState, needles: NeedleSet) -> np.ndarray:
        """(h, w): the channel that a set of needles reads."""
        raise NotImplementedError("A learner that gives needles must also give their response.")
