"""GeoJSON points and polygons, in map coordinates or, for an image on no map, in pixels."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from boostviz.data.annotation_files.planes import FRAME, rows_by_frame
from boostviz.data.files.decoded import Version, file_version
from boostviz.data.files.reading import read_json
from boostviz.data.files.text_tables import column_key
from boostviz.data.image import Image
from boostviz.data.image.georeference import LONGITUDE_LATITUDE
from boostviz.data.marks import MarkList, from_corner, geometry_marks
from boostviz.errors import BoostvizError
from boostviz.window import Window

_CLASS_KEYS = ("class", "classification", "label", "category", "classname", "species")
_PARENT_TYPES = ("annotation", "tmaCore", "tma_core", "PathAnnotationObject")  # QuPath's
_REGION_AREA = 20  # an annotation this many times a detection's area is not one missed object

Properties = dict[str, Any]  # by `column_key`


class _Layer(NamedTuple):
    shapes: shapely.STRtree  # in the file's own coordinates
    properties: list[Properties]
    regions: set[int]
    crs: str | None
    like_degrees: bool
    predicted: bool


def _features(node: Any, properties: Properties) -> Iterator[tuple[Any, Properties]]:
    if isinstance(node, list):
        for child in node:
            yield from _features(child, properties)
    elif node is not None and node["type"] == "Feature":
        own = {column_key(key): value for key, value in (node.get("properties") or {}).items()}
        yield from _features(node["geometry"], {"objecttype": node.get("id")} | own)
        yield from _features(own.get("childobjects"), {})
    elif node is not None and node["type"] in ("FeatureCollection", "GeometryCollection"):
        children = node["features" if node["type"] == "FeatureCollection" else "geometries"]
        yield from _features(children, properties)
    elif node is not None and node["coordinates"]:
        yield shapely.geometry.shape(node), properties | {"plane": node.get("plane") or {}}


def _crs(data: Any) -> str | None:
    """Only a code is taken from the file, as GDAL would open a path or address given here."""
    if not isinstance(data, dict) or not data.get("crs"):
        return None
    name = json.dumps(data["crs"])
    if "CRS84" in name.upper():
        return LONGITUDE_LATITUDE
    code = re.search(r"EPSG\D*(?:[\d.]+[:/])?(\d+)", name, re.IGNORECASE)
    if not code:
        raise ValueError("its crs is not an EPSG code")
    return f"EPSG:{code[1]}"


def _label(properties: Properties) -> str:
    label = next((properties[key] for key in _CLASS_KEYS if properties.get(key) is not None), "")
    if isinstance(label, dict):  # QuPath gives a derived class as `names`
        return label.get("name") or ": ".join(label.get("names", ()))
    return str(label)


def _parent_regions(shapes: shapely.STRtree, properties: list[Properties]) -> set[int]:
    """The QuPath annotations within which objects were detected or drawn."""
    areas = shapely.area(shapes.geometries)
    drawn = np.array([own.get("objecttype") in _PARENT_TYPES for own in properties], bool)
    if not drawn.any():
        return set()
    detected = areas[~drawn]
    largest = _REGION_AREA * np.median(detected) if detected.any() else np.inf
    outer, inner = shapes.query(shapely.make_valid(shapes.geometries), "covers")
    planes = np.array([str(own["plane"]) for own in properties])
    holds = (planes[outer] == planes[inner]) & (areas[inner] < areas[outer] / 2)
    # A drawn cell may hold one drawn nucleus, but that is not a small part of it.
    telling = ~drawn[inner] | (areas[inner] < areas[outer] / _REGION_AREA)
    held = np.bincount(outer[holds], 1 + telling[holds], len(areas))
    named = np.array([_label(own) == "Region*" for own in properties], bool)
    return set(np.flatnonzero(drawn & (areas > 0) & ((held > 1) | (areas > largest) | named)))


@lru_cache(maxsize=8)
def _parse(version: Version) -> _Layer:
    data = read_json(version)
    features = list(_features(data, {}))
    shapes, properties = shapely.STRtree([f[0] for f in features]), [f[1] for f in features]
    places = shapely.get_coordinates(shapes.geometries)
    if not np.isfinite(places).all():
        raise ValueError("a coordinate is not a number")
    like_degrees = bool((np.abs(places) <= (180, 90)).all())
    scores = (own.get("confidence", own.get("score")) for own in properties)
    predicted = any(isinstance(score, float) and score % 1 for score in scores)
    regions = _parent_regions(shapes, properties)
    return _Layer(shapes, properties, regions, _crs(data), like_degrees, predicted)


def _on_image(layer: _Layer, image: Image, path: Path) -> dict[int, Any]:
    """The shapes that may lie on the image, by index, in (row, column) pixels."""
    place, shapes = image.georeference, layer.shapes.geometries
    if place is None:
        places = shapely.get_coordinates(shapes)
        fractional = (places % 0.5).any() and np.ptp(places, axis=0).max() < 1
        if layer.crs or (layer.like_degrees and fractional):
            raise BoostvizError(
                f"{path}: is in map coordinates, but {image} has no place on a map. Use a GeoTIFF."
            )
        return dict(enumerate(shapely.transform(shapes, from_corner)))
    crs = (layer.crs or (LONGITUDE_LATITUDE if layer.like_degrees else None)) if place.crs else None
    # A map layer often reaches beyond the image, even to where its projection does not hold.
    border = shapely.Polygon(Window.whole(image.shape).outline)
    edge = shapely.get_coordinates(border.segmentize(max(image.shape) / 16))
    near = np.sort(layer.shapes.query(shapely.multipoints(place.to_map(edge, crs))))
    moved = shapely.transform(shapes[near], lambda places: place.to_pixels(places, crs))
    return {k: shape for k, shape in zip(near, moved, strict=True) if border.intersects(shape)}


def named_images(path: Path) -> dict[str, str]:
    return {}


def covers(path: Path, image: Image) -> bool:
    """Whether the file marks anything on a georeferenced image."""
    layer = _parse(file_version(path))
    return bool(layer.properties and image.georeference and _on_image(layer, image, path))


def _positions(features: list[Properties]) -> dict[str, np.ndarray]:
    """boostviz gives a `frame`, and QuPath a `plane`, which it leaves out for the first."""
    if all(own.get("frame") is not None for own in features):
        return {FRAME: np.array([own["frame"] for own in features], int)}
    if not any(
        own["plane"] or own.get("objecttype") in (*_PARENT_TYPES, "cell", "detection")
        for own in features
    ):
        return {}
    return {a.upper(): np.array([own["plane"].get(a, 0) for own in features], int) for a in "tz"}


def read_marks(path: Path, image: Image) -> MarkList:
    layer = _parse(file_version(path))
    if not layer.properties:
        return MarkList([])
    shapes, whole = _on_image(layer, image, path), Window.whole(image.shape)
    if not shapely.intersects(shapely.Polygon(whole.outline), list(shapes.values())).any():
        raise BoostvizError(
            f"{path}: none of its {len(layer.properties)} features lies on {image}. "
            "Check that both show one place, and that the file is in WGS 84 or names its crs."
        )
    indices, marks = list(shapes), []
    positions = _positions([layer.properties[index] for index in indices])
    for row in rows_by_frame(positions, len(indices), image, path).get(image.frame, ()):
        index = indices[row]
        own = layer.properties[index]
        aliases = tuple(value for value in own.values() if isinstance(value, str))
        for mark in geometry_marks(_label(own), shapes[index]):
            mark = mark._replace(aliases=aliases, is_region=index in layer.regions)
            if whole.holds(np.array([mark.centre]))[0] or not (mark.outline or image.georeference):
                marks.append(mark)
            elif mark.outline:
                marks.append(mark._replace(centre=None))
    return MarkList(marks, predicted=layer.predicted)
