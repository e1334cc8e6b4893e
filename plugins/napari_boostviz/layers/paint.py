"""A Labels layer that paints on one of an item's masks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from boostviz.data.annotations.editing import repainted
from boostviz.data.annotations.masks import Mask, aligned_windows
from boostviz.inspection.pictures import around
from boostviz.inspection.placed import Placed
from boostviz.window import Window
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.images import Item

WHOLE_PAINT_AREA = 4096**2
_WINDOW_SIDE = 3072
_COMPARED_SIDE = 512


class PaintLayer:
    """Every stroke goes to the item at once, so deleting the layer loses nothing.

    napari cannot paint on a pyramid, so on a huge image the layer covers only a window, which
    follows the view.
    """

    def __init__(
        self,
        overlays: Overlays,
        name: str,
        store: Callable[[Item, Mask], object],
        **style: Any,
    ) -> None:
        self.name = name
        self.window = Window(0, 0, 0, 0)
        self._overlays, self._store, self._style = overlays, store, style
        self._drawing = False
        self._item: Item | None = None
        self._mask: Mask | None = None
        self._stored = np.zeros((0, 0), np.uint8)

    @property
    def layer(self) -> Any:
        return self._overlays.get(self.name)

    def show(self, item: Item, mask: Mask | None, visible: Window | None) -> Any:
        """Draw the mask, unless the layer holds it already, and return the layer."""
        window = self._window_for(item, visible)
        same = item is self._item and mask is self._mask
        if same and window == self.window and self.layer is not None:
            return self.layer
        self._item, self._mask, self.window = item, mask, window
        self._stored = np.zeros(window.shape, np.uint8)
        if mask is not None:
            self._stored[:] = mask[window.slices]
        old, placed = self.layer, Placed(self._stored, offset=window.origin)
        self._drawing = True
        try:
            layer = self._overlays.show_labels(self.name, placed, **self._style)
        finally:
            self._drawing = False
        if old is None:
            layer.events.paint.connect(self._commit_soon)
            layer.events.set_data.connect(self._commit)  # undo and redo say no more than this
        else:
            # This empties the undo history, which would now land on other pixels.
            mode, layer.editable = layer.mode, False
            layer.editable, layer.mode = True, mode
        return layer

    def _window_for(self, item: Item, visible: Window | None) -> Window:
        whole = Window.whole(item.image.shape)
        if whole.area <= WHOLE_PAINT_AREA:
            return whole
        view = visible or whole
        centre = np.add(view[:2], view[2:]) / 2
        needed = view.overlap(around(centre, _WINDOW_SIDE * 3 / 4, whole.shape))
        if item is self._item and self.window.overlap(needed) == needed:
            return self.window
        return around(centre, _WINDOW_SIDE, whole.shape)

    def _commit_soon(self) -> None:
        # Outside a drag, napari announces paint just before it writes it.
        self._commit()
        self._overlays.later(self._commit)

    def _commit(self) -> None:
        layer, item = self.layer, self._item
        if item is None or layer is None or self._drawing:
            return
        if layer.data.shape != self._stored.shape:  # replaced from the console
            return
        painted = np.asarray(layer.data)
        tiles = aligned_windows(painted.shape, _COMPARED_SIDE)
        changed = [
            t for t in tiles if not np.array_equal(painted[t.slices], self._stored[t.slices])
        ]
        if not changed:
            return
        if painted.shape == item.image.shape:
            self._mask = self._stored = painted.astype(np.uint8)
        else:
            self._stored[:] = painted
            corner = Window(-self.window.top, -self.window.left, 0, 0)
            blocks = {tile.within(corner): self._stored[tile.slices] for tile in changed}
            self._mask = repainted(self._mask, item.image.shape, blocks)
        self._store(item, self._mask)
