"""Label images, in which each object's pixels hold its `id`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from boostviz.results import outline_kernels as kernels
from boostviz.results.columns import Columns, Subject, ids_in, outlined_rows, planes_of
from boostviz.results.packed import PackedOutlines, batches, outlines_or_discs
from boostviz.window import Window

_BATCHES_AT_ONCE = 3


class LabelPainter:
    """Paints any part of a table's label image, so that the whole need never be in memory.

    An object without an outline is a disc of its size. A small object inside a large one shows.
    """

    def __init__(self, table: Columns, image: Subject, size: float | None) -> None:
        outlines = outlines_or_discs(table, image, size)
        axes, is_disc = len(image.shape), ~outlined_rows(table)
        groups = batches(outlines, axes) if outlines else []
        # Where each batch begins and ends along the first axis: in rows, or in a volume's planes.
        self._bands = [(own.starts[:, -axes].min(), own.ends[:, -axes].max()) for own in groups]
        self._is_volume = axes == 3

        def pack(batch: int) -> tuple[PackedOutlines, tuple[np.ndarray, ...]]:
            packed, rows = PackedOutlines.of(outlines, groups[batch]), groups[batch].rows
            return packed, (rows, packed.areas, is_disc[rows])

        self._packed = lru_cache(_BATCHES_AT_ONCE)(pack)
        # The last entry is for the pixels that no object has.
        self._ids = np.append(ids_in(table), 0).astype(np.uint32)

    def tiles(self, plane: int, windows: Sequence[Window]) -> Iterator[np.ndarray]:
        """Uint32 (h, w) for each window of a plane."""
        return (self.tile(plane, window) for window in windows)

    def tile(self, plane: int, window: Window) -> np.ndarray:
        owners, ranks = np.full(window.shape, -1, np.int32), np.empty(window.shape)
        corner = plane, int(window.top), int(window.left)
        first, last = (plane, plane + 1) if self._is_volume else (window.top, window.bottom)
        for batch, (start, end) in enumerate(self._bands):
            if start < last and first < end:
                packed, rules = self._packed(batch)
                [(_, chosen)] = packed.by_tile(plane, [window])
                kernels.paint_owners(packed, chosen, corner, rules, (owners, ranks))
        is_empty = owners.max(initial=-1) < 0
        return np.zeros(window.shape, np.uint32) if is_empty else self._ids.take(owners)


def label_image(
    table: Columns, image: Subject, window: Window | None, size: float | None
) -> np.ndarray:
    painter, window = LabelPainter(table, image, size), window or Window.whole(image.shape[-2:])
    planes = [painter.tile(z, window) for z in range(len(planes_of(image)))]
    return np.stack(planes) if len(image.shape) == 3 else planes[0]
