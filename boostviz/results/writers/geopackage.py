"""A GeoPackage in the image's own map coordinates, with a layer of outlines or of points."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from boostviz.errors import BoostvizError, import_extra
from boostviz.results.columns import Columns, Tables, classes_in, outlined_rows, sizes_in
from boostviz.results.polygons import geometries_of, is_on_map, placed_on_map


def write(path: Path, tables: Tables, size: float, class_names: Sequence[str]) -> None:
    pyogrio = import_extra("pyogrio", "gis", "GeoPackage")
    if not is_on_map(tables[0][0]):
        raise BoostvizError(
            f"{tables[0][0]}: has no place on a map, which a GeoPackage needs. Use GeoJSON."
        )
    outlined = any("outline" in table for _, table in tables)
    shapes = [placed_on_map(_shapes(table, size, outlined), image) for image, table in tables]
    columns = [table | {"class": np.array(classes_in(table, class_names))} for _, table in tables]
    names = [name for name in dict.fromkeys(n for own in columns for n in own) if name != "outline"]
    place: Any = tables[0][0].georeference
    try:
        pyogrio.raw.write(
            path.absolute(),
            shapely.to_wkb(np.concatenate(shapes)),
            [_field(columns, name) for name in names],
            names,
            layer="objects",
            driver="GPKG",
            geometry_type="MultiPolygon" if outlined else "Point",
            promote_to_multi=outlined,
            crs=place.crs.to_wkt(),
            dataset_options={"VERSION": "1.2"},  # older GIS programs warn of a newer one
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error)) from error


def _shapes(table: Columns, size: float, outlined: bool) -> np.ndarray:
    """A layer has one kind of geometry, so a point among outlines becomes a disc."""
    shapes, bare = geometries_of(table), ~outlined_rows(table)
    if outlined:
        shapes[bare] = shapely.buffer(shapes[bare], sizes_in(table, size)[bare] / 2)
    return shapes


def _field(tables: list[Columns], name: str) -> np.ndarray:
    values = np.concatenate([own.get(name, np.full(len(own["x"]), None)) for own in tables])
    return values.astype(object) if values.dtype.kind == "U" or name == "class" else values
