"""Boundaries from an image of lines or of regions."""

import cv2
import numpy as np

from boostviz.data.annotation_files.mask_files import StoredMask
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.annotations.masks import Label, shared_out
from boostviz.errors import BoostvizError

_WIDEST_LINE = 6
_MOST_ANNOTATORS = 16


def boundary_annotation(stored: StoredMask) -> BoundaryAnnotation:
    if lines := marked_lines(stored):
        return lines
    values = stored.values
    if np.count_nonzero(values[:, 1:] != values[:, :-1]) >= 0.3 * values.size:
        raise _unclear(stored)
    # Walls of 0 between the regions are one boundary each, and not two.
    return BoundaryAnnotation.from_regions(shared_out(values) if are_lines(values == 0) else values)


def marked_lines(stored: StoredMask) -> BoundaryAnnotation | None:
    """None if it is another tool's image of regions."""
    if not isinstance(stored.values, np.ndarray):
        raise BoostvizError(f"{stored.path}: is too large for boundaries. Cut it into tiles.")
    values, counts = stored.values, stored.counts
    if stored.content == "regions":
        return BoundaryAnnotation.from_regions(values, stored.complete)
    if stored.content is not None:
        return BoundaryAnnotation.from_paint(values, stored.complete)
    background = max(counts, key=counts.__getitem__)
    if set(counts) == {0, 1, 2} and are_lines(values == Label.OBJECT):
        return BoundaryAnnotation.from_paint(values, complete=False)
    if len(counts) > 1 and are_lines(values != background):
        if len(counts) == 2:
            return BoundaryAnnotation.from_paint(values != background, complete=True)
        if background == 0 and len(counts) <= _MOST_ANNOTATORS + 1 and not stored.coloured:
            # Several annotators' lines added up: each grey level is one more of them.
            return BoundaryAnnotation(np.stack([values >= level for level in counts if level]))
        raise _unclear(stored)
    return None


def _unclear(stored: StoredMask) -> BoostvizError:
    return BoostvizError(
        f"{stored.path}: cannot tell boundaries from its {len(stored.counts)} values. "
        "Give lines in one colour, or one flat value for each region, as a PNG."
    )


def are_lines(marked: np.ndarray) -> bool:
    """Whether hardly any of the marked area is wider than a drawn line."""
    square = np.ones((_WIDEST_LINE + 1,) * 2, np.uint8)
    wide = cv2.morphologyEx(marked.astype(np.uint8), cv2.MORPH_OPEN, square)
    return bool(np.count_nonzero(wide) < 0.25 * np.count_nonzero(marked) < 0.125 * marked.size)
