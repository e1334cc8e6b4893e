"""Applying the model to a folder."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from psygnal import Signal

from boostviz.batch.run import BatchOptions, Outcome, run_batch
from boostviz.data.image_files import unread_note
from boostviz.data.project import Project
from boostviz.learning.model import Model
from napari_boostviz.state.images import Item
from napari_boostviz.state.worker import Worker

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

    def start(self, model: Model, folder: Path, out: Path, items: Sequence[Item]) -> None:
        """The corrections of `items` apply to those of them that are in the folder."""
        outcomes: list[Outcome] = []

        def work() -> Generator[float, None, str]:
            project = Project(entries=tuple(item.entry() for item in items if item.path))
            options, fraction = BatchOptions(corrections=project), 0.0
            with closing(run_batch(model, [folder], out, options)) as events:
                for event in events:
                    if isinstance(event, Outcome):
                        outcomes.append(event)
                    else:
                        fraction = event.done / max(event.total, 1)
                    yield fraction
            return f"The results are in {out}. {unread_note(folder) or ''}".strip()

        self.outcomes, self.running, self.ending = outcomes, True, ""
        self._worker.run(
            _LANE,
            work,
            lambda ending: self._end(ending, 1.0),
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
