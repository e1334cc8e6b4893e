"""Everything that one napari window is working on."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

import boostviz
from boostviz.boosting.loop import Progress
from boostviz.data.dataset import Example
from boostviz.data.project import ClassList
from boostviz.data.project.classes import ClassChange
from boostviz.errors import BoostvizError
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import Model
from boostviz.learning.training import Training
from boostviz.objects.settings import ObjectSettings
from boostviz.presets import preset
from boostviz.ready_made import READY_MADE
from boostviz.settings import Settings, Task
from boostviz.window import Window
from napari_boostviz.state.check import Checking
from napari_boostviz.state.classes import Classes
from napari_boostviz.state.history import Change, History
from napari_boostviz.state.images import Images, Item, Role
from napari_boostviz.state.imported import ImportedMarks
from napari_boostviz.state.preview import Preview
from napari_boostviz.state.run import READY_MADE_NOTE, class_names_of
from napari_boostviz.state.runs import Runs
from napari_boostviz.state.study import Study
from napari_boostviz.state.table import ObjectTable
from napari_boostviz.state.tally import Tally, with_stand_in_sizes
from napari_boostviz.state.worker import Worker

_LIVE_PAUSE = 0.5
_FURTHER_ROUNDS = 100  # that are added to a model which training goes on from
_KEPT_ACROSS_PRESETS = set(ObjectSettings.model_fields) - {"preset", "rounds"}


class Session:
    """The state that both docks share."""

    task_changed = Signal()
    settings_changed = Signal()  # also live mode
    preparing_changed = Signal()
    window_changed = Signal()
    place_requested = Signal(object)
    progressed = Signal(Progress)  # of any job but training
    said = Signal(str)  # news for the status line
    failed = Signal(str)  # shown as one notification

    def __init__(self, post: Callable[[Callable[[], None]], object]) -> None:
        self.worker = Worker(post)
        self.history = History()
        self.images = Images(self.worker, self.history)
        self.runs = Runs(self.worker)
        self.settings: Settings = preset("objects")
        self.window: Window | None = None  # the part of the current image that is on screen
        self.live = False
        self.preparing = False
        self.table = ObjectTable(self.history)
        self.classes = Classes(self)
        self.tally = Tally(self, self.classes)
        self.study = Study(self.runs, self.classes)
        self.preview = Preview(self, self.study)
        self.imported = ImportedMarks(self)
        self.checking = Checking(self, self.classes)
        self.classes.changing.connect(self._rename_in_runs)
        self.runs.changed.connect(self._list_model_classes)
        self._last_settings: dict[Task, Settings] = {}
        self._cache = FeatureCache()
        self.worker.failed.connect(self.failed.emit)
        self.images.progressed.connect(self.progressed.emit)
        self.images.annotated.connect(self._follow_marks)
        self._taught: dict[Item, tuple[object, ...]] = {}

    @property
    def task(self) -> Task:
        return self.settings.task

    @property
    def size(self) -> float:
        """The length of the current class's objects, as it is shown."""
        return self.tally.size_of(self.classes.current.name)

    def set_size(self, size: float) -> None:
        if self.classes.several:
            sizes = getattr(self.settings, "class_sizes", {})
            self.change_settings(class_sizes={**sizes, self.classes.current.name: size})
        else:
            self.change_settings(size=size)

    def use_settings(self, settings: Settings) -> None:
        task, self._last_settings[self.task] = self.task, self.settings
        self.settings = settings
        if task != self.task:
            self.runs.reset(self.runs.of_both_tasks, self.task)
            self.task_changed.emit()
            self.prepare()
        self.settings_changed.emit()

    def set_task(self, task: Task) -> None:
        if task != self.task:
            self.use_settings(self._last_settings.get(task) or preset(task))

    def forget_settings(self) -> None:
        """Drop what was set for other images."""
        self._last_settings = {}
        self.classes.reset(ClassList())

    def set_preset(self, name: str) -> None:
        kept = {key: value for key, value in self.settings if key in _KEPT_ACROSS_PRESETS}
        self.use_settings(preset(self.task, name, **kept))

    def change_settings(self, **changes: object) -> None:
        try:
            self.use_settings(self.settings.changed(**changes))
            if "brightness" in changes:
                self.runs.set_brightness(self.settings.brightness)
        except BoostvizError as error:
            self.failed.emit(str(error))
            self.settings_changed.emit()

    def set_live(self, live: bool) -> None:
        self.live = live
        self.settings_changed.emit()
        if not live:
            self.worker.cancel("live")

    def look_at(self, window: Window | None) -> None:
        if window != self.window:
            self.window = window
            self.window_changed.emit()

    def go_to(self, item: Item, point: Sequence[float] | None = None) -> None:
        """Show an image, centred on (row, column) if given."""

        def centre() -> None:
            if point is not None:
                self.place_requested.emit(point)

        if item is self.images.current is self.images.wanted:
            centre()
        else:
            self.images.open(item, centre)

    def prepare(self) -> None:
        """Compile or load the task's kernels while the user paints."""

        def enter(preparing: bool) -> None:
            self.preparing = preparing
            self.preparing_changed.emit()

        task = self.task
        enter(True)
        self.worker.run(
            "preparing",
            lambda: boostviz.warm_up(task),
            lambda _: enter(False),
            on_error=lambda _: enter(False),
        )

    def train(self, live: bool = False) -> None:
        items, settings, classes = list(self.images.items), self.settings, self.classes.named
        base = self.runs.base if self.runs.going_on and not self.classes.several else None
        start, name = base and base.final, self.classes.current.name

        def prepare() -> Training:
            training, validation = (
                examples_of(items, settings.task, role, classes) for role in ("train", "validate")
            )
            if start:
                return boostviz.continue_training(
                    start, training, _FURTHER_ROUNDS, validation, self._cache, class_name=name
                )
            used = with_stand_in_sizes(settings, training)
            return boostviz.start_training(training, used, validation, self._cache)

        self.worker.cancel("live")
        origin = f"from {base.name.removesuffix(READY_MADE_NOTE)}" if base else settings.preset
        self.runs.start(origin, prepare, live)

    def load_model(self, path: Path, name: str = "") -> None:
        def adopt(model: Model) -> None:
            self.set_task(model.task)
            self.use_settings(self.settings.changed(brightness=model.settings.brightness))
            names = class_names_of(model)
            if len(names) == 1 and self.classes.all.names == ["object"] and not self.classes.named:
                self.change_settings(class_name=names[0])
            self.runs.add(name or path.stem, model)

        self.perform("loading a model", lambda: boostviz.load_model(path), adopt)

    def load_ready_made(self, name: str) -> None:
        self.load_model(READY_MADE[name], name + READY_MADE_NOTE)

    def perform(
        self,
        lane: str,
        work: Callable[[], Any],
        on_done: Callable[[Any], object] | str,
        on_error: Callable[[], object] = lambda: None,
    ) -> None:
        """Run a job whose progress the user sees. `on_done` may be just the news to give."""

        def done(result: Any) -> None:
            self.said.emit(on_done if isinstance(on_done, str) else "")
            if callable(on_done):
                on_done(result)

        def fail(_problem: str) -> None:
            self.said.emit("")
            on_error()

        self.progressed.emit(Progress(lane[0].upper() + lane[1:]))
        self.worker.run(lane, work, done, on_yield=self.progressed.emit, on_error=fail)

    def _list_model_classes(self) -> None:
        """A model that was trained elsewhere brings its classes, so that they can be corrected."""
        run = self.runs.current
        if run and len(names := class_names_of(run.final)) > 1 and not self.classes.named:
            self.classes.include(names)

    def _rename_in_runs(self, change: ClassChange) -> None:
        """A new name reaches the models at once. Merging and deleting need another training."""
        if len(change.after) == len(change.before):
            renamed = {old: new for old, new in change.renamed.items() if new}
            back = {new: old for old, new in renamed.items()}
            undo, redo = (partial(self.runs.rename_classes, names) for names in (back, renamed))
            self.history.push(Change(undo, redo))
            redo()

    def _follow_marks(self, item: Item) -> None:
        marks = item.marks
        taught = marks.objects, marks.boundary_paint, marks.regions, marks.boundaries
        before, self._taught = self._taught.get(item), {item: taught}
        if before and all(old is new for old, new in zip(before, taught, strict=True)):
            return  # a correction or a region to count in teaches nothing
        if self.live:
            self.worker.later("live", _LIVE_PAUSE, lambda: self.train(live=True))


def examples_of(
    items: Sequence[Item], task: Task, role: Role | None = None, classes: ClassList | None = None
) -> list[Example]:
    """The marked images, or those of them that have `role`. It may read files, so it is slow."""
    chosen = (item for item in items if role in (None, item.role) and not item.missing)
    return [Example(i.image, marked) for i in chosen if (marked := i.annotation(task, classes))]
