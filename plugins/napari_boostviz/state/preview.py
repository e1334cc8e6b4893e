"""What the chosen round looks like on the part of the image that is on screen."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from psygnal import Signal

from boostviz.boosting.loop import Progress, Steps
from boostviz.inspection.judges import judge_of
from boostviz.inspection.round_views import RoundView
from boostviz.inspection.rounds import RoundViewer, fit_window
from boostviz.learning.model import Model
from boostviz.window import Window
from napari_boostviz.state.frames import PARTS, Frame
from napari_boostviz.state.image_regions import ImageRegions
from napari_boostviz.state.images import Item
from napari_boostviz.state.study import Study
from napari_boostviz.state.table import ObjectRows, TableOptions
from napari_boostviz.state.volume_count import VolumeCount
from napari_boostviz.state.whole_count import WholeImageCount
from napari_boostviz.state.window_count import WindowCount
from napari_boostviz.state.workspace import Workspace

_LANE, _RESTING = "preview", "resting on a round"
_RESTING_SECONDS = 0.3
_UNNOTICED_SECONDS = 0.7
_USUAL_PARTS = {"confidence", "boundaries"}
_QUICK_PARTS = {"confidence", "sampled pixels"}
_PAN_MARGIN = 64


class Preview:
    """Keeps one `RoundViewer` on the current image, and asks it only for the layers on show."""

    drawn = Signal()
    shown_changed = Signal()

    def __init__(self, session: Workspace, study: Study) -> None:
        self.frame: Frame | None = None
        self.shown = set(_USUAL_PARTS)
        self._session, self._study = session, study
        self._window_count = WindowCount()
        self._viewer: RoundViewer | None = None
        self._whole_count = WholeImageCount(session.worker, self.refresh)
        self._regions = ImageRegions(session, self.refresh)
        self._volume_count = VolumeCount(session, self.refresh)
        self._lock = threading.Lock()
        self._subject: tuple[object, object] = None, None
        self._refused = self._is_telling = False
        self._round = 0  # that was last asked for
        self._steady: tuple[object, RoundView] | None = None
        study.changed.connect(self.refresh)
        session.images.current_changed.connect(self.refresh)
        session.images.annotated.connect(self.refresh)
        session.table.changed.connect(self.refresh)
        session.window_changed.connect(self._follow_window)
        session.runs.state_changed.connect(self._follow_state)

    @property
    def expected(self) -> bool:
        """Whether there is a frame, or will be one soon."""
        session = self._session
        has_model = session.runs.model or session.runs.active
        return bool(session.images.current and has_model and not self._refused)

    def set_shown(self, name: str, shown: bool) -> None:
        self.shown = self.shown | {name} if shown else self.shown - {name}
        self.shown_changed.emit()
        self.refresh()

    def show_usual(self) -> None:
        """Put away the layers that are only for study."""
        for name in self.shown - _USUAL_PARTS:
            self.set_shown(name, False)

    def ask(
        self,
        lane: str,
        question: Callable[[RoundView], Any],
        on_done: Callable[[Any], object],
        interrupt: bool = True,
        quick: bool = False,
    ) -> None:
        """Put a question to the view of the chosen round, in the worker.

        With `quick` it is the view whose confidence is on show, which may lack exact margins.
        """

        def answer(view: RoundView, _window: Window) -> Any:
            steady = self._steady
            is_on_show = steady and steady[1].scene is view.scene and steady[1].round is view.round
            return question(steady[1] if steady and quick and is_on_show else view)

        if not self._refused and (look := self._look(answer, quick)):
            self._session.worker.run(lane, look, on_done, interrupt=interrupt)

    def refresh(self) -> None:
        """Draw anew. Whatever has not changed is not computed again."""
        session = self._session
        item, model = session.images.current, session.runs.model
        subject = item, model and model.scorer
        new = any(a is not b for a, b in zip(subject, self._subject, strict=True))
        self._subject, self._refused = subject, self._refused and not new
        if new:
            self._whole_count.cancel()
            self._draw(None)
        if item is None or model is None or self._refused:
            self._viewer = self._steady = None
            session.worker.cancel(_LANE)
            return
        parts = {name: part for name, part in PARTS[model.task].items() if name in self.shown}
        final = session.runs.current and session.runs.current.final
        kept = final is not None and len(final.rounds) == len(model.rounds)
        quick, everywhere = parts.keys() <= _QUICK_PARTS, self._whole_count.found(model, item)
        # Outlining and measuring every round would slow training down.
        is_training = session.runs.state == "training"
        options = TableOptions() if is_training else session.table.options
        stepped, self._round = len(model.rounds) != self._round, len(model.rounds)
        browsing = not (kept or is_training)
        # Outlines take longer than all the rest, so they wait until the user rests on a round.
        is_outlined = model.task == "objects" and (options.guesses or cast(Any, model).outliner)
        may_wait = bool(is_outlined) and not (options.measures or options.filters)
        hasty = may_wait and browsing and stepped and not new
        outlining = None if is_training or hasty else model
        last, shows_all = self.frame.rows if self.frame else None, self._study.model is model
        regions = self._regions.cutter(model, item) if options.outlined else None
        volume_rows = self._volume_count.rows(model, item, options)

        def compose(view: RoundView, window: Window) -> Frame:
            layers = {}
            rows: ObjectRows | None = None
            if volume_rows:
                rows = volume_rows()
            elif size := judge_of(model, item.image).size:  # boundaries are drawn and not counted
                steady, found = self._steady_view(view, kept), everywhere
                if found is None and shows_all:
                    found = steady.located_by(view.model)
                elif found is None:
                    found = self._window_count.found(model, item, window)
                rows = ObjectRows.of(
                    item.image, outlining, size, found, item.corrections, options, last
                )
            elif regions:
                arguments = item.image, None, None, regions(), item.corrections.of_regions
                rows = ObjectRows.of(*arguments, options, last)
            if rows and "confidence" in parts:
                layers = {"confidence": self._steady_view(view, kept).confidence}
            layers |= {name: part.take(view) for name, part in parts.items() if name not in layers}
            is_partial = everywhere is None and not regions and not volume_rows
            counted = window if is_partial else Window.whole(item.image.shape)
            return Frame(item, model, window, view.description, layers, rows, counted, hasty)

        def draw(frame: Frame) -> None:
            self._draw(frame)
            if options.outlined and frame.rows is None:
                self._regions.request(model, item)
            if kept and model.task == "objects" and item.image.volume:
                self._volume_count.request(model, item)
            elif kept and frame.points is not None and not frame.counts_all:
                self._whole_count.request(model, item)
            if not browsing or session.worker.waiting(_LANE):
                return
            if hasty:
                session.worker.later(_RESTING, _RESTING_SECONDS, self.refresh)
            elif quick and (walk := self._look(lambda *_: None)):
                # The checkpoints that this lays make the next steps faster.
                session.worker.run(_RESTING, walk, delay=_RESTING_SECONDS)

        session.worker.cancel(_RESTING)
        if look := self._look(compose, quick):
            # A frame of the same run may finish, or fast rounds would never be seen.
            tell = partial(self._tell, time.monotonic())
            session.worker.run(
                _LANE, look, draw, on_yield=tell, on_error=self._refuse, interrupt=new
            )

    def _look(
        self, use: Callable[[RoundView, Window], Any], quick: bool = False
    ) -> Callable[[], Steps[Any]] | None:
        session = self._session
        item, run, visible = session.images.current, session.runs.current, session.window
        model = self._study.model
        if item is None or run is None or model is None:
            return None
        examples = run.training.given[0] if run.training else []

        def look() -> Steps[Any]:
            with self._lock:
                viewer = self._viewer_for(item, model, visible)
                places = (k for k, example in enumerate(examples) if example.image is item.image)
                viewer.example = next(places, None)
                # Weights are those of the labels that the run learned from, not of later strokes.
                viewer.annotation = (
                    item.annotation(model.task, self._study.classes)
                    if viewer.example is None
                    else examples[viewer.example].annotation
                )
                view = yield from viewer.prepare(model, quick=quick)
                return use(view, viewer.window)

        return look

    def _steady_view(self, view: RoundView, kept: bool) -> Any:
        """The view whose confidence is shown. Dragging the threshold does not compute it again.

        The kept round takes the detector's own short cuts, so that its count is the exported one.
        """
        subject = view.scene, view.round, kept
        if self._steady is None or self._steady[0] != subject:
            if kept and view.model.method.takes_short_cuts:
                view = replace(view, quick=True)
            self._steady = subject, view
        return self._steady[1]

    def _viewer_for(self, item: Item, model: Model, visible: Window | None) -> RoundViewer:
        image, viewer = item.image, self._viewer
        whole = Window.whole(image.shape)
        needed = wanted = whole
        if fit_window(model, image, whole) != whole:
            needed = fit_window(model, image, visible or whole)
            wanted = fit_window(model, image, needed.grown(_PAN_MARGIN).overlap(whole))
            wanted = wanted if wanted.overlap(needed) == needed else needed
        if (
            viewer is None
            or viewer.image is not image
            or viewer.requested.overlap(needed) != needed
        ):
            viewer = self._viewer = RoundViewer(image, wanted)
        return viewer

    def _follow_state(self) -> None:
        if self.frame is None:  # whether one is `expected` may have changed
            self.drawn.emit()

    def _follow_window(self) -> None:
        frame, window = self.frame, self._session.window
        if frame is None or window is None or frame.window.overlap(window) != window:
            self._session.worker.cancel(_LANE)
            self.refresh()

    def _refuse(self, _problem: str) -> None:
        """The model cannot see this image. Say so once, rather than at every round."""
        self._refused = True
        self._session.worker.cancel(_LANE)
        self._draw(None)

    def _tell(self, asked_at: float, progress: Progress) -> None:
        """A wait that is long enough to notice is explained, unless training has the word."""
        if not self._session.runs.active and time.monotonic() - asked_at > _UNNOTICED_SECONDS:
            self._is_telling = True
            self._session.progressed.emit(progress)

    def _draw(self, frame: Frame | None) -> None:
        if self._is_telling:
            self._is_telling = False
            self._session.said.emit("")
        self.frame = frame
        self.drawn.emit()
