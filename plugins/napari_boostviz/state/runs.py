"""Training runs: starting and steering them, and choosing the round and read-out to look at."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from psygnal import Signal

from boostviz.boosting.loop import Progress, Round
from napari_boostviz.state.worker import Worker

if TYPE_CHECKING:
    from boostviz.learning.model import Model
    from boostviz.learning.training import Training

State = Literal["idle", "training", "paused", "tuning"]

_LANE = "training"
_RUNS_KEPT = 12
_REPORT_SECONDS = 0.1


@dataclass(eq=False)
class Run:
    """One press of Train, or one loaded model."""

    name: str
    training: Training | None = None  # None for a loaded model and for all but the last two runs
    latest: Model | None = None  # every round so far; None until the first
    final: Model | None = None  # the rounds and read-out that were kept
    readout: dict[str, Any] = field(default_factory=dict)  # the user's threshold and locator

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
        if number is not None and number != len(model.rounds):
            model = replace(model, rounds=self.rounds).prefix(number)
        return replace(model, **self.readout) if self.readout else model


class Runs:
    """All runs, the one on screen, and its chosen round."""

    changed = Signal()  # the list, or which run is current
    rounds_changed = Signal()  # the current run gained or lost rounds; ten times a second at most
    model_changed = Signal()  # `model` is new: another run, round or read-out
    state_changed = Signal()
    progressed = Signal(Progress)
    finished = Signal(Run)

    def __init__(self, worker: Worker) -> None:
        self.all: list[Run] = []
        self.current: Run | None = None
        self.round = 0  # counted from 1; 0 while there is none
        self.model: Model | None = None  # `current` as of `round`
        self.state: State = "idle"
        self._worker = worker
        self._following = True
        self._active: Run | None = None
        self._started = 0

    def start(self, preset: str, prepare: Callable[[], Training]) -> None:
        """Train anew in place of any training under way. `prepare` runs in the worker."""
        self._started += 1
        run = Run(f"Run {self._started} ({preset})")

        def work() -> Generator[Progress | Model, None, Model]:
            run.training = prepare()
            return (yield from _rounds(run.training))

        self._abandon()
        self._train(run, work)

    def add(self, name: str, model: Model) -> None:
        """Show a model that was trained elsewhere."""
        self._abandon()
        self._list(Run(name, latest=model, final=model))

    def clear(self) -> None:
        self._abandon()
        self.all = []
        self.select(None)

    def select(self, run: Run | None) -> None:
        self.current, self._following = run, True
        self.changed.emit()
        self._show_rounds()

    def pause(self) -> None:
        if self.state == "training":
            self._worker.cancel(_LANE)
            self._enter("paused")

    def resume(self) -> None:
        if self.state == "paused":
            self._continue(self._active, lambda training: None)

    def stop(self) -> None:
        """End training, and keep and tune the rounds so far."""
        if self._active and self._active.latest:
            self._tune(self._active, None)
        else:
            self._abandon()

    def train_more(self, rounds: int) -> None:
        self._continue(self.current, lambda training: training.extend(rounds))

    def continue_from_round(self) -> None:
        """Drop the rounds after the chosen one, and train on from it."""
        number = self.round
        self._continue(self.current, lambda training: training.rewind(number))

    def keep_round(self) -> None:
        """Make the model as of the chosen round the run's result."""
        run = self.current
        if run and run.training:
            self._tune(run, self.round)
        elif run and self.model:
            run.final = self.model
            self.finished.emit(run)

    def choose_round(self, number: int) -> None:
        """Look at a finished round. Choosing the newest follows training again."""
        count = len(self.current.rounds) if self.current else 0
        number = min(max(number, 1), count)
        self._following = number == count and self.current is self._active
        if number != self.round:
            self._show(number)

    def set_readout(self, **readout: Any) -> None:
        """Override the current run's `threshold` or `locator`; with neither, restore both."""
        if self.current:
            self.current.readout = {**self.current.readout, **readout} if readout else {}
            self._show(self.round)

    def _continue(self, run: Run | None, adjust: Callable[[Training], object]) -> None:
        training = run and run.training
        if run is None or training is None:
            return

        def work() -> Generator[Progress | Model, None, Model]:
            adjust(training)
            return (yield from _rounds(training))

        self._train(run, work)

    def _train(self, run: Run, work: Callable[[], object]) -> None:
        def advance(step: Progress | Model) -> None:
            if isinstance(step, Progress):
                self.progressed.emit(step)
                return
            run.latest, run.final = step, None
            if run not in self.all:
                self._list(run)
            elif run is self.current:
                self._show_rounds()

        def conclude(model: Model) -> None:
            advance(model)
            self._tune(run, None)

        self._active, self._following = run, True
        self._worker.run(_LANE, work, conclude, on_yield=advance, on_error=self._abandon)
        self._enter("training")

    def _tune(self, run: Run, rounds: int | None) -> None:
        training = run.training
        assert training is not None

        def keep(models: tuple[Model, Model]) -> None:
            run.latest, run.final = models
            self._following |= rounds is not None
            self._abandon()
            if run is self.current:
                self._show_rounds()
            self.finished.emit(run)

        self._active = run
        self._worker.run(
            _LANE,
            lambda: (training.snapshot(), training.finish(rounds)),
            keep,
            on_error=self._abandon,
        )
        self._enter("tuning")

    def _abandon(self, _problem: str = "") -> None:
        self._worker.cancel(_LANE)
        self._active = None
        self._enter("idle")

    def _enter(self, state: State) -> None:
        self.state = state
        self.state_changed.emit()

    def _list(self, run: Run) -> None:
        # Runs cut short by a newer one are clutter, and a training holds its whole pool.
        self.all = [*(old for old in self.all if old.final), run][-_RUNS_KEPT:]
        for old in self.all[:-2]:
            old.training = None
        self.select(run)

    def _show_rounds(self) -> None:
        run = self.current
        newest = run and (run.final or run.latest)
        if run is None or newest is None:
            number = 0
        else:
            number = len(newest.rounds) if self._following else min(self.round, len(run.rounds))
        self.round = number
        self.rounds_changed.emit()
        self._show(number)

    def _show(self, number: int) -> None:
        self.round = number
        self.model = self.current.model_at(number) if self.current else None
        self.model_changed.emit()


def _rounds(training: Training) -> Generator[Progress | Model, None, Model]:
    reported = 0.0
    for step in training:
        if isinstance(step, Progress):
            yield step
        elif time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            yield training.snapshot()
    return training.snapshot()
