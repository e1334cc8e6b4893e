"""All that a user has marked on one image, and the ordinary files that a project keeps it in."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from boostviz.data.annotation_files import load_boundaries, save_annotation
from boostviz.data.annotation_files.mask_files import Content, load_mask, save_mask, save_paint
from boostviz.data.annotations import (
    Annotation,
    BoundaryAnnotation,
    Label,
    ObjectAnnotation,
    as_points,
)
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.masks import Mask, painted_blocks
from boostviz.data.files.reading import check_shape, read_bytes, reading
from boostviz.data.files.tables import unescaped
from boostviz.data.files.text_tables import column_key, read_text_table
from boostviz.data.image import Image
from boostviz.data.marks import CONFUSER
from boostviz.data.project.corrections import read_corrections, write_corrections
from boostviz.data.project.index import PartRecord
from boostviz.data.project.json_files import Point, swapped, write_json
from boostviz.data.project.outline_files import read_outlines, write_outlines
from boostviz.settings import Task

PartRecords = dict[str, PartRecord]  # by field of `Marks`


@dataclass(frozen=True, eq=False)
class Marks:
    """All that a user has marked or corrected on one image of a project.

    A part is saved again only when it is a new object, so never change one in place.
    """

    objects: ObjectAnnotation | None = None
    boundary_paint: ObjectAnnotation | None = None  # its mask: 1 boundary, 2 no boundary
    regions: Mask | None = None  # painted; complete if `boundary_paint` is
    boundaries: BoundaryAnnotation | None = None  # from files
    polygons: tuple[np.ndarray, ...] = ()  # to count in
    corrections: Corrections = field(default_factory=Corrections)

    def annotation(self, task: Task) -> Annotation | None:
        """What there is to learn from, if anything."""
        if task == "boundaries":
            return self._boundary_annotation()
        own = self.objects
        marked = own and (len(own.points) or len(own.confuser_points) or _has_paint(own.mask))
        return own if marked or (own and (own.complete or own.complete_regions)) else None

    def check_fit(self, image: Image) -> None:
        masks = [part.mask for part in (self.objects, self.boundary_paint) if part]
        lines = self.boundaries.boundaries if self.boundaries else None
        for mask in (*masks, self.regions, lines):
            if mask is not None:
                check_shape("The project's paint", mask.shape[-2:], image.shape, str(image))

    def _boundary_annotation(self) -> BoundaryAnnotation | None:
        """Paint counts as every annotator's: it adds to their lines, or wipes them."""
        paint = self.boundary_paint or ObjectAnnotation()
        layers = [self.boundaries] if self.boundaries else []
        if self.regions is not None and _has_paint(self.regions):
            layers.append(BoundaryAnnotation.from_regions(self.regions[:], paint.complete))
        kept: np.ndarray | bool = True
        if paint.mask is not None and _has_paint(paint.mask):
            layers.append(BoundaryAnnotation.from_paint(paint.mask[:], paint.complete))
            kept = paint.mask[:] != Label.BACKGROUND
        if not layers:
            return None
        lines = layers[0].boundaries & kept
        for layer in layers[1:]:
            lines |= layer.boundaries & kept
        labelled = [layer.labelled for layer in layers if layer.labelled is not None]
        complete = paint.complete or len(labelled) < len(layers)
        return BoundaryAnnotation(lines, None if complete else np.any(labelled, axis=0))


def _has_paint(mask: Mask | None) -> bool:
    return mask is not None and next(painted_blocks(mask), None) is not None


@dataclass(frozen=True, eq=False)
class StoredMarks:
    """Marks that are still on disk."""

    folder: Path
    parts: PartRecords

    def load(self, only: str | None = None) -> Marks:
        values = {}
        for name, kind in _KINDS.items():
            if only in (None, name) and (record := self.parts.get(name)):
                paths = [self.folder / file for file in record.files]
                with reading(" or ".join(map(str, paths)) or self.folder, "a project's marks"):
                    values[name] = kind.read(paths, record)
        return Marks(**values)


def write_marks(
    marks: Marks | StoredMarks,
    folder: Path,
    key: str,
    saved: Marks | StoredMarks,
    known: PartRecords,
) -> PartRecords:
    """Write the parts that are not those of `saved`, whose files are `known`."""
    if marks is saved:
        return known
    if isinstance(marks, StoredMarks):
        return {name: _copy(part, marks.folder, folder, key) for name, part in marks.parts.items()}
    parts = {}
    for name, kind in _KINDS.items():
        value = getattr(marks, name)
        if name in known and value is getattr(saved, name, None):
            parts[name] = known[name]
        elif not (value is None or (name in ("polygons", "corrections") and not len(value))):
            files = {f"{place}/{key}{suffix}": suffix for place, suffix in kind.files.items()}
            kind.write({suffix: folder / file for file, suffix in files.items()}, value)
            paint = value if isinstance(value, ObjectAnnotation) else ObjectAnnotation()
            parts[name] = PartRecord(
                files=tuple(file for file in files if (folder / file).exists()),
                complete=bool(paint.complete),
                size=paint.size or None,
                complete_regions=[swapped(region).tolist() for region in paint.complete_regions],
                paint_classes=dict(paint.paint_classes),
            )
    return parts


