"""A trained boundary detector."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from boostviz.boosting.loop import Progress, Steps, complete
from boostviz.boundaries.method import BoundaryMap, BoundaryMethod
from boostviz.boundaries.regions.basins import RegionTile, basin_reach, find_basins
from boostviz.boundaries.regions.hierarchy import Hierarchy, HierarchyBuilder, checked_level
from boostviz.boundaries.regions.merger import USUAL_LEVEL, Merger
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.method import Method
from boostviz.learning.model import Model, checked_threshold
from boostviz.learning.model_file import Stored, stored_number
from boostviz.learning.rescaling import boundaries_on, image_on
from boostviz.learning.scene import Scene
from boostviz.results.table import Detections
from boostviz.threads import parallel_map, thread_count
from boostviz.window import Window

MAX_REGION_PIXELS = 2**28

_THINNING_REACH = 6  # working pixels


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class BoundaryModel(Model):
    """A trained `Model` that traces boundaries, and closes them into regions.

    ```python
    model = boostviz.load_model("berkeley")
    lines = model.detect(image).thinned >= model.threshold
    regions = model.regions(image)
    ```
    """

    method: BoundaryMethod
    # Puts the borders between regions in order. Unless given, it goes by their strength alone.
    merger: Merger = None  # type: ignore[assignment]
    level: float = USUAL_LEVEL  # at which `regions` cuts the hierarchy

    def __post_init__(self) -> None:
        object.__setattr__(self, "merger", self.merger or Merger(self.threshold))

    @property
    def stages(self) -> int:
        """2 if the rounds read the boundaries that a first model finds, and otherwise 1."""
        return self.scorer.stages

    @property
    def projections(self) -> tuple[Any, ...]:
        """The SAVE projections of an `f3boost` model, cue by cue and best first."""
        return getattr(self.scorer, "projections", ())

    @property
    def region_tile_side(self) -> int:
        """Of the tiles for `region_tile`, which with their context are one tile for `detect`."""
        return self.method.tile_side - 2 * basin_reach(1)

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

    def regions(self, image: Any, level: float | None = None) -> Detections:
        """A table of an image's closed regions, at the model's own `level` unless one is given."""
        level = checked_level(self.level if level is None else level)
        return self.hierarchy(image).regions(level)

    def hierarchy(self, image: Any) -> Hierarchy:
        """The closed regions of an image at every level."""
        return complete(self.hierarchy_steps(self.as_image(image)))

    def hierarchy_steps(self, image: Image) -> Steps[Hierarchy]:
        """`hierarchy`, which reports after each tile."""
        builder = self.hierarchy_builder(image)
        tiles = Window.whole(image.shape).tiles(self.region_tile_side)
        for start in range(0, len(tiles), thread_count()):
            yield Progress("Finding regions", start / len(tiles))
            some = tiles[start : start + thread_count()]
            found = parallel_map(lambda window: self.region_tile(image, window), some)
            for window, tile in zip(some, found, strict=True):
                builder.add(window, tile)
        return builder.finish()

    def hierarchy_builder(self, image: Image) -> HierarchyBuilder:
        """Takes the `region_tile` of each tile of the image."""
        if math.prod(image.shape) > MAX_REGION_PIXELS:
            raise BoostvizError(
                f"{image}: it has over {MAX_REGION_PIXELS:,} pixels, the limit for regions. "
                "Cut it into parts, or ask only for its boundaries."
            )
        return HierarchyBuilder(image.shape, self.merger, self.grid(image).scale)

    def region_tile(self, image: Image, window: Window) -> RegionTile:
        """One tile's share of the work on a hierarchy. It may run on any thread or machine."""
        zoom = self.grid(image).scale
        context = window.grown(basin_reach(zoom)).overlap(Window.whole(image.shape))
        found = self.detect(image, window=context)
        return find_basins(found, self.matched(image), self.channels, context, window, zoom)

    def prefix(self, rounds: int) -> Self:
        earlier = super().prefix(rounds)
        if earlier is self:
            return self
        # What was learned of regions suits only the strengths of the last round.
        return replace(earlier, merger=Merger(earlier.threshold), level=USUAL_LEVEL)

    def with_readout(self, *, threshold: float | None = None, level: float | None = None) -> Self:
        """The same classifier with another threshold for boundaries, or level for regions."""
        model = super().with_readout(threshold=threshold)
        return model if level is None else replace(model, level=checked_level(level))

    def store(self) -> Stored:
        return {**super().store(), "regions": {"level": self.level, **self.merger.store()}}

    @classmethod
    def restore(cls, stored: Stored, method: Method) -> Self:
        model, regions = super().restore(stored, method), stored["regions"]
        if not regions:
            return model
        level = stored_number(regions["level"], 0, 1)
        return replace(model, merger=Merger.restore(regions), level=level)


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
