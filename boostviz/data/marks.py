"""Points, boxes and outlines, as every vector format gives them, and the annotation they make."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely
from shapely.ops import split

from boostviz.data.annotations import ObjectAnnotation, as_points
from boostviz.data.annotations.classes import (
    class_key,
    distinct_classes,
    paint_classes_of,
    paint_values_of,
)
from boostviz.data.annotations.masks import TILE, Label, Mask, aligned_windows, new_mask
from boostviz.data.annotations.outline import Outline
from boostviz.data.files.reading import MAX_SIDE, check_fits
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.window import Window

CONFUSER = "confuser"
NOT_OBJECTS = (CONFUSER, "background", "ignore*", "region*")  # the last two are QuPath's
MAX_OUTLINED_AREA = 2**26  # pixels in the boxes of one image's polygons
_BOX = 0.999  # a polygon that fills this much of its box is only that box
_SLACK = 1.0  # pixels; tools that count from 1, or from corners, overshoot by this much


class Mark(NamedTuple):
    """One object, in (row, column) pixels. A crowd of objects has an area but no `centre`."""

    label: str  # its class, or ""
    centre: tuple[float, float] | None
    length: float | None = None
    outline: Any = None  # a shapely polygon, or several
    pixels: tuple[Window, np.ndarray] | None = None
    aliases: tuple[str, ...] = ()  # other words by which its class may be asked for
    is_region: bool = False  # an area within which objects were marked, and not one itself

    @property
    def is_object(self) -> bool:
        return not (self.is_region or self.label.casefold() in NOT_OBJECTS)

    @property
    def class_names(self) -> set[str]:
        """As `class_key`s. QuPath's derived class `Tumor: Positive` is also each of its parts."""
        return {class_key(name) for name in (self.label, *self.label.split(":"))} - {""}

    def picked_as(self, name: str) -> "Mark":
        is_own = class_key(name) == class_key(self.label) or (name.isdecimal() and self.label)
        return self if is_own else self._replace(label=name)


class MarkList(NamedTuple):
    """What one file says of one image."""

    marks: list[Mark]
    complete: bool = True
    predicted: bool = False  # by a detector, and so not to be taken for the truth

    @property
    def classes(self) -> set[str]:
        return {mark.label for mark in self.marks if mark.label and mark.is_object}

    def of_class(self, name: str) -> list[int]:
        """The indices of the marks that have this class, or failing any, this alias."""
        name = class_key(name)
        found = [k for k, mark in enumerate(self.marks) if name in mark.class_names]
        found = found or [
            k for k, mark in enumerate(self.marks) if name in map(class_key, mark.aliases)
        ]
        # A tumour region may hold tumour cells.
        return [k for k in found if not self.marks[k].is_region] or found

    def objects(self, classes: Collection[str] = ()) -> list[Mark]:
        """The marks of these classes, or by default of all.

        A mark that is picked by a part of its class, or by another word, takes that as its class.
        """
        if not classes:
            return [mark for mark in self.marks if mark.is_object]
        picked = {k: name for name in reversed(list(classes)) for k in self.of_class(name)}
        return [self.marks[k].picked_as(picked[k]) for k in sorted(picked)]


def from_corner(places: np.ndarray) -> np.ndarray:
    """(n, 2) as x, y from the image's corner, to (row, column) with pixel centres at integers."""
    return places[:, ::-1] - 0.5


def box_mark(label: str, left: float, top: float, right: float, bottom: float) -> Mark:
    """From the box's edges, the image's own corner being at 0, 0."""
    length = max(abs(right - left), abs(bottom - top))
    centre = (top + bottom) / 2 - 0.5, (left + right) / 2 - 0.5
    return Mark(label, centre, length if length > 1 else None)


def _longest_side(places: np.ndarray) -> float:
    """Of the smallest rectangle, at any angle, that holds the (n, 2) places."""
    centred = places - places.mean(axis=0)  # float32 is precise only near the origin
    return max(cv2.minAreaRect(centred.astype(np.float32))[1])


def outline_mark(label: str, outline: Any) -> Mark:
    """From a shapely polygon, or several, in (row, column) pixels."""
    corners = shapely.get_coordinates(outline)
    if not (np.abs(corners) < 10 * MAX_SIDE).all():
        raise ValueError("an outline lies far outside any image")
    # Outlines drawn by hand often cross themselves.
    [(row, column)] = shapely.get_coordinates(shapely.make_valid(outline).centroid)
    return Mark(label, (row, column), _longest_side(corners) or None, outline)


