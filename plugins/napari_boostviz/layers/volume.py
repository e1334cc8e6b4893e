"""A volume and its objects in napari's 3-D view."""

from typing import Any, cast

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import CyclicLabelColormap

from boostviz.boosting.loop import Steps
from boostviz.data.image.volume import Volume
from boostviz.inspection.channel_views import WHITE, channel_views
from boostviz.inspection.volume_picture import VolumePicture, label_picture, volume_picture
from boostviz.window import Window
from napari_boostviz.layers import style
from napari_boostviz.layers.base_image import BaseImage
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session
from napari_boostviz.state.volume_count import VolumeRows, volume_key

OBJECTS = "objects in 3-D"

_READING, _PAINTING = "reading the volume", "painting the volume"
_ANGLES = (0, -25, 35)  # from above and a little to the side, so that depth shows at once
_COLOURS = CyclicLabelColormap(colors=np.vstack([np.zeros(4), style.rgba(style.BY_OBJECT)]))


def _volume_rows(session: Session) -> VolumeRows | None:
    frame = session.preview.frame
    rows = frame.rows if frame and frame.item is session.images.current else None
    return rows if isinstance(rows, VolumeRows) else None


class VolumeView:
    """While napari shows three dimensions, these layers stand in for all the flat ones."""

    def __init__(self, session: Session, overlays: Overlays, base: BaseImage) -> None:
        self._session, self._overlays, self._base = session, overlays, base
        self._viewer = overlays.viewer
        self._shown: object = None  # which volume
        self._plane: Item | None = None  # to go back to
        self._painted: object = None  # which table
        self._channels: list[str] = []
        self._hidden: list[Layer] = []
        self._viewer.dims.events.ndisplay.connect(lambda _: overlays.later(self._follow_view))
        session.images.current_changed.connect(self._follow_view)
        session.preview.drawn.connect(self._follow_objects)

    def set_shown(self, shown: bool) -> None:
        if shown:
            self._request()
        else:
            self._viewer.dims.ndisplay = 2

    def _follow_view(self) -> None:
        item = self._session.images.current
        if self._viewer.dims.ndisplay == 3 and item and item.image.volume:
            self._request()
        elif self._shown is not None:
            self._close()

    def _request(self) -> None:
        item = self._session.images.current
        if item and (volume := item.image.volume) and volume_key(item) != self._shown:
            self._shown, self._plane = volume_key(item), item
            self._session.perform(
                _READING,
                lambda: volume_picture(volume),
                lambda picture: self._show_volume(volume, picture),
                on_error=self._close,
            )

    def _show_volume(self, volume: Volume, picture: VolumePicture) -> None:
        overlays, plane = self._overlays, volume.planes[0]
        overlays.remove(OBJECTS, *self._channels)
        self._channels, self._painted = [], None
        for view in (view for view in channel_views(plane) if view.shown):
            colours = ("red", "green", "blue") if len(view.bands) > 1 else [view.colour]
            for band, colour in zip(view.bands, colours, strict=True):
                self._channels.append(f"{plane.channel_names[band]} in 3-D")
                self._add(
                    self._viewer.add_image,
                    self._channels[-1],
                    picture._replace(values=picture.values[..., band]),
                    colormap="gray" if colour == WHITE else colour,
                    contrast_limits=plane.value_range,
                    blending="additive",
                )
        self._hide_flat_layers()
        self._viewer.dims.ndisplay = 3
        self._viewer.reset_view()
        self._viewer.scene.camera.angles = _ANGLES
        self._follow_objects()

    def _follow_objects(self) -> None:
        session, rows = self._session, _volume_rows(self._session)
        if not self._channels:
            return
        self._hide_flat_layers()
        if rows is None and not session.preview.frame and session.preview.expected:
            return  # the next plane is on its way
        table = rows and (rows.corrected, rows.filters)
        if table != self._painted:
            self._painted = table
            session.worker.cancel(_PAINTING)
            if rows is None:
                self._overlays.remove(OBJECTS)
            else:
                session.worker.run(_PAINTING, lambda: _paint(rows), self._show_objects)

    def _show_objects(self, picture: VolumePicture) -> None:
        if (layer := self._overlays.get(OBJECTS)) is not None:
            layer.data = picture.values
        else:
            add = self._viewer.add_labels
            self._add(add, OBJECTS, picture, opacity=0.7, colormap=_COLOURS).editable = False

    def _add(self, add: Any, name: str, picture: VolumePicture, **options: Any) -> Any:
        anchor, item = self._overlays.anchor, self._session.images.current
        assert anchor is not None and item and item.image.volume
        volume, pixel = item.image.volume, np.abs(anchor.scale[-2:])
        # A layer of the user's own may state a spacing where no file does.
        stated = anchor.ndim > 2 and not volume.plane_spacing
        step = abs(anchor.scale[-3]) if stated else volume.plane_step * pixel.mean()
        place = {
            "scale": np.array([step, *pixel]) * picture.strides,
            "translate": [0, *anchor.translate[-2:]],
            "units": [anchor.units[-1]] * 3,
        }
        self._overlays.lasting.add(name)
        return self._overlays.own(name, lambda: add(picture.values, name=name, **place, **options))

    def _hide_flat_layers(self) -> None:
        own = [self._overlays.get(name) for name in (OBJECTS, *self._channels)]
        for layer in self._viewer.layers:
            if layer.visible and not any(layer is one for one in (*own, *self._hidden)):
                self._hidden.append(layer)
                layer.visible = False

    def _close(self) -> None:
        for lane in (_READING, _PAINTING):
            self._session.worker.cancel(lane)
        self._viewer.dims.ndisplay = 2
        self._overlays.remove(OBJECTS, *self._channels)
        for layer in self._hidden:
            layer.visible = True
        images, shown = self._session.images, self._shown
        self._shown, self._channels, self._hidden = None, [], []
        if (item := images.current) and self._overlays.anchor is not None:
            self._base.fit(Window.whole(item.image.shape))
            # Adding and removing layers moves napari's own slider.
            if self._plane in images.items and volume_key(item) == shown:
                images.open(self._plane)


def _paint(rows: VolumeRows) -> Steps[VolumePicture]:
    return label_picture(cast(Volume, rows.image), rows.counted, rows.size)
