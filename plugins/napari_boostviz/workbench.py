"""One session, with its layers, for each napari window."""

import atexit
import inspect
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_error
from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from napari_boostviz.layers.adoption import Adoption
from napari_boostviz.layers.base_image import BaseImage
from napari_boostviz.layers.check import CheckLayers
from napari_boostviz.layers.keys import Keys
from napari_boostviz.layers.legend_strip import Legend
from napari_boostviz.layers.marks import MarkLayers
from napari_boostviz.layers.mouse_path import MousePath
from napari_boostviz.layers.outline_tools import OutlineTools
from napari_boostviz.layers.outlines import OutlineLayer
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.region_badges import RegionBadges
from napari_boostviz.layers.regions import CompleteRegionLayer, CountRegionLayer
from napari_boostviz.layers.results import ResultLayers
from napari_boostviz.layers.scale_bar import ScaleBar
from napari_boostviz.layers.size import SizeCircle
from napari_boostviz.layers.tools import Tools
from napari_boostviz.layers.volume import VolumeView
from napari_boostviz.state.batch import Batch
from napari_boostviz.state.files import Files
from napari_boostviz.state.session import Session

_OPEN: dict[int, "Workbench"] = {}


class Relay(QObject):
    """Runs callables from any thread on the GUI thread, in order."""

    _posted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.closed = False
        self.pending: deque[Callable[[], object]] = deque()
        # Qt delivers all queued signals at one go. A timer lets input and drawing in between.
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(0)
        self._timer.timeout.connect(self._call_next)
        self._posted.connect(self._timer.start)

    def post(self, call: Callable[[], object]) -> None:
        self.pending.append(call)
        self._posted.emit()

    def _call_next(self) -> None:
        if self.pending and not self.closed:
            call = self.pending.popleft()
            if self.pending:
                self._timer.start()
            call()


class Workbench(QObject):
    """It lasts as long as the window, so closing the dock loses nothing."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.window = viewer.window.main_menu.window()
        self.relay = Relay()
        self.session = session = Session(self.relay.post)
        self.files = Files(session)
        self.batch = Batch(session)
        # napari lets go of a widget that the user closes. Qt would then delete its parts while they
        # still follow the session, and every later change would fail on them.
        self.docks: list[QWidget] = []
        self._panels: dict[str, QWidget] = {}
        # In this order, as each lays its layers on those of the one before.
        self.overlays = overlays = Overlays(viewer, self.relay.post)
        self.adoption = Adoption(session, self.files, overlays)
        self.base = BaseImage(session, overlays, self.adoption)
        self.scale_bar = ScaleBar(session, overlays, self.window)
        self.marks = MarkLayers(session, overlays)
        self.size = SizeCircle(session, overlays)
        self.regions = CountRegionLayer(session, overlays)
        self.complete_regions = CompleteRegionLayer(session, overlays)
        self.results = ResultLayers(session, overlays)
        self.outlines = OutlineLayer(session, overlays)
        self.outline_tools = OutlineTools(session, overlays, self.outlines)
        self.volume_view = VolumeView(session, overlays, self.base)
        self.keys = Keys(self.window, overlays)
        self.tools = Tools(session, overlays, self.marks, self.size, self.keys)
        self.check = CheckLayers(session, overlays, self.base, self.tools)
        canvas = self.window.findChild(QOpenGLWidget)
        self.mouse_path = MousePath(canvas, overlays)
        self.legend = Legend(canvas, overlays)
        self.region_badges = RegionBadges(self.legend, session, overlays, self.regions)
        viewer.layers.events.removing.connect(self._enter_canvas_context)
        session.failed.connect(self._notify)
        session.prepare()
        self.window.installEventFilter(self)
        self.window.destroyed.connect(self.close)
        atexit.register(self.close)

    @property
    def dock_in_sight(self) -> bool:
        return any(dock.isVisible() for dock in self.docks)

    def show_below(self, title: str, make: Callable[[], QWidget]) -> Any:
        """Show a wide panel under the canvas, and return it. It is made on first use."""
        name, window = f"{title} (boostviz)", self.viewer.window
        panel = self._panels[name] = self._panels[name] if name in self._panels else make()
        if name not in window.dock_widgets:
            # The side docks keep their full height, or the window would outgrow a laptop's screen.
            corner, area = Qt.Corner, Qt.DockWidgetArea
            self.window.setCorner(corner.BottomRightCorner, area.RightDockWidgetArea)
            self.window.setCorner(corner.BottomLeftCorner, area.LeftDockWidgetArea)
            window.add_dock_widget(panel, name=name, area="bottom", tabify=True)
        panel.parent().show()
        panel.parent().raise_()
        return panel

    def hide_panels(self) -> None:
        for panel in self._panels.values():
            if panel.parent():
                panel.parent().hide()

    def eventFilter(self, _window: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Close:
            # napari may yet ask a user who closes the window whether they mean it.
            self.files.saving.flush() if event.spontaneous() else self.close()
        return False

    def _enter_canvas_context(self) -> None:
        # napari frees a removed layer's buffers in whichever OpenGL context is current. That is
        # usually the window's and not the canvas's, which crashes Mesa at a later draw.
        if canvas := self.window.findChild(QOpenGLWidget):
            canvas.makeCurrent()

    def _notify(self, problem: str) -> None:
        if self.dock_in_sight:  # it shows the problem in full
            return
        # napari shows one short line, which a folder's path would fill.
        subject, colon, rest = problem.partition(": ")
        show_error(Path(subject).name + colon + rest if Path(subject).is_absolute() else problem)

    def close(self) -> None:
        if _OPEN.pop(id(self.viewer), None):
            atexit.unregister(self.close)
            self.relay.closed = True
            self.files.saving.close()
            self.session.worker.close()


def workbench_of(viewer: napari.Viewer) -> Workbench:
    # napari hands plugins a proxy, which would give a new proxy of a layer at every look.
    viewer = inspect.unwrap(viewer)  # type: ignore[arg-type]
    if id(viewer) not in _OPEN:
        _OPEN[id(viewer)] = Workbench(viewer)
    return _OPEN[id(viewer)]
