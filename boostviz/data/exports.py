"""Results as files for other programs: CSV, COCO, GeoJSON and GeoTIFF."""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostviz.data.annotations.masks import aligned_windows
from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.reading import reading
from boostviz.data.files.tables import write_table
from boostviz.data.image import Image
from boostviz.data.image.georeference import LONGITUDE_LATITUDE
from boostviz.errors import BoostvizError
from boostviz.results.table import Detections
from boostviz.window import Window

DETECTION_SUFFIXES = (".csv", ".json", ".geojson")
_RASTER_TILE, _RASTER_STEP = 256, 2048


class Found(NamedTuple):
    """One plane's detections, with any further `columns` of a value for each point."""

    detections: Detections
    image: Image | None = None
    columns: Mapping[str, Sequence[Any] | np.ndarray] = {}

    def records(self) -> Iterator[dict[str, Any]]:
        frame = self.image.frame if self.image else None
        columns = {
            "x": self.detections.points[:, 1].round(3),
            "y": self.detections.points[:, 0].round(3),
            "confidence": [float(f"{value:.7g}") for value in self.detections.confidence.tolist()],
            **({} if frame is None else {"frame": [frame] * len(self.detections)}),
            **self.columns,
        }
        lists = [v.tolist() if isinstance(v, np.ndarray) else v for v in columns.values()]
        return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


def save_detections(
    path: str | Path,
    planes: Sequence[Found],
    *,
    size: float | None = None,
    class_name: str = "object",
) -> None:
    """Write the detections of one or more planes as `.csv`, COCO `.json` or `.geojson`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return _write_csv(path, planes)
    if suffix not in DETECTION_SUFFIXES:
        raise BoostvizError(f"{path}: end the name in one of {', '.join(DETECTION_SUFFIXES)}.")
    images = [found.image for found in planes if found.image]
    if len(images) != len(planes):
        raise BoostvizError(f"{path}: this format needs the image. Pass it, or save as .csv.")
    if suffix == ".json":
        data = _coco(planes, images, size or 1.0, class_name)
    else:
        data = _geojson(planes, images, class_name)
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(data, default=lambda value: value.item()), encoding="utf-8")
    return None


def _file_name(image: Image | None) -> str:
    return "" if image is None else image.path.name if image.path else image.name


def _write_csv(path: Path, planes: Sequence[Found]) -> None:
    titles = ["x", "y", "confidence"]
    titles += ["frame"] * any(found.image and found.image.frame is not None for found in planes)
    titles += ["image"] * (len({_file_name(found.image) for found in planes}) > 1)
    titles = list(dict.fromkeys([*titles, *(name for found in planes for name in found.columns)]))
    records = (
        {"image": name} | record
        for found, name in ((found, _file_name(found.image)) for found in planes)
        for record in found.records()
    )
    write_table(path, titles, ([record.get(title) for title in titles] for record in records))


def _coco(planes: Sequence[Found], images: list[Image], size: float, name: str) -> dict[str, Any]:
    entries, annotations = [], list[dict[str, Any]]()
    for number, (found, image) in enumerate(zip(planes, images, strict=True), 1):
        height, width = image.shape
        entry = {"id": number, "file_name": _file_name(image), "width": width, "height": height}
        entries.append(entry | ({} if image.frame is None else {"frame": image.frame}))
        for record in found.records():
            left, top = (round(record.pop(axis) + 0.5 - size / 2, 3) for axis in "xy")
            box = {"bbox": [left, top, size, size], "area": size * size, "iscrowd": 0}
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 1}
            annotations.append(ids | box | {"score": record.pop("confidence")} | record)
    categories = [{"id": 1, "name": name}]
    return {"info": {}, "images": entries, "annotations": annotations, "categories": categories}


def _geojson(planes: Sequence[Found], images: list[Image], name: str) -> dict[str, Any]:
    """In longitude and latitude on WGS 84, the only coordinates that RFC 7946 allows."""
    features = []
    for found, image in zip(planes, images, strict=True):
        if image.georeference is None or not image.georeference.crs:
            raise BoostvizError(
                f"{image}: has no place on a map, which GeoJSON needs. Save as CSV."
            )
        with reading(image, "a map"):
            places = image.georeference.to_map(found.detections.points, LONGITUDE_LATITUDE)
        features += [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": place},
                "properties": {"class": name, **record},
            }
            for place, record in zip(places.round(9).tolist(), found.records(), strict=True)
        ]
    return {"type": "FeatureCollection", "features": features}


def save_raster(
    path: str | Path,
    values: np.ndarray | Callable[[Window], np.ndarray],
    image: Image,
    window: Window | None = None,
) -> None:
    """Write a tiled TIFF, which lies on the map where `window` of the image does.

    `values` is (h, w) at any resolution, or a function that gives them for a window of the image;
    it is then asked for a piece at a time, so the raster may be of any size.
    """
    import rasterio
    from rasterio.transform import Affine

    window = window or Window.whole(image.shape)
    height, width = window.shape if callable(values) else values.shape

    def piece(part: Window) -> np.ndarray:
        shifted = part.within(Window(-window.top, -window.left, 0, 0))
        block = np.asarray(values(shifted) if callable(values) else values[part.slices])
        return block.astype(np.uint8) if block.dtype == bool else block

    parts = aligned_windows((height, width), _RASTER_STEP)
    first = piece(parts[0])
    options = {"tiled": True, "blockxsize": _RASTER_TILE, "blockysize": _RASTER_TILE}
    profile: dict[str, Any] = {"compress": "deflate", "zlevel": 1, "bigtiff": "if_safer", **options}
    profile["nodata"] = np.nan if first.dtype.kind == "f" else None
    if place := image.georeference:
        to_image = np.diag([window.shape[1] / width, window.shape[0] / height, 1])
        to_image[:2, 2] = window.left, window.top
        profile["transform"] = Affine(*(place.transform @ to_image)[:2].flat)
        profile["crs"] = place.crs
    with atomic_write(path) as temporary, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        shape = {"width": width, "height": height, "count": 1, "dtype": first.dtype}
        with rasterio.open(temporary.absolute(), "w", "GTiff", **shape, **profile) as file:
            for part in parts:
                ranges = (part.top, part.bottom), (part.left, part.right)
                file.write(first if part == parts[0] else piece(part), 1, window=ranges)
