"""What the inspector's tabs have in common."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from psygnal import Signal, SignalInstance
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QLayout, QStackedLayout, QWidget

from boostviz.inspection.details import surest
from boostviz.inspection.round_views import RoundView
from boostviz.learning.model import Model
from boostviz.window import Window
from napari_boostviz.layers.legend import LegendEntry
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import label

# Training changes the model ten times a second; nobody reads a tab that fast.
_TRAINING_REFRESH_MS = 400
_RETRY_MS = 20


class Pointer:
    """The place on the image that the user last asked about. The tabs share it."""

    moved = Signal()

    def __init__(self, session: Session, overlays: Overlays) -> None:
        self.point: np.ndarray | None = None
        self._layers, self._images = overlays.viewer.layers, session.images
        overlays.clicked.connect(self._hear_click)
        session.images.current_changed.connect(self._forget)

    def move(self, point: np.ndarray) -> None:
        self.point = point
        self.moved.emit()

    def put_tool_down(self) -> None:
        """A click that is meant as a question must not leave a mark."""
        if (layer := self._layers.selection.active) is not None:
            layer.mode = "pan_zoom"

    def _hear_click(self, point: np.ndarray) -> None:
        layer = self._layers.selection.active
        item = self._images.current
        on_image = item is not None and Window.whole(item.image.shape).holds(point[None])[0]
        if on_image and (layer is None or layer.mode == "pan_zoom"):
            self.move(point)

    def _forget(self) -> None:
        self.point = None


class Tab(QWidget):
    """Refreshes only while it can be seen, and takes its layers with it when it is hidden."""

    title: ClassVar[str]
    tip: ClassVar[str]
    layers: ClassVar[tuple[str, ...]] = ()
    legends: ClassVar[dict[str, tuple[LegendEntry, ...]]] = {}  # by layer
    takes_clicks: ClassVar[bool] = False
    of_whole_model: ClassVar[bool] = False  # rather than of the part that is being studied

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__()
        self.session, self.overlays, self.pointer = session, overlays, pointer
        # On a small screen a tab gets 600 by 220 pixels.
        self.setStyleSheet(
            "QWidget { font-size: 12px; } QHeaderView::section { padding: 1px 3px; }"
        )
        self.lane = f"inspector: {self.title.lower()}"
        self._has_answered = False
        self.notice = label(wrap=True)
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.notice)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._refresh_now)
        self.follow(session.runs.changed)
        for name, entries in self.legends.items():
            overlays.set_legend(name, *entries)
        if self.takes_clicks:
            self.follow(pointer.moved)

    def refresh(self, model: Model) -> None:
        """Bring the tab up to date. Anything slow belongs in `compute` or `ask`."""
        raise NotImplementedError

    @property
    def settled(self) -> bool:
        """Whether what the tab shows is up to date."""
        return not self._timer.isActive() and not self.session.worker.busy(self.lane)

    def lay_out(self, content: QLayout) -> None:
        page = QWidget()
        content.setContentsMargins(4, 4, 4, 2)
        page.setLayout(content)
        self._pages.addWidget(page)

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.invalidate, max_args=0)

    def invalidate(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start(_TRAINING_REFRESH_MS if self.session.runs.state == "training" else 0)

    def say(self, notice: str) -> None:
        """Show a sentence in place of the tab's content."""
        self.session.worker.cancel(self.lane)
        self.overlays.remove(*self.layers)
        self.notice.setText(notice)
        self._pages.setCurrentIndex(0)

    def await_first_round(self) -> None:
        self.say("Training has begun. This follows from the first round.")

    def compute(self, work: Callable[[], Any], show: Callable[[Any], object]) -> None:
        self.session.worker.run(self.lane, work, show, interrupt=False)

    def ask(self, work: Callable[[RoundView], Any], show: Callable[[Any], object]) -> None:
        """Compute from the view of the chosen round on the visible part of the image."""
        item = self.session.images.current

        def show_if_current(result: Any) -> None:
            if item is self.session.images.current:
                self._has_answered = True
                self._pages.setCurrentIndex(1)
                show(result)

        if item is None:
            self.say("Open an image to see this.")
            return
        if self.takes_clicks and not self._has_answered:
            self.notice.setText(f"{self.tip}\n\nWorking it out…")
            self._pages.setCurrentIndex(0)
        if self.session.worker.busy(self.lane):
            # Asking again would cancel the answer under way, and a slow one would never come.
            self._timer.start(_RETRY_MS)
        else:
            self.session.preview.ask(self.lane, work, show_if_current)

    def ask_at_pointer(
        self, work: Callable[[np.ndarray, RoundView], Any], show: Callable[[Any], object]
    ) -> None:
        """`ask` about the place last clicked or, before any click, the surest one on screen."""
        point, window = self.pointer.point, self.session.window

        def work_there(view: RoundView) -> Any:
            return work(
                point if point is not None and view.holds(point) else surest(view, window), view
            )

        self.ask(work_there, show)

    def showEvent(self, event: Any) -> None:
        if self.takes_clicks and not event.spontaneous():
            self.pointer.put_tool_down()
        self._timer.start(0)

    def hideEvent(self, event: Any) -> None:
        self._timer.stop()
        self.session.worker.cancel(self.lane)
        if not event.spontaneous():  # as when the window is minimised
            self.overlays.remove(*self.layers)

    def _refresh_now(self) -> None:
        model = self.session.runs.model if self.of_whole_model else self.session.study.model
        if model is None and self.session.runs.active:
            self.await_first_round()
        elif model is None:
            self.say(f"{self.tip}\n\nTrain or open a model first.")
        else:
            self._pages.setCurrentIndex(1)
            self.refresh(model)