def copy_if_present(source: Path, target: Path) -> None:
    """A file that is lost already does not stop the rest from being saved."""
    if source.is_file():
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(source, target)


def _copy(part: PartRecord, source: Path, target: Path, key: str) -> PartRecord:
    files = tuple(f"{file.parent}/{key}{file.suffix}" for file in map(Path, part.files))
    for old, new in zip(part.files, files, strict=True):
        copy_if_present(source / old, target / new)
    return part.model_copy(update={"files": files})


def _write_paint(paths: Mapping[str, Path], paint: ObjectAnnotation, content: Content) -> None:
    if paint.mask is not None:
        save_paint(paths[".png"], paint, content)
    has_points = len(paint.points) or len(paint.confuser_points)
    says_empty = paint.mask is None and (paint.complete or paint.complete_regions)
    if ".csv" in paths and (has_points or says_empty):
        save_annotation(paths[".csv"], paint)
    if ".json" in paths and paint.outlines.any():
        write_outlines(paths[".json"], paint)


def _read_paint(paths: list[Path], record: PartRecord) -> ObjectAnnotation:
    regions = tuple(map(swapped, record.complete_regions))
    paint = ObjectAnnotation(complete=record.complete, size=record.size, complete_regions=regions)
    for path in paths:
        if path.suffix == ".png":
            paint = replace(paint, mask=load_mask(path).values, paint_classes=record.paint_classes)
        elif path.suffix == ".json":
            paint = replace(paint, outlines=read_outlines(path, paint.points))
        else:
            table = read_text_table(path, _point_columns, "it lacks the columns x and y.")
            points = table.numbers(_point_columns(list(map(column_key, table.titles))))
            confuser = np.array([t == CONFUSER for t in table.texts(table.column("label"))], bool)
            classes = np.array(list(map(unescaped, table.texts(table.column("class")))), object)
            paint = replace(
                paint,
                points=points[~confuser],
                confuser_points=points[confuser],
                classes=classes[~confuser],
                sizes=table.optional_numbers("length")[~confuser],
            )
    return paint


def _point_columns(keys: list[str]) -> list[int]:
    return [keys.index("y"), keys.index("x")] if {"x", "y"} <= set(keys) else []


class _PolygonFile(BaseModel):
    polygons: list[list[Point]]


def _write_polygons(paths: Mapping[str, Path], polygons: tuple[np.ndarray, ...]) -> None:
    write_json(paths[".json"], _PolygonFile(polygons=[swapped(p).tolist() for p in polygons]))


def _read_polygons(paths: list[Path], _: PartRecord) -> tuple[np.ndarray, ...]:
    stored = _PolygonFile.model_validate_json(read_bytes(paths[0]))
    return tuple(as_points(swapped(polygon)) for polygon in stored.polygons)


class _Kind(NamedTuple):
    files: dict[str, str]  # folder and suffix
    write: Callable[[Mapping[str, Path], Any], None]  # to paths by suffix
    read: Callable[[list[Path], PartRecord], Any]


_KINDS = {
    "objects": _Kind(
        {"masks": ".png", "points": ".csv", "outlines": ".json"},
        partial(_write_paint, content="objects"),
        _read_paint,
    ),
    "boundary_paint": _Kind(
        {"boundary_paint": ".png"}, partial(_write_paint, content="boundaries"), _read_paint
    ),
    "regions": _Kind(
        {"regions": ".png"},
        lambda paths, mask: save_mask(paths[".png"], mask, False, "regions"),
        lambda paths, _: load_mask(paths[0]).values,
    ),
    "boundaries": _Kind(
        {"annotators": ".mat"},
        lambda paths, annotation: save_annotation(paths[".mat"], annotation),
        lambda paths, _: load_boundaries(paths[0]),
    ),
    "polygons": _Kind({"polygons": ".json"}, _write_polygons, _read_polygons),
    "corrections": _Kind(
        {"corrections": ".json"},
        lambda paths, corrections: write_corrections(paths[".json"], corrections),
        lambda paths, _: read_corrections(paths[0]),
    ),
}
FOLDERS = tuple(place for kind in _KINDS.values() for place in kind.files)
