"""A trained boundary detector."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boostviz.boundaries.method import BoundaryMap, BoundaryMethod
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import Image, as_image
from boostviz.learning.model import Model, checked_threshold
from boostviz.learning.scene import Scene
from boostviz.threads import parallel_map, thread_count
from boostviz.window import Window


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class BoundaryModel(Model):
    method: BoundaryMethod

    @property
    def stages(self) -> int:
        """2 if the rounds read the boundaries that a first model finds, and otherwise 1."""
        return self.scorer.stages

    @property
    def projections(self) -> tuple[Any, ...]:
        """The SAVE projections of an `f3boost` model, cue by cue and best first."""
        return getattr(self.scorer, "projections", ())

    def check_channels(self, image: Image) -> Image:
        image = image.with_channels(self.channels)
        if (image.channels, self.channels) == (1, 3) and self.method.takes_grey(self.scorer):
            return image
        return super().check_channels(image)

    def targets(
        self, scene: Scene, annotation: BoundaryAnnotation
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.method.targets(scene, annotation)

    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        return self.method.map_of(scene, margins)

    def detect(
        self, image: Any, *, threshold: float | None = None, window: Window | None = None
    ) -> BoundaryMap:
        """The boundaries of an image, or of a window of it.

        `thinned` holds every strength, for scoring at all thresholds, unless `threshold` is
        given. The model's own choice is its attribute of that name.
        """
        image = self.check_channels(as_image(image))
        threshold = checked_threshold(threshold or 0)
        whole = Window.whole(image.shape)
        wanted = whole if window is None else window.overlap(whole)
        result = BoundaryMap(*np.empty((3, *wanted.shape), np.float32))

        def detect_tile(tile: Window) -> None:
            context = tile.grown(self.method.readout_reach).overlap(whole)
            scene = self.scorer.scene(image, self.grid(image), context)
            for part, out in zip(self.map_of(scene, self.margins(scene)), result, strict=True):
                out[tile.within(wanted).slices] = part[tile.within(context).slices]

        tiles = wanted.tiles(self.method.tile_side)
        # Few tiles each use every thread in turn; many take a thread each.
        if len(tiles) < 2 * thread_count():
            for tile in tiles:
                detect_tile(tile)
        else:
            parallel_map(detect_tile, tiles)
        if threshold:
            result.thinned[result.thinned < threshold] = 0
        return result
