"""Tables of points, boxes, outlines as WKT, or napari shapes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from boostviz.data.annotation_files.names import NameIndex
from boostviz.data.annotation_files.planes import rows_by_frame
from boostviz.data.annotation_files.table_columns import MarkTable
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import UnknownFormatError, check_exists, reading
from boostviz.data.files.tables import write_table
from boostviz.data.image import Image
from boostviz.data.marks import (
    CONFUSER,
    Mark,
    MarkList,
    box_mark,
    from_corner,
    geometry_marks,
    shape_mark,
)
from boostviz.errors import BoostvizError

_REGION = "complete region"  # the label of a row that has no point, but a polygon as `geometry`


class _Rows:
    """A table's rows by the image that they name, which is "" without such a column."""

    def __init__(self, path: Path) -> None:
        self.table = table = MarkTable(path)
        text, column = table.text, table.image_column
        if len(table.coordinates) == 1:
            self.values = shapely.from_wkt(np.array(text.texts(table.coordinates[0]), object))
            blank = ~np.nan_to_num(shapely.bounds(self.values)).any(axis=1)
        else:
            self.values = text.numbers(table.coordinates)
            blank = ~self.values.any(axis=1) & (len(table.coordinates) == 4)
        # A box of 0,0,0,0, or a row with no coordinates, says that its image has no objects.
        self.used = table.accepted & ~blank
        images = text.texts(column)
        if any(images) and not all(images):
            line = text.lines[images.index("")]
            raise BoostvizError(f"{path}, line {line}: names no image. Fill in every row.")
        self.by_image: dict[str, list[int]] = {name: [] for name in images}
        if column is not None:
            self.by_image |= {row[column]: [] for row in text.blank_rows if row[column]}
        for row in np.flatnonzero(self.used).tolist():
            self.by_image[images[row]].append(row)
        self.names = NameIndex(self.by_image) if any(self.by_image) else None
        self.placed: dict[object, dict[int | None, list[Mark]]] = {}  # the image last asked for

    def marks(self, rows: Sequence[int], scale: np.ndarray) -> list[tuple[int, Mark]]:
        """Each mark with the row that it begins on. `scale` turns x and y into pixels."""
        table, values, classes = self.table, self.values, self.table.classes
        if values.ndim == 1:
            shapes = shapely.transform(values[rows], lambda places: from_corner(places * scale))
            marks = (geometry_marks("", shape) for shape in shapes)
            found = [(k, mark) for k, own in zip(rows, marks, strict=True) for mark in own]
        elif values.shape[1] == 4:
            boxes = (values[rows] * np.tile(scale, 2)).tolist()
            found = [(k, box_mark("", *box)) for k, box in zip(rows, boxes, strict=True)]
        elif "shapetype" in table.keys:
            kinds = table.texts("shapetype")
            shapes = (list(own) for _, own in groupby(rows, table.texts("index").__getitem__))
            found = [(r[0], shape_mark("", kinds[r[0]], values[r, ::-1])) for r in shapes]
        else:
            points = (values[rows] * scale - table.corner_offsets[rows, None]).tolist()
            lengths = [None if math.isnan(size) else size for size in table.lengths[rows].tolist()]
            return [
                (k, Mark(classes[k][0], (y, x), length, aliases=classes[k][1]))
                for k, (x, y), length in zip(rows, points, lengths, strict=True)
            ]
        return [(k, mark._replace(label=classes[k][0], aliases=classes[k][1])) for k, mark in found]

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The row of each mark that has a centre, and those centres as (row, column)."""
        rows, table = np.flatnonzero(self.used), self.table
        if len(table.coordinates) == 2 and "shapetype" not in table.keys:  # no `Mark` is needed
            return rows, (self.values[rows] - table.corner_offsets[rows, None])[:, ::-1]
        marks = [pair for pair in self.marks(rows.tolist(), np.ones(2)) if pair[1].centre]
        centres = np.array([mark.centre for _, mark in marks]).reshape(-1, 2)
        return np.array([row for row, _ in marks], int), centres

    def regions(self) -> list[Mark]:
        """The complete regions in one of boostviz's own tables."""
        rows = self.table.text.blank_rows if self.table.is_own else ()
        cells = (row[self.table.keys.index("geometry")] for row in rows if _REGION in row)
        outlines = (shapely.transform(shapely.from_wkt(cell), np.fliplr) for cell in cells)
        return [Mark("", None, outline=outline, is_region=True) for outline in outlines]


_parse = until_changed(_Rows)


def named_images(path: Path) -> dict[str, str]:
    parsed = _parse(path)
    images = parsed.table.text.texts(parsed.table.image_column)
    splits = dict(zip(images, parsed.table.texts("split", "subset", "set"), strict=True))
    return {name: splits.get(name, "") for name in parsed.by_image if name}


def read_marks(path: Path, image: Image) -> MarkList:
    parsed = _parse(path)
    table, name = parsed.table, parsed.names.find(image, path) if parsed.names else ""
    # All the planes of a stack are placed at once, as they are asked for one after another.
    key = name, image.shape, tuple(image.stack_axes.items()), image.calibration
    frames = parsed.placed.get(key)
    if frames is None:
        rows = np.array(parsed.by_image.get(name, []), int)
        positions = {axis: values[rows] for axis, values in table.positions.items()}
        if image.frame is None and image.georeference:
            positions.pop("Z", None)  # on a map it is a height
        scale = _pixels_per_unit(table, parsed.values[rows], image)
        frames = {
            frame: [mark for _, mark in parsed.marks(rows[own].tolist(), scale)]
            for frame, own in rows_by_frame(positions, len(rows), image, path).items()
        }
        parsed.placed = {key: frames}
    return MarkList(frames.get(image.frame, []) + parsed.regions(), table.complete, table.predicted)


