"""What a batch makes with a boundary model: maps of lines, and tables of regions."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boostviz.batch.jobs import Job
from boostviz.batch.products.base import RASTERS, Product
from boostviz.batch.tables import Tables, optional_output
from boostviz.boosting.loop import Steps
from boostviz.data.exports import save_raster
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.inspection.flags import image_flags
from boostviz.learning.model import checked_threshold
from boostviz.results.columns import Subject
from boostviz.results.record import PlaneRecord
from boostviz.results.table import Detections
from boostviz.results.writers import check_suffix
from boostviz.window import Window

if TYPE_CHECKING:
    from boostviz.boundaries.model import BoundaryModel

MAX_PNG_AREA = 2**26  # a larger boundary map is written as a tiled TIFF
_LARGEST_IN_MEMORY = 2**24
_ONE_REGION = "It is all one region. Lower the level, or train on images like this one."


@dataclass(frozen=True)
class BoundaryProduct(Product):
    model: "BoundaryModel"

    def __post_init__(self) -> None:
        checked_threshold(self.least_confidence)
        if self.size:
            raise BoostvizError("A size is for objects. Leave it out.")
        if self.level is not None:
            object.__setattr__(self, "model", self.model.with_readout(level=self.level))

    @property
    def makes_regions(self) -> bool:
        """Closing the boundaries takes time, and is done only if something asks for it."""
        asked = self.outlines or self.by_region or self.filters or set(self.formats) - {"geotiff"}
        return bool(asked) or self.level is not None

    @property
    def folders(self) -> tuple[str, ...]:
        return ("boundaries", "points") if self.makes_regions else ("boundaries",)

    @property
    def least_confidence(self) -> float:
        return self.threshold or 0.0  # a map keeps every strength, to be scored at any threshold

    def tables(self, image: Subject) -> Tables:
        return Tables(("region",), None, self.filters)

    def tile_side(self, image: Image) -> int:
        return self.model.region_tile_side if self.makes_regions else self.model.method.tile_side

    def detect(self, image: Image, window: Window) -> Any:
        """Either result has the boundaries as `thinned`."""
        if self.makes_regions:
            return self.model.region_tile(image, window)
        return _Lines(self.model.detect(image, window=window).thinned)

    def find(
        self, image: Image, window: Window | None = None, corrections: Any = None
    ) -> Steps[Detections]:
        hierarchy = yield from self.model.hierarchy_steps(image)
        found = self.tables(image).kept(image, self._regions(hierarchy, corrections))
        return found if window is None else found.only(window.holds(found.points))

    def _regions(self, hierarchy: Any, corrections: Any) -> Detections:
        from boostviz.results.region_edits import corrected_regions

        found = hierarchy.regions(self.model.level)
        return found if corrections is None else corrected_regions(found, corrections.of_regions)

    def save_map(
        self,
        paths: Sequence[Path],
        image: Image,
        results: Iterator[Any] | None = None,
        also: Callable[[Window, Any], None] | None = None,
    ) -> Steps[None]:
        """Write the thinned strength in 16 bits to each path, as a PNG or a GeoTIFF.

        `also` is given each tile's result too.
        """
        from boostviz.boundaries.map_files import as_16_bits, save_boundary_map

        def take(window: Window, tile: Any) -> None:
            shown = tile.thinned >= self.least_confidence
            strength[window.slices] = as_16_bits(tile.thinned * shown)
            if also:
                also(window, tile)

        suffixes = [check_suffix(path, *RASTERS) for path in paths]
        with _scratch_array(image.shape, paths[0]) as strength:
            yield from self._collect(self.tiles(image), results, take)
            for path, suffix in zip(paths, suffixes, strict=True):
                if suffix == ".png":
                    save_boundary_map(path, strength[:])
                else:
                    save_raster(path, lambda part: strength[part.slices], image)

    def write(
        self, job: Job, images: Sequence[Image], results: Iterator[Any], staging: Path, out: Path
    ) -> Steps[list[PlaneRecord]]:
        tables, planes, unwritten = self.tables(images[0]), {}, list[str]()
        for image in images:
            name, huge = job.name_of(image), math.prod(image.shape) > MAX_PNG_AREA
            paths = [staging / "boundaries" / f"{name}.{'tif' if huge else 'png'}"]
            paths += [staging / "geotiff" / f"{name}.tif"] * ("geotiff" in self.formats)
            builder = None
            with optional_output(unwritten, job, "regions"):
                builder = self.model.hierarchy_builder(image) if self.makes_regions else None
            yield from self.save_map(paths, image, results, builder.add if builder else None)
            if builder:
                planes[image] = self._regions(builder.finish(), job.corrections_of(image))
        undivided = [image for image, found in planes.items() if len(found) == 1]
        if len(planes) == len(images):
            records = tables.write(job, planes, self.formats, staging, out)
        else:
            records = [tables.record(job.name, image) for image in images]
            records[0].unwritten = unwritten[:1]
        for image, record in zip(images, records, strict=True):
            record.flags = image_flags(self.model, image)
            if image in undivided:
                record.flags["confidence"] = _ONE_REGION
        return records


class _Lines(NamedTuple):
    thinned: np.ndarray


@contextmanager
def _scratch_array(shape: tuple[int, int], beside: Path) -> Iterator[Any]:
    """A uint16 array to fill. A large one is kept on the disk that `beside` is on."""
    if math.prod(shape) <= _LARGEST_IN_MEMORY:
        yield np.empty(shape, np.uint16)
        return
    import zarr

    beside.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".scratch-", dir=beside.parent) as folder:
        yield zarr.create_array(folder, shape=shape, chunks=(512, 512), dtype="uint16")
