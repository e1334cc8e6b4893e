"""The Shapes layer of regions to count in."""

from typing import Any

import numpy as np
from psygnal import Signal

from boostviz.boosting.loop import Steps
from boostviz.inspection.counts import RegionCount, count_regions
from boostviz.inspection.display import outline
from boostviz.window import Window
from napari_boostviz.layers import style
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.exports import corrected_points
from napari_boostviz.state.session import Session

NAME = "count regions"

_LANE = "counting in regions"
_AREAS = ("rectangle", "ellipse", "polygon")


def describe(region: RegionCount) -> str:
    return f"{region.count:,} ({region.density:,.1f} per {region.unit})"


class ZoneLayer:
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
        if item is None or self._overlays.anchor is None or not (item.zones or even_if_none):
            return None
        layer = self._overlays.show_shapes(
            NAME,
            item.zones,
            face_color="transparent",
            edge_color=style.ZONE,
            edge_width=max(1.0, self._session.size / 15),
        )
        layer.events.data.connect(self._store)
        return layer

    def _store(self, event: Any) -> None:
        item, layer = self._session.images.current, event.source
        if item is not None and event.action in ("added", "removed", "changed"):
            shapes = zip(layer.data, layer.shape_type, strict=True)
            polygons = tuple(outline(shape, kind) for shape, kind in shapes if kind in _AREAS)
            self._session.images.annotate(item, polygons=polygons)

    def _count(self) -> None:
        frame, worker = self._session.preview.frame, self._session.worker
        if frame is None or frame.points is None or not frame.item.zones:
            worker.cancel(_LANE)
            return self._label([])
        item, previewed = frame.item, frame.points

        def count() -> Steps[list[RegionCount]]:
            counts = []
            for zone in item.zones:
                ends = np.floor(zone.min(axis=0)), np.ceil(zone.max(axis=0)) + 1
                window = Window(*map(int, np.concatenate(ends)))
                window, points = window.overlap(Window.whole(item.image.shape)), previewed
                if window.area and frame.counted.overlap(window) != window:
                    points = yield from corrected_points(frame.model, item, window)
                counts += count_regions(points.points, [zone], item.image)
            return counts

        return worker.run(_LANE, count, self._label)

    def _label(self, counts: list[RegionCount]) -> None:
        layer = self._overlays.get(NAME)
        if layer is not None and (counts or self.counts):
            texts = iter(f"{number}: {describe(one)}" for number, one in enumerate(counts, 1))
            labels = [next(texts, "") if kind in _AREAS else "" for kind in layer.shape_type]
            layer.text = {"string": labels, "color": style.ZONE, "size": 10, "anchor": "center"}
        self.counts = counts
        self.counted.emit()
