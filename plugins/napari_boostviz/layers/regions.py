"""The Shapes layers of regions: those to count in, and those that are completely marked."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from napari.layers import Shapes
from psygnal import Signal

from boostviz.inspection.display import outline
from boostviz.objects.scoring import match_nearest
from napari_boostviz.layers import style
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.images import Item
from napari_boostviz.state.region_counts import RegionTally, count_in_regions
from napari_boostviz.state.session import Session

_LANE, _COMPILING = "counting in regions", "preparing regions"
_LEAST_SCREEN_PIXELS = 6
_LARGEST_VIEW = 2000  # pixels; a larger image is looked at in parts, so its lines get no thicker
_AREAS = ("rectangle", "ellipse", "polygon")


@cache
def _compile_shapes() -> None:
    """napari compiles its code for shapes when the first is drawn, which takes it seconds."""
    corners = np.array([[0.0, 0], [0, 9], [9, 9], [9, 0]])
    layer = Shapes(ndim=2)
    layer.add([corners, corners, np.insert(corners, 1, 4, axis=0)], shape_type=list(_AREAS))


def _shapes_are_compiled() -> bool:
    return _compile_shapes.cache_info().currsize > 0


def _remove_last(layer: Any) -> None:
    layer.selected_data = {len(layer.data) - 1}
    layer.remove_selected()


class _RegionLayer(ABC):
    """A Shapes layer that shows and edits some polygons of the current image."""

    name: str
    colour: str

    def __init__(self, session: Session, overlays: Overlays) -> None:
        self._session, self._overlays = session, overlays
        session.images.current_changed.connect(self._show)
        session.preparing_changed.connect(self._compile_when_idle)
        session.runs.state_changed.connect(self._compile_when_idle)
        overlays.set_legend(self.name, Swatch("square", self.colour, self.name))

    @abstractmethod
    def _polygons(self, item: Item) -> tuple[np.ndarray, ...]: ...

    @abstractmethod
    def _keep(self, item: Item, polygons: tuple[np.ndarray, ...]) -> None: ...

    def edit(self) -> None:
        """Let the user drag out another region, as soon as that will not freeze the window."""
        if _shapes_are_compiled():
            self._take_up()
        else:
            self._session.said.emit("Preparing to draw regions…")
            self._session.worker.run(_COMPILING, _compile_shapes, lambda _: self._take_up())

    def _compile_when_idle(self) -> None:
        """numba compiles one function at a time, and the first detections must not wait."""
        session = self._session
        is_busy = session.preparing or session.runs.active or session.worker.busy(_COMPILING)
        if not (is_busy or _shapes_are_compiled()):
            session.worker.run(_COMPILING, _compile_shapes)

    def _take_up(self) -> None:
        self._session.said.emit("Drag out a region on the image.")
        if layer := self._overlays.get(self.name) or self._show(even_if_none=True):
            self._overlays.viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, "add_rectangle"

    def _show(self, even_if_none: bool = False) -> Any:
        item = self._session.images.current
        self._overlays.remove(self.name)
        if (
            item is None
            or self._overlays.anchor is None
            or not (self._polygons(item) or even_if_none)
        ):
            return None
        layer = self._overlays.show_shapes(
            self.name,
            self._polygons(item),
            face_color="transparent",
            edge_color=self.colour,
            edge_width=max(
                self._session.size / 15, min(max(item.image.shape), _LARGEST_VIEW) / 200
            ),
        )
        layer.events.data.connect(self._store)
        return layer

    def _store(self, event: Any) -> None:
        item, layer = self._session.images.current, event.source
        if event.action == "added" and self._is_a_click(layer.data[-1]):
            self._overlays.later(lambda: _remove_last(layer))  # napari is still finishing it
        elif item is not None and event.action in ("added", "removed", "changed"):
            shapes = zip(layer.data, layer.shape_type, strict=True)
            polygons = tuple(outline(shape, kind) for shape, kind in shapes if kind in _AREAS)
            self._keep(item, polygons)

    def _is_a_click(self, corners: np.ndarray) -> bool:
        """napari makes a tiny shape of a click, and a thin one if the mouse slips."""
        extent = np.ptp([self._overlays.to_world(corner) for corner in corners], axis=0)
        return bool(extent.min() * self._overlays.viewer.scene.camera.zoom < _LEAST_SCREEN_PIXELS)


class CompleteRegionLayer(_RegionLayer):
    """The regions in which every object is marked, checked squares among them."""

    name, colour = "complete region", style.BACKGROUND

    def __init__(self, session: Session, overlays: Overlays) -> None:
        super().__init__(session, overlays)
        session.images.annotated.connect(self._follow)
        session.checking.changed.connect(self._follow)
        session.task_changed.connect(self._follow)

    def _polygons(self, item: Item) -> tuple[np.ndarray, ...]:
        # Making a layer for each square's image would slow the check down.
        shown = self._session.task == "objects" and not self._session.checking.scope
        return item.objects.complete_regions if shown else ()

    def _keep(self, item: Item, polygons: tuple[np.ndarray, ...]) -> None:
        """Points added as corrections become marks, or they would be learned as background."""
        old, new = item.objects, replace(item.objects, complete_regions=polygons)
        own = np.vstack([item.corrections.added, item.corrections.moved[:, 1]])
        own = own[new.complete_at(own) & ~old.complete_at(own)]
        own = own[match_nearest(own, old.points, self._session.size / 2) < 0]
        self._session.images.annotate(
            item, objects=new.changed(points=np.vstack([old.points, own]))
        )

    def _follow(self) -> None:
        """Show regions that came from elsewhere than this layer."""
        item, layer = self._session.images.current, self._overlays.get(self.name)
        shown = sum(kind in _AREAS for kind in layer.shape_type) if layer else 0
        if item and shown != len(self._polygons(item)):
            self._show()


class CountRegionLayer(_RegionLayer):
    """Counts the objects in each region."""

    name, colour = "count in region", style.REGION
    counted = Signal()

    def __init__(self, session: Session, overlays: Overlays) -> None:
        super().__init__(session, overlays)
        self.counts: list[RegionTally] = []
        session.images.current_changed.connect(partial(self._keep_counts, []))
        session.preview.drawn.connect(self._count)

    def _polygons(self, item: Item) -> tuple[np.ndarray, ...]:
        return item.marks.polygons

    def _keep(self, item: Item, polygons: tuple[np.ndarray, ...]) -> None:
        self._session.images.annotate(item, polygons=polygons)

    def _count(self) -> None:
        frame, worker = self._session.preview.frame, self._session.worker
        if frame is None or frame.points is None or not frame.item.marks.polygons:
            worker.cancel(_LANE)
            return self._keep_counts([])
        product = self._session.table.options.product(frame.model)
        counting = partial(count_in_regions, product, frame.item, frame.points, frame.counted)
        return worker.run(_LANE, counting, self._keep_counts)

    def _keep_counts(self, counts: list[RegionTally]) -> None:
        self.counts = counts
        self.counted.emit()
