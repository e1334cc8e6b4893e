"""A scene's margins at any round, from a bounded set of checkpoints."""

from collections.abc import Sequence

import numpy as np

from boostviz.boosting.loop import Progress, Round, Steps
from boostviz.learning.scene import Scene

CHECKPOINT_BYTES = 256 * 2**20
MAX_CHECKPOINTS = 40
_FIRST_SPACING = 4


class MarginWalker:
    """Walks a scene's margins up and down the rounds of a run, which may still be growing.

    A walk adds rounds one at a time into float64, where sums of float32 terms do not round. So
    taking a round away restores the very same numbers, and a plateau stays a plateau.
    """

    def __init__(self, scene: Scene, bias: float, budget: int = CHECKPOINT_BYTES) -> None:
        self._scene = scene
        self._bias = float(np.float32(bias))
        self._rounds: list[Round] = []
        self._number = 0
        self._margins = np.full((*scene.shape, scene.bag), self._bias)
        self._checkpoints: dict[int, np.ndarray] = {}
        self._capacity = int(np.clip(budget // max(1, self._margins.nbytes), 2, MAX_CHECKPOINTS))
        self._spacing = _FIRST_SPACING
        self._latest: tuple[Round, np.ndarray] | None = None

    @property
    def nbytes(self) -> int:
        return self._margins.nbytes * (1 + len(self._checkpoints))

    @property
    def margins(self) -> np.ndarray:
        """A float32 (h, w, bag) copy of the margins where the last walk ended."""
        return self._margins.astype(np.float32)

    def walk(self, rounds: Sequence[Round], number: int) -> Steps[None]:
        """Go to just after round `number`. The walk may be abandoned at any yield."""
        start = self._nearest(rounds, number)
        self._restore(start)
        while self._number != number:
            if self._number < number:
                self._margins += self.response(self._rounds[self._number])
                self._number += 1
            else:
                self._margins -= self.response(self._rounds[self._number - 1])
                self._number -= 1
            self._remember()
            yield Progress(f"Going to round {number}", (self._number - start) / (number - start))

    def jump(self, rounds: Sequence[Round]) -> np.ndarray:
        """The margins after all of `rounds`, in one stride: quicker, but it lays no checkpoints."""
        start, end = self._nearest(rounds, len(rounds)), len(rounds)
        self._restore(start)
        if start < end:
            self._margins += self._scene.respond(self._rounds[start:end])
        elif start > end:
            self._margins -= self._scene.respond(self._rounds[end:start])
        self._number = end
        return self.margins

    def distance(self, rounds: Sequence[Round], number: int) -> int:
        """How many rounds that walk would add or take away."""
        return abs(number - self._nearest(rounds, number))

    def response(self, round: Round) -> np.ndarray:
        """What one round adds to the margins. The latest is kept, as it is often asked for."""
        latest = self._latest
        if latest is None or latest[0] is not round:
            latest = self._latest = round, self._scene.respond([round])
        return latest[1]

    def _nearest(self, rounds: Sequence[Round], number: int) -> int:
        self._follow(rounds)
        return min([self._number, *self._checkpoints, 0], key=lambda at: abs(at - number))

    def _follow(self, rounds: Sequence[Round]) -> None:
        """If the run was rewound and went on, drop the checkpoints of the rounds that it lost."""
        pairs = zip(self._rounds, rounds, strict=False)
        fork = next((k for k, (old, new) in enumerate(pairs) if old.weak is not new.weak), None)
        if fork is None:
            self._rounds += rounds[len(self._rounds) :]
            return
        self._rounds = list(rounds)
        self._checkpoints = {at: kept for at, kept in self._checkpoints.items() if at <= fork}
        if self._number > fork:
            self._restore(max(self._checkpoints, default=0))

    def _restore(self, number: int) -> None:
        if number != self._number:
            self._margins[...] = self._checkpoints.get(number, self._bias)
            self._number = number

    def _remember(self) -> None:
        if self._number == 0 or self._number % self._spacing or self._number in self._checkpoints:
            return
        self._checkpoints[self._number] = self._margins.copy()
        while len(self._checkpoints) > self._capacity:
            self._spacing *= 2
            self._checkpoints = {
                at: kept for at, kept in self._checkpoints.items() if at % self._spacing == 0
            }