def geometry_marks(label: str, geometry: Any) -> list[Mark]:
    """From a shapely geometry in (row, column) pixels: a mark for each point, or one outline."""
    if geometry.geom_type.endswith("Point"):
        return [Mark(label, (y, x)) for y, x in shapely.get_coordinates(geometry).tolist()]
    if not geometry.geom_type.endswith("Polygon"):
        raise ValueError(f"a {geometry.geom_type} marks no object; use points or polygons")
    return [outline_mark(label, geometry)]


def pixel_mark(label: str, window: Window, pixels: np.ndarray) -> Mark:
    """From the pixels, at least one, that the object covers in `window`."""
    places = np.argwhere(pixels)
    row, column = places.mean(axis=0) + window.origin
    length = round(_longest_side(places) + 1, 3)
    return Mark(label, (row, column), length if length > 1 else None, pixels=(window, pixels))


def ellipse_outline(corners: np.ndarray) -> np.ndarray:
    """The (n, 2) polygon of an ellipse, which napari gives as the four corners of its box."""
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    half_axes = np.diff(corners[:3], axis=0) / 2
    return corners.mean(axis=0) + np.column_stack([np.cos(turn), np.sin(turn)]) @ half_axes


def shape_mark(label: str, kind: str, vertices: np.ndarray) -> Mark:
    """From one of napari's shapes. Rectangles and ellipses come as four corners."""
    if kind == "polygon" and len(vertices) > 2:
        return outline_mark(label, shapely.Polygon(vertices))
    row, column = vertices.mean(axis=0)
    sides = np.hypot(*np.diff(vertices, axis=0).T)
    if kind == "ellipse":
        return Mark(label, (row, column), sides.max(), shapely.Polygon(ellipse_outline(vertices)))
    return Mark(label, (row, column), sides.max() if kind == "rectangle" else sides.sum())


def annotation_of(
    listed: MarkList, image: Image, source: object, classes: Collection[str] = ()
) -> ObjectAnnotation:
    """Marks of `classes` (all, if none are given) are objects, and the others background.

    Where there are regions, the annotation is complete only within them.
    """
    objects = listed.objects(classes)
    confusers = [mark for mark in listed.marks if mark.label.casefold() == CONFUSER]
    mask = None
    names = distinct_classes(mark.label for mark in objects)
    for marks, label in ((confusers, Label.CONFUSER), *_by_paint(objects, names)):
        if any(mark.outline or mark.pixels for mark in marks):
            mask = new_mask(image.shape) if mask is None else mask
            _paint(mask, marks, label, source)
    points, confuser_points = (
        inside_image([mark.centre for mark in marks if mark.centre], image, source)
        for marks in (objects, confusers)
    )
    lengths = [mark.length for mark in objects if mark.length and np.isfinite(mark.length)]
    size = float(np.median(lengths)) if lengths else None
    regions: tuple[np.ndarray, ...] = ()
    if not any(mark.is_region for mark in objects):
        parts = shapely.get_parts([mark.outline for mark in listed.marks if mark.is_region] or None)
        pieces = (piece for part in parts for piece in _without_holes(part))
        regions = tuple(np.array(piece.exterior.coords[:-1]) for piece in pieces)
    complete = listed.complete and not (regions or listed.predicted)
    sizes = np.array([mark.length for mark in objects if mark.centre], float)
    return ObjectAnnotation(
        mask,
        points,
        confuser_points,
        complete,
        size,
        regions,
        classes=np.array([mark.label for mark in objects if mark.centre], object),
        sizes=sizes,
        outlines=outlines_of_marks([mark for mark in objects if mark.centre], image.shape),
        paint_classes={} if mask is None else paint_classes_of(names),
    )


def _without_holes(polygon: Any) -> Sequence[Any]:
    """The polygon, cut along a row through each hole. Nobody has searched the holes for objects."""
    if not polygon.interiors:
        return [polygon]
    _, left, _, right = polygon.bounds
    rows = (shapely.Polygon(hole).centroid.x for hole in polygon.interiors)
    cuts = shapely.MultiLineString([[(row, left - 1), (row, right + 1)] for row in rows])
    return list(split(shapely.make_valid(polygon, method="structure"), cuts).geoms)


