"""For each task: how an image is cut into tiles, and how their results become files."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from boostviz.batch.jobs import Job
from boostviz.batch.ledger import Counts, Ledger
from boostviz.batch.options import BatchOptions, Count, Edits
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.exports import save_raster
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.inspection.counts import apply_corrections
from boostviz.results.table import Detections
from boostviz.results.writers import write_objects
from boostviz.window import Window

if TYPE_CHECKING:
    from boostviz.boundaries.model import BoundaryModel
    from boostviz.objects.model import ObjectModel

MAX_PNG_AREA = 2**26  # a larger boundary map is written as a tiled TIFF
WORKING_TILE = 1536  # in the model's own pixels
_LARGEST_TILE = 4096
_OWN_HEADERS = (b"x,y,confidence", b"x,y,confidence,frame")


def _plane_name(job: Job, image: Image) -> str:
    return job.name if image.frame is None else f"{job.name}.frame{image.frame:04}"


@dataclass(frozen=True)
class PointProduct:
    model: "ObjectModel"
    options: BatchOptions

    def check_options(self) -> None:
        self.model.with_readout(threshold=self.options.threshold)
        self.model.settings.changed(size=self.options.size)
        if self.options.size and "geotiff" in self.options.formats:
            raise BoostvizError("A GeoTIFF of objects is made at the model's size. Give no size.")

    def check_output(self, job: Job, ledger: Ledger) -> None:
        path = ledger.out / "points" / f"{job.name}.csv"
        if path.is_file() and not ledger.wrote(job, path):
            with path.open("rb") as file:
                if file.readline(64).strip() not in _OWN_HEADERS:
                    raise BoostvizError(
                        f"{path}: holds points that detection did not write, and would be "
                        "overwritten. Choose another output folder."
                    )

    def tiles(self, image: Image) -> list[Window]:
        side = WORKING_TILE / self.model.grid(image, self.options.size).scale
        return Window.whole(image.shape).tiles(int(min(side, _LARGEST_TILE)))

    def detect(self, image: Image, window: Window) -> Detections:
        threshold, size = self.options.threshold, self.options.size
        return self.model.detect(image, threshold=threshold, window=window, size=size)

    def writer(self, job: Job, out: Path) -> "_PointWriter":
        return _PointWriter(self.model, self.options, job, out)


@dataclass
class _PointWriter:
    model: "ObjectModel"
    options: BatchOptions
    job: Job
    out: Path
    parts: dict[Image, list[Detections]] = field(default_factory=dict)

    def add(self, image: Image, window: Window, result: Detections) -> None:
        self.parts.setdefault(image, []).append(result)

    def finish(self) -> Counts:
        model = self.model.with_readout(threshold=self.options.threshold)
        found = {image: Detections.concatenate(parts) for image, parts in self.parts.items()}
        size = self.options.size or model.size_in(next(iter(found)))
        planes, counts = zip(
            *(self._corrected(*plane, size) for plane in found.items()), strict=True
        )
        for folder, suffix in (("points", "csv"), ("coco", "json"), ("geojson", "geojson")):
            if folder in ("points", *self.options.formats):
                path = self.out / folder / f"{self.job.name}.{suffix}"
                write_objects(path, planes, size=size, class_name=model.settings.class_name)
        for image in found if "geotiff" in self.options.formats else ():
            path = self.out / "geotiff" / f"{_plane_name(self.job, image)}.tif"
            save_raster(path, partial(model.mask, image), image)
        return list(counts)

    def _corrected(self, image: Image, found: Detections, size: float) -> tuple[Any, Count]:
        if not self.job.corrections:
            return (image, found.as_dict()), Count(image.frame, len(found))
        shown = apply_corrections(found, self.job.corrections.get(image.frame, Corrections()), size)
        edits = Edits(*map(shown.tally().__getitem__, Edits._fields))
        plane = image, shown.as_dict()
        return plane, Count(image.frame, len(shown), edits)


@dataclass(frozen=True)
class BoundaryProduct:
    model: "BoundaryModel"
    options: BatchOptions

    def check_options(self) -> None:
        if self.options.size or set(self.options.formats) - {"geotiff"}:
            raise BoostvizError("A size, COCO and GeoJSON are for objects. Leave them out.")
        if not 0 <= (self.options.threshold or 0) <= 1:
            raise BoostvizError(f"The threshold is {self.options.threshold}. Give 0 to 1.")

    def check_output(self, job: Job, ledger: Ledger) -> None:
        if job.source.resolve() == (ledger.out / "boundaries" / f"{job.name}.png").resolve():
            raise BoostvizError(f"{job.source}: would be overwritten. Choose another output.")

    def tiles(self, image: Image) -> list[Window]:
        return Window.whole(image.shape).tiles(self.model.tile_side)

    def detect(self, image: Image, window: Window) -> np.ndarray:
        return self.model.detect(image, threshold=self.options.threshold, window=window).thinned

    def writer(self, job: Job, out: Path) -> "_MapWriter":
        return _MapWriter(self.options, job, out)


@dataclass
class _MapWriter:
    """Holds one plane's map at a time. Its tiles come row by row."""

    options: BatchOptions
    job: Job
    out: Path
    counts: Counts = field(default_factory=list)
    strength: Any = None

    def add(self, image: Image, window: Window, result: np.ndarray) -> None:
        from boostviz.boundaries.map_files import save_boundary_map

        huge = Window.whole(image.shape).area > MAX_PNG_AREA
        if window.origin == (0, 0):
            self.strength = _on_disk(image, self.out) if huge else np.empty(image.shape, np.float32)
        self.strength[window.slices] = result
        if (window.bottom, window.right) == image.shape:
            name, levels = _plane_name(self.job, image), partial(_as_16_bits, self.strength)
            if huge:
                save_raster(self.out / "boundaries" / f"{name}.tif", levels, image)
            else:
                save_boundary_map(self.out / "boundaries" / f"{name}.png", self.strength)
            if "geotiff" in self.options.formats:
                save_raster(self.out / "geotiff" / f"{name}.tif", levels, image)
            self.counts.append(Count(image.frame))

    def finish(self) -> Counts:
        return self.counts


def _on_disk(image: Image, out: Path) -> Any:
    import zarr

    layout: dict[str, Any] = {"shape": image.shape, "chunks": (512, 512), "dtype": "float32"}
    return zarr.create_array(out / ".scratch", overwrite=True, **layout)


def _as_16_bits(strength: Any, window: Window) -> np.ndarray:
    return np.rint(strength[window.slices] * 65535).astype(np.uint16)
