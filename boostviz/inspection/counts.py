"""Counts: with a user's corrections, and by region."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline_sets import covered, pixel_at
from boostviz.data.image import Image
from boostviz.objects.scoring import match_nearest
from boostviz.results.columns import outlined_rows, sizes_in
from boostviz.results.redrawing import with_drawn_outlines
from boostviz.results.regions import in_polygons, polygon_of
from boostviz.results.table import Detections
from boostviz.window import Window


def apply_corrections(
    detections: Detections,
    corrections: Corrections,
    size: float,
    outlined: Callable[[Detections], Detections] | None = None,
) -> Detections:
    """The detections as the user corrected them, with an `origin` column that says how.

    `size` is the objects' length in pixels. Each corrected point claims the nearest detection
    within a third of that, or of the detection's own size. So a deleted one stays deleted after
    retraining, and an added one that a later model finds by itself is counted once. The user's
    own objects come first, with confidence 1. `outlined` is a function that gives a table its
    outlines, so that the user's points can have them too.
    """
    rows = _with_corrected_points(detections, corrections, size)
    if outlined and rows.outlines is not None:
        rows = _outline_new_points(rows, size, outlined)
    rows = with_drawn_outlines(rows, corrections)
    if "class" not in detections.columns:
        return rows
    classes = np.array([name or "" for name in rows.columns["class"]], object)
    said = _claims(rows, corrections.named, size)
    classes[said >= 0] = np.array(corrections.names, object)[said[said >= 0]]
    return rows.with_columns({"class": classes})


def _with_corrected_points(found: Detections, corrections: Corrections, size: float) -> Detections:
    added, deleted, moved = corrections.added, corrections.deleted, corrections.moved
    taken = _claims(found, np.concatenate([deleted, moved[:, 0]]), size)
    own, left = np.concatenate([added, moved[:, 1]]), np.flatnonzero(taken < 0)
    claims = _claims(found.select(left), own, size)
    # The user's point has the class, size and outline of the detection that it stands for.
    sources, shifted = np.full(len(own), -1), np.flatnonzero(taken >= len(deleted))
    sources[claims[claims >= 0]] = left[claims >= 0]
    sources[taken[shifted] - len(deleted) + len(added)] = shifted
    columns = {
        name: np.append(values, _unknown(name, values, size))[sources]
        for name, values in found.columns.items()
    }
    for row, outline in enumerate(columns.get("outline", ())):
        if outline and not covered(pixel_at(own[row]), [outline]).any():
            columns["outline"][row] = None
    kept = found.select(left[claims < 0])
    rows = Detections.concatenate([Detections(own, np.ones(len(own)), columns), kept], sort=False)
    origin = np.repeat(["added", "moved", "detected"], (len(added), len(moved), len(kept)))
    gone = int(np.sum((taken >= 0) & (taken < len(deleted))))
    return replace(rows, deleted=gone).with_columns({"origin": origin})


def _unknown(name: str, values: np.ndarray, size: float) -> Any:
    """What a column holds for a point that stands for no detection."""
    return size if name == "size" else np.nan if values.dtype.kind == "f" else None


def _claims(found: Detections, places: np.ndarray, size: float) -> np.ndarray:
    """For each detection, the index of the place that claims it, or -1."""
    reaches = sizes_in(found.as_arrays(), size) / 3
    claims = match_nearest(found.points, places, reaches.max(initial=size / 3))
    rows = np.flatnonzero(claims >= 0)
    distances = np.linalg.norm(found.points[rows] - places[claims[rows]], axis=1)
    claims[rows[distances > reaches[rows]]] = -1
    return claims


def _outline_new_points(
    rows: Detections, size: float, outlined: Callable[[Detections], Detections]
) -> Detections:
    """Their neighbours are outlined again, since a new point often parts two touching objects."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    table = rows.as_arrays()
    bare = ~outlined_rows(table)
    if not bare.any():
        return rows
    lengths = KDTree(rows.points[bare]).query(rows.points)[0] / sizes_in(table, size).clip(size)
    near, outlines = np.flatnonzero(lengths <= 3), table["outline"].copy()
    changed = lengths[near] <= 1
    outlines[near[changed]] = outlined(rows.select(near)).columns["outline"][changed]
    return rows.with_columns({"outline": outlines})


def corrected_to(
    corrections: Corrections,
    counted: Detections,
    window: Window,
    points: np.ndarray,
    classes: Sequence[str] | np.ndarray,
    size: float,
) -> Corrections:
    """With the further corrections after which a window counts just the objects at `points`.

    `counted` is what is counted now, in and round the window.
    """
    partners = match_nearest(counted.points, points, size / 2)
    for point in counted.points[(partners < 0) & window.holds(counted.points)]:
        corrections = corrections.delete(point)
    for point, partner, name in zip(
        counted.points, partners, counted.columns.get("class", ()), strict=False
    ):
        if partner >= 0 and name != classes[partner]:
            corrections = corrections.set_class(point, classes[partner])
    for index in np.setdiff1d(np.arange(len(points)), partners):
        corrections = corrections.add(points[index], classes[index])
    return corrections


class RegionCount(NamedTuple):
    count: int  # type: ignore[assignment]  # hides tuple.count
    area: float  # of the part that lies on the image, in `unit`
    density: float  # points per `unit`; NaN for a region without area
    unit: str  # "ha" on a map, "mm²" for any other known pixel size, else "Mpx"


def count_regions(
    points: np.ndarray, polygons: Sequence[np.ndarray], image: Image
) -> list[RegionCount]:
    """Count (n, 2) points in each polygon, giving its `count`, `area`, `density` and `unit`.

    Points and corners are (row, column). A point on a shared edge is counted only once.
    `count_by_region` does the same for a table of detections, class by class.
    """
    members = in_polygons(points, list(map(polygon_of, polygons)), image.shape)
    table = members.table(image, np.ones(len(points), bool), {})
    columns = (table[name].tolist() for name in RegionCount._fields)
    return [RegionCount(*row) for row in zip(*columns, strict=True)]
