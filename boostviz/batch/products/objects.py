"""What a batch makes with an object model: tables of objects, and masks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from boostviz.batch.jobs import Corrected, Job
from boostviz.batch.products.base import RASTERS, Product
from boostviz.batch.tables import Tables, optional_output
from boostviz.boosting.loop import Steps
from boostviz.compiled import compile_ahead
from boostviz.data.annotations.masks import aligned_windows, new_mask
from boostviz.data.exports import save_raster
from boostviz.data.image import Image
from boostviz.data.image.volume import Volume, gather_volumes, may_be_volume
from boostviz.errors import BoostvizError
from boostviz.inspection.counts import apply_corrections
from boostviz.inspection.flags import confidence_flags, image_flags
from boostviz.inspection.volume_counts import correct_volume
from boostviz.results.columns import Subject, planes_of
from boostviz.results.record import WEAKEST, PlaneRecord, save_candidates
from boostviz.results.table import Detections
from boostviz.results.writers import check_suffix
from boostviz.volumes.detection import check_volume, find_sections, objects_of, thickness_in
from boostviz.window import Window

if TYPE_CHECKING:
    from boostviz.objects.model import ObjectModel

WORKING_TILE = 1536  # in the model's own pixels
_LARGEST_TILE = 4096


@dataclass(frozen=True)
class ObjectProduct(Product):
    model: "ObjectModel"

    def __post_init__(self) -> None:
        if self.level is not None:
            raise BoostvizError("A level is for a boundary model's regions. Leave it out.")
        model = self.model
        if self.threshold is not None:
            model = model.with_readout(threshold=self.threshold)
        model = model.with_outlines() if self.outlines or "labels" in self.formats else model
        object.__setattr__(self, "model", model)
        if model.outliner:
            compile_ahead("outlines")
        model.settings.changed(size=self.size)
        if self.size and "geotiff" in self.formats:
            raise BoostvizError("A GeoTIFF of objects is made at the model's size. Give no size.")

    @property
    def folders(self) -> tuple[str, ...]:
        return ("points",)

    @property
    def least_confidence(self) -> float:
        return min(self.class_thresholds.values(), default=self.model.threshold)

    def size_in(self, image: Subject) -> float:
        return self.size or self.model.size_in(planes_of(image)[0])

    def tables(self, image: Subject) -> Tables:
        names, channels = tuple(self.model.class_names), self.model.channels
        return Tables(names, self.size_in(image), self.filters, channels)

    def tile_side(self, image: Image) -> int:
        # Outlines need a wide rim round each tile, which is a smaller share of a larger one.
        side = WORKING_TILE * (1.6 if self.model.outliner else 1)
        return int(min(side / self.model.grid(image, self.size).scale, _LARGEST_TILE))

    def open(self, job: Job) -> Sequence[Subject]:
        planes = self.model.load_planes(job.source, self.stack or job.stack)
        if may_be_volume(planes):
            raise BoostvizError(
                f"{job.source}: does not say whether its {len(planes)} pages are depth or time. "
                "Add --stack volume to count each object once, or --stack planes for each page."
            )
        if planes[0].volume:
            check_volume(planes[0].volume)
        return gather_volumes(planes)

    @cached_property
    def _outlining(self) -> "ObjectModel":
        return self.model.with_outlines()

    def detect(self, image: Image, window: Window) -> Detections:
        if image.volume:
            return find_sections(self._outlining, image, window, self.size)
        return self.model.detect(image, window=window, size=self.size, weakest=WEAKEST)

    def candidates(
        self, image: Subject, window: Window | None = None, results: Iterator[Any] | None = None
    ) -> Steps[Detections]:
        """The detections in an image or a window of it, with those under the threshold."""
        parts: list[Detections] = []
        if isinstance(image, Volume):
            found = objects_of(
                self.model, image, (yield from self._sections(image, results)), self.size
            )
            return found if window is None else found.select(window.holds(found.points))
        yield from self._collect(self.tiles(image, window), results, lambda _, x: parts.append(x))
        return Detections.concatenate(parts)

    def _sections(self, volume: Volume, results: Iterator[Any] | None) -> Steps[Detections]:
        parts: list[Detections] = []
        rows = 0
        for progress in self._collect(self.tiles(volume), results, lambda _, x: parts.append(x)):
            rows += len(parts[-1])
            check_volume(volume, rows)
            yield progress
        return Detections.concatenate(parts)

    def find(
        self, image: Subject, window: Window | None = None, corrections: Corrected = None
    ) -> Steps[Detections]:
        found = self.counted(image, (yield from self.candidates(image, window)), corrections)
        return self.tables(image).kept(image, found)

    def counted(self, image: Subject, candidates: Detections, corrections: Corrected) -> Detections:
        """The candidates that reach their class's threshold, with any corrections applied."""
        found = self.model.accepted(candidates)
        if corrections is None:
            return found
        if isinstance(corrections, list):
            thickness = thickness_in(self.model, cast(Volume, image))
            return correct_volume(found, corrections, self.size_in(image), thickness)
        outlined = partial(self.model.outlined, image)
        return apply_corrections(found, corrections, self.size_in(image), outlined)

    def flags(self, image: Subject, candidates: Detections) -> dict[str, str]:
        """A sentence for each way in which the image is unlike those that the model knows."""
        zoom = self.model.size_in(planes_of(image)[0]) / self.size_in(image)
        return image_flags(self.model, image, zoom) | confidence_flags(self.model, candidates)

    def save_mask(
        self, path: Path, image: Subject, candidates: Detections, corrections: Corrected
    ) -> None:
        """Write the pixels of the objects that count."""
        found = self.counted(_flat(image), candidates, corrections)
        self._save_mask(path, image, candidates, self.tables(image).kept(image, found))

    def _save_mask(
        self, path: Path, image: Subject, candidates: Detections, kept: Detections
    ) -> None:
        """Without outlines, an object's pixels are those whose confidence reaches the threshold."""
        from boostviz.data.annotation_files.mask_files import save_mask
        from boostviz.results.labels import LabelPainter
        from boostviz.results.masks import correct_mask

        image = _flat(image)
        size, detected = self.size_in(image), self.model.accepted(candidates)
        painter = kept.outlines is not None and LabelPainter(kept.as_arrays(), image, size)

        def part(window: Window) -> np.ndarray:
            if painter:
                return painter.tile(0, window) > 0
            return correct_mask(self.model.mask(image, window), window, detected, kept, size)

        if check_suffix(path, *RASTERS) != ".png":
            return save_raster(path, part, image)
        mask = new_mask(image.shape)
        for window in aligned_windows(image.shape, _LARGEST_TILE):
            mask[window.slices] = part(window)
        return save_mask(path, mask, complete=False, predicted=True)

    def write(
        self, job: Job, images: Sequence[Subject], results: Iterator[Any], staging: Path, out: Path
    ) -> Steps[list[PlaneRecord]]:
        candidates, planes = {}, {}
        for image in images:
            candidates[image.frame] = weak = yield from self.candidates(image, results=results)
            planes[image] = self.counted(image, weak, job.corrections_of(image))
        unfiltered = dict(planes)
        records = self.tables(images[0]).write(job, planes, self.formats, staging, out)
        left = {
            i.frame: _less_filtered(candidates[i.frame], unfiltered[i], planes[i]) for i in images
        }
        save_candidates(out, job.name, left)
        for image, record in zip(planes, records, strict=True):
            record.flags = self.flags(image, candidates[image.frame])
        for image, found in planes.items() if "geotiff" in self.formats else ():
            with optional_output(records[0].unwritten, job, "geotiff"):
                path = staging / "geotiff" / f"{job.name_of(image)}.tif"
                self._save_mask(path, image, candidates[image.frame], found)
        return records


def _less_filtered(candidates: Detections, before: Detections, after: Detections) -> Detections:
    """The candidates without those that were counted before the filters, and not after them."""
    if len(before) == len(after):
        return candidates
    places, *counted = (found.points @ (1, 1j) for found in (candidates, before, after))
    return candidates.select(~np.isin(places, np.setdiff1d(*counted)))


def _flat(image: Subject) -> Image:
    if isinstance(image, Volume):
        raise BoostvizError(f"{image}: is a volume, which a flat mask cannot show. Write labels.")
    return image
