"""What a folder of results says about itself: the counts, the images, the model and threshold."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.reading import reading
from boostviz.data.files.tables import write_table
from boostviz.errors import BoostvizError
from boostviz.results.columns import Columns, rows_of
from boostviz.results.table import Detections, Edits
from boostviz.settings import Task

COUNTS, REGIONS, FLAGS, FAILURES = "counts.csv", "regions.csv", "flagged.csv", "failed.csv"
SUMMARY, MODEL_COPY = "batch.json", "batch-model.boostviz"
WORK_FOLDER = ".batch"
WEAKEST = 0.02  # the least confidence of a candidate, unless the threshold is lower still

_OF_CANDIDATES = "x", "y", "confidence", "class", "z", "size"
_OWN_TITLES = {"image", "frame", "count", "region", "area", "density", "unit", *Edits._fields}


class PlaneRecord(BaseModel):
    """One image, volume or frame of a stack. Boundaries have no count, unless they are closed."""

    name: str  # as in counts.csv
    frame: int | None
    path: Path | None
    shape: tuple[int, ...]
    size: float | None = None  # the objects' length, in this image's pixels
    count: int | None = None
    edits: Edits | None = None  # the user's corrections, which the count includes
    classes: dict[str, int] = {}  # the count of each, if there are several
    flags: dict[str, str] = {}  # how it is unlike the training images: a sentence for each way
    unwritten: list[str] = []  # why any further outputs of its file are missing


class BatchRecord(BaseModel):
    """The content of batch.json."""

    version: str  # of boostviz
    task: Task
    model_sha256: str  # of the copy of the model beside this record
    preset: str
    rounds: int
    threshold: float  # the lowest, if there are several classes
    class_thresholds: dict[str, float] = {}
    filters: list[str] = []
    finished: bool = False
    planes: list[PlaneRecord] = []


def load_batch(folder: str | Path) -> BatchRecord:
    """Read the record that a finished `run_batch` or `boostviz detect` left in its folder.

    Its `planes` have the `name`, `frame`, `count`, `classes` and `flags` of each image.
    """
    path = Path(folder, SUMMARY)
    if path.is_file():
        with reading(path, "the record of a batch"):
            record = BatchRecord.model_validate(json.loads(path.read_bytes()))
        if record.finished:
            return record
    raise BoostvizError(f"{folder}: holds no finished batch. Run 'boostviz detect' into it.")


def save_batch(path: Path, record: BatchRecord) -> None:
    # Unlike pydantic's own writer, this takes file names that are not valid UTF-8.
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(record.model_dump(), indent=1, default=str))


def class_title(name: str) -> str:
    """The title of a class's column in a table of counts, which must be no other column's."""
    return f"{name} (class)" if name.casefold() in _OWN_TITLES else name


def write_counts(path: Path, planes: Sequence[PlaneRecord]) -> None:
    """One row for each plane. Frames, classes and corrections have columns if there are any."""
    framed = any(plane.frame is not None for plane in planes)
    classes = list(dict.fromkeys(name for plane in planes for name in plane.classes))
    edits = [plane.edits for plane in planes if plane.edits]
    kinds = [k for k in Edits._fields if any(k != "drawn" or own.drawn for own in edits)]
    rows = (
        [plane.name, *[plane.frame] * framed, plane.count]
        + [plane.classes.get(name, 0) for name in classes]
        + [getattr(plane.edits or Edits(), kind) for kind in kinds]
        for plane in planes
    )
    write_table(
        path, ["image", *["frame"] * framed, "count", *map(class_title, classes), *kinds], rows
    )


def write_region_counts(path: Path, tables: Sequence[tuple[str, int | None, Columns]]) -> None:
    """One row for each region, from each image's name, frame and table of counts by region."""
    titles = dict.fromkeys(("region", "count", *(title for *_, own in tables for title in own)))
    order = sorted(titles, key=lambda title: title in ("area", "density", "unit"))
    rows = (
        [name, frame, *(row.get(title, 0) for title in order)]
        for name, frame, table in tables
        for row in rows_of(table)
    )
    write_table(path, ["image", "frame", *order], rows)


def save_region_counts(folder: Path, name: str, frames: Mapping[int | None, Columns]) -> None:
    """Keep a file's counts by region until the batch ends, and for when it is resumed."""
    path = _work_file(folder, "regions", name)
    if frames:
        _save_frames(path, frames)
    else:
        path.unlink(missing_ok=True)


def load_region_counts(folder: Path, name: str) -> list[tuple[str, int | None, Columns]]:
    """A file's part of what `write_region_counts` takes."""
    if not (path := _work_file(folder, "regions", name)).exists():
        return []
    with reading(path, "a batch's counts by region"), np.load(path) as frames:
        return [(name, json.loads(key), _columns(rows)) for key, rows in frames.items()]


def save_candidates(folder: Path, name: str, frames: Mapping[int | None, Detections]) -> None:
    """Keep a file's detections, the weak ones too, for checking the count later."""
    tables = {
        frame: {title: own for title, own in found.as_arrays().items() if title in _OF_CANDIDATES}
        for frame, found in frames.items()
    }
    _save_frames(_work_file(folder, "candidates", name), tables)


def load_candidates(folder: str | Path, plane: PlaneRecord) -> Detections:
    """A plane's detections before any correction, with those under the threshold."""
    path = _work_file(Path(folder), "candidates", plane.name)
    with reading(path, "a batch's detections"), np.load(path) as frames:
        columns = _columns(frames[json.dumps(plane.frame)])
    points = np.column_stack([columns.pop("y"), columns.pop("x")])
    return Detections(points, columns.pop("confidence"), columns)


def _work_file(folder: Path, kind: str, name: str) -> Path:
    return folder / WORK_FOLDER / kind / f"{name}.npz"


def _save_frames(path: Path, frames: Mapping[int | None, Columns]) -> None:
    """Each table is an array of records. Text is stored as such, since objects would be pickled."""
    arrays: dict[str, Any] = {}
    for frame, table in frames.items():
        plain = [own.astype(str) if own.dtype == object else own for own in table.values()]
        fields = [(title, own.dtype) for title, own in zip(table, plain, strict=True)]
        arrays[json.dumps(frame)] = np.rec.fromarrays(plain, fields)
    path.parent.mkdir(exist_ok=True)
    np.savez(path, **arrays)  # no one reads it unless the ledger then says that it is finished


def _columns(rows: np.ndarray) -> Columns:
    return {title: rows[title] for title in rows.dtype.names or ()}
