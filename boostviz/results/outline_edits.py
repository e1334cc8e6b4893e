"""Splitting, merging, repainting and deleting objects.

Each edit takes an image's corrections and the table that they give, as `apply_corrections` shows
it, and returns new corrections. The old ones are unchanged, so keeping them undoes the edit.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from skimage.draw import line as line_pixels

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline import Outline, outlines_of
from boostviz.data.annotations.outline_sets import union, without
from boostviz.errors import BoostvizError
from boostviz.results.redrawing import may_nest, objects_under
from boostviz.results.table import Detections

_SLIVER = 0.03  # a smaller share of an object that a cut leaves is not an object of its own


def delete_objects(corrections: Corrections, shown: Detections, rows: Iterable[int]) -> Corrections:
    """The corrections, with some rows of a table deleted as well.

    Here and in the other edits, `shown` is what `apply_corrections` gives for `corrections`.
    """
    for row in rows:
        outline, point = _outline(shown, row), shown.points[row]
        if outline is None or shown.origin[row] in ("added", "moved"):
            corrections = corrections.delete(point)
        if outline is not None:
            corrections = corrections.set_class(point, "").erase([outline])
    return corrections


def classify_objects(
    corrections: Corrections, shown: Detections, rows: Iterable[int], name: str
) -> Corrections:
    """The corrections, with some rows of the corrected table `shown` given the class `name`."""
    for row in rows:
        corrections = corrections.set_class(shown.points[row], name)
    return corrections


def merge_objects(corrections: Corrections, shown: Detections, rows: Iterable[int]) -> Corrections:
    """The corrections, with some rows of `shown` made one object, of the largest one's class."""
    outlines = {row: _needed(shown, row) for row in rows}
    if len(outlines) < 2:
        raise BoostvizError("Merging needs two objects or more. Pick another one too.")
    largest = max(outlines, key=lambda row: outlines[row].pixels.sum())
    cleared = delete_objects(corrections, shown, outlines)
    return cleared.draw(union(list(outlines.values())), _class(shown, largest))


def split_object(
    corrections: Corrections, shown: Detections, row: int, line: ArrayLike
) -> Corrections:
    """Cut an object along a line of (n, 2) points, as (row, column). No pixel is lost.

    In a volume, the cut goes straight through every plane. A line of one (plane, row, column)
    instead parts what is above that plane from what is below it.
    """
    outline = _needed(shown, row)
    corners = np.rint(np.asarray(line, float)[:, -2:] - outline.origin[-2:]).astype(int)
    uncut = outline.pixels.copy()
    if np.shape(line) == (1, 3):
        uncut[int(np.ravel(line)[0]) - outline.origin[0]] = False
    for start, end in zip(corners, corners[1:], strict=False):
        pixels = np.transpose(line_pixels(*start, *end))
        inside = ((pixels >= 0) & (pixels < uncut.shape[-2:])).all(axis=1)
        uncut[..., pixels[inside, 0], pixels[inside, 1]] = False
    pieces = ndimage.label(uncut)[0]
    pieces[np.bincount(pieces.ravel())[pieces] < _SLIVER * outline.pixels.sum()] = 0
    if len(np.unique(pieces[pieces > 0])) < 2:
        raise BoostvizError("The line does not cut the object in two. Draw it right across.")
    nearest = ndimage.distance_transform_edt(pieces == 0, return_indices=True)[1]
    corrections = delete_objects(corrections, shown, [row])
    for piece in outlines_of(pieces[tuple(nearest)] * outline.pixels, outline.origin).values():
        corrections = corrections.draw(piece, _class(shown, row))
    return corrections


def paint_object(
    corrections: Corrections,
    shown: Detections,
    row: int | None,
    stroke: Outline,
    class_name: str | None = None,
) -> Corrections:
    """Add a stroke's pixels to an object or, if `row` is None, make a new object of them.

    They are taken from the objects that had them.
    """
    if not stroke.pixels.any():
        return corrections
    old = None if row is None else _outline(shown, row)
    # Taking nothing away only shrinks the box to fit.
    new = without(union([stroke, old] if old else [stroke]), []) or stroke
    name = class_name or ("" if row is None else _class(shown, row))
    for other, _ in objects_under(shown, [stroke]):
        nested = may_nest(shown, other, new)
        if other != row and not (nested and _class(shown, other) != name):
            corrections = _erase_from(corrections, shown, other, stroke)
    return delete_objects(corrections, shown, [] if row is None else [row]).draw(new, name)


def erase_pixels(corrections: Corrections, shown: Detections, stroke: Outline) -> Corrections:
    """Take a stroke's pixels from the objects that have them. One that has none left is deleted."""
    for row, _ in objects_under(shown, [stroke]):
        corrections = _erase_from(corrections, shown, row, stroke)
    return corrections


def _erase_from(
    corrections: Corrections, shown: Detections, row: int, stroke: Outline
) -> Corrections:
    outline, cleared = _outline(shown, row), delete_objects(corrections, shown, [row])
    left = outline and without(outline, [stroke])
    return cleared.draw(left, _class(shown, row)) if left else cleared


def _outline(shown: Detections, row: int) -> Outline | None:
    return None if shown.outlines is None else shown.outlines[row]


def _needed(shown: Detections, row: int) -> Outline:
    if (outline := _outline(shown, row)) is None:
        raise BoostvizError("That object is only a point. Paint its outline first.")
    return outline


def _class(shown: Detections, row: int) -> str:
    return str(shown.columns["class"][row] or "") if "class" in shown.columns else ""
