"""What the products of both tasks share: their options, and the running of tiles."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boostviz.batch import Format
from boostviz.batch.jobs import Job
from boostviz.batch.schedulers import Tile, run_tiles
from boostviz.batch.tables import Tables
from boostviz.boosting.loop import Progress, Steps
from boostviz.data.image import Image
from boostviz.data.image.volume import StackKind
from boostviz.errors import BoostvizError
from boostviz.learning.model import Model
from boostviz.results.columns import Subject, planes_of
from boostviz.results.filters import Filter
from boostviz.results.record import PlaneRecord
from boostviz.results.table import Detections
from boostviz.window import Window

RASTERS = (".png", ".tif", ".tiff")


@dataclass(frozen=True)
class Product(ABC):
    """A model, with the options that decide what is made with it."""

    model: Model
    threshold: float | None = None  # in place of the model's own
    size: float | None = None  # the objects' length in these images
    formats: tuple[Format, ...] = ()
    filters: tuple[Filter, ...] = ()
    outlines: bool = False  # outline and measure, even with a model that gives points or lines
    level: float | None = None  # at which boundaries close into regions
    by_region: bool = False  # whether counts by region were asked for
    stack: StackKind | None = None  # what the user says of the files' planes

    @property
    @abstractmethod
    def folders(self) -> tuple[str, ...]:
        """Where a batch puts each image's main results."""

    @property
    def class_thresholds(self) -> dict[str, float]:
        """The threshold in use for each class, if there are several."""
        return self.model.thresholds if len(self.model.thresholds) > 1 else {}

    @property
    @abstractmethod
    def least_confidence(self) -> float:
        """The threshold in use."""

    @abstractmethod
    def tables(self, image: Subject) -> Tables:
        """What measures, filters and writes the objects of this image's file."""

    @abstractmethod
    def tile_side(self, image: Image) -> int: ...

    @abstractmethod
    def detect(self, image: Image, window: Window) -> Any:
        """One tile's result. This may run on another thread or machine."""

    @abstractmethod
    def write(
        self, job: Job, images: Sequence[Any], results: Iterator[Any], staging: Path, out: Path
    ) -> Steps[list[PlaneRecord]]:
        """Turn the results of a file's tiles into files under `staging`, yielding once a tile."""

    @abstractmethod
    def find(
        self, image: Any, window: Window | None = None, corrections: Any = None
    ) -> Steps[Detections]:
        """The objects that count: corrected, measured and filtered."""

    def open(self, job: Job) -> Sequence[Subject]:
        """The parts of a file that each get a result."""
        return self.model.load_planes(job.source, self.stack or job.stack)

    def record(self, name: str, image: Subject, found: Detections) -> PlaneRecord:
        return self.tables(image).record(name, image, found)

    def save_table(self, path: Path, planes: Mapping[Any, Detections]) -> None:
        """Write the objects of one file's planes, in the format that `path` ends in."""
        self.tables(next(iter(planes))).save(path, planes)

    def tiles(self, image: Subject, window: Window | None = None) -> list[Tile]:
        """A volume's run down through its planes, as each is read together with its neighbours."""
        planes = planes_of(image)
        windows = (window or Window.whole(planes[0].shape)).tiles(self.tile_side(planes[0]))
        return [Tile(plane, part) for part in windows for plane in planes]

    def _collect(self, tiles: list[Tile], results: Iterator[Any] | None, take: Any) -> Steps[None]:
        """Call `take(window, result)` for each tile. Without `results`, compute them here."""
        with closing(run_tiles(self.detect, tiles)) as own:
            for done, (tile, result) in enumerate(zip(tiles, results or own, strict=False), 1):
                if isinstance(result, BoostvizError):
                    raise result
                take(tile.window, result)
                yield Progress(f"Detecting in {tile.image.name or 'the image'}", done / len(tiles))
