"""Works a real napari window with real mouse and key events. Benchmarks and screenshots use it."""

import time

import numpy as np
from qtpy.QtCore import QCoreApplication, QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QOpenGLWidget

from napari_boostviz.launch import show_dock
from napari_boostviz.widgets.common import Fold

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
_PATIENCE = 300  # seconds; kernels may have to be compiled


def wait_until(condition, seconds=_PATIENCE):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "timed out"
        loop = QEventLoop()
        QTimer.singleShot(5, loop.quit)
        loop.exec()


def busy_lanes(worker):
    return set(worker._running)


class Driver:
    def __init__(self, viewer, size=(1366, 705)):
        self.viewer = viewer
        self.dock = show_dock(viewer)
        self.bench = self.dock.bench
        self.session, self.overlays = self.bench.session, self.bench.overlays
        self.files, self.window = self.bench.files, self.bench.window
        self.window.resize(*size)
        self.canvas = self.window.findChild(QOpenGLWidget)

    @property
    def item(self):
        return self.session.images.current

    @property
    def frame(self):
        return self.session.preview.frame

    @property
    def legend(self):
        """All the words in the legend."""
        entries = self.bench.legend.entries
        return ", ".join(getattr(entry, "meaning", None) or entry.low for entry in entries)

    def settle(self):
        """Wait until no job is under way, autosave apart, and everything is drawn."""

        def idle():
            lanes = busy_lanes(self.session.worker) - {"autosave pause", "autosave"}
            return not lanes and not self.bench.results.drawing and not self.bench.relay.pending

        QCoreApplication.processEvents()
        wait_until(idle)

    def open_sample(self, name="cars"):
        self.files.open_sample(name)
        self.settle()

    def open(self, *paths):
        self.files.open(list(paths))
        self.settle()

    def train(self, rounds=20, **changes):
        """Press Train, on the car sample if no image is open, and return the model."""
        if not self.session.images.items:
            self.open_sample()
        self.session.change_settings(rounds=rounds, **changes)
        self.press(self.dock.train.start)
        self.settle()
        return self.session.runs.model

    def reveal(self, widget):
        """Click the tab of the page that holds a widget, and open any fold that hides it."""
        steps = self.dock.steps
        for step, page in steps.pages.items():
            if page.isAncestorOf(widget) and step != steps.current:
                QTest.mouseClick(steps.tabs[step], LEFT)
        for fold in self.dock.findChildren(Fold):
            if fold.panel.isAncestorOf(widget) and not fold.button.isChecked():
                QTest.mouseClick(fold.button, LEFT)

    def press(self, widget):
        self.reveal(widget)
        assert widget.isEnabled() and widget.isVisible()
        place = widget.rect().center()
        place.setX(min(place.x(), 8))  # a check box ends with its text
        QTest.mouseClick(widget, LEFT, pos=place)

    def choose(self, button, title):
        """Pick the entry of a button's menu that starts with `title`."""
        button.menu().aboutToShow.emit()
        (action,) = (one for one in button.menu().actions() if one.text().startswith(title))
        assert action.isEnabled()
        action.trigger()

    def export(self, title):
        """Press the export page's button, or pick its menu's entry, that starts with `title`."""
        page = self.dock.export
        if title in page.buttons:
            self.press(page.buttons[title])
        else:
            self.choose(page.menu, title)
        self.settle()

    def key(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.canvas, getattr(Qt.Key, f"Key_{key}"), modifiers)

    def type(self, *keys, modifiers=Qt.KeyboardModifier.NoModifier):
        """Press keys wherever the focus is."""
        self.window.activateWindow()  # after a dialog, no window manager does it on a bare screen
        wait_until(self.window.isActiveWindow)
        for key in keys:
            QTest.keyClick(self.window.focusWidget(), getattr(Qt.Key, f"Key_{key}"), modifiers)

    def undo(self, redo=False):
        shift = Qt.KeyboardModifier.ShiftModifier if redo else Qt.KeyboardModifier.NoModifier
        self.type("Z", modifiers=Qt.KeyboardModifier.ControlModifier | shift)
        self.settle()

    def stroke(self, *points):
        """Press, drag and release over (row, column) points of the image. One point is a click.

        The events come all at once, as they do after the window has been busy.
        """
        self.canvas.setFocus()  # as a click from the window system does
        self._send(QEvent.Type.MouseMove, points[0], NO_BUTTON, NO_BUTTON)
        self._send(QEvent.Type.MouseButtonPress, points[0], LEFT, LEFT)
        for point in points[1:]:
            self._send(QEvent.Type.MouseMove, point, NO_BUTTON, LEFT)
        self._send(QEvent.Type.MouseButtonRelease, points[-1], LEFT, NO_BUTTON)
        QTest.qWait(12)  # napari hands on the last move late
        wait_until(lambda: not self.bench.relay.pending)

    def screenshot(self, path):
        QTest.qWait(50)
        self.window.grab().save(str(path))

    def _send(self, kind, point, button, buttons):
        camera = self.viewer.scene.camera
        offset = (self.overlays.to_world(point) - camera.center[-2:]) * camera.zoom
        y, x = offset + np.divide((self.canvas.height(), self.canvas.width()), 2)
        place = QPointF(round(x), round(y))
        event = QMouseEvent(kind, place, place, button, buttons, Qt.KeyboardModifier.NoModifier)
        QCoreApplication.sendEvent(self.canvas, event)
