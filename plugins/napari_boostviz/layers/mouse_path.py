"""Gives a layer the whole path of a drag, however busy the window was."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from napari.utils.interactions import mouse_move_callbacks
from qtpy.QtCore import QCoreApplication, QEvent, QObject, Qt
from qtpy.QtWidgets import QWidget

from napari_boostviz.layers.overlays import Overlays

_LEAST_STEP = 5  # screen pixels
_SHARED = "button", "modifiers", "view_direction", "up_direction", "dims_displayed", "camera_zoom"
_MERGING_MOVES = Qt.ApplicationAttribute.AA_CompressHighFrequencyEvents


class MousePath(QObject):
    """Qt, vispy and napari each drop mouse moves that arrive together.

    After a stall all of a drag's moves do, so a loop would become a dot and a region would be lost.
    """

    def __init__(self, canvas: QWidget, overlays: Overlays) -> None:
        super().__init__(canvas)
        self._overlays = overlays
        self._unheard: list[tuple[int, int]] = []  # the drag's (x, y) places on the canvas
        self._qt_merges = QCoreApplication.testAttribute(_MERGING_MOVES)
        canvas.installEventFilter(self)
        overlays.viewer.mouse_drag_callbacks.append(self._follow_drag)

    def eventFilter(self, _canvas: Any, event: Any) -> bool:
        kind = event.type()
        if kind in (QEvent.Type.Enter, QEvent.Type.Leave):  # sliders are better off with merging
            merges = self._qt_merges and kind == QEvent.Type.Leave
            QCoreApplication.setAttribute(_MERGING_MOVES, merges)
        elif kind == QEvent.Type.MouseMove and event.buttons() & Qt.MouseButton.LeftButton:
            self._unheard.append((event.pos().x(), event.pos().y()))
        return False

    def _follow_drag(self, viewer: Any, event: Any) -> Iterator[None]:
        """The viewer hears each event before the layer does, which leaves time to catch up."""
        self._unheard, layer, last = [], viewer.layers.selection.active, tuple(event.pos)
        if layer is None or not self._overlays.owns(layer) or layer.mode == "pan_zoom":
            return
        while event.type != "mouse_release":
            yield
            here, unheard = tuple(event.pos), self._unheard
            if event.type == "mouse_release":
                missed, self._unheard = unheard, []
            else:
                count = unheard.index(here) if here in unheard else -1
                missed, self._unheard = unheard[: max(count, 0)], unheard[count + 1 :]
            for place in missed:
                if place == here or np.hypot(*np.subtract(place, last)) >= _LEAST_STEP:
                    mouse_move_callbacks(layer, self._move_to(place, event))
                    last = place
            last = here

    def _move_to(self, place: tuple[int, int], event: Any) -> Any:
        """A drag's move to a place on the canvas, made from a later event of that drag."""
        camera, position = self._overlays.viewer.scene.camera, np.array(event.position)
        signs = [1 if str(way) in ("down", "right") else -1 for way in camera.orientation2d]
        offset = np.subtract(place, event.pos)[::-1] * signs / camera.zoom
        position[event.dims_displayed[-2:]] += offset
        return SimpleNamespace(
            type="mouse_move",
            is_dragging=True,
            pos=np.array(place),
            position=tuple(position),
            **{name: getattr(event, name) for name in _SHARED},
        )