def _pixels_per_unit(table: MarkTable, values: np.ndarray, image: Image) -> np.ndarray:
    """Along x and y, for a table that may be in the units of a calibrated microscope image."""
    path, calibration = table.text.path, image.calibration
    if table.unit and not calibration:
        raise BoostvizError(
            f"{path}: is not in pixels, and {image} has no pixel size. Give pixels."
        )
    if not calibration or not len(values):
        return np.ones(2)
    pixel = np.array([calibration.width, calibration.height])
    if table.unit:
        return table.unit / pixel
    if table.is_in_pixels or table.is_qupath or values.ndim == 1 or image.georeference:
        return np.ones(2)
    scale, places = calibration.unit / pixel, values.reshape(-1, 2)
    extent = np.array(image.shape[::-1])
    as_pixels, as_units = ((places * factor <= extent + 1).all() for factor in (1, scale))
    if not as_units or np.allclose(scale, 1):
        return np.ones(2)
    # ImageJ measures in the image's units, unless its scale was removed. Then, with pixels that
    # are smaller than the unit, the points would hardly all lie in one corner.
    if table.is_imagej and (not as_pixels or (scale > 1).all()):
        return scale
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    in_corner = (np.abs(middle - extent / scale / 2) < np.abs(middle - extent / 2)).all()
    by_chance = scale.prod() ** -min(len(places), 100) > 1e-3 or not (places % 1).any()
    if table.is_imagej or not as_pixels or (in_corner and (scale > 1).all() and not by_chance):
        raise BoostvizError(
            f"{path}: cannot tell whether it is in pixels or in the units of {image}. "
            "Name the columns x_px,y_px or x_um,y_um."
        )
    return np.ones(2)


def is_predicted(path: Path) -> bool:
    """Whether a detector wrote the table."""
    with reading(path, "a table of points"):
        return _parse(path).table.predicted


def has_depth(path: Path) -> bool:
    """Whether a column gives each mark's Z. ImageJ's Slice does not, as it serves any stack."""
    with suppress(UnknownFormatError), reading(path, "a table of points"):
        table = _parse(path).table
        return "slice" not in table.keys and bool(np.any(table.positions.get("Z", 0)))
    return False


class ScoredPoints(NamedTuple):
    centres: np.ndarray  # (n, 2) as (row, column)
    confidence: np.ndarray
    classes: np.ndarray  # of str, with "" for none


def read_scored_points(path: str | Path) -> dict[int | None, ScoredPoints]:
    """The objects, best first, by frame (None without that column)."""
    path = Path(path)
    check_exists(path)
    with reading(path, "a table of points"):
        parsed = _Rows(path)
        table = parsed.table
        varying = [own for own in table.positions.values() if own.any()]
        if table.unit:
            raise BoostvizError(f"{path}: needs its image. Give pixels.")
        if len(varying) > 1:
            raise BoostvizError(
                f"{path}: has points along {len(varying)} axes of a stack. Give one frame column, "
                "or one time point in each file."
            )
        stated = () if table.is_qupath else table.positions.values()
        frames = next(iter(varying or stated), None)
        rows, centres = parsed.centres()
        classes = np.array([label for label, _ in table.classes], object)[rows]
        confidence = np.ones(len(rows)) if table.scores is None else table.scores[rows]
    order = np.argsort(-confidence, kind="stable")
    for label in set(classes):
        order = order if Mark(label, None).is_object else order[classes[order] != label]
    groups: dict[int | None, np.ndarray] = {None: order} if len(order) else {}
    if frames is not None:
        order = order[frames[rows[order]].argsort(kind="stable")]
        numbers, starts = np.unique(frames[rows[order]], return_index=True)
        groups = dict(zip(map(int, numbers), np.split(order, starts)[1:], strict=True))
    return {
        k: ScoredPoints(centres[own], confidence[own], classes[own]) for k, own in groups.items()
    }


def write_points(path: Path, annotation: ObjectAnnotation) -> None:
    """The `complete` column marks the file as boostviz's own; without rows it means no."""
    shared = {"complete": annotation.complete, "size": annotation.size}
    objects = zip(annotation.points.tolist(), annotation.classes, annotation.sizes, strict=True)
    rows: list[dict[str, object]] = [
        {"x": x, "y": y, "label": "object", **shared}
        | {"class": name or None, "length": None if np.isnan(length) else length}
        for (y, x), name, length in objects
    ]
    confusers = annotation.confuser_points.tolist()
    rows += [{"x": x, "y": y, "label": CONFUSER, **shared} for y, x in confusers]
    for region in () if annotation.complete else annotation.complete_regions:
        outline = shapely.Polygon(region[:, ::-1]).wkt
        rows.append({"label": _REGION, "size": annotation.size, "geometry": outline})
    titles = ["x", "y", "label", "complete"] if rows or not annotation.complete else ["x", "y"]
    titles += [t for t in ("size", "class", "length", "geometry") if any(r.get(t) for r in rows)]
    write_table(path, titles, ([row.get(title) for title in titles] for row in rows))
