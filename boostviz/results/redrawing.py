"""Putting the outlines that the user drew in the place of those that a model found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline import Outline
from boostviz.data.annotations.outline_sets import (
    covered,
    inner_point,
    meeting_pairs,
    pixel_at,
    without,
)
from boostviz.results.columns import outlines_in, pixels_in
from boostviz.results.table import Detections

_MOSTLY = 0.6  # the share of a detection that the user's outlines must cover to replace it
_NESTED = 3  # objects of several classes may lie in each other, if one has so many times the area


def with_drawn_outlines(found: Detections, corrections: Corrections) -> Detections:
    """The user's outlines, and then the objects that they leave. `found` has an `origin` column.

    A detection goes if it lies mostly where the user drew or erased, or round the middle of a drawn
    outline. Any other only loses the drawn pixels. So an edit holds whatever a later model finds.
    """
    drawn, edited = corrections.drawn, (*corrections.drawn, *corrections.erased)
    if not edited:
        return found
    outlines, origin, met = outlines_in(found.as_arrays()), found.origin, defaultdict(list)
    pairs = objects_under(found, edited)
    redrawn = {row for row, number in pairs if number < len(drawn)}  # as by merging: not deleted
    for row, number in pairs:
        # A point that the user put where they had erased is a new object.
        is_new = number >= len(drawn) and origin[row] != "detected"
        if not (is_new or may_nest(found, row, edited[number])):
            met[row].append(number)
    kept, deleted = np.ones(len(found), bool), found.deleted
    for row, numbers in met.items():
        outline, over = outlines[row], [drawn[k] for k in numbers if k < len(drawn)]
        if outline is None or _is_replaced(outline, over, [edited[k] for k in numbers]):
            kept[row], deleted = False, deleted + (row not in redrawn)
        else:
            outlines[row] = without(outline, over)
    rest = found.with_columns({"outline": np.array(outlines, object)}).select(kept)
    own = drawn_rows(drawn, found)
    return replace(Detections.concatenate([own, rest], sort=False), deleted=deleted)


def objects_under(found: Detections, others: Sequence[Outline]) -> list[tuple[int, int]]:
    """Each row and each of the other outlines that share a pixel, by their indices."""
    table = found.as_arrays()
    places = pixels_in(table)[:, -others[0].pixels.ndim :]
    own = [outline or pixel_at(places[row]) for row, outline in enumerate(outlines_in(table))]
    return meeting_pairs(own, others)


def may_nest(found: Detections, row: int, other: Outline) -> bool:
    """Whether a row and another outline can both stand, as a court does in a running track."""
    outline = None if found.outlines is None else found.outlines[row]
    if outline is None or "class" not in found.columns:
        return False
    smaller, larger = sorted((outline.pixels.sum(), other.pixels.sum()))
    return bool(larger > _NESTED * smaller)


def _is_replaced(outline: Outline, drawn: list[Outline], edited: list[Outline]) -> bool:
    middles = [pixel_at(inner_point(other)) for other in drawn]
    mostly = covered(outline, edited).sum() >= _MOSTLY * outline.pixels.sum()
    return bool(mostly or covered(outline, middles).any())


def drawn_rows(drawn: Sequence[Outline], like: Detections) -> Detections:
    if not drawn:
        return Detections()
    places = np.array([inner_point(outline) for outline in drawn])
    columns = {"origin": np.full(len(drawn), "drawn"), "outline": np.array(drawn, object)}
    if places.shape[1] == 3:
        columns["z"] = places[:, 0]
    if "size" in like.columns:
        columns["size"] = np.array([max(outline.pixels.shape[-2:]) for outline in drawn], float)
    return Detections(places[:, -2:], np.ones(len(drawn)), columns)
