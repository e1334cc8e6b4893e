"""The tools that repaint, trim, split, merge and delete outlines."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from boostviz.errors import BoostvizError
from napari_boostviz.layers.outlines import OutlineLayer
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.outline_editing import (
    OutlineTool,
    closed_if_near,
    edited,
    stroke_outline,
)
from napari_boostviz.state.session import Session

_BRUSHES = ("repaint", "trim")  # the other tools draw a thin line


class OutlineTools:
    """napari's brush only shows the stroke. The edit is made from the mouse's path at its end."""

    changed = Signal()

    def __init__(self, session: Session, overlays: Overlays, outlines: OutlineLayer) -> None:
        self._session, self._overlays, self._outlines = session, overlays, outlines
        self._viewer = overlays.viewer
        self._tool: OutlineTool = "repaint"
        self._due = False  # the tool was picked before there were outlines
        self._watched: Any = None
        self._width: float | None = None  # of the brush, if the user chose it
        outlines.drawn.connect(self._follow_layer)
        self._viewer.layers.selection.events.active.connect(self._announce)

    @property
    def current(self) -> OutlineTool | None:
        layer = self._outlines.layer
        in_hand = layer is not None and layer is self._viewer.layers.selection.active
        return self._tool if self._due or (in_hand and layer.mode in ("paint", "erase")) else None

    def pick(self, tool: OutlineTool | None) -> None:
        """Take up a tool, or with None put it down. It brings best guesses if it needs them."""
        layer = self._outlines.layer
        self._tool, self._due = tool or self._tool, tool is not None and layer is None
        if self._due:
            self._session.table.change(guesses=True)
            self._outlines.redraw()
        elif layer is not None and tool is None:
            layer.mode = "pan_zoom"
        elif layer is not None:
            self._viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, "erase" if tool == "trim" else "paint"
            self._fit_brush()
        self.changed.emit()

    def _fit_brush(self) -> None:
        layer, width = self._outlines.layer, self._width
        wanted = (width or max(2, self._session.size / 5)) if self._tool in _BRUSHES else 1
        layer.brush_size = max(1, round(wanted / self._stride))
        layer.selected_label, self._width = self._outlines.stroke_label, width

    @property
    def _stride(self) -> float:
        """Image pixels to one of the layer's."""
        corners = (self._outlines.layer.data_to_world(corner) for corner in ((0, 0), (0, 1)))
        return float(np.ptp([self._overlays.to_image(corner)[1] for corner in corners]))

    def _follow_layer(self) -> None:
        layer = self._outlines.layer
        if layer is not None and layer is not self._watched:
            self._watched = layer
            layer.mouse_drag_callbacks.insert(0, self._follow_stroke)
            layer.events.mode.connect(self._follow_mode)
            layer.events.brush_size.connect(self._follow_brush)
            layer.events.visible.connect(self._announce)
        if layer is not None and self._due:
            self.pick(self._tool)
        elif layer is not None:
            self._fit_brush()
        self._due &= self._session.preview.expected
        self.changed.emit()

    def _announce(self) -> None:
        self.changed.emit()

    def _follow_mode(self) -> None:
        """napari's own brush and eraser stand for the like tools. Its others would not be kept."""
        layer = self._outlines.layer
        if layer.mode in ("fill", "polygon"):
            self._overlays.later(lambda: self.pick("repaint"))
        elif layer.mode == "erase" or (layer.mode == "paint" and self._tool == "trim"):
            self._tool = "trim" if layer.mode == "erase" else "repaint"
        self.changed.emit()

    def _follow_brush(self) -> None:
        if self._tool in _BRUSHES:
            self._width = self._outlines.layer.brush_size * self._stride

    def _follow_stroke(self, layer: Any, event: Any) -> Iterator[None]:
        tool = self.current
        if tool is None or event.button != 1 or self._viewer.dims.ndisplay == 3:
            return
        width = layer.brush_size * self._stride if tool in _BRUSHES else 1
        path, self._outlines.held = [self._overlays.to_image(event.position)], True
        yield
        while event.type == "mouse_move":
            path.append(self._overlays.to_image(event.position))
            yield
        path.append(self._overlays.to_image(event.position))
        self._outlines.held = False
        self._apply(tool, np.array(path), width)

    def _apply(self, tool: OutlineTool, path: np.ndarray, width: float) -> None:
        session, rows = self._session, self._outlines.rows
        item = session.images.current
        path = closed_if_near(path) if tool == "repaint" else path
        stroke = stroke_outline(path, width, rows.image.shape[-2:]) if rows else None
        if item and rows and stroke:
            edit = partial(edited, tool, class_name=session.classes.name_for_marks)
            try:
                after = rows.edited(item.corrections, edit, path, stroke)
            except BoostvizError as error:
                session.said.emit(str(error))
            else:
                if after is not item.corrections:
                    session.said.emit("")
                    session.images.annotate(item, corrections=after)
                    return
        self._overlays.later(self._outlines.redraw)
