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
        areas = np.array([np.count_nonzero(outline.pixels) for outline in outlines], float)
        groups = batches(outlines) if outlines else []
        # Where each batch begins and ends along the first axis: in rows, or in a volume's planes.
        starts = np.array([outline.origin[0] for outline in outlines])
        ends = starts + [outline.shape[0] for outline in outlines]
        self._bands = [(starts[rows].min(), ends[rows].max()) for rows in groups]
        self._is_volume, is_disc = len(image.shape) == 3, ~outlined_rows(table)
        self._rules = [(rows, areas[rows], is_disc[rows]) for rows in groups]
        self._packed = lru_cache(_BATCHES_AT_ONCE)(
            lambda batch: PackedOutlines.of([outlines[row] for row in groups[batch]])
        )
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
                packed = self._packed(batch)
                [(_, chosen)] = packed.by_tile(plane, [window])
                kernels.paint_owners(packed, chosen, corner, self._rules[batch], (owners, ranks))
        is_empty = owners.max(initial=-1) < 0
        return np.zeros(window.shape, np.uint32) if is_empty else self._ids.take(owners)


def label_image(
    table: Columns, image: Subject, window: Window | None, size: float | None
) -> np.ndarray:
    painter, window = LabelPainter(table, image, size), window or Window.whole(image.shape[-2:])
    planes = [painter.tile(z, window) for z in range(len(planes_of(image)))]
    return np.stack(planes) if len(image.shape) == 3 else planes[0]
