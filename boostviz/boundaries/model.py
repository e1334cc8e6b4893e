"""A trained boundary detector."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boostviz.boundaries.method import BoundaryMap, BoundaryMethod
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.learning.model import Model, checked_threshold
from boostviz.learning.rescaling import boundaries_on, image_on
from boostviz.learning.scene import Scene
from boostviz.threads import parallel_map, thread_count
from boostviz.window import Window

_THINNING_REACH = 6  # working pixels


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

    def takes(self, channels: int) -> bool:
        is_grey = (channels, self.channels) == (1, 3)
        return super().takes(channels) or (is_grey and self.method.takes_grey(self.scorer))

    def scene(self, image: Image, window: Window | None = None) -> Scene:
        # Boundary learners work on an image's own pixels, so they are given a resampled one.
        image, grid = self.matched(image), self.grid(image)
        scene = self.scorer.scene(image_on(grid, image), Grid(grid.shape), grid.cover(window))
        return replace(scene, grid=grid)

    def targets(
        self, scene: Scene, annotation: BoundaryAnnotation
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.method.targets(scene, boundaries_on(scene.grid, annotation))

    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        return self.method.map_of(scene, margins)

    def detect(
        self, image: Any, *, threshold: float | None = None, window: Window | None = None
    ) -> BoundaryMap:
        """The boundaries of an image, or of a window of it.

        `thinned` holds every strength, for scoring at all thresholds, unless `threshold` is
        given. The model's own choice is its attribute of that name.
        """
        image = self.matched(self.as_image(image))
        threshold = checked_threshold(threshold or 0)
        whole = Window.whole(image.shape)
        wanted = whole if window is None else window.overlap(whole)
        result = BoundaryMap(*np.empty((3, *wanted.shape), np.float32))
        zoom = self.grid(image).scale
        reach = math.ceil((self.method.readout_reach + _THINNING_REACH * (zoom != 1)) / zoom)

        def detect_tile(tile: Window) -> None:
            scene = self.scene(image, tile.grown(reach).overlap(whole))
            found = in_image_pixels(self.map_of(scene, self.margins(scene)), scene, tile)
            for part, out in zip(found, result, strict=True):
                out[tile.within(wanted).slices] = part

        tiles = wanted.tiles(int(self.method.tile_side / max(1, zoom)))
        # Few tiles each use every thread in turn; many take a thread each.
        if len(tiles) < 2 * thread_count():
            for tile in tiles:
                detect_tile(tile)
        else:
            parallel_map(detect_tile, tiles)
        if threshold:
            result.thinned[result.thinned < threshold] = 0
        return result


def in_image_pixels(found: BoundaryMap, scene: Scene, window: Window) -> BoundaryMap:
    """A window of the image, from the map of a scene that covers it."""
    grid = scene.grid
    if grid.scale == 1:
        return BoundaryMap(*(part[window.within(scene.window).slices] for part in found))
    from skimage.morphology import thin

    source = grid.source(scene.window)
    rows, columns = (
        np.clip((np.arange(*source[axis::2]) + 0.5) // grid.spacing[axis] - start, 0, length - 1)
        for axis, (start, length) in enumerate(zip(scene.window.origin, scene.shape, strict=True))
    )
    nearest = np.ix_(rows.astype(int), columns.astype(int))
    strength, orientation, thinned = (part[nearest] for part in found)
    if grid.scale < 1:  # enlarged lines are thick
        thinned *= thin(thinned > 0, math.ceil(1 / grid.scale) + 1)
    else:  # shrunken ones have gaps
        crests = np.argwhere(found.thinned) + scene.window.origin
        places = np.rint(grid.to_image(crests)).astype(int)
        np.maximum.at(thinned, tuple((places - source.origin).T), found.thinned[found.thinned > 0])
    parts = np.maximum(strength, thinned), orientation, thinned
    return BoundaryMap(*(part[window.within(source).slices] for part in parts))
