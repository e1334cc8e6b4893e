"""GeoJSON points and polygons, in map coordinates or, for an image on no map, in pixels."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from boostviz.data.annotation_files.map_layers import MapLayer, Properties, layer_marks, map_layer
from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import read_json
from boostviz.data.files.text_tables import column_key
from boostviz.data.image import Image
from boostviz.data.image.georeference import LONGITUDE_LATITUDE
from boostviz.data.marks import MarkList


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


@until_changed
def read_layers(path: Path) -> list[MapLayer]:
    data = read_json(path)
    return [map_layer(list(_features(data, {})), _crs(data))]


def named_images(path: Path) -> dict[str, str]:
    return {}


def read_marks(path: Path, image: Image) -> MarkList:
    return layer_marks(read_layers(path), image, path)
