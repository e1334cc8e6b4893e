"""A Points layer whose edits are reported as points added, removed and moved."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from napari_boostviz.layers.overlays import Overlays


class PointChanges(NamedTuple):
    added: np.ndarray  # (n, 2)
    removed: np.ndarray  # indices into the points that were shown
    moved: dict[int, np.ndarray]  # from such an index to its new place


class EditablePoints:
    def __init__(
        self, overlays: Overlays, name: str, on_edit: Callable[[PointChanges], object]
    ) -> None:
        self.name = name
        self.shown = np.empty((0, 2))
        self._overlays, self._on_edit = overlays, on_edit
        self._drawing = self._held = False
        self._postponed: Callable[[], object] | None = None

    @property
    def layer(self) -> Any:
        return self._overlays.get(self.name)

    def show(self, points: np.ndarray, **style: Any) -> None:
        """Draw the points. If the user is dragging one, that waits until they let go."""
        old = self.layer
        if self._held and old is not None:
            self._postponed = lambda: self.show(points, **style)
            return
        self._drawing = True
        try:
            if old is not None and not np.array_equal(points, self.shown):
                old.selected_data = set()
            self.shown = points.copy()
            layer = self._overlays.show_points(self.name, self.shown, **style)
        finally:
            self._drawing = False
        if old is None:
            layer.events.data.connect(self._changed)
            layer.mouse_drag_callbacks.insert(0, self._hold)

    def _hold(self, _layer: Any, event: Any) -> Iterator[None]:
        self._held = True
        yield
        while event.type == "mouse_move":
            yield
        # napari's own handlers add the point after this one has run.
        self._overlays.later(self._release)

    def _release(self) -> None:
        self._held, postponed, self._postponed = False, self._postponed, None
        if not self._report() and postponed:
            postponed()

    def _changed(self, event: Any) -> None:
        if not (self._drawing or self._held) and event.action in ("added", "removed", "changed"):
            self._held = True
            self._overlays.later(self._release)

    def _report(self) -> bool:
        if self.layer is None or np.array_equal(self.layer.data, self.shown):
            return False
        now, before = np.array(self.layer.data, float), self.shown
        if len(now) == len(before):
            changed = np.flatnonzero((now != before).any(axis=1))
            edits = PointChanges(
                now[:0], changed[:0], {int(index): now[index] for index in changed}
            )
        else:
            keys, old_keys = now @ (1, 1j), before @ (1, 1j)
            edits = PointChanges(
                now[~np.isin(keys, old_keys)], np.flatnonzero(~np.isin(old_keys, keys)), {}
            )
        self._on_edit(edits)
        self.shown = self.shown if self.shown is not before else now
        return True