def outlines_of_marks(marks: Sequence[Mark], image_shape: tuple[int, ...]) -> np.ndarray:
    """Each mark's `Outline`, or None for a point, a box, and polygons past the limit."""
    outlines, room = np.full(len(marks), None), MAX_OUTLINED_AREA
    for index, mark in enumerate(marks):
        if mark.pixels:
            outlines[index] = Outline(mark.pixels[0].origin, mark.pixels[1])
        elif mark.outline and mark.outline.area < _BOX * mark.outline.envelope.area:
            bounds = Window.around(np.reshape(mark.outline.bounds, (2, 2)))
            window = bounds.overlap(Window.whole(image_shape))
            if window.area <= room:
                room -= window.area
                pixels = shapely.intersects_xy(mark.outline, *np.ogrid[window.slices])
                outlines[index] = Outline(window.origin, pixels) if pixels.any() else None
    return outlines


def _by_paint(objects: Sequence[Mark], names: list[str]) -> list[tuple[list[Mark], int]]:
    """Each class's marks and its paint. Large objects come first, as small ones may lie in them."""
    values, groups = paint_values_of(names), defaultdict(list)
    for mark in objects:
        groups[values[class_key(mark.label)]].append(mark)
    pairs = ((marks, value) for value, marks in groups.items())
    return sorted(pairs, key=lambda pair: -max(mark.length or 0 for mark in pair[0]))


def annotation_from_points(
    points: np.ndarray, image: Image, *, complete: bool = False, name: str = "The points"
) -> ObjectAnnotation:
    """Make an annotation from (n, 2) points, as (row, column), such as a napari layer's data.

    `complete` says that they mark every object. Points off the image are refused, in a message
    that calls them `name`.
    """
    return ObjectAnnotation(points=inside_image(points, image, name), complete=complete)


def annotation_from_shapes(
    shapes: Sequence[np.ndarray],
    kinds: Sequence[str],
    image: Image,
    *,
    complete: bool = False,
    name: str = "The shapes",
) -> ObjectAnnotation:
    """Make an annotation from the `data` and `shape_type` of a napari Shapes layer.

    Each shape is one object, with (n, 2) corners as (row, column). Polygons and ellipses give
    outlines too. `complete` and `name` are as for `annotation_from_points`.
    """
    marks = [shape_mark("", kind, as_points(v)) for kind, v in zip(kinds, shapes, strict=True)]
    return annotation_of(MarkList(marks, complete), image, name)


def inside_image(places: object, image: Image, source: object) -> np.ndarray:
    """The (n, 2) points, once it is certain that they lie on the image."""
    points = np.asarray(places, np.float64)
    points = points.reshape(-1, 2) if points.shape[-1:] == (2,) else as_points(points)
    last = np.subtract(image.shape, 0.5)

    def on_image(points: np.ndarray) -> np.ndarray:
        return np.all((points >= -0.5 - _SLACK) & (points <= last + _SLACK), axis=1)

    outside = points[~on_image(points)]
    if len(outside):
        swapped = on_image(points[:, ::-1]).all()
        raise BoostvizError(
            f"{source}: {len(outside)} of {len(points)} points lie outside image {image.name} "
            f"({image.shape[1]}x{image.shape[0]} pixels), such as x={outside[0, 1]:g}, "
            f"y={outside[0, 0]:g}. "
            + ("Are x and y swapped?" if swapped else "Give them in this image's pixels.")
        )
    return np.where(points >= last, last - 0.5, np.where(points < -0.5, 0, points))


def _paint(mask: Mask, marks: Sequence[Mark], label: int, source: object) -> None:
    """An outline covers the pixels whose centres lie inside it."""
    from rasterio import Affine
    from rasterio.features import rasterize

    for window, covered in (mark.pixels for mark in marks if mark.pixels):
        mask[window.slices] = np.where(covered, np.uint8(label), mask[window.slices])
    outlines = shapely.STRtree([mark.outline for mark in marks if mark.outline])
    bounds = shapely.bounds(outlines.geometries).reshape(-1, 2, 2).clip(0, mask.shape)
    check_fits(
        source, int(np.diff(bounds, axis=1).prod(2).max(initial=0)), "Outline single objects."
    )
    windows = aligned_windows(mask.shape, 4 * TILE)
    tiles, found = outlines.query(shapely.box(*np.transpose(windows) - 0.5))
    for tile in np.unique(tiles):
        window, shapes = windows[tile], outlines.geometries[found[tiles == tile]]
        to_rows_and_columns = Affine(0, 1, window.top - 0.5, 1, 0, window.left - 0.5)
        block = np.array(mask[window.slices])
        rasterize(shapes, out=block, transform=to_rows_and_columns, default_value=int(label))
        mask[window.slices] = block
