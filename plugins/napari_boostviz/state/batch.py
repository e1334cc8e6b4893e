"""Applying the model to a folder."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from psygnal import Signal

from boostviz.learning.model import Model
from napari_boostviz.state.worker import Worker

if TYPE_CHECKING:
    from boostviz.batch.run import Outcome

_LANE = "batch"


class Batch:
    """One batch at a time, with what has come of each image so far."""

    changed = Signal()

    def __init__(self, worker: Worker) -> None:
        self.outcomes: list[Outcome] = []
        self.fraction = 0.0
        self.running = False
        self.ending = ""  # how the last batch ended
        self._worker = worker

    def start(self, model: Model, folder: Path, out: Path) -> None:
        outcomes: list[Outcome] = []

        def work() -> Generator[float, None, None]:
            from boostviz.batch.run import BatchOptions, Outcome, run_batch

            fraction = 0.0
            with closing(run_batch(model, [folder], out, BatchOptions())) as events:
                for event in events:
                    if isinstance(event, Outcome):
                        outcomes.append(event)
                    else:
                        fraction = event.done / max(event.total, 1)
                    yield fraction

        self.outcomes, self.running, self.ending = outcomes, True, ""
        self._worker.run(
            _LANE,
            work,
            lambda _: self._end(f"The results are in {out}", 1.0),
            on_yield=self._advance,
            on_error=lambda problem: self._end(problem, self.fraction),
        )
        self._advance(0.0)

    def cancel(self) -> None:
        self._worker.cancel(_LANE)
        self._end("Cancelled. Start again to carry on from here.", self.fraction)

    def _end(self, ending: str, fraction: float) -> None:
        self.running, self.ending = False, ending
        self._advance(fraction)

    def _advance(self, fraction: float) -> None:
        self.fraction = fraction
        self.changed.emit()
