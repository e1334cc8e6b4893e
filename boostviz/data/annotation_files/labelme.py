"""LabelMe JSON: one image's shapes, which count from its corner."""

import base64
import io
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL.PngImagePlugin import PngImageFile

from boostviz.data.files.reading import check_fits, check_shape, read_json
from boostviz.data.image import Image
from boostviz.data.marks import (
    Mark,
    MarkList,
    box_mark,
    from_corner,
    outline_mark,
    pixel_mark,
    shape_mark,
)
from boostviz.window import Window

_NOT_OBJECTS = ("_background_", "__ignore__")


def named_images(path: Path) -> dict[str, str]:
    name = read_json(path).get("imagePath")
    return {name: ""} if name else {}


def read_marks(path: Path, image: Image) -> MarkList:
    data = read_json(path)
    if data.get("imageHeight") and data.get("imageWidth"):
        shape = int(data["imageHeight"]), int(data["imageWidth"])
        check_shape(path, shape, image.shape, str(image))
    marks, groups = [], defaultdict(list)
    for entry in data["shapes"]:
        label = "" if entry["label"] is None else str(entry["label"]).strip()
        for mark in _marks(label, entry, image, path) if label not in _NOT_OBJECTS else ():
            # The outlines of one class that share a group are the parts of one object.
            if mark.outline and entry.get("group_id") is not None:
                groups[label, entry["group_id"]].append(shapely.make_valid(mark.outline))
            else:
                marks.append(mark)
    for (label, _), parts in groups.items():
        marks.append(outline_mark(label, shapely.union_all(shapely.buffer(parts, 0))))
    # X-AnyLabeling writes this format too, with the scores of its detectors.
    predicted = any(float(entry.get("score") or 1) % 1 for entry in data["shapes"])
    return MarkList(marks, predicted=predicted)


def _marks(label: str, entry: Any, image: Image, path: Path) -> list[Mark]:
    kind, points = entry.get("shape_type") or "polygon", np.array(entry["points"], float)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not a number")
    places = from_corner(points)
    match kind:
        case "point" | "points":
            return [Mark(label, (row, column)) for row, column in places.tolist()]
        case "rectangle":
            return [box_mark(label, *points.min(axis=0), *points.max(axis=0))]
        case "oriented_rectangle" | "rotation":
            return [shape_mark(label, "rectangle", places)]
        case "circle":  # its centre, and a point on its rim
            square = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
            radius = np.linalg.norm(places[1] - places[0])
            return [shape_mark(label, "ellipse", places[0] + radius * square)]
        case "polygon" | "line" | "linestrip":
            return [shape_mark(label, kind, places)]
        case "mask":
            return _mask_marks(label, entry["mask"], points.min(axis=0), image, path)
    raise ValueError(f"it has a shape of the unknown type {kind}")


def _mask_marks(label: str, png: str, corner: np.ndarray, image: Image, path: Path) -> list[Mark]:
    with PngImageFile(io.BytesIO(base64.b64decode(png))) as picture:
        check_fits(path, picture.width * picture.height, "Outline single objects.")
        pixels = np.asarray(picture.convert("L")) > 0
    left, top = corner.astype(int).tolist()
    box = Window(top, left, top + pixels.shape[0], left + pixels.shape[1])
    window = box.overlap(Window.whole(image.shape))
    pixels = pixels[window.within(box).slices]
    return [pixel_mark(label, window, pixels)] if pixels.any() else []
