"""Working on image layers that the user opened in napari."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from boostviz.data.image import Image, join_channels
from boostviz.data.image.pixels import split_planes, stack_axes
from boostviz.data.image.volume import form_volumes
from boostviz.data.image_files import load_planes
from boostviz.data.project import Entry
from boostviz.errors import BoostvizError
from boostviz.inspection.channel_views import channel_views
from boostviz.window import Window
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.files import Files
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session

# Keys of a layer's metadata. A stand-in gives way to the path or sample that it names.
PATH_KEY, SAMPLE_KEY = "boostviz path", "boostviz sample"

_LANE = "reading layers"
_STACK_AXES = {"z": "Z", "t": "T", "time": "T"}
_COMPARED = Window(0, 0, 64, 64)


@dataclass(eq=False)
class _Source:
    """One image or stack, in one layer or with a layer for each channel."""

    layers: list[ImageLayer]
    items: list[Item] = field(default_factory=list)

    @property
    def leading(self) -> tuple[int, ...]:
        layer = self.layers[0]
        return tuple(layer.level_shapes[0][: layer.ndim - 2])


class Adoption:
    """Lists each of the user's image layers as items, and follows the sliders of a stack."""

    def __init__(self, session: Session, files: Files, overlays: Overlays) -> None:
        self._session, self._files, self._overlays = session, files, overlays
        self._viewer = overlays.viewer
        self._sources: list[_Source] = []
        self._viewer.layers.events.inserted.connect(self._scan_soon)
        self._viewer.layers.events.removed.connect(self._forget)
        self._viewer.dims.events.current_step.connect(self._follow_sliders)
        session.images.changed.connect(self._release)
        self._scan()

    def reveal(self, item: Item | None) -> Layer | None:
        """Show the item's own layers, if any, and give the first. Those of others are hidden."""
        source = self._source_of(item)
        if source is None or source.layers[0] is not self._overlays.anchor:
            for other in self._sources:
                for layer in other.layers if other is not source and item else ():
                    layer.visible = False
            if source and not any(layer.visible for layer in source.layers):
                for layer in source.layers:
                    layer.visible = True
        if source is None or item is None:
            return None
        layer = source.layers[0]
        if source.leading and self._plane_on_screen(source) is not item:
            place = np.unravel_index(source.items.index(item), source.leading)
            axes = range(self._viewer.dims.ndim - layer.ndim, self._viewer.dims.ndim - 2)
            self._viewer.dims.set_point(axes, layer.data_to_world([*place, 0, 0])[:-2])
        return layer

    def join_selected(self) -> None:
        """Work on the selected image layer, or on several as the channels of one image."""
        chosen = [layer for layer in self._foreign() if layer in self._viewer.layers.selection]
        if not chosen:
            self._session.failed.emit("Select image layers of your own in the layer list first.")
            return
        self._adopt([_Source(chosen)])

    def _foreign(self) -> list[ImageLayer]:
        images = (layer for layer in self._viewer.layers if isinstance(layer, ImageLayer))
        return [layer for layer in images if not self._overlays.owns(layer)]

    def _source_of(self, item: Item | None) -> _Source | None:
        return next((source for source in self._sources if item in source.items), None)

    def _scan_soon(self) -> None:
        # Channels arrive one layer at a time, and only together can they be told for what they are.
        self._session.worker.later("layers", 0, self._scan)

    def _scan(self) -> None:
        named = [
            layer for layer in self._viewer.layers if {PATH_KEY, SAMPLE_KEY} & {*layer.metadata}
        ]
        for layer in named:
            self._viewer.layers.remove(layer)
        paths = [Path(layer.metadata[PATH_KEY]) for layer in named if PATH_KEY in layer.metadata]
        if named and SAMPLE_KEY in named[-1].metadata:
            self._files.open_sample(named[-1].metadata[SAMPLE_KEY])
        elif paths:
            self._files.open(list(dict.fromkeys(paths)))
        known = {layer for source in self._sources for layer in source.layers}
        sources: list[_Source] = []
        for layer in self._foreign():
            if sources and layer not in known and _is_channel_of(layer, sources[-1].layers[0]):
                sources[-1].layers.append(layer)
            elif layer not in known:
                sources.append(_Source([layer]))
        if sources:
            self._adopt(sources)

    def _adopt(self, sources: Sequence[_Source]) -> None:
        def read() -> list[list[Image] | str | Path]:
            return [_file_of_channels(one.layers) or _planes_or_problem(one) for one in sources]

        def take(results: list[list[Image] | str | Path]) -> None:
            files = []
            for source, result in zip(sources, results, strict=True):
                if not all(layer in self._viewer.layers for layer in source.layers):
                    continue
                if isinstance(result, Path):
                    self._viewer.layers.remove(source.layers[0])
                    files.append(result)
                else:
                    self._list(source, result)
            if files:
                self._files.open(files)

        self._session.worker.run(_LANE, read, take)

    def _list(self, source: _Source, planes: list[Image] | str) -> None:
        images = self._session.images
        if isinstance(planes, str):
            self._sources.append(source)  # so that it is not tried, and reported, again
            self._session.failed.emit(planes)
            return
        for other in [other for other in self._sources if {*other.layers} & {*source.layers}]:
            self._drop(other)
        known = {(item.path, item.frame): item for item in images.items if not item.borrowed}
        for plane in planes:
            item = Item(Entry(plane))
            item = known.get((item.path, item.frame), item) if item.path else item
            item.borrowed, item.stack = True, source
            source.items.append(item)
        self._sources.append(source)
        source.layers[0].events.data.connect(self._reread)
        listed = set(images.items)
        images.add([item for item in source.items if item not in listed])
        images.open(self._plane_on_screen(source))

    def _reread(self, event: Any) -> None:
        """New pixels in a layer are a new image. Marks on the old one stay with it."""
        for source in self._sources:
            if source.layers[0] is event.source:
                self._adopt([_Source(source.layers)])

    def _forget(self, event: Any) -> None:
        for source in [source for source in self._sources if event.value in source.layers]:
            self._drop(source)
            self._scan_soon()

    def _drop(self, source: _Source) -> None:
        """Marked items outlive their layer, and are shown in one of the plugin's own."""
        images = self._session.images
        self._sources.remove(source)
        for item in source.items:
            item.borrowed = False

        def tidy() -> None:
            left = [item for item in source.items if not item.borrowed]
            images.remove([item for item in left if not item.touched])
            if images.current and images.current in left and images.wanted is images.current:
                images.open(images.current)

        # Later, as napari may be in the midst of removing every layer.
        self._session.worker.later(f"dropping {id(source)}", 0, tidy)

    def _release(self) -> None:
        """Keep a layer whose items were closed from being listed again by itself."""
        listed = set(self._session.images.items)
        for source in self._sources:
            if source.items and listed.isdisjoint(source.items):
                source.items = []

    def _plane_on_screen(self, source: _Source) -> Item:
        if not source.leading:
            return source.items[0]
        place = np.rint(source.layers[0].world_to_data(self._viewer.dims.point)[:-2]).astype(int)
        return source.items[np.ravel_multi_index(tuple(place), source.leading, mode="clip")]

    def _follow_sliders(self) -> None:
        images = self._session.images
        source = self._source_of(images.current)
        if source and source.leading and images.wanted in source.items:
            item = self._plane_on_screen(source)
            if item is not images.wanted and item in images.items:
                images.open(item)


