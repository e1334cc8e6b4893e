"""A trained boundary detector."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from boostviz.boosting.losses import bag_logit, sigmoid
from boostviz.boundaries import suppression
from boostviz.boundaries.settings import BoundarySettings
from boostviz.data.image import Image, as_image
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.model import Model, checked_threshold
from boostviz.learning.scene import Scene
from boostviz.threads import parallel_map, thread_count
from boostviz.window import Window


class BoundaryMap(NamedTuple):
    """Three float32 (h, w) images."""

    strength: np.ndarray  # 0 to 1
    orientation: np.ndarray  # along the boundary, 0 to pi from +x towards +y
    thinned: np.ndarray  # the strength where it survives non-maximum suppression, else 0


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class BoundaryModel(Model):
    """A preset adds its `loss`, its `targets` and its `map_of`."""

    settings: BoundarySettings
    scorer: ForestScorer

    tile_side: ClassVar[int] = 1024
    readout_reach: ClassVar[int] = suppression.REACH

    @property
    def takes_grey(self) -> bool:
        """Whether a grey image will do, as a colour image with no colour in it."""
        return self.channels == 3

    def check_channels(self, image: Image) -> Image:
        image = image.with_channels(self.channels)
        return image if image.channels == 1 and self.takes_grey else super().check_channels(image)

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        confidence = np.zeros(scene.shape, np.float32)
        confidence[scene.valid] = sigmoid(bag_logit(margins[scene.valid]))
        return confidence

    @abstractmethod
    def map_of(self, scene: Scene, margins: np.ndarray) -> BoundaryMap:
        """The read-out, looking at most `readout_reach` pixels away."""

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
            context = tile.grown(self.readout_reach).overlap(whole)
            scene = self.scorer.scene(image, self.grid(image), context)
            margins = np.float32(self.scorer.bias) + scene.respond(self.rounds)
            for part, out in zip(self.map_of(scene, margins), result, strict=True):
                out[tile.within(wanted).slices] = part[tile.within(context).slices]

        tiles = wanted.tiles(self.tile_side)
        # Few tiles each use every thread in turn; many take a thread each.
        if len(tiles) < 2 * thread_count():
            for tile in tiles:
                detect_tile(tile)
        else:
            parallel_map(detect_tile, tiles)
        if threshold:
            result.thinned[result.thinned < threshold] = 0
        return result
