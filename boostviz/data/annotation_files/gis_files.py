"""Shapefiles and GeoPackage."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely

from boostviz.data.annotation_files.map_layers import MapLayer, layer_marks, map_layer
from boostviz.data.files.decoded import Version, file_version
from boostviz.data.files.reading import check_size
from boostviz.data.files.text_tables import column_key
from boostviz.data.image import Image
from boostviz.data.marks import MarkList
from boostviz.errors import BoostvizError, import_extra

# GDAL goes by a file's content, and some of its formats lead to other files or to addresses.
_SIGNATURES = {".shp": b"\x00\x00\x27\x0a", ".gpkg": b"SQLite format 3"}
_SHAPEFILE_PARTS = (".shx", ".dbf")
# These change what is read too. QGIS keeps its edits in the log while a GeoPackage is open.
_OPTIONAL_PARTS = (".prj", ".cpg", ".gpkg-wal")


def named_images(path: Path) -> dict[str, str]:
    return {}


def read_marks(path: Path, image: Image) -> MarkList:
    return layer_marks(read_layers(path), image, path)


def read_layers(path: Path) -> list[MapLayer]:
    parts = {suffix: _part(path, suffix) for suffix in (*_SHAPEFILE_PARTS, *_OPTIONAL_PARTS)}
    with path.open("rb") as file:
        if not file.read(16).startswith(_SIGNATURES[path.suffix.lower()]):
            raise ValueError(f"it does not begin as a {path.suffix} file does")
    missing = [suffix for suffix in _SHAPEFILE_PARTS if not parts[suffix]]
    if missing and path.suffix.lower() == ".shp":
        raise BoostvizError(
            f"{path}: lacks {path.stem}{missing[0]}. Copy all the files of the shapefile together."
        )
    check_size(path)
    return _parse(file_version(path.absolute()), tuple(parts.values()))


def _part(path: Path, suffix: str) -> Version | None:
    spellings = (path.with_suffix(suffix), path.with_suffix(suffix.upper()))
    return next((file_version(part) for part in spellings if part.exists()), None)


@lru_cache(maxsize=8)
def _parse(version: Version, parts: object) -> list[MapLayer]:
    """The layers of points and polygons. Where there are several, each is a class."""
    path = version[0]
    pyogrio = import_extra("pyogrio", "gis", path)
    if "!" in path:  # pyogrio takes what follows for a member of an archive
        raise BoostvizError(f"{path}: cannot be opened with a ! in its path. Rename or move it.")
    kinds = {name: kind for name, kind in pyogrio.list_layers(path) if kind}
    names = [name for name, kind in kinds.items() if "Line" not in kind]
    if not names:
        raise BoostvizError(f"{path}: has no layer of points or polygons. Mark objects with those.")
    return [_layer(path, name, len(names) > 1) for name in names]


def _layer(path: str, name: str, is_class: bool) -> MapLayer:
    from pyogrio import raw

    about, _, geometries, columns = raw.read(path, name, force_2d=True, datetime_as_string=True)
    keys = [column_key(field) for field in about["fields"]]
    rows = zip(shapely.from_wkb(geometries), *(own.tolist() for own in columns), strict=True)
    features = [
        (shape, dict(zip(keys, map(_value, values), strict=True)) | {"plane": {}, "layer": name})
        for shape, *values in rows
        if shape  # a feature may have no geometry, or an empty one
    ]
    crs = about["crs"]  # GeoPackage has systems named "Undefined" in place of none
    crs = None if "Undefined" in (crs or "") else crs
    return map_layer(features, crs, name if is_class else "")


def _value(value: Any) -> Any:
    """A field of whole numbers comes as floats, with NaN, if any of them is blank."""
    if isinstance(value, float) and (value != value or value.is_integer()):
        return int(value) if value == value else None
    return value
