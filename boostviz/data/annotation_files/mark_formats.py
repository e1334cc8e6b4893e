"""The formats of points, boxes and outlines, and how each is told from the others."""

import re
from pathlib import Path
from types import ModuleType

from boostviz.data.annotation_files import (
    cell_counter,
    coco,
    dota,
    geojson,
    gis_files,
    imagej_rois,
    labelme,
    points_csv,
    voc,
    yolo,
)
from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import (
    UnknownFormatError,
    check_exists,
    read_bytes,
    read_json,
    read_text,
    reading,
)
from boostviz.data.image import Image
from boostviz.data.marks import MarkList
from boostviz.errors import BoostvizError

# Each module has `read_marks(path, image)`, and `named_images(path)`, which gives the split, or "",
# of each image that the file names.
MARK_FORMATS = {
    ".csv": points_csv,
    ".tsv": points_csv,
    ".txt": yolo,
    ".json": coco,
    ".geojson": geojson,
    ".xml": voc,
    ".roi": imagej_rois,
    ".zip": imagej_rois,
    ".shp": gis_files,
    ".gpkg": gis_files,
}
MAP_FORMATS = (geojson, gis_files)  # which also have `read_layers(path)`
# Annotations that are not read, each with the way on.
UNREAD_ANNOTATIONS = {
    **dict.fromkeys((".kml", ".kmz", ".qpdata"), "Export it as GeoJSON"),
    **dict.fromkeys((".npy", ".npz"), "Export the masks as PNG or TIFF"),
    **dict.fromkeys((".h5", ".ilp"), "Export the masks as PNG or TIFF, or the table as CSV"),
    **dict.fromkeys((".pnt", ".xls", ".xlsx", ".ods"), "Export it as a CSV table of x,y"),
}
_WORDS = re.compile(r"^[^#\n]*[a-df-z]|^#\W*[xy]\b", re.IGNORECASE | re.MULTILINE)


def unsupported(path: Path, remedy: str = "") -> UnknownFormatError:
    remedy = remedy or UNREAD_ANNOTATIONS.get(path.suffix.lower(), "")
    cause = f"{path}: is of an unsupported format."
    return UnknownFormatError(f"{cause} {remedy}." if remedy else cause)


def mark_format(path: Path) -> ModuleType:
    """The reader of a file of marks. Several formats share each of `.txt`, `.xml` and `.json`."""
    module = MARK_FORMATS[path.suffix.lower()]
    if module is yolo:
        text = read_text(path)
        return dota if dota.START.match(text) else points_csv if _WORDS.search(text) else yolo
    if module is voc and cell_counter.ROOT in read_bytes(path):
        return cell_counter
    return _json_format(path) if module is coco else module


@until_changed
def _json_format(path: Path) -> ModuleType:
    data = read_json(path)
    first = data[0] if isinstance(data, list) and data else data
    keys = set(first) if isinstance(first, dict) else set()
    if data == [] or ("type" in keys and keys & {"features", "geometry", "coordinates"}):
        return geojson
    if {"images", "annotations"} <= keys:
        return coco
    if "shapes" in keys and keys & {"imagePath", "imageData"}:
        return labelme
    raise unsupported(path, "Export the marks as COCO, LabelMe or GeoJSON")


def read_marks(path: Path, image: Image) -> MarkList:
    if path.suffix.lower() != ".txt":  # an empty YOLO file is an image without objects
        check_exists(path)
    with reading(path, "an annotation"):
        module = mark_format(path)
        marks: MarkList = module.read_marks(path, image)
    if image.frame is not None and module in (dota, labelme, voc, yolo):
        raise BoostvizError(
            f"{path}: has no frames, but {image.name} is a stack. "
            "Use a CSV file, or --pages-as-channels if its pages are channels."
        )
    return marks
