"""The Shapes layer of regions to count in."""

from typing import Any

import numpy as np
from psygnal import Signal

from boostviz.inspection.counts import RegionCount
from boostviz.inspection.display import outline
from napari_boostviz.layers import style
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.exports import count_in_regions
from napari_boostviz.state.session import Session

NAME = "count regions"

_LANE = "counting in regions"
_LEAST_SCREEN_PIXELS = 6
_AREAS = ("rectangle", "ellipse", "polygon")


def describe(region: RegionCount) -> str:
    return f"{region.count:,} ({region.density:,.1f} per {region.unit})"


def _remove_last(layer: Any) -> None:
    layer.selected_data = {len(layer.data) - 1}
    layer.remove_selected()


class CountRegionLayer:
    """Each region is labelled with its count and its density."""

    counted = Signal()

    def __init__(self, session: Session, overlays: Overlays) -> None:
        self.counts: list[RegionCount] = []
        self._session, self._overlays = session, overlays
        session.images.current_changed.connect(self._show)
        session.preview.drawn.connect(self._count)

    def edit(self) -> None:
        """Let the user drag out another region."""
        if layer := self._overlays.get(NAME) or self._show(even_if_none=True):
            self._overlays.viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, "add_rectangle"

    def _show(self, even_if_none: bool = False) -> Any:
        item = self._session.images.current
        self._overlays.remove(NAME)
        self._label([])
        if (
            item is None
            or self._overlays.anchor is None
            or not (item.marks.polygons or even_if_none)
        ):
            return None
        layer = self._overlays.show_shapes(
            NAME,
            item.marks.polygons,
            face_color="transparent",
            edge_color=style.REGION,
            edge_width=max(1.0, self._session.size / 15),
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
            self._session.images.annotate(item, polygons=polygons)

    def _is_a_click(self, corners: np.ndarray) -> bool:
        """napari makes a tiny shape of a click, and a thin one if the mouse slips."""
        extent = np.ptp([self._overlays.to_world(corner) for corner in corners], axis=0)
        return bool(extent.min() * self._overlays.viewer.scene.camera.zoom < _LEAST_SCREEN_PIXELS)

    def _count(self) -> None:
        frame, worker = self._session.preview.frame, self._session.worker
        if frame is None or frame.points is None or not frame.item.marks.polygons:
            worker.cancel(_LANE)
            return self._label([])
        known = frame.points, frame.counted
        return worker.run(
            _LANE, lambda: count_in_regions(frame.model, frame.item, *known), self._label
        )

    def _label(self, counts: list[RegionCount]) -> None:
        layer = self._overlays.get(NAME)
        if layer is not None and (counts or self.counts):
            texts = iter(f"{number}: {describe(one)}" for number, one in enumerate(counts, 1))
            labels = [next(texts, "") if kind in _AREAS else "" for kind in layer.shape_type]
            layer.text = {"string": labels, "color": style.REGION, "size": 10, "anchor": "center"}
        self.counts = counts
        self.counted.emit()
