"""The part of a table's label image that a viewer needs, at the detail that it can show."""

import math

import numpy as np

from boostviz.data.annotations.outline import Outline, paint_outlines
from boostviz.inspection.pictures import around
from boostviz.inspection.placed import Placed
from boostviz.results.table import Detections
from boostviz.window import Window

MOST_LABELS = 2**16 - 2  # higher ids start again from 1, as viewers colour 16 bits fastest
_SIDE = 1200


def window_for(view: Window, shape: tuple[int, int]) -> Window:
    """A window that holds the view, with room for it to move."""
    return around(np.add(view[:2], view[2:]) / 2, max(_SIDE, 1.5 * max(view.shape)), shape)


def stride_for(window: Window) -> int:
    return math.ceil(math.sqrt(window.area) / _SIDE)


def labels_of(ids: np.ndarray) -> np.ndarray:
    return (ids - 1) % MOST_LABELS + 1


def outline_picture(found: Detections, window: Window) -> tuple[Placed, np.ndarray]:
    """Uint16 labels of every few pixels of a window, and the rows that show in them."""
    stride, outlines = stride_for(window), found.columns["outline"]
    labels = np.zeros([-(-side // stride) for side in window.shape], np.uint16)
    rows = np.flatnonzero([outline is not None for outline in outlines])
    boxes = np.reshape([(*o.origin, *o.shape) for o in outlines[rows]], (-1, 2, 2))
    starts, sides = boxes[:, 0] - window.origin, boxes[:, 1]
    meets = ((starts < window.shape) & (starts + sides > 0)).all(axis=1)
    order = np.flatnonzero(meets)[np.argsort(-sides[meets].prod(axis=1))]  # small ones on top
    rows, firsts, skips = rows[order], -(-starts[order] // stride), -starts[order] % stride
    thinned = (
        Outline(first, outline.pixels[skip[0] :: stride, skip[1] :: stride])
        for outline, first, skip in zip(
            outlines[rows], firsts.tolist(), skips.tolist(), strict=True
        )
    )
    paint_outlines(labels, thinned, labels_of(found.columns["id"][rows]).tolist())
    return Placed(labels, (stride, stride), window.origin), rows
