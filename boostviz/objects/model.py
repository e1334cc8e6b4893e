"""A trained object detector."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import class_key, of_classes
from boostviz.data.image import Image
from boostviz.data.image.volume import Volume
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.method import Method
from boostviz.learning.model import Model, checked_threshold
from boostviz.learning.model_file import Stored
from boostviz.learning.rescaling import zoom_to
from boostviz.learning.scene import Scene
from boostviz.objects import locators
from boostviz.objects.confidence_map import ConfidenceMap, locate_on_levels
from boostviz.objects.labels import ImageLabels
from boostviz.objects.locators import Locator
from boostviz.objects.method import ObjectMethod
from boostviz.objects.outlines.boosted import BoostedOutliner
from boostviz.objects.outlines.claims import bearing_on, context_for
from boostviz.objects.outlines.guess import GuessingOutliner
from boostviz.objects.outlines.outliner import Outliner, sizes_of
from boostviz.objects.settings import MAX_SIZE, MIN_SIZE, ObjectSettings
from boostviz.objects.size_levels import RIVALRY
from boostviz.results.table import Detections
from boostviz.threads import parallel_map, shares
from boostviz.volumes.detection import detect_in_volume
from boostviz.window import Window

# In working pixels: features are made a tile at a time, and points found a block at a time.
_TILE, _BLOCK = 640, 3072
_THINNEST_STRIP = 96
_PREDICTOR_REACH = 5  # it may look so far round a pixel, to decide whether to score it


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ObjectModel(Model):
    """A trained `Model` that finds objects, with their classes and outlines if it learned those.

    ```python
    found = model.detect(image)
    print(len(found), found.points, found.confidence)
    ```
    """

    settings: ObjectSettings
    method: ObjectMethod
    locator: Locator
    mark_confidences: tuple[float, ...] = ()
    outliner: Outliner | None = None  # with one, `detect` fills the `outline` column
    sought: tuple[str, ...] = ()  # its classes, if it is a part of a model that has more
    rivals_stay: bool = False  # whether it gives an object's peak on every level of its pyramid

    @property
    def thresholds(self) -> dict[str, float]:
        return {self.settings.class_name: self.threshold}

    def known_class(self, name: str) -> str:
        """The model's own spelling of a class's name. A class that it lacks is an error."""
        for own in self.class_names:
            if class_key(own) == class_key(name):
                return own
        known = ", ".join(self.class_names)
        raise BoostvizError(f"The model has no class {name}. Choose from {known}.")

    def of_class(self, name: str) -> "ObjectModel":
        """The model of one class, with that class's size, threshold, rounds and accuracy."""
        self.known_class(name)
        return self

    def finder_of(self, name: str) -> "ObjectModel":
        """The model that finds this class's objects, perhaps along with those of other classes."""
        return self.of_class(name)

    def with_thresholds(self, thresholds: Mapping[str, float]) -> Self:
        """With other thresholds for the classes that are named."""
        chosen = {self.known_class(name): threshold for name, threshold in thresholds.items()}
        return self.with_readout(threshold=chosen.get(self.settings.class_name))

    def with_class_names(self, renamed: Mapping[str, str]) -> Self:
        """With new names for some classes. Names that it does not have are passed over."""
        name = self.settings.class_name
        return replace(self, settings=self.settings.changed(class_name=renamed.get(name, name)))

    def is_accepted(self, found: Detections) -> np.ndarray:
        """Which rows reach their class's threshold."""
        thresholds, names = self.thresholds, found.columns.get("class", [""] * len(found))
        return found.confidence >= [thresholds.get(name, self.threshold) for name in names]

    def accepted(self, found: Detections) -> Detections:
        """The rows that reach their class's threshold."""
        return found.select(self.is_accepted(found))

    def own_marks(self, annotation: ObjectAnnotation) -> ObjectAnnotation:
        """Without the marks of the classes that other parts of a larger model find."""
        return of_classes(annotation, self.sought) if self.sought else annotation

    @property
    def marks_found(self) -> tuple[int, int]:
        """How many of the marked objects it finds, and of how many; (0, 0) if that is unknown.

        It learned from them and false alarms are not counted, so this is no accuracy.
        """
        found = sum(0 < mark >= self.threshold for mark in self.mark_confidences)
        return found, len(self.mark_confidences)

    @property
    def size(self) -> float:
        """The objects' length in the training images' pixels."""
        return self.method.size

    def size_in(self, image: Image) -> float:
        """The objects' length in this image, going by its pixel size if it has one."""
        return self.size / zoom_to(self.pixel_size, image)

    def grid(self, image: Image, size: float | None = None) -> Grid:
        size = self.size_in(image) if size is None else size
        if not MIN_SIZE <= size <= MAX_SIZE:
            raise BoostvizError(
                f"{image}: objects would be {size:.3g} pixels long in it. "
                f"Give a size from {MIN_SIZE:g} to {MAX_SIZE:g}."
            )
        return Grid(image.shape, self.method.scale * (self.size / size))

    def detect(
        self,
        image: Any,
        *,
        threshold: float | None = None,
        window: Window | None = None,
        size: float | None = None,
        weakest: float | None = None,
    ) -> Detections:
        """The objects in an image, volume, array or file, best first.

        `size` is the objects' length in this image, if its resolution is another. `weakest` adds
        the candidates from that confidence up to the threshold, which get no outline.
        """
        image = self.as_subject(image)
        if isinstance(image, Volume):
            return detect_in_volume(self, image, threshold, window, size, weakest)
        threshold = self.threshold if threshold is None else checked_threshold(threshold)
        lowest = threshold if weakest is None else min(weakest, threshold)
        if not self.outliner:
            return self._find(image, lowest, window, size)
        size = size or self.size_in(image)
        context = self.outline_context(size)
        # Objects outside the window may take pixels from those in it.
        found = self._find(image, lowest, window and window.grown(context), size)
        counted = found.above(threshold)
        if window:
            points, sizes = counted.points, sizes_of(counted, size)
            counted = counted.select(bearing_on(window.holds(points), points, sizes))
        are_single = self.locator.kind != "mass"  # which puts several points on a pile of objects
        outlined = self.outliner.outline(self.matched(image), counted, size, detecting=are_single)
        found = Detections.concatenate([outlined, found.select(found.confidence < threshold)])
        return found if window is None else found.select(window.holds(found.points))

    def outline_context(self, size: float) -> int:
        """How far away an object can affect another's outline, where the usual is `size` long."""
        # An object's own size is rounded to a tenth, and is at most that of the top level.
        return context_for(size * self.method.sizes[-1] / self.size + 0.1)

    def with_outlines(self) -> Self:
        """A model whose `detect` gives outlines: those it learned, or else best guesses."""
        return self if self.outliner else replace(self, outliner=GuessingOutliner())

    def outlined(self, image: Any, found: Detections, detecting: bool = False) -> Detections:
        """The same rows, each with a learned or else a guessed outline round its point.

        With `detecting`, rows that repeat a better one's outline go, as they do in `detect`.
        """
        image, outliner = self.as_image(image), self.outliner or GuessingOutliner()
        return outliner.outline(self.matched(image), found, self.size_in(image), detecting)

    def _find(
        self, image: Image, threshold: float, window: Window | None, size: float | None
    ) -> Detections:
        grids = self._grids(image, size)
        finest, length, found = grids[0], self.method.working_size, []
        image = self.matched(image)
        for block in finest.cover(window).grown(1).overlap(finest.whole).tiles(_BLOCK):
            levels = self._levels(image, grids, block, locators.reach(self.locator, length))
            points = locate_on_levels(levels, self.locator, length, threshold, self.rivals_stay)
            found.append(points.select(block.holds(finest.to_grid(points.points))))
        points = Detections.concatenate(found)
        return points if window is None else points.select(window.holds(points.points))

    def confidence_map(self, image: Any, window: Window | None = None) -> ConfidenceMap:
        """An image of confidence from 0 to 1, whose peaks become the detections."""
        image = self.matched(self.as_image(image))
        grid = self.grid(image)
        if len(self.method.sizes) == 1:
            return self._map(image, grid, grid.cover(window))
        levels = [self._map(image, level, level.cover(window)) for level in self._grids(image)]
        return ConfidenceMap.of_levels(levels, grid, grid.cover(window))

    def map_of(self, scene: Scene, margins: np.ndarray) -> ConfidenceMap:
        return ConfidenceMap(self.confidence(scene, margins), scene.grid, scene.window)

    def locate(self, confidence_map: ConfidenceMap, threshold: float | None = None) -> Detections:
        floor = self.threshold if threshold is None else checked_threshold(threshold)
        return confidence_map.locate(self.locator, self.method.working_size, floor)

    def with_readout(self, locator: Locator | None = None, threshold: float | None = None) -> Self:
        """The same classifier with another locator or threshold."""
        model = super().with_readout(threshold=threshold)
        if locator is None or locator == self.locator:
            return model
        return replace(model, locator=locator, held_out=None, mark_confidences=())

    def mask(self, image: Any, window: Window | None = None) -> np.ndarray:
        """Bool (h, w) in image pixels: where the confidence reaches the threshold."""
        image = self.as_image(image)
        window = window or Window.whole(image.shape)
        mapped = self.confidence_map(image, window.grown(math.ceil(self.size_in(image))))
        return mapped.resampled(Grid(image.shape), window) >= max(self.threshold, 1e-6)

    def targets(self, scene: Scene, annotation: ObjectAnnotation) -> tuple[np.ndarray, np.ndarray]:
        size = self.method.working_size / scene.grid.scale  # in this image
        marks = ImageLabels.of(
            self.own_marks(annotation), size, self.settings.confusers == "ignore"
        )
        positive, negative = self.method.targets(scene, marks)
        return positive * scene.valid, negative * scene.valid

    def store(self) -> Stored:
        return {**super().store(), "outliner": self.outliner and self.outliner.store()}

    @classmethod
    def restore(cls, stored: Stored, method: Method) -> Self:
        model = super().restore(stored, method)
        learned = stored["outliner"]
        outliner = BoostedOutliner.restore(learned, model.channels) if learned else None
        return replace(model, outliner=outliner)

    @cached_property
    def _predict(self) -> Callable[[Scene], np.ndarray]:
        return self.method.predictor(self.scorer, self.rounds)

    def _grids(self, image: Image, size: float | None = None) -> list[Grid]:
        self.grid(image, size)  # refuses an absurd size
        return self.method.grids(image, size or self.size_in(image))

    def _levels(
        self, image: Image, grids: Sequence[Grid], block: Window, context: int
    ) -> list[ConfidenceMap]:
        """Each level's map of a block of the finest grid, and of all that bears on its points."""
        windows = [block]
        if len(grids) > 1:
            largest = self.method.working_size / grids[-1].scale
            source = grids[0].source(block).grown(math.ceil(2 * RIVALRY * largest) + 1)
            windows = [grid.cover(source) for grid in grids]
        return [
            self._map(image, grid, window.grown(context).overlap(grid.whole))
            for grid, window in zip(grids, windows, strict=True)
        ]

    def _map(self, image: Image, grid: Grid, window: Window) -> ConfidenceMap:
        """The image is a `matched` one."""
        values, predict = np.empty(window.shape, np.float32), self._predict
        tiles = window.tiles(_TILE)
        if len(tiles) == 1:  # strips, so that every thread has features to make
            strips = shares(window.shape[0], least=_THINNEST_STRIP)
            top = window.top
            tiles = [window._replace(top=top + s.start, bottom=top + s.stop) for s in strips]
        # Scenes of one shape share their table of offsets, which is as large as a cache.
        largest = np.max([tile.shape for tile in tiles] or [(0, 0)], axis=0)
        shape = np.minimum(largest + 2 * _PREDICTOR_REACH, grid.shape)

        def fill(tile: Window) -> None:
            first = np.subtract(tile.origin, _PREDICTOR_REACH).clip(0, grid.shape - shape)
            outer = Window(*first.tolist(), *(first + shape).tolist())
            confidence = predict(self.scorer.scene(image, grid, outer))
            values[tile.within(window).slices] = confidence[tile.within(outer).slices]

        parallel_map(fill, tiles)
        return ConfidenceMap(values, grid, window)
