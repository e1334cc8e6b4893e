"""The brushes, and the keys."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
from napari.components.overlays import BrushCircleOverlay
from psygnal import Signal

from boostviz.data.annotations import Label
from boostviz.data.annotations.editing import without_points
from napari_boostviz.layers.keys import Keys
from napari_boostviz.layers.marks import MarkLayers
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.size import SizeCircle
from napari_boostviz.state.session import Session

Tool = Literal["object", "background", "third", "erase"]  # the third: confusers, or regions

# Beside napari's own E, and free on every layer that the plugin makes.
KEYS: dict[Tool, str] = {"object": "Q", "background": "W", "third": "R", "erase": "E"}
CLASS_KEYS = "123456789"

_LABELS: dict[Tool, Label] = {
    "object": Label.OBJECT,
    "background": Label.BACKGROUND,
    "third": Label.CONFUSER,
}
_LINE_BRUSH, _AREA_BRUSH = 3, 16
_MOST_REGIONS = 255


class Tools:
    """Picking a tool sets napari's own layer and mode, and `current` is read back from them."""

    changed = Signal()
    key_pressed = Signal()  # a brush was picked by its key

    def __init__(
        self, session: Session, overlays: Overlays, marks: MarkLayers, size: SizeCircle, keys: Keys
    ) -> None:
        self.clicking = False  # objects and confusers are marked with points, not paint
        self._session, self._overlays, self._marks = session, overlays, marks
        self._viewer, self._size = overlays.viewer, size
        self._picked: Tool | None = None
        self._brushes: dict[tuple[str, Tool], int] = {}  # sizes that the user chose
        self._picking = False
        self._label_in_hand = int(Label.OBJECT)
        for overlay in self._viewer.canvas.overlays.values():
            if isinstance(overlay, BrushCircleOverlay):
                overlay.box = False  # napari leaves it, a black square, where the brush last was
        for tool, key in KEYS.items():
            keys.bind(key, partial(self._pick_by_key, tool), lambda: bool(session.images.current))
        for key, step in {"Left": -1, "Right": 1, ",": -1, ".": 1}.items():
            self._bind(key, self._step, key, step)
        for key, step in {"PageUp": -1, "PageDown": 1}.items():
            keys.bind(key, partial(session.images.step, step))
        for index, key in enumerate(CLASS_KEYS):
            keys.bind(key, partial(self._choose_class, index), lambda: session.classes.several)
        keys.bind("T", session.train)
        keys.bind("Control-Z", session.history.undo)
        for key in ("Control-Shift-Z", "Control-Y"):
            keys.bind(key, session.history.redo)
        self._viewer.mouse_drag_callbacks.append(self._make_one_step)
        self._viewer.layers.selection.events.active.connect(self._watch)
        session.images.current_changed.connect(self._pick_again)
        session.task_changed.connect(self._put_down)
        session.classes.changed.connect(self._follow_class)

    @property
    def current(self) -> Tool | None:
        layer, marks = self._viewer.layers.selection.active, self._marks
        if layer is None:
            return None
        if layer is marks.points.layer and layer.mode == "add":
            return "object" if marks.point_label == Label.OBJECT else "third"
        if layer not in (marks.paint.layer, marks.regions.layer) or layer.mode == "pan_zoom":
            return None
        if layer.mode == "erase" or layer.selected_label == 0:
            return "erase"
        if layer is marks.regions.layer:
            return "third"
        tools: dict[int, Tool] = {Label.BACKGROUND: "background", Label.CONFUSER: "third"}
        return tools.get(layer.selected_label, "object")

    def holds(self, name: str, *modes: str) -> bool:
        """Whether the layer of that name is in hand, in a mode that starts with one of these."""
        layer = self._viewer.layers.selection.active
        return (
            layer is not None and layer is self._overlays.get(name) and layer.mode.startswith(modes)
        )

    def pick(self, tool: Tool | None) -> None:
        """Take up a tool, or with None put it down so that dragging moves the image."""
        marks, objects = self._marks, self._session.task == "objects"
        active = self._viewer.layers.selection.active
        self._picked = tool
        if tool is None:
            if active is not None:
                active.mode = "pan_zoom"
            return self.changed.emit()
        points = objects and self.clicking and tool in ("object", "third")
        erasing_regions = tool == "erase" and active is not None and active is marks.regions.layer
        regions = not objects and (tool == "third" or erasing_regions)
        marks.draw(points=points, regions=regions)
        layer = (marks.points if points else marks.regions if regions else marks.paint).layer
        if layer is None:
            return self.changed.emit()
        self._picking = True
        self._viewer.layers.selection.active = layer
        layer.visible = True
        self._watch()
        if points:
            marks.point_label, layer.mode = _LABELS[tool], "add"
        else:
            if tool != "erase":
                fresh = min(int(layer.data.max()) + 1, _MOST_REGIONS) if regions else 0
                layer.selected_label = self._label_in_hand = fresh or self._paint_value(tool)
            layer.brush_size = self._brushes.get((self._session.task, tool)) or self._brush(tool)
            layer.mode = "erase" if tool == "erase" else "paint"
        self._picking = False
        return self.changed.emit()

    def prompt(self, text: str) -> None:
        """Say at the foot of the dock how the tool in hand is used."""
        self._session.said.emit(text)

    def set_clicking(self, clicking: bool) -> None:
        self.clicking = clicking
        if self.current in ("object", "third"):  # the same tool, in its other form
            self.pick(self.current)

    def _pick_by_key(self, tool: Tool) -> None:
        self.pick(tool)
        self.key_pressed.emit()

    def _paint_value(self, tool: Tool) -> int:
        if tool != "object":
            return int(_LABELS[tool])
        name = self._session.classes.current.name
        return next(value for value, own in self._marks.paint_classes().items() if own == name)

    def _choose_class(self, index: int) -> None:
        """A tool that is in hand for something else, such as adding points, stays in hand."""
        classes, layer = self._session.classes, self._viewer.layers.selection.active
        if index < len(classes.all):
            classes.choose(classes.all.names[index])
            busy = self._session.checking.scope or (layer and layer.mode != "pan_zoom")
            if self.current or not busy:
                self._pick_by_key("object")

    def _follow_class(self) -> None:
        if self.current == "object":
            self.pick("object")

    def _brush(self, tool: Tool) -> int:
        if self._session.task == "boundaries":
            return _LINE_BRUSH if tool == "object" else _AREA_BRUSH
        # The object brush is thinner than any object, so a stroke is not taken for a filled one.
        return max(2, round((0.22 if tool == "object" else 0.6) * self._session.size))

    def _bind(self, key: str, call: Callable[..., object], *arguments: object) -> None:
        def boostviz_key(_viewer: Any) -> None:  # napari needs it to have a name
            call(*arguments)

        self._viewer.bind_key(key, boostviz_key, overwrite=True)

    def _step(self, key: str, step: int) -> None:
        dims, study = self._viewer.dims, self._session.study
        if dims.ndim > 2 and key in ("Left", "Right"):  # a stack's slider keeps napari's keys
            dims.set_current_step(dims.last_used, dims.current_step[dims.last_used] + step)
        else:
            study.choose_round(study.round + step)

    def _put_down(self) -> None:
        self.pick(None)

    def _pick_again(self) -> None:
        if self._picked and self._marks.paint.layer is not None:
            self.pick(self._picked)

    def _watch(self) -> None:
        layer = self._viewer.layers.selection.active
        if layer is not None and self._overlays.owns(layer):
            for name in ("mode", "selected_label", "brush_size"):
                if name in layer.events.emitters:
                    layer.events[name].connect(self._follow_layer)
            if self._follow_stroke not in layer.mouse_drag_callbacks:  # only layers hear every move
                layer.mouse_drag_callbacks.append(self._follow_stroke)
        self.changed.emit()

    def _follow_layer(self, event: Any) -> None:
        layer, marks = event.source, self._marks
        if self._picking or layer is not self._viewer.layers.selection.active:
            return
        highest = Label.CONFUSER if self._session.task == "objects" else Label.BACKGROUND
        # napari also announces the label when only the colours change.
        if layer is marks.paint.layer and layer.selected_label != self._label_in_hand:
            self._label_in_hand = layer.selected_label
            if name := marks.paint_classes().get(layer.selected_label):
                self._session.classes.choose(name)
            elif layer.selected_label > highest:
                layer.selected_label = int(highest)  # napari offers labels that mean nothing
        tool = self._picked = self.current
        if tool and event.type == "brush_size":
            self._brushes[self._session.task, tool] = layer.brush_size
        self.changed.emit()

    def _make_one_step(self, _viewer: Any, event: Any) -> Iterator[None]:
        """One Ctrl+Z takes back all that a press of the mouse did."""
        history, later = self._session.history, self._overlays.later
        history.begin_step()
        yield
        while event.type == "mouse_move":
            yield
        # The layers hear of the release after this, and report their edits a turn later.
        later(lambda: later(history.end_step))

    def _follow_stroke(self, _layer: Any, event: Any) -> Iterator[None]:
        """The eraser takes points too, and the size circle goes to the object marked last."""
        tool, item = self.current, self._session.images.current
        if item is None or event.button != 1 or self._session.task != "objects":
            return
        places = []
        while True:
            places.append(self._overlays.to_image(event.position))
            if tool == "erase":
                radius = self._marks.paint.layer.brush_size / 2 if self._marks.paint.layer else 0
                left = without_points(item.objects, places[-1], radius)
                if left is not item.objects:
                    self._session.images.annotate(item, objects=left)
            if event.type == "mouse_release":
                break
            yield
        if tool == "object":
            self._size.move_near(np.mean(places, axis=0))
