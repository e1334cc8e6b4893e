"""The square that is being checked, and the clicks and keys that correct it."""

from typing import Any

import numpy as np
from napari.layers import Layer

from boostviz.window import Window
from napari_boostviz.layers import style
from napari_boostviz.layers.base_image import BaseImage
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.tools import Tools
from napari_boostviz.state.session import Session

POINTS, OUTLINE = "objects in the square", "square to check"


class CheckLayers:
    """The plugin's other layers are hidden meanwhile, so that the image itself can be judged."""

    def __init__(self, session: Session, overlays: Overlays, base: BaseImage, tools: Tools) -> None:
        self._base, self._classes, self._images = base, session.classes, session.images
        self._checking, self._overlays, self._tools = session.checking, overlays, tools
        self._hidden: list[Layer] = []
        self._framed: object = None
        overlays.lasting |= {POINTS, OUTLINE}
        overlays.set_legend(OUTLINE, Swatch("square", style.REGION, OUTLINE))
        self._checking.changed.connect(self._draw)
        overlays.clicked.connect(self._click)
        overlays.viewer.layers.events.inserted.connect(self._hide_others_soon)
        overlays.deleted.connect(self._follow_deletion)
        tools.changed.connect(self._follow_tool)

    def _draw(self) -> None:
        overlays, square = self._overlays, self._checking.square
        if self._checking.scope is None:
            item, was_checking = self._images.current, overlays.get(OUTLINE) is not None
            overlays.remove(POINTS, OUTLINE)
            if item and was_checking and overlays.anchor is not None:
                self._base.fit(Window.whole(item.image.shape))
            for layer in self._hidden:
                layer.visible = True
            self._hidden, self._framed = [], None
        elif square is None:
            self._tools.pick(None)
            self._framed = None
        else:
            is_new = overlays.get(POINTS) is None
            overlays.show_outline(OUTLINE, square.window, style.REGION, weight=2)
            colours = [self._classes.colour_of(name) for name in square.classes]
            overlays.set_legend(
                POINTS, *(Swatch("disc", c.colour, c.name) for c in self._classes.all)
            )
            layer = overlays.show_points(
                POINTS,
                square.points,
                size=square.size / 4,
                face_color=style.rgba(colours) if colours else style.OBJECT,
                border_color="black",
            )
            if is_new:
                self._bind_keys(layer)
            if self._framed is None:
                self._framed = square
                self._hide_others()
                overlays.viewer.layers.selection.active, layer.editable = layer, False
                self._base.fit(square.window.grown(int(np.ceil(square.size))))

    def _bind_keys(self, layer: Any) -> None:
        checking = self._checking
        keys = {"Enter": checking.accept, "0": checking.clear, "Backspace": checking.back}
        for key, action in {**keys, "Escape": checking.stop}.items():

            def check_key(_layer: Any, action: Any = action) -> None:
                action()

            layer.bind_key(key, check_key, overwrite=True)

    def _click(self, point: np.ndarray) -> None:
        if self._overlays.viewer.layers.selection.active is self._overlays.get(POINTS):
            self._checking.toggle(point)

    def _hide_others_soon(self) -> None:
        self._overlays.later(self._hide_others)

    def _hide_others(self) -> None:
        overlays = self._overlays
        kept: tuple[Any, ...] = overlays.anchor, overlays.get(POINTS), overlays.get(OUTLINE)
        kept += tuple(map(self._base.channels.layer, self._base.channels.views))
        for layer in overlays.viewer.layers if self._checking.scope else ():
            if layer.visible and overlays.owns(layer) and layer not in kept:
                layer.visible = False
                self._hidden.append(layer)
                layer.events.visible.connect(self._hide_others_soon)  # Review shows its ring again

    def _follow_deletion(self, name: str) -> None:
        if name in (POINTS, OUTLINE):
            self._overlays.later(self._checking.stop)

    def _follow_tool(self) -> None:
        if self._checking.square and self._tools.current:
            self._checking.stop()
