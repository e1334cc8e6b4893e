"""The objects of the whole volume that the plane on show belongs to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from boostviz.batch.products import ObjectProduct
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline import Outline
from boostviz.data.image import Image
from boostviz.data.image.volume import Volume
from boostviz.inspection.volume_counts import correct_volume, crossing, cut_by_plane, outline_edits
from boostviz.results.measurements import measure
from boostviz.results.table import Detections
from boostviz.volumes.detection import faintest_section, thickness_in
from napari_boostviz.state.images import Item
from napari_boostviz.state.table import Edit, ObjectRows, TableOptions
from napari_boostviz.state.workspace import Workspace

_LANE = "counting the volume"
_MOST_VOXELS = 2**29  # a larger volume is searched only when the user exports
_UNCORRECTED = Corrections()


def volume_key(item: Item) -> object:
    """What the planes of one volume share, though each may have been opened by itself."""
    return item.image.volume and (item.stack, item.image.volume.frame)


def items_of_volume(item: Item, items: Sequence[Item]) -> dict[int, Item]:
    """By Z, the listed planes of the item's volume. None of them is read."""
    planes = item.image.volume.planes if item.image.volume else ()
    depths = {plane.frame: plane.z for plane in planes}
    return {depths[i.frame]: i for i in items if i.stack == item.stack and i.frame in depths}


@dataclass(frozen=True, eq=False)
class VolumeRows(ObjectRows):
    """Its `corrections` are those of the plane on show, and its tables are the whole volume's."""

    planes: tuple[Corrections, ...]
    z: int

    @cached_property
    def flat(self) -> Detections:
        return cut_by_plane(self.corrected, self.z)

    def edited(
        self, corrections: Corrections, edit: Edit, path: np.ndarray, stroke: Outline
    ) -> Corrections:
        planes = (*self.planes[: self.z], corrections, *self.planes[self.z + 1 :])
        before = outline_edits(planes)
        shown = self.corrected if planes == self.planes else self.corrected_in(planes)
        stroke = Outline((self.z, *stroke.origin), stroke.pixels[None])
        after = edit(before, shown, np.insert(path, 0, self.z, axis=1), stroke)
        return corrections if after is before else replace(corrections, volume=after)

    def corrected_in(self, planes: Sequence[Corrections]) -> Detections:
        size = cast(float, self.size)
        return correct_volume(self.found, planes, size, self._thickness).numbered()

    def shown_in(self, plane: Image) -> Detections:
        shown = self.counted.select(crossing(self.counted, plane.z, self._thickness))
        return cut_by_plane(shown, plane.z)

    @property
    def _thickness(self) -> float:
        return thickness_in(self.model, cast(Volume, self.image))


class VolumeCount:
    """Holds the weak objects too, so that neither a threshold nor another plane needs a search."""

    def __init__(self, session: Workspace, on_done: Callable[[], object]) -> None:
        self._session, self._on_done = session, on_done
        self._subject: object = None
        self._found: Detections | None = None
        self._last: tuple[object, VolumeRows] | None = None

    def request(self, model: Any, item: Item) -> None:
        def keep(found: Detections) -> None:
            self._found = found
            self._on_done()

        volume, subject = item.image.volume, _subject(model, item)
        if volume and subject != self._subject and math.prod(volume.shape) <= _MOST_VOXELS:
            self._subject, self._found = subject, None
            product = ObjectProduct(model, outlines=True)
            self._session.perform(_LANE, lambda: product.candidates(volume), keep)

    def rows(
        self, model: Any, item: Item, options: TableOptions
    ) -> Callable[[], VolumeRows] | None:
        """What makes the rows in the worker, or None while the volume's objects are unknown."""
        weak, volume = self._found, item.image.volume
        if weak is None or volume is None or self._subject != _subject(model, item):
            return None
        listed = items_of_volume(item, self._session.images.items)

        def make() -> VolumeRows:
            depths = range(len(volume.planes))
            planes = tuple(listed[z].corrections if z in listed else _UNCORRECTED for z in depths)
            inputs = weak, model.thresholds, options, planes
            if not self._last or self._last[0] != inputs:
                self._last = inputs, _rows(volume, model, weak, planes, options)
            return replace(self._last[1], corrections=item.corrections, z=item.image.z)

        return make


def _subject(model: Any, item: Item) -> object:
    parts = model.rounds[-1], model.locator, model.class_names, model.settings.brightness
    return volume_key(item), *parts, faintest_section(model)


def _rows(
    volume: Volume,
    model: Any,
    weak: Detections,
    planes: tuple[Corrections, ...],
    options: TableOptions,
) -> VolumeRows:
    found, size = model.accepted(weak), model.size_in(volume.planes[0])
    found = found if model.outliner or options.outlined else found.without_outlines()
    tables = found, found, _UNCORRECTED, found
    rows = VolumeRows(cast(Any, volume), model, size, *tables, options.filters, planes, z=0)
    corrected = rows.corrected_in(planes)
    if options.measures or options.filters:
        corrected = measure(corrected, volume, size)
    return replace(rows, corrected=corrected)
