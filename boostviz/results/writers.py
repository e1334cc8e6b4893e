"""Writing tables of objects as CSV, COCO and GeoJSON."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.reading import reading
from boostviz.data.files.tables import write_table
from boostviz.data.image import Image
from boostviz.data.image.georeference import LONGITUDE_LATITUDE
from boostviz.errors import BoostvizError

Columns = dict[str, list[Any]]  # as `Detections.as_dict` gives them


def write_objects(
    path: str | Path,
    planes: Sequence[tuple[Image | None, Columns]],
    *,
    size: float | None = None,
    class_name: str = "object",
) -> None:
    """Write the objects of an image, or of a stack's planes, in the format that `path` ends in."""
    path = Path(path)
    suffix = check_suffix(path, ".csv", *_JSON_FORMATS)
    tables = [_with_frame(image, table) for image, table in planes]
    if suffix == ".csv":
        titles = list(dict.fromkeys(title for table in tables for title in table))
        rows = ([row.get(title) for title in titles] for table in tables for row in _rows(table))
        write_table(path, titles, rows)
        return
    images = [image for image, _ in planes if image]
    if len(images) != len(planes):
        raise BoostvizError(f"{path}: this format needs the image. Pass it, or save as .csv.")
    content = _JSON_FORMATS[suffix](list(zip(images, tables, strict=True)), size or 1.0, class_name)
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(content), encoding="utf-8")


def check_suffix(path: Path, *suffixes: str) -> str:
    """The path's suffix in lower case, which must be one of these."""
    if path.suffix.lower() not in suffixes:
        raise BoostvizError(f"{path}: end the name in one of {', '.join(suffixes)}.")
    return path.suffix.lower()


def _with_frame(image: Image | None, table: Columns) -> Columns:
    if image is None or image.frame is None:
        return table
    first = {title: table[title] for title in ("x", "y", "confidence")}
    return first | {"frame": [image.frame] * len(table["x"])} | table


def _rows(table: Columns) -> Iterator[dict[str, Any]]:
    return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))


def _coco(planes: list[tuple[Image, Columns]], size: float, class_name: str) -> dict[str, Any]:
    entries, annotations = [], list[dict[str, Any]]()
    for number, (image, table) in enumerate(planes, 1):
        name, (height, width) = image.path.name if image.path else image.name, image.shape
        entry = {"id": number, "file_name": name, "width": width, "height": height}
        entries.append(entry | ({} if image.frame is None else {"frame": image.frame}))
        for row in _rows(table):
            left, top = (round(row.pop(axis) + 0.5 - size / 2, 3) for axis in "xy")
            box = {"bbox": [left, top, size, size], "area": size * size, "iscrowd": 0}
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 1}
            annotations.append(ids | box | {"score": row.pop("confidence")} | row)
    categories = [{"id": 1, "name": class_name}]
    return {"info": {}, "images": entries, "annotations": annotations, "categories": categories}


def _geojson(planes: list[tuple[Image, Columns]], _size: float, class_name: str) -> dict[str, Any]:
    """In longitude and latitude on WGS 84, the only coordinates that RFC 7946 allows."""
    features = []
    for image, table in planes:
        if image.georeference is None or not image.georeference.crs:
            raise BoostvizError(
                f"{image}: has no place on a map, which GeoJSON needs. Save as CSV."
            )
        points = np.column_stack([table["y"], table["x"]])
        with reading(image, "a map"):
            places = image.georeference.to_map(points, LONGITUDE_LATITUDE)
        features += [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": place},
                "properties": {"class": class_name, **row},
            }
            for place, row in zip(places.round(9).tolist(), _rows(table), strict=True)
        ]
    return {"type": "FeatureCollection", "features": features}


_JSON_FORMATS = {".json": _coco, ".geojson": _geojson}
