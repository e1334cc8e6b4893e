"""Saving the session as a project, on request and within seconds of any change."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from psygnal import Signal
from pydantic_core import to_jsonable_python

import boostviz
from boostviz.data import project as stored
from boostviz.data.project import Project
from boostviz.data.project_folder.autosave import ProjectSaver
from boostviz.errors import BoostvizError
from boostviz.learning.model import Model
from boostviz.objects.locators import Locator
from napari_boostviz.state.run import Run, with_user_readout
from napari_boostviz.state.session import Session

_TUNED, _ROUND, _PLACE = "tuned", "chosen round", "place in the list"
_SAVING = "autosave"
_AUTOSAVE_PAUSE = 1.0
_CLOSING_SECONDS = 60


class Saving:
    """Until the first explicit save, work goes to a spare folder that is offered for recovery."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session = session
        self._saver = ProjectSaver()
        self._worth_saving = False  # a sample that was only looked at is not
        self._unsaved = self._warned = False
        self._problem = ""
        self._models: dict[Run, tuple[object, object, Any]] = {}
        session.images.annotated.connect(self._note_work)
        session.table.changed.connect(self._note_change)
        session.checking.recorded.connect(self._note_work)
        session.classes.edited.connect(self._note_work)
        session.runs.state_changed.connect(self._note_training)
        runs, images = session.runs, session.images
        for signal in (
            *(images.changed, images.channel_toggled, session.settings_changed),
            *(runs.finished, runs.tuned, runs.chosen),
        ):
            signal.connect(self._note_change)

    @property
    def folder(self) -> Path | None:
        return self._saver.folder

    def save(self, path: Path | None = None, then: Callable[[], object] = lambda: None) -> None:
        saver, project = self._saver, self._project()

        def saved(_: None) -> None:
            self._session.said.emit(f"Saved in {saver.folder}")
            self._problem = ""
            self.changed.emit()
            self._note_change()  # in case an autosave of a later stroke got there first
            then()

        self._session.perform("saving the project", lambda: saver.save(project(), path), saved)

    def flush(self) -> None:
        """Save now, on this thread. It is for when the work is about to be closed."""
        self._session.worker.wait(_SAVING, _CLOSING_SECONDS)
        if self._unsaved or self._session.runs.active:
            try:
                self._saver.autosave(self._project()())
                self._unsaved = False
            except BoostvizError as error:
                self._complain(str(error))

    def close(self) -> None:
        self.flush()
        self._saver.close()

    def may_leave(self) -> bool:
        """Whether the work is safe, or the user has been told once that it is not."""
        self.flush()
        if self._unsaved and not self._warned:
            self._warned = True
            self._session.failed.emit(
                "The latest work could not be saved in its project. Choose Project as on the "
                "Export page, or repeat this to leave it."
            )
            return False
        return True

    def hand_over(self, saver: ProjectSaver) -> None:
        """Save the work so far, and turn to other work."""
        self._session.worker.cancel("autosave pause")
        self.close()
        self._session.worker.cancel(_SAVING)
        self._saver, self._worth_saving, self._unsaved = saver, False, False
        self._problem, self._warned = "", False
        self.changed.emit()

    def resume(self, model_files: dict[Run, Any]) -> None:
        """Carry on with a project that has just been opened, whose runs need no saving again."""
        self._models = {run: (_source(run), run.readout, path) for run, path in model_files.items()}
        self._worth_saving = True

    def _note_work(self) -> None:
        self._worth_saving = True
        self._note_change()

    def _note_training(self) -> None:
        if self._session.runs.active and self._session.images.items:
            self._note_work()

    def _note_change(self) -> None:
        if self._worth_saving or self.folder:
            self._unsaved = True
            worker = self._session.worker
            worker.later("autosave pause", _AUTOSAVE_PAUSE, self._autosave, interrupt=False)

    def _autosave(self) -> None:
        saver, project, worker = self._saver, self._project(), self._session.worker

        def saved(_: None) -> None:
            self._problem = ""
            self._unsaved = worker.busy("autosave pause") or worker.waiting(_SAVING)

        worker.run(
            _SAVING,
            lambda: saver.autosave(project()),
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
        """Capture the session now. The function returned reads its marks, which may be slow."""
        session = self._session
        # A layer that was never marked is the user's own affair, and may be huge.
        items = [item for item in session.images.items if item.path or item.touched]
        listed = [run for run in session.runs.of_both_tasks if run.final or not run.live]
        # A project stands for its last run, which is the current one unless that is unfinished.
        runs = sorted(listed, key=lambda run: (run.final is not None, run is session.runs.current))
        self._models = {run: self._model_to_save(run) for run in runs}
        saved = tuple(
            stored.SavedRun(run.name, self._models[run][2], _run_settings(run, listed.index(run)))
            for run in runs
        )
        task, settings = session.task, session.settings.model_dump(mode="json")
        checks = tuple(check.model_dump(mode="json") for check in session.checking.checks)
        options = session.table.options
        project = replace(
            Project(task, (), settings, saved, checks, session.classes.named),
            filters=tuple(map(str, options.filters)),
            guesses_outlines=options.guesses,
            shown_channels=session.images.shown_channels,
        )
        return lambda: replace(project, entries=tuple(item.entry() for item in items))

    def _model_to_save(self, run: Run) -> tuple[object, object, Any]:
        """The same object as last time while the run is unchanged, so that it is written once."""
        source, known = _source(run), self._models.get(run)
        if known and known[0] == source and known[1] == run.readout:
            return known
        return source, run.readout, run.model_at(source[1])


def _source(run: Run) -> tuple[Model | None, int]:
    """The model to save, and how many rounds: those kept, or up to a later one that is chosen."""
    return run.final or run.latest, max(run.default_round, run.chosen_round or 0)


def in_listed_order(runs: Sequence[stored.SavedRun]) -> list[stored.SavedRun]:
    return sorted(runs, key=lambda saved: _whole_number(saved, _PLACE) or 0)


def _whole_number(saved: stored.SavedRun, name: str) -> int | None:
    value = saved.settings.get(name)
    return value if isinstance(value, int) and value > 0 else None


def load_run(saved: stored.SavedRun) -> Run:
    """A project's run. Its file has the user's read-out, and its settings have the tuned one."""
    model = boostviz.load_model(Path(str(saved.model)))
    tuned = dict(saved.settings.get(_TUNED, {}))
    readout = {name: getattr(model, name) for name in tuned}
    if "locator" in tuned:
        tuned["locator"] = Locator(**tuned["locator"])
    model = with_user_readout(model, tuned)
    chosen = _whole_number(saved, _ROUND)
    return Run(saved.name, latest=model, final=model, readout=readout, chosen_round=chosen)


def _run_settings(run: Run, place: int) -> dict[str, Any]:
    model = cast(Model, run.final or run.latest)
    tuned = to_jsonable_python({name: getattr(model, name) for name in run.readout})
    extras = {_TUNED: tuned, _ROUND: run.chosen_round, _PLACE: place}
    return model.settings.model_dump(mode="json") | {k: v for k, v in extras.items() if v}
