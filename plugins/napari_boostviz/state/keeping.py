"""Saving the session as a project, and by itself within seconds of any change."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from psygnal import Signal

from boostviz.data import project as stored
from boostviz.data.project import Project
from boostviz.data.project_folder.autosave import Keeper
from boostviz.errors import BoostvizError
from napari_boostviz.state.run import Run
from napari_boostviz.state.session import Session

_SAVING = "autosave"
_AUTOSAVE_PAUSE = 1.0
_CLOSING_SECONDS = 60


class Keeping:
    """Until the first explicit save, work goes to a spare folder that is offered for recovery."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session = session
        self._keeper = Keeper()
        self._worth_keeping = False  # a sample that was only looked at is not
        self._unsaved = self._warned = False
        self._problem = ""
        self._models: dict[Run, tuple[object, object, Any]] = {}
        session.images.annotated.connect(self._note_work)
        runs, images = session.runs, session.images
        for signal in (images.changed, session.settings_changed, runs.finished, runs.tuned):
            signal.connect(self._note_change)

    @property
    def folder(self) -> Path | None:
        return self._keeper.folder

    def save(self, path: Path | None = None, then: Callable[[], object] = lambda: None) -> None:
        keeper, project = self._keeper, self._project()

        def saved(_: None) -> None:
            self._session.said.emit(f"Saved in {keeper.folder}")
            self._problem = ""
            self.changed.emit()
            self._note_change()  # in case an autosave of a later stroke got there first
            then()

        self._session.perform("saving the project", lambda: keeper.save(project(), path), saved)

    def flush(self) -> None:
        """Save now, on this thread. For closing down."""
        self._session.worker.wait(_SAVING, _CLOSING_SECONDS)
        if self._unsaved:
            try:
                self._keeper.autosave(self._project()())
                self._unsaved = False
            except BoostvizError as error:
                self._complain(str(error))

    def close(self) -> None:
        self.flush()
        self._keeper.close()

    def may_leave(self) -> bool:
        """Whether the work is safe, or the user has been told once that it is not."""
        self.flush()
        if self._unsaved and not self._warned:
            self._warned = True
            self._session.failed.emit(
                "The latest work could not be saved in its project. Choose Save > Project as, "
                "or repeat this to leave it."
            )
            return False
        return True

    def hand_over(self, keeper: Keeper) -> None:
        """Save the work so far, and turn to other work."""
        self._session.worker.cancel("autosave pause")
        self.close()
        self._session.worker.cancel(_SAVING)
        self._keeper, self._worth_keeping, self._unsaved = keeper, False, False
        self._problem, self._warned = "", False
        self.changed.emit()

    def resume(self, model_files: dict[Run, Any]) -> None:
        """Carry on with a project that has just been opened, whose runs need no saving again."""
        self._models = {run: (run.final, run.readout, path) for run, path in model_files.items()}
        self._worth_keeping = True

    def _note_work(self) -> None:
        self._worth_keeping = True
        self._note_change()

    def _note_change(self) -> None:
        if self._worth_keeping or self.folder:
            self._unsaved = True
            worker = self._session.worker
            worker.later("autosave pause", _AUTOSAVE_PAUSE, self._autosave, interrupt=False)

    def _autosave(self) -> None:
        keeper, project, worker = self._keeper, self._project(), self._session.worker

        def saved(_: None) -> None:
            self._problem = ""
            self._unsaved = worker.busy("autosave pause") or worker.waiting(_SAVING)

        worker.run(
            _SAVING,
            lambda: keeper.autosave(project()),
            saved,
            on_error=self._complain,
            interrupt=False,
            notify=False,
        )

    def _complain(self, problem: str) -> None:
        if problem != self._problem:  # once is enough, as every stroke tries again
            self._problem = problem
            self._session.failed.emit(problem)

    def _project(self) -> Callable[[], Project]:
        """What is to be saved. The slow part, reading marks, is left to the function returned."""
        session, runs = self._session, []
        # A layer that was never marked is the user's own affair, and may be huge.
        items = [item for item in session.images.items if item.path or item.touched]
        for run in session.runs.of_both_tasks:
            if run.final:
                known = self._models.get(run)
                if not known or known[0] is not run.final or known[1] != run.readout:
                    self._models[run] = run.final, run.readout, run.model_at()
                settings = run.final.settings.model_dump(mode="json")
                runs.append(stored.Run(run.name, self._models[run][2], settings))
        self._models = {r: self._models[r] for r in session.runs.of_both_tasks if r in self._models}
        task, settings = session.task, session.settings.model_dump(mode="json")
        return lambda: Project(task, tuple(item.entry() for item in items), settings, tuple(runs))
