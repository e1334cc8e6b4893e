"""Writing tables of objects, in the format that a file's name ends in."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.tables import write_columns
from boostviz.errors import BoostvizError
from boostviz.results.columns import Columns, Subject, chunks_of, rounded

# Suffix to the module whose `write` makes such a file; each is imported on first use.
_WRITERS = {
    ".json": "coco",
    ".geojson": "geojson",
    ".gpkg": "geopackage",
    ".zip": "imagej",
    ".tif": "label_tiff",
    ".tiff": "label_tiff",
}


def write_objects(
    path: str | Path,
    planes: Sequence[tuple[Subject | None, Columns]],
    *,
    size: float | None = None,
    class_names: Sequence[str] = ("object",),
) -> None:
    """Write the objects of an image, or of a stack's frames.

    `size` is the length of the objects that have none of their own, and `class_names` are all the
    classes that could have been found.
    """
    path = Path(path)
    suffix = check_suffix(path, ".csv", *_WRITERS)
    tables = [(image, _with_frame(image, table)) for image, table in planes]
    if suffix == ".csv":
        return _write_csv(path, [table for _, table in tables])
    if any(image is None for image, _ in tables):
        raise BoostvizError(f"{path}: this format needs the image. Pass it, or save as .csv.")
    writer = import_module(f"{__name__}.{_WRITERS[suffix]}")
    with atomic_write(path) as temporary:
        return writer.write(temporary, tables, size or 1.0, class_names)


def check_suffix(path: Path, *suffixes: str) -> str:
    """The path's suffix in lower case, which must be one of these."""
    if path.suffix.lower() not in suffixes:
        raise BoostvizError(f"{path}: end the name in one of {', '.join(suffixes)}.")
    return path.suffix.lower()


def _with_frame(image: Subject | None, table: Columns) -> Columns:
    if image is None or image.frame is None:
        return table
    first = {title: table[title] for title in ("x", "y", "confidence")}
    return first | {"frame": np.full(len(table["x"]), image.frame)} | table


def _write_csv(path: Path, tables: list[Columns]) -> None:
    titles = [
        title for title in dict.fromkeys(t for own in tables for t in own) if title != "outline"
    ]
    blocks = (
        [block.get(title, np.full(len(block["x"]), np.nan)) for title in titles]
        for table in tables
        for block in map(rounded, chunks_of(table))
    )
    write_columns(path, titles, blocks)
