"""One run, and its model as of any round."""

import re
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, cast

from boostviz.boosting.loop import Round
from boostviz.errors import plural
from boostviz.inspection.comparison import marks_found_in_words
from boostviz.inspection.curves import operating_point
from boostviz.learning.model import Model
from boostviz.learning.training import Training

# A project stores only a run's name, so that says where the run came from.
READY_MADE_NOTE = " (ready-made)"
_TRAINED_HERE = re.compile(r"Run (\d{1,9}) \(")


@dataclass(eq=False)
class Run:
    """One press of Train, or one loaded model."""

    name: str
    training: Training | None = None  # None for a loaded model and for all but the last two runs
    latest: Model | None = None  # every round so far; None until the first
    final: Model | None = None  # the rounds and read-out that were kept
    readout: dict[str, Any] = field(default_factory=dict)  # the user's thresholds and locator
    live: bool = False  # started by live mode, and so soon superseded
    renamed: dict[str, str] = field(default_factory=dict)  # from its `training`'s class names
    chosen_round: int | None = None  # None for the `default_round`

    @property
    def rounds(self) -> tuple[Round, ...]:
        return self.latest.rounds if self.latest else ()

    @property
    def number(self) -> int:
        """Counted from 1; 0 for a model that was opened."""
        numbered = _TRAINED_HERE.match(self.name)
        return int(numbered[1]) if numbered else 0

    @property
    def went_on(self) -> bool:
        """Whether it added rounds to another model."""
        return self.name.startswith(f"Run {self.number} (from ")

    @property
    def is_ready_made(self) -> bool:
        return not self.number and READY_MADE_NOTE in self.name

    @property
    def default_round(self) -> int:
        """The round that was kept, or the newest one while it trains."""
        return len(self.final.rounds if self.final else self.rounds)

    @property
    def summary(self) -> str:
        """How good it is, in a few words."""
        if self.final is None:
            return "not finished"
        model = cast(Model, self.model_at())
        if not self.number:  # any score is of other marks than those now open
            return plural(len(model.rounds), "round")
        if shares := held_out_shares(model):
            return "finds {:.0%}, {:.0%} right".format(*shares)
        return marks_found_in_words(model, checked=True) or plural(len(model.rounds), "round")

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
        return with_user_readout(model, self.readout)

    def named(self, model: Any) -> Any:
        """A model from its `training`, with the classes' present names."""
        return model.with_class_names(self.renamed) if self.renamed else model

    def rename_classes(self, renamed: dict[str, str]) -> None:
        latest: Any = self.latest
        first_names = {now: first for first, now in self.renamed.items()}
        self.renamed |= {first_names.get(old, old): new for old, new in renamed.items()}
        if thresholds := self.readout.get("thresholds"):
            thresholds = {renamed.get(name, name): own for name, own in thresholds.items()}
            self.readout = {**self.readout, "thresholds": thresholds}
        if class_names_of(latest):
            self.latest = latest.with_class_names(renamed)
            self.final = self.final and cast(Any, self.final).with_class_names(renamed)

    def shed(self) -> None:
        """Free the training pool and the drawn points, which are far larger than the model."""
        if self.training and self.final and self.latest:
            rounds = tuple(replace(old, drawn=old.drawn[:0].copy()) for old in self.rounds)
            self.latest = replace(self.latest, rounds=rounds)
            self.final = replace(self.final, rounds=rounds[: len(self.final.rounds)])
        self.training = None


def class_names_of(model: Model | None) -> list[str]:
    """A boundary model has none."""
    return model.class_names if model else []


def with_user_readout(model: Any, readout: dict[str, Any]) -> Any:
    """One class has a `threshold`, and several have `thresholds` by name."""
    readout, names = dict(readout), class_names_of(model)
    thresholds = {name: own for name, own in readout.pop("thresholds", {}).items() if name in names}
    if len(names) < 2:
        return model.with_readout(**readout)
    model = model.with_readout(locator=readout.get("locator"))
    return model.with_thresholds(thresholds) if thresholds else model


def held_out_shares(model: Any) -> tuple[float, float] | None:
    """Recall and precision on held-out marks, as the mean of the classes that have any."""
    parts = [model.of_class(name) for name in class_names_of(model)] or [model]
    points = [operating_point(part.held_out, part.threshold) for part in parts if part.held_out]
    if not points:
        return None
    return fmean(point.recall for point in points), fmean(point.precision for point in points)
