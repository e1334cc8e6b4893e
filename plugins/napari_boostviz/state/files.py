"""Opening images, data sets, projects and unsaved work."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from boostviz.audit.check import project_checks
from boostviz.boosting.loop import Progress
from boostviz.data.bsds500 import download_bsds500
from boostviz.data.files.listing import is_folder
from boostviz.data.project import Project
from boostviz.data.project_folder import is_project
from boostviz.data.project_folder.autosave import ProjectSaver, Recovery, recoverable
from boostviz.errors import BoostvizError
from boostviz.presets import preset
from boostviz.results.filters import Filter
from boostviz.settings import Settings
from napari_boostviz.state.images import Item
from napari_boostviz.state.run import Run
from napari_boostviz.state.saving import Saving, in_listed_order, load_run
from napari_boostviz.state.session import Session
from napari_boostviz.state.sources import Opened, Reading, read_paths, read_sample

MODEL_SUFFIX = ".boostviz"

_OPENING = "opening"


class Files:
    """Brings files into a session, and knows what there is to offer the user about them."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self.recoveries: list[Recovery] = []
        self.opening = False
        self._put_off: set[Path] = set()  # the recoveries that the user said "Later" to
        self.mixed_classes: tuple[Path, list[str]] | None = None  # a data set that has several
        self.summary = ""  # of the data set that was opened last
        self._session = session
        self.saving = Saving(session)
        session.worker.run("recovery", recoverable, self._offer)

    def open(self, paths: Sequence[Path], reading: Reading | None = None) -> None:
        """Open a project, a model, a data set, or images to add to those that are open."""
        first = paths[0]
        if first.suffix.lower() == MODEL_SUFFIX and not first.is_dir():
            self._session.load_model(first)
        elif is_project(first):
            self._turn_to(lambda saver: saver.open(first))
        else:

            def take(opened: Opened) -> None:
                self._take(opened, afresh=is_folder(first) and opened.task is not None)
                if len(opened.classes) > 1 and reading is None:
                    self.mixed_classes = first, opened.classes
                self.summary = opened.summary
                self.changed.emit()

            self._read(lambda: read_paths(paths, reading or Reading()), take)

    def open_sample(self, name: str) -> None:
        self._read(lambda: read_sample(name), lambda opened: self._take(opened, True))

    def download_berkeley(self) -> None:
        def report(done: int, total: int) -> None:
            self._session.worker.report(Progress("Downloading BSDS500", done / total))

        download = partial(download_bsds500, progress=report)
        self._session.perform("downloading BSDS500", download, lambda path: self.open([path]))

    def start_afresh(self) -> None:
        """Close all images and runs. Work that is in no project stays recoverable."""
        if not self.saving.may_leave():
            return
        self._let_go(ProjectSaver())
        self._session.runs.reset()
        self._session.use_settings(preset(self._session.task))

    @property
    def offered(self) -> Recovery | None:
        """The newest unsaved work that the user has not put off."""
        return next((one for one in self.recoveries if one.folder not in self._put_off), None)

    def put_off_recovery(self) -> None:
        self._put_off = {recovery.folder for recovery in self.recoveries}
        self.changed.emit()

    def offer_recovery(self) -> None:
        self._put_off = set()
        self.changed.emit()

    def recover(self, recovery: Recovery) -> None:
        self._turn_to(lambda saver: saver.recover(recovery))

    def discard(self, recovery: Recovery) -> None:
        def discard() -> list[Recovery]:
            recovery.discard()
            return recoverable()

        self._session.worker.run("recovery", discard, self._offer)

    def dismiss(self) -> None:
        """Stop showing a data set's summary and choice of classes."""
        self.mixed_classes, self.summary = None, ""
        self.changed.emit()

    def relink(self, item: Item, path: Path) -> None:
        """Point a missing image at its file. Others that moved with it are found too."""
        items = list(self._session.images.items)

        def find() -> Project:
            entries = tuple(one.entry() for one in items)
            return Project(entries=entries).relink(entries[items.index(item)], path)

        def found(project: Project) -> None:
            for one, entry in zip(items, project.entries, strict=True):
                if one.missing:
                    one.relink(entry)
            self._session.images.changed.emit()
            self._session.images.open(item)

        self._session.perform("relinking", find, found)

    def _take(self, opened: Opened, afresh: bool) -> None:
        session = self._session
        if afresh:
            if not self.saving.may_leave():
                return
            had_images = bool(session.images.items)
            self._let_go(ProjectSaver())
            if had_images:  # a model that was opened before any image is meant for these
                session.runs.reset()
        if opened.task and (afresh or not any(item.touched for item in session.images.items)):
            session.use_settings(preset(opened.task, **opened.settings))
        elif opened.task:
            session.set_task(opened.task)
        known = {(item.path, item.frame): item for item in session.images.items}
        items = [known.get((item.path, item.frame), item) for item in opened.items]
        new = [item for item in items if (item.path, item.frame) not in known]
        session.images.add(new)
        if opened.task == "objects":
            session.imported.add(item for item in new if item.touched and not item.sample)
        session.images.open_listed(session.images.place_of(items[0]) or 0)
        if opened.problems:
            more = f" So were {len(opened.problems) - 1} more." * (len(opened.problems) > 1)
            session.failed.emit(f"{opened.problems[0]} It was left out.{more}")

    def _turn_to(self, read: Callable[[ProjectSaver], Project]) -> None:
        session, saver = self._session, ProjectSaver()
        if not self.saving.may_leave():  # first, as it may be this very project
            return

        runs: dict[Run, Any] = {}  # with their files
        problems = []

        def load() -> tuple[Project, Settings]:
            project = read(saver)
            for saved in in_listed_order(project.runs):
                try:
                    runs[load_run(saved)] = saved.model
                except BoostvizError as error:
                    problems.append(str(error))
            fields = dict(project.settings)
            return project, preset(project.task, fields.pop("preset", "default"), **fields)

        def take(loaded: tuple[Project, Settings]) -> None:
            project, settings = loaded
            self.recoveries = []  # until they are listed again, without this one
            self._let_go(saver)
            session.use_settings(settings)
            filters = tuple(map(Filter.parse, project.filters))
            session.table.change(filters=filters, guesses=project.guesses_outlines)
            last = (run for run, file in runs.items() if file == project.runs[-1].model)
            session.runs.reset(list(runs), project.task, next(last, None))
            session.classes.reset(project.classes)
            session.images.shown_channels = project.shown_channels
            session.images.replace([Item(entry) for entry in project.entries])
            session.checking.reset(project_checks(project))
            self.saving.resume(runs)
            if problems:
                session.failed.emit(problems[0])

        self._read(load, take)

    def _read(self, work: Callable[[], Any], take: Callable[[Any], object]) -> None:
        def set_opening(opening: bool) -> None:
            self.opening = opening
            self.changed.emit()

        def done(result: Any) -> None:
            self.opening = False
            take(result)
            self.changed.emit()

        self._session.perform(_OPENING, work, done, lambda: set_opening(False))
        set_opening(True)

    def _let_go(self, saver: ProjectSaver) -> None:
        """Save the work so far and close its images. `saver` saves what comes next."""
        self.saving.hand_over(saver)
        self._session.images.replace([])
        self._session.forget_settings()
        self._session.table.change(filters=(), guesses=self._session.table.options.measures)
        self._session.history.clear()
        self._session.checking.reset()
        self._session.images.shown_channels = {}
        self.mixed_classes, self.summary = None, ""
        self._session.worker.run("recovery", recoverable, self._offer)
        self.changed.emit()

    def _offer(self, recoveries: list[Recovery]) -> None:
        self.recoveries = recoveries
        self.changed.emit()
