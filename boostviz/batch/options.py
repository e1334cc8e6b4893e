"""What a batch can be asked for."""

from pathlib import Path
from typing import Literal, NamedTuple

Format = Literal["coco", "geojson", "geotiff"]


class BatchOptions(NamedTuple):
    threshold: float | None = None  # in place of the model's own
    size: float | None = None  # the objects' length in these images
    formats: tuple[Format, ...] = ()  # written as well as the CSV or PNG files
    scheduler: str | None = None  # a Dask cluster's address
    recursive: bool = False


class BatchProgress(NamedTuple):
    done: float  # files, the last one perhaps in part
    total: int


class Edits(NamedTuple):
    """How many of a plane's points its user changed."""

    added: int = 0
    moved: int = 0
    deleted: int = 0


class Count(NamedTuple):
    frame: int | None
    points: int | None = None  # None for boundaries
    edits: Edits | None = None


class Outcome(NamedTuple):
    """One plane's result, or one file's failure."""

    name: str
    source: Path
    frame: int | None = None
    count: int | None = None  # type: ignore[assignment]  # hides tuple.count; None for boundaries
    edits: Edits | None = None  # those that the count includes
    error: str | None = None
    resumed: bool = False
