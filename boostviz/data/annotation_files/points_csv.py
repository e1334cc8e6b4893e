"""Tables of points, boxes or napari shapes."""

import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boostviz.data.annotation_files.names import NameIndex
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.files.decoded import file_version
from boostviz.data.files.reading import check_exists, reading
from boostviz.data.files.tables import write_table
from boostviz.data.files.text_tables import TextTable, column_key, read_text_table
from boostviz.data.image import Image
from boostviz.data.marks import CONFUSER, Mark, MarkList, box_mark, shape_mark
from boostviz.errors import BoostvizError

_POINT_NAMES = ("{}", "{}m", "centroid{}", "center{}", "centre{}", "{}center", "{}centre")
_POINT_NAMES_TOO = ("position{}", "pos{}", "{}pos", "{}coord", "{}coordinate", "locationcenter{}")
# Column keys as (y, x), or as (left, top, right, bottom).
_COORDINATES = [
    *((name.format("y"), name.format("x")) for name in _POINT_NAMES + _POINT_NAMES_TOO),
    ("row", "column"),
    ("row", "col"),
    ("centroid0", "centroid1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
]
_WANTED = "x and y cannot be told. Put a line that names the columns, such as x,y, above pixels."
_YES = {"yes", "true", "1"}


class _Table(NamedTuple):
    marks: dict[str, dict[float | None, list[Mark]]]  # by image name and frame
    names: NameIndex | None
    complete: bool


def _axes(keys: list[str]) -> list[int]:
    """napari's `axis-N` columns, the last two being row and column."""
    found = sorted(key for key in keys if re.fullmatch(r"axis\d", key))
    return [keys.index(key) for key in found]


def _coordinates(keys: list[str]) -> list[int]:
    if len(_axes(keys)) >= 2:
        return _axes(keys)[-2:]
    names = next((names for names in _COORDINATES if set(names) <= set(keys)), ())
    return [keys.index(name) for name in names]


def _open(path: Path) -> tuple[TextTable, list[str], np.ndarray]:
    sheet = read_text_table(path, _coordinates, _WANTED)
    keys = [column_key(title) for title in sheet.titles]
    columns = _coordinates(keys)
    for column in columns:
        sheet.column(keys[column])  # refuses a name that is there twice
    values = sheet.numbers(columns)
    # ImageJ's X and Y are a centre, and its BX and BY the corner.
    if keys[columns[0]] == "y" and {"width", "height"} <= set(keys) and "bx" not in keys:
        raise BoostvizError(
            f"{path}: cannot tell whether x,y is each box's centre or its corner. "
            "Give xmin,ymin,xmax,ymax, or centres without width and height."
        )
    return sheet, keys, values


def _frames(sheet: TextTable, keys: list[str]) -> list[float] | list[None]:
    column, first = sheet.column("frame", "slice"), 0
    if len(_axes(keys)) > 2:
        leading = sheet.numbers(_axes(keys)[:-2]).round()
        if leading[:, :-1].any() and leading[:, 1:].any():
            raise BoostvizError(f"{sheet.path}: has several stack axes. Give one frame column.")
        return leading.sum(axis=1).tolist()
    if column is None or not any(sheet.texts(column)):
        return [None] * len(sheet.rows)
    if keys[column] == "slice" or (sheet.titles[column] == "Frame" and not keys[0]):
        first = 1  # ImageJ counts from 1
    return (sheet.numbers([column])[:, 0] - first).tolist()


def _labels(sheet: TextTable, keys: list[str]) -> list[str]:
    column = sheet.column("class", "classname", "category", "label")
    if column is not None and sheet.titles[column] == "Label" and not keys[0]:
        column = None  # ImageJ's Label is the window's title
    labels = sheet.texts(column)
    return (
        ["" if label == "object" else label for label in labels] if "complete" in keys else labels
    )


def _marks(sheet: TextTable, keys: list[str], values: np.ndarray) -> list[tuple[int, Mark]]:
    """Each mark, with the row it begins on."""
    labels = _labels(sheet, keys)
    if values.shape[1] == 4:
        return [(k, box_mark(labels[k], *box)) for k, box in enumerate(values.tolist())]
    if "shapetype" in keys:
        kinds, shapes = sheet.texts(sheet.column("shapetype")), defaultdict(list)
        for row, number in enumerate(sheet.texts(keys.index("index"))):
            shapes[number].append(row)
        return [(r[0], shape_mark(labels[r[0]], kinds[r[0]], values[r])) for r in shapes.values()]
    column = sheet.column("size") if "complete" in keys else None
    sizes = [None] * len(values) if column is None else sheet.numbers([column])[:, 0].tolist()
    return [(k, Mark(labels[k], (y, x), sizes[k])) for k, (y, x) in enumerate(values.tolist())]


@lru_cache(maxsize=2)
def _parse(version: tuple[str, int, int]) -> _Table:
    sheet, keys, values = _open(Path(version[0]))
    images = sheet.texts(sheet.column("imagepath", "image", "imagename", "filename", "file"))
    frames = _frames(sheet, keys)
    marks: dict[str, dict[float | None, list[Mark]]] = defaultdict(dict)
    for row, mark in _marks(sheet, keys, values):
        marks[images[row]].setdefault(frames[row], []).append(mark)
    said = {text.casefold() for text in sheet.texts(sheet.column("complete"))} - {""}
    complete = "complete" not in keys or (bool(said) and said <= _YES)
    if any(images) and not all(images):
        line = sheet.lines[images.index("")]
        raise BoostvizError(f"{sheet.path}, line {line}: names no image. Fill in every row.")
    return _Table(dict(marks), NameIndex(marks) if any(images) else None, complete)


def named_images(path: Path) -> list[str]:
    return [name for name in _parse(file_version(path)).marks if name]


def read_marks(path: Path, image: Image) -> MarkList:
    table = _parse(file_version(path))
    frames = table.marks.get(table.names.find(image, path) if table.names else "", {})
    if image.frame is None and len(frames) > 1:
        raise BoostvizError(f"{path}: has points in {len(frames)} frames, but {image} has one.")
    if image.frame is not None and None in frames:
        raise BoostvizError(f"{path}: {image.name} is a stack. Add a frame column, counted from 0.")
    frame = next(iter(frames), None) if image.frame is None else image.frame
    return MarkList(list(frames.get(frame, ())), table.complete)


def read_scored_points(path: str | Path) -> dict[int | None, np.ndarray]:
    """(n, 3) of row, column and confidence, best first, by frame (None without that column)."""
    path = Path(path)
    check_exists(path)
    with reading(path, "a table of points"):
        sheet, keys, values = _open(path)
        column = sheet.column("confidence", "score", "probability", "conf")
        scores = np.ones(len(values))
        if column is not None and any(sheet.texts(column)):
            scores = sheet.numbers([column])[:, 0]
        frames, found = _frames(sheet, keys), defaultdict(list)
        for row, mark in _marks(sheet, keys, values):
            if mark.centre and mark.is_object:
                frame = frames[row]
                found[None if frame is None else int(frame)].append((*mark.centre, scores[row]))
    return {frame: np.array(sorted(rows, key=lambda r: -r[2])) for frame, rows in found.items()}


def write_points(path: Path, annotation: ObjectAnnotation) -> None:
    """The `complete` column marks the file as boostviz's own; without rows it means no."""
    size = [annotation.size] if annotation.size else []
    rows = [
        [x, y, label, annotation.complete, *size]
        for label, points in (("object", annotation.points), (CONFUSER, annotation.confuser_points))
        for y, x in points.tolist()
    ]
    titles = ["x", "y", "label", "complete", *["size"] * len(size)]
    write_table(path, titles[:2] if annotation.complete and not rows else titles, rows)
