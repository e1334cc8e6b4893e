"""One run, and its model as of any round."""

from dataclasses import dataclass, field, replace
from typing import Any

from boostviz.boosting.loop import Round
from boostviz.learning.model import Model
from boostviz.learning.training import Training


@dataclass(eq=False)
class Run:
    """One press of Train, or one loaded model."""

    name: str
    training: Training | None = None  # None for a loaded model and for all but the last two runs
    latest: Model | None = None  # every round so far; None until the first
    final: Model | None = None  # the rounds and read-out that were kept
    readout: dict[str, Any] = field(default_factory=dict)  # the user's threshold and locator
    live: bool = False  # started by live mode, and so soon superseded

    @property
    def rounds(self) -> tuple[Round, ...]:
        return self.latest.rounds if self.latest else ()

    @property
    def score_name(self) -> str:
        """What `Round.validation` measures."""
        if self.training:
            return self.training.score_name
        return self.final.held_out.name if self.final and self.final.held_out else "score"

    def model_at(self, number: int | None = None) -> Model | None:
        """The model as of a round, or else the kept or latest one, with the user's read-out."""
        model = self.final or self.latest
        if model is None:
            return None
        if self.latest and number is not None and number != len(model.rounds):
            model = self.latest.prefix(number)
        return model.with_readout(**self.readout)

    def shed(self) -> None:
        """Free the training pool and the drawn points, which are far larger than the model."""
        if self.training and self.final and self.latest:
            rounds = tuple(replace(old, drawn=old.drawn[:0].copy()) for old in self.rounds)
            self.latest = replace(self.latest, rounds=rounds)
            self.final = replace(self.final, rounds=rounds[: len(self.final.rounds)])
        self.training = None
