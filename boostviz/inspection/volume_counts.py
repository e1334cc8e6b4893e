"""The objects of a volume as each plane shows them, and the corrections that were made there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline import Outline
from boostviz.data.annotations.outline_sets import inner_point
from boostviz.inspection.counts import apply_corrections
from boostviz.results.redrawing import with_drawn_outlines
from boostviz.results.table import Detections


def cut_by_plane(found: Detections, z: int) -> Detections:
    """The same rows, with the flat outlines that they have in plane `z`, or None."""

    def cut(outline: Outline | None) -> Outline | None:
        if outline is None or not 0 <= z - outline.origin[0] < len(outline.pixels):
            return None
        return Outline(outline.origin[1:], outline.pixels[z - outline.origin[0]])

    if found.outlines is None:
        return found
    return found.with_columns({"outline": np.array(list(map(cut, found.outlines)), object)})


def crossing(found: Detections, z: int, thickness: float) -> np.ndarray:
    """Bool (n,): which objects have a point in plane `z`. An added one is in its own plane only."""
    reach = np.where(found.origin == "added", 0.5, max(0.5, thickness / 2))
    for row in np.flatnonzero(found.origin == "drawn"):
        reach[row] = len(found.columns["outline"][row].pixels) / 2
    return np.abs(found.columns["z"].astype(float) - z) <= reach


def outline_edits(planes: Sequence[Corrections]) -> Corrections:
    """A volume's edits of 3-D outlines.

    Each plane keeps all of them up to its own last, so that undoing one brings back the one before.
    Every edit erases, deletes or draws something, so the longest record is the newest.
    """
    records = [plane.volume or Corrections() for plane in planes]
    return max(records, key=lambda own: (len(own.erased) + len(own.deleted), len(own.drawn)))


def correct_volume(
    found: Detections, planes: Sequence[Corrections], size: float, thickness: float
) -> Detections:
    """As `apply_corrections`, for the corrections of each plane. They act on whole objects."""
    found, deleted = found.with_columns({"origin": found.origin}), 0
    for z, corrections in enumerate(planes):
        if not corrections:
            continue
        near = crossing(found, z, thickness) & (found.origin == "detected")
        shown, outlines = found.select(near), found.select(near).outlines
        flat = shown.without_outlines().with_columns({"row": np.arange(len(shown), dtype=float)})
        rows = apply_corrections(flat, _as_points(corrections), size)
        columns, deleted = dict(rows.columns), deleted + rows.deleted
        sources = np.nan_to_num(columns.pop("row"), nan=-1).astype(int)
        columns["z"] = np.where(sources < 0, z, columns["z"])
        if outlines is not None:
            columns["outline"] = np.append(outlines, np.array([None]))[sources]
        found = Detections.concatenate([replace(rows, columns=columns), found.select(~near)])
    return _with_edited_outlines(replace(found, deleted=deleted), planes)


def _with_edited_outlines(found: Detections, planes: Sequence[Corrections]) -> Detections:
    if not (edits := outline_edits(planes)):
        return found
    # The planes' corrections of points hold for the points of drawn objects too.
    every = edits, *planes
    names = {tuple(p): name for own in every for p, name in zip(own.named, own.names, strict=True)}
    deleted = {tuple(place) for own in every for place in own.deleted}
    gone = [own for own in edits.drawn if tuple(inner_point(own)[1:]) in deleted]
    withdrawn = {tuple(place) for place in edits.deleted}
    found = found.only(np.array([tuple(place) not in withdrawn for place in found.points], bool))
    found = with_drawn_outlines(found, edits.erase(gone))
    if "class" not in found.columns:
        return found
    rows = zip(found.points, found.columns["class"], strict=True)
    classes = [names.get(tuple(place), "") if name is None else name for place, name in rows]
    return found.with_columns({"class": np.array(classes, object)})


def _as_points(corrections: Corrections) -> Corrections:
    """An outline in one plane cannot stand for a 3-D one, but it adds or deletes an object."""
    drawn, erased = (
        np.reshape([inner_point(outline) for outline in own], (-1, 2))
        for own in (corrections.drawn, corrections.erased)
    )
    added, deleted = np.vstack([corrections.added, drawn]), np.vstack([corrections.deleted, erased])
    return replace(corrections, added=added, deleted=deleted, drawn=(), erased=())
