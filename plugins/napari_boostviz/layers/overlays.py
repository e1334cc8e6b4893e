"""Named layers that draw the engine's arrays over the current image, in register with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels, Layer
from psygnal import Signal

from boostviz.inspection.placed import Placed
from boostviz.window import Window
from napari_boostviz.layers.legend import LegendEntry

_DRAG_PIXELS = 4
BASE, PAINT = "the image itself", "paint"
_FIRST_IN_LEGEND = PAINT, "detections", "outlines", "deleted detections"


class Overlays:
    """Makes each layer on first use, and again if the user has deleted it.

    Coordinates are the current image's own (row, column) pixels. `style` holds napari layer
    arguments; `visible`, `opacity` and `blending` apply once, so the user's changes last.
    """

    clicked = Signal(object)  # (row, column) of a left click on the image that was not a drag
    deleted = Signal(str)  # by the user
    legend_changed = Signal()

    def __init__(self, viewer: napari.Viewer, later: Callable[[Callable[[], Any]], object]) -> None:
        self.viewer = viewer
        self.later = later  # calls back once the event in hand has been dealt with
        self.anchor: Layer | None = None  # the image layer that the others lie on
        self.lasting: set[str] = set()  # removing a layer takes napari a tenth of a second
        self.under_marks: set[str] = set()  # layers that would otherwise hide the paint
        self._layers: dict[str, Layer] = {}
        self._outlines: dict[str, Window] = {}
        self._sources: dict[str, Any] = {}
        self._styles: dict[str, dict[str, Any]] = {}
        self._legends: dict[str, tuple[LegendEntry, ...]] = dict.fromkeys(_FIRST_IN_LEGEND, ())
        viewer.mouse_drag_callbacks.append(self._watch_click)
        viewer.layers.events.removed.connect(self._forget)

    def get(self, name: str) -> Any:
        """The layer of that name, or None."""
        return self._layers.get(name)

    def owns(self, layer: Layer) -> bool:
        return any(layer is own for own in self._layers.values())

    def own(self, name: str, add: Callable[[], Layer]) -> Any:
        """Add a layer that is not laid over the image, and count it as the plugin's."""
        with self.selection_preserved():
            self._layers[name] = add()
        return self._layers[name]

    def set_legend(self, name: str, *entries: LegendEntry) -> None:
        """Say what a layer's colours and symbols mean. The legend shows it while the layer does."""
        self._legends[name] = entries
        self.legend_changed.emit()

    @property
    def legend(self) -> list[LegendEntry]:
        seen = (name for name in self._legends if (layer := self.get(name)) and layer.visible)
        return list(dict.fromkeys(entry for name in seen for entry in self._legends[name]))

    def show_base(self, name: str, data: Any, key: str = BASE, **arguments: Any) -> Any:
        """An image of the plugin's own for the other layers to lie on, or a channel of it."""
        layer = self.get(key)
        plain = layer is not None and not (layer.multiscale or arguments["multiscale"])
        if plain and layer.rgb == arguments["rgb"] and layer.data.dtype == data.dtype:
            layer.data, layer.name = data, name
            return layer
        self.remove(key)
        with self.selection_preserved():
            self._layers[key] = self.viewer.add_image(data, name=name, **arguments)
        return self._layers[key]

    def lay_on(self, anchor: Layer | None) -> None:
        """Draw over another image layer from now on. All but the `lasting` layers are removed."""
        self.anchor = None
        kept = self.lasting if anchor is not None else set()
        self.remove(*(n for n, own in self._layers.items() if n not in kept and own is not anchor))
        self.anchor, layers = anchor, self.viewer.layers
        own = [index for index, one in enumerate(layers) if self.owns(one) and one is not anchor]
        if anchor is not None and own and own[0] < layers.index(anchor):
            with self.selection_preserved():
                layers.move_multiple(own, len(layers))

    def show_image(self, name: str, placed: Placed, **style: Any) -> Any:
        """Values of shape (h, w), or RGB(A) colours."""
        return self._show(self.viewer.add_image, name, placed.values, self._place(placed), style)

    def show_labels(self, name: str, placed: Placed, **style: Any) -> Any:
        return self._show(self.viewer.add_labels, name, placed.values, self._place(placed), style)

    def show_points(self, name: str, points: np.ndarray, **style: Any) -> Any:
        return self._show(self.viewer.add_points, name, points, self._place(), style, ndim=2)

    def show_vectors(self, name: str, vectors: np.ndarray, **style: Any) -> Any:
        """(n, 2, 2): each vector's start and its extent."""
        return self._show(self.viewer.add_vectors, name, vectors, self._place(), style, ndim=2)

    def show_shapes(self, name: str, polygons: Sequence[np.ndarray], **style: Any) -> Any:
        add, shapes = self.viewer.add_shapes, [(polygon, "polygon") for polygon in polygons]
        return self._show(add, name, shapes, self._place(), style, ndim=2)

    def show_outline(self, name: str, window: Window, colour: str, weight: float = 1) -> Any:
        if self.get(name) is not None and self._outlines.get(name) == window:
            return self.get(name)
        self._outlines[name] = window
        corners = window.outline
        sides = np.stack([corners, np.roll(corners, -1, axis=0) - corners], axis=1)
        width = weight * max(window.shape) / 300
        return self.show_vectors(
            name, sides, edge_color=colour, edge_width=width, vector_style="line"
        )

    def blank(self, *names: str) -> None:
        for name in names:
            if (layer := self.get(name)) is not None:
                raster = isinstance(layer, Image | Labels)
                self._sources[name] = np.zeros_like(
                    layer.data[:2, :2] if raster else layer.data[:0]
                )
                _update(layer, self._sources[name])

    def remove(self, *names: str) -> None:
        for name in names:
            layer = self._layers.pop(name, None)
            self._sources.pop(name, None)
            if layer is not None:
                with self.selection_preserved():
                    self.viewer.layers.remove(layer)

    def to_world(self, point: Sequence[float] | np.ndarray) -> np.ndarray:
        anchor = self.anchor
        if anchor is None:
            return np.asarray(point, float)
        return np.asarray(anchor.data_to_world([*[0] * (anchor.ndim - 2), *point]))[-2:]

    def to_image(self, position: Sequence[float]) -> np.ndarray:
        """The image's (row, column) under a position in the viewer."""
        if self.anchor is None:
            return np.asarray(position[-2:], float)
        leading = self.viewer.dims.point[:-2]
        return np.asarray(self.anchor.world_to_data([*leading, *position[-2:]]))[-2:]

    @contextmanager
    def selection_preserved(self) -> Iterator[None]:
        """napari selects each new layer, which would take the brush out of the user's hand."""
        layers = self.viewer.layers
        active = layers.selection.active
        yield
        if active is not None and active in layers:
            layers.selection.active = active

    def _place(self, placed: Placed | None = None) -> dict[str, Any]:
        corners = np.array([[0.0, 0], [1, 0], [0, 1]])
        if placed is not None:
            corners = corners * placed.scale + placed.offset
        origin, down, right = (self.to_world(corner) for corner in corners)
        axes = np.column_stack([down - origin, right - origin])
        if axes[0, 1] == axes[1, 0] == 0:
            return {"scale": axes.diagonal(), "translate": origin, "affine": np.eye(3)}
        affine = np.block([[axes, origin[:, None]], [0, 0, 1]])
        return {"scale": np.ones(2), "translate": np.zeros(2), "affine": affine}

    def _show(
        self,
        add: Callable[..., Any],
        name: str,
        data: Any,
        place: dict[str, Any],
        style: dict[str, Any],
        **fixed: Any,
    ) -> Any:
        if self.anchor is not None:
            place["units"] = self.anchor.units[-2:]
        layer = self.get(name)
        if layer is not None and getattr(layer, "rgb", False) != _is_colour(add, data):
            self.remove(name)
            layer = None
        wanted = {**place, **style}
        if layer is None:
            with self.selection_preserved():
                layer = add(_own(data) if len(data) else None, name=name, **wanted, **fixed)
                if name in self.under_marks and (paint := self.get(PAINT)) is not None:
                    layers = self.viewer.layers
                    layers.move(layers.index(layer), layers.index(paint))
            self._layers[name] = layer
            layer.events.visible.connect(lambda _: self.legend_changed.emit())
            self.legend_changed.emit()
        else:
            if data is not self._sources[name]:
                _update(layer, data)
            applied = self._styles[name]
            for key, value in wanted.items():
                once = key in ("visible", "opacity", "blending", "rgb")
                per_item = isinstance(value, np.ndarray | list | dict) and key not in place
                # Each assignment redraws the layer, so skip those that would change nothing.
                if not once and (per_item or not _same(value, applied.get(key))):
                    setattr(layer, key, value)
        self._styles[name], self._sources[name] = wanted, data
        return layer

    def _forget(self, event: Any) -> None:
        for name in [name for name, layer in self._layers.items() if layer is event.value]:
            del self._layers[name]
            self.deleted.emit(name)
        self.legend_changed.emit()

    def _watch_click(self, _viewer: napari.Viewer, event: Any) -> Iterator[None]:
        if event.button != 1:
            return
        pressed, point = np.array(event.pos), self.to_image(event.position)
        yield
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - pressed).max() < _DRAG_PIXELS:
            self.clicked.emit(point)


def _own(data: Any) -> Any:
    """napari edits a layer's data in place."""
    return data.copy() if isinstance(data, np.ndarray) else data


def _update(layer: Any, data: Any) -> None:
    raster = isinstance(layer, Image | Labels)
    if raster and (layer.data.shape, layer.data.dtype) == (data.shape, data.dtype):
        # Several times faster than new data, which has every layer's extent worked out again.
        layer.data[...] = data
        layer.refresh(thumbnail=False, extent=False)
    else:
        layer.data = _own(data)
        if not (raster or layer.visible):  # napari would restyle points that are gone, and fail
            layer.set_view_slice()


def _is_colour(add: Callable[..., Any], data: Any) -> bool:
    return add.__name__ == "add_image" and data.ndim == 3


def _same(value: Any, other: Any) -> bool:
    return value is other or np.array_equal(value, other)