def _is_channel_of(layer: ImageLayer, first: ImageLayer) -> bool:
    """napari shows split channels as grey layers of one extent that add up."""
    alike = np.array_equal(layer.level_shapes[0], first.level_shapes[0])
    alike = alike and np.array_equal(layer.extent.world, first.extent.world)
    return alike and layer.blending == "additive" and not layer.rgb and not first.rgb


def _file_of_channels(layers: list[ImageLayer]) -> Path | None:
    """The file of a layer in which napari took a microscope's channels for planes or colours."""
    source = layers[0].source
    if len(layers) > 1 or not source.path or source.reader_plugin != "napari":
        return None
    try:
        first, *others = channel_views(load_planes(source.path)[0])
    except (BoostvizError, OSError):
        return None
    return Path(source.path) if others and len(first.bands) == 1 else None


def _planes_or_problem(source: _Source) -> list[Image] | str:
    try:
        channels = [_planes(layer) for layer in source.layers]
        if len(channels) == 1:
            return _from_file(source.layers[0], channels[0]) or channels[0]
        if len({len(planes) for planes in channels}) > 1:
            raise BoostvizError(f"{source.layers[0].name}: channels must have as many planes.")
        joined = [join_channels(p, name=source.layers[0].name) for p in zip(*channels, strict=True)]
        for image, plane in zip(joined, channels[0], strict=True):
            image.frame, image.stack_axes = plane.frame, plane.stack_axes
        form_volumes(joined)
        return joined
    except BoostvizError as error:
        return str(error)


def _planes(layer: ImageLayer) -> list[Image]:
    data = layer.data[0] if layer.multiscale else layer.data
    named = (_STACK_AXES.get(label.casefold(), "Q") for label in layer.axis_labels[:-2])
    axes = "".join(named) + ("YXC" if layer.rgb else "YX")
    stack = stack_axes(data.shape, axes)
    planes = [
        Image(pixels, layer.name, frame=k if stack else None, stack_axes=stack)
        for k, pixels in enumerate(split_planes(data, axes, layer.name))
    ]
    form_volumes(planes)
    return planes


def _from_file(layer: ImageLayer, shown: list[Image]) -> list[Image] | None:
    """The layer's file as the one loader reads it, if that is what is on screen.

    The file knows more than the layer: its place on the map, its no-data value, its other bands.
    """
    try:
        planes = load_planes(layer.source.path) if layer.source.path else []
        if len(planes) != len(shown) or planes[0].shape != shown[0].shape:
            return None
        window = _COMPARED.overlap(Window.whole(shown[0].shape))
        first, second = (images[0].pixels.read(window)[..., 0] for images in (planes, shown))
    except (BoostvizError, OSError):
        return None
    return planes if np.array_equal(first, second, equal_nan=True) else None
