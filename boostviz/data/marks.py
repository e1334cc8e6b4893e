"""Points, boxes and outlines, as every vector format gives them, and their annotation."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from boostviz.data.annotations import ObjectAnnotation, as_points
from boostviz.data.annotations.masks import Label, Mask, new_mask
from boostviz.data.files.reading import MAX_SIDE, check_fits
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.window import Window

CONFUSER = "confuser"
_SLACK = 1.0  # pixels; tools that count from 1, or from corners, overshoot by this much
_SUBPIXEL_BITS = 4


class Mark(NamedTuple):
    """One object in (row, column) pixels. A crowd has ground but no `centre`."""

    label: str
    centre: tuple[float, float] | None
    length: float | None = None
    polygons: Sequence[Sequence[np.ndarray]] = ()  # each an outline followed by its holes
    pixels: tuple[Window, np.ndarray] | None = None

    @property
    def is_object(self) -> bool:
        return self.label.casefold() not in (CONFUSER, "background")


class MarkList(NamedTuple):
    """What one file says of one image."""

    marks: list[Mark]
    complete: bool = True

    @property
    def classes(self) -> set[str]:
        return {mark.label for mark in self.marks if mark.label and mark.is_object}


def box_mark(label: str, left: float, top: float, right: float, bottom: float) -> Mark:
    """From the box's edges, the image's own corner being at 0, 0."""
    length = max(abs(right - left), abs(bottom - top))
    centre = (top + bottom) / 2 - 0.5, (left + right) / 2 - 0.5
    return Mark(label, centre, length if length > 1 else None)


def outline_mark(label: str, polygons: Sequence[Sequence[np.ndarray]]) -> Mark:
    import cv2

    corners = np.concatenate([polygon[0] for polygon in polygons])
    if not all((np.abs(ring) < 10 * MAX_SIDE).all() for rings in polygons for ring in rings):
        raise ValueError("an outline lies far outside any image")
    origin = corners.mean(axis=0)  # float32 is precise only near the origin
    parts = [cv2.moments((polygon[0] - origin).astype(np.float32)) for polygon in polygons]
    area, *sums = (sum(part[name] for part in parts) for name in ("m00", "m10", "m01"))
    row, column = origin + np.divide(sums, area or np.inf)
    length = max(cv2.minAreaRect((corners - origin).astype(np.float32))[1])
    return Mark(label, (row, column), length or None, polygons)


def region_mark(label: str, window: Window, pixels: np.ndarray) -> Mark:
    """From the pixels, at least one, that the object covers in `window`."""
    import cv2

    places = np.argwhere(pixels)
    row, column = places.mean(axis=0) + window.origin
    length = max(cv2.minAreaRect(places.astype(np.float32))[1]) + 1
    return Mark(label, (row, column), length if length > 1 else None, pixels=(window, pixels))


def shape_mark(label: str, kind: str, vertices: np.ndarray) -> Mark:
    """From one of napari's shapes. Rectangles and ellipses come as four corners."""
    row, column = middle = vertices.mean(axis=0)
    sides = np.hypot(*np.diff(vertices, axis=0).T)
    if kind == "polygon":
        return outline_mark(label, [[vertices]])
    if kind == "ellipse":
        turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        half_axes = np.diff(vertices[:3], axis=0) / 2
        ring = middle + np.column_stack([np.cos(turn), np.sin(turn)]) @ half_axes
        return Mark(label, (row, column), sides.max(), [[ring]])
    return Mark(label, (row, column), sides.max() if kind == "rectangle" else sides.sum())


def annotation_of(
    listed: MarkList, image: Image, source: object, classes: Collection[str] = ()
) -> ObjectAnnotation:
    """Marks of `classes` (all, if none are given) are objects, and the others background."""
    wanted = {name.casefold() for name in classes}
    objects = [
        mark
        for mark in listed.marks
        if (mark.label.casefold() in wanted if wanted and mark.label else mark.is_object)
    ]
    confusers = [mark for mark in listed.marks if mark.label.casefold() == CONFUSER]
    mask = None
    for marks, label in ((confusers, Label.CONFUSER), (objects, Label.OBJECT)):
        for mark in marks:
            if mark.polygons or mark.pixels:
                mask = new_mask(image.shape) if mask is None else mask
                _paint(mask, mark, label, source)
    points, confuser_points = (
        inside_image([mark.centre for mark in marks if mark.centre], image, source)
        for marks in (objects, confusers)
    )
    lengths = [mark.length for mark in objects if mark.length and np.isfinite(mark.length)]
    size = float(np.median(lengths)) if lengths else None
    return ObjectAnnotation(mask, points, confuser_points, listed.complete, size)


def annotation_from_points(
    points: np.ndarray, image: Image, *, complete: bool = False, name: str = "The points"
) -> ObjectAnnotation:
    """From the data of a napari Points layer, in the image's pixels."""
    return ObjectAnnotation(points=inside_image(points, image, name), complete=complete)


def annotation_from_shapes(
    shapes: Sequence[np.ndarray],
    kinds: Sequence[str],
    image: Image,
    *,
    complete: bool = False,
    name: str = "The shapes",
) -> ObjectAnnotation:
    """From the data and shape types of a napari Shapes layer; each shape is one object."""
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


def _paint(mask: Mask, mark: Mark, label: Label, source: object) -> None:
    pieces = [_filled(rings, Window.whole(mask.shape), source) for rings in mark.polygons]
    for window, covered in [mark.pixels] if mark.pixels else pieces:
        if window.area:
            mask[window.slices] = np.where(covered, np.uint8(label), mask[window.slices])


def _filled(
    rings: Sequence[np.ndarray], whole: Window, source: object
) -> tuple[Window, np.ndarray]:
    import cv2

    low, high = np.floor(rings[0].min(axis=0)), np.ceil(rings[0].max(axis=0)) + 1
    window = Window(*map(int, (*low, *high))).overlap(whole)
    check_fits(source, window.area, "Outline single objects.")
    covered = np.zeros(window.shape, np.uint8)
    if window.area:
        shifted = [(ring - window.origin)[:, ::-1] * 2**_SUBPIXEL_BITS for ring in rings]
        corners = [np.ascontiguousarray(ring.round(), np.int32) for ring in shifted]
        cv2.fillPoly(covered, corners, (1,), shift=_SUBPIXEL_BITS)
    return window, covered
