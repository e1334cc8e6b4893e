"""The layers that show the current image, one for each of its channels."""

from typing import Any

from napari.utils.colormaps import ensure_colormap
from psygnal import Signal

from boostviz.inspection.channel_views import (
    WHITE,
    ChannelPicture,
    ChannelView,
    channel_views,
    pictures,
)
from napari_boostviz.layers.overlays import BASE, Overlays
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session

_LANE = "reading channels"
_PLAIN = "grey", "colour"
_LOOK = "contrast_limits", "colormap", "gamma"


def picture_arguments(picture: ChannelPicture) -> tuple[Any, dict[str, Any]]:
    """The data and the arguments of an image layer."""
    levels, rgb = picture.levels, len(picture.view.bands) > 1
    arguments = {"rgb": rgb, "contrast_limits": picture.limits, "multiscale": len(levels) > 1}
    return levels[0] if len(levels) == 1 else list(levels), arguments


class ChannelLayers:
    """A channel keeps its look from image to image, so that their brightness can be compared.

    A plain grey or colour picture takes its own contrast, until the user sets one.
    """

    changed = Signal()

    def __init__(self, session: Session, overlays: Overlays) -> None:
        self._session, self._overlays = session, overlays
        self.views: list[ChannelView] = []
        self._pictures: dict[ChannelView, ChannelPicture] = {}
        self._looks: dict[object, dict[str, Any]] = {}
        self._applying = False

    def layer(self, view: ChannelView) -> Any:
        """None for a channel that has not been shown yet."""
        return self._overlays.get(self._key(view)) if view in self._pictures else None

    def show(self, item: Item | None, given: list[ChannelPicture]) -> Any:
        """Show an item's pictures, or none, and give the layer for the others to lie on."""
        self._session.worker.cancel(_LANE)
        before = {self._key(view) for view in self.views} - {BASE}
        self.views = channel_views(item.image) if item and given else []
        self._pictures = {}
        self._overlays.remove(*before - {self._key(picture.view) for picture in given})
        self._add(given)
        self._fetch()
        return self.layer(self.views[0]) if self.views else None

    def set_visible(self, view: ChannelView, visible: bool) -> None:
        if layer := self.layer(view):
            layer.visible = visible
        else:
            self._session.images.show_channel(view.name, visible)
            self._fetch()

    def fit_contrast(self) -> None:
        """Give each channel the contrast that suits this image."""
        for view, picture in self._pictures.items():
            if layer := self.layer(view):
                layer.contrast_limits = picture.limits
        if self._is_plain:
            self._looks.pop(self._kind(self._pictures[self.views[0]]), None)

    @property
    def _is_plain(self) -> bool:
        return bool(self.views) and self.views[0].name in _PLAIN

    def _key(self, view: ChannelView) -> str:
        return f"image channel {view.bands[0]}" if view.bands[0] else BASE

    def _kind(self, picture: ChannelPicture) -> object:
        return picture.view.name, picture.levels[0].dtype

    def _fetch(self) -> None:
        item, wanted = self._session.images.current, self._session.images.shown_channels
        due = [v for v in self.views if wanted.get(v.name) and self.layer(v) is None]
        if item and due:
            self._session.perform(_LANE, lambda: pictures(item.image, due), self._add)

    def _add(self, given: list[ChannelPicture]) -> None:
        self._applying = True
        for picture in given:
            self._pictures[picture.view] = picture
            self._show_picture(picture)
        self._applying = False
        self.changed.emit()

    def _show_picture(self, picture: ChannelPicture) -> None:
        overlays, item, view = self._overlays, self._session.images.current, picture.view
        key, (data, arguments) = self._key(view), picture_arguments(picture)
        name = item.name if item and self._is_plain and key == BASE else view.name
        old, layer = overlays.get(key), overlays.show_base(name, data, key, **arguments)
        look: dict[str, Any] = {"contrast_limits": picture.limits, "gamma": 1}
        look["colormap"] = ensure_colormap("gray" if view.colour == WHITE else view.colour)
        if not self._is_plain:
            self._looks.setdefault(self._kind(picture), look)
        look = self._looks.get(self._kind(picture), look)
        (low, high), (black, white) = picture.limits, look["contrast_limits"]
        layer.contrast_limits_range = min(low, black), max(2 * high - low, white)
        is_shown = self._session.images.shown_channels.get(view.name, True)
        for attribute, value in (look | {"visible": is_shown}).items():
            if getattr(layer, attribute) != value:
                setattr(layer, attribute, value)
        if layer is old:
            return
        for attribute in (*_LOOK, "visible"):
            getattr(layer.events, attribute).connect(self._remember)
        if key != BASE:
            overlays.lasting.add(key)
            layer.blending = "translucent" if self._is_plain else "additive"
        # Under the marks and the results, and over the channels before it.
        layers = overlays.viewer.layers
        lowest = next(index for index, one in enumerate(layers) if overlays.owns(one))
        earlier = sum(self.layer(one) is not None for one in self.views[: self.views.index(view)])
        with overlays.selection_preserved():
            layers.move(layers.index(layer), lowest + earlier)

    def _remember(self, event: Any) -> None:
        """Keep what the user set, be it in the dock or in napari's own controls."""
        if self._applying:
            return
        layer = event.source
        for view in (view for view in self._pictures if self.layer(view) is layer):
            if event.type != "visible":
                look = {name: getattr(layer, name) for name in _LOOK}
                self._looks[self._kind(self._pictures[view])] = look
            elif view.name not in _PLAIN:  # the next image would seem not to open
                self._session.images.show_channel(view.name, layer.visible)
        self.changed.emit()
