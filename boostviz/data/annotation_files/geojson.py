"""GeoJSON points and polygons, in map coordinates or, for an image on no map, in pixels."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostviz.data.files.decoded import file_version
from boostviz.data.files.reading import read_text
from boostviz.data.image import Image
from boostviz.data.image.georeference import LONGITUDE_LATITUDE
from boostviz.data.marks import Mark, MarkList, outline_mark
from boostviz.errors import BoostvizError
from boostviz.window import Window

_CLASS_KEYS = ("class", "classification", "label", "category", "class_name")


class _Shape(NamedTuple):
    label: str
    frame: int | None
    polygons: list[list[slice]]  # of the file's positions; empty for a point
    first: int


class _Layer(NamedTuple):
    shapes: list[_Shape]
    positions: np.ndarray  # (n, 2) as (east, north)
    crs: str | None


def _geometries(node: Any, properties: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    if isinstance(node, list):
        for child in node:
            yield from _geometries(child, properties)
    elif node is not None and node["type"] == "Feature":
        own = {key.casefold(): value for key, value in (node.get("properties") or {}).items()}
        yield from _geometries(node["geometry"], own)
    elif node is not None and node["type"] in ("FeatureCollection", "GeometryCollection"):
        children = node["features" if node["type"] == "FeatureCollection" else "geometries"]
        yield from _geometries(children, properties)
    elif node is not None and node["coordinates"]:
        yield node, properties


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


@lru_cache(maxsize=2)
def _parse(version: tuple[str, int, int]) -> _Layer:
    data = json.loads(read_text(Path(version[0])))
    shapes: list[_Shape] = []
    positions: list[tuple[float, float]] = []

    def add(ring: list[Any]) -> slice:
        positions.extend((float(east), float(north)) for east, north, *_ in ring)
        return slice(len(positions) - len(ring), len(positions))

    for geometry, properties in _geometries(data, {}):
        label = next(
            (properties[key] for key in _CLASS_KEYS if properties.get(key) is not None), ""
        )
        label = str(label.get("name", "") if isinstance(label, dict) else label)
        kind, frame = geometry["type"], properties.get("frame")
        parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
        if kind.endswith("Point"):
            shapes += [_Shape(label, frame, [], add([part]).start) for part in parts]
        elif kind.endswith("Polygon"):
            polygons = [[add(ring) for ring in part] for part in parts]
            shapes.append(_Shape(label, frame, polygons, polygons[0][0].start))
        else:
            raise ValueError(f"a {kind} marks no object; use points or polygons")
    if not np.isfinite(positions).all():
        raise ValueError("a coordinate is not a number")
    return _Layer(shapes, np.reshape(positions, (-1, 2)), _crs(data))


def _in_pixels(layer: _Layer, image: Image, path: Path) -> np.ndarray:
    place, positions = image.georeference, layer.positions
    like_degrees = bool((np.abs(positions) <= (180, 90)).all())
    if place is None:
        fractional = (positions % 0.5).any() and np.ptp(positions, axis=0).max() < 1
        if layer.crs or (like_degrees and fractional):
            raise BoostvizError(
                f"{path}: is in map coordinates, but {image} has no place on a map. Use a GeoTIFF."
            )
        return positions[:, ::-1] - 0.5
    crs = layer.crs or (LONGITUDE_LATITUDE if like_degrees else None)
    return place.to_pixels(positions, crs if place.crs else None)


def named_images(path: Path) -> list[str]:
    return []


def covers(path: Path, image: Image) -> bool:
    """Whether the file marks anything on a georeferenced image."""
    layer = _parse(file_version(path))
    if not layer.shapes or image.georeference is None:
        return False
    return bool(Window.whole(image.shape).holds(_in_pixels(layer, image, path)).any())


def read_marks(path: Path, image: Image) -> MarkList:
    layer = _parse(file_version(path))
    if not layer.shapes:
        return MarkList([])
    pixels = _in_pixels(layer, image, path)
    # A map layer often reaches beyond the image, so what lies outside is no mistake.
    on_image = Window.whole(image.shape).holds(pixels)
    if not on_image.any():
        raise BoostvizError(
            f"{path}: none of its {len(layer.shapes)} features lies on {image}. "
            "Check that both show one place, and that the file is in WGS 84 or names its crs."
        )
    marks = []
    for label, frame, polygons, first in layer.shapes:
        if frame is not None and image.frame not in (None, frame):
            continue
        if not polygons and (on_image[first] or image.georeference is None):
            marks.append(Mark(label, (pixels[first, 0], pixels[first, 1])))
        elif any(on_image[rings[0]].any() for rings in polygons):
            mark = outline_mark(label, [[pixels[ring] for ring in rings] for rings in polygons])
            centred = Window.whole(image.shape).holds(np.array([mark.centre]))[0]
            marks.append(mark if centred else mark._replace(centre=None))
    return MarkList(marks)
