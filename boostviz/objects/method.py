"""What a learner of objects adds to `Method`: the objects' size, and a locator."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from boostviz.boosting.loop import Parts, Round, Steps
from boostviz.data.annotations import Label
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.method import Method, Readout
from boostviz.learning.scene import Scene, Scorer
from boostviz.objects.labels import POINT_CORE, POINT_EXTENT, ImageLabels
from boostviz.objects.locators import CANDIDATES, Locator
from boostviz.objects.settings import ObjectSettings


class Marked(NamedTuple):
    """An image with its marks, and its place among the training examples."""

    example: int
    image: Image
    marks: ImageLabels


class ObjectReadout(Readout):
    locator: Locator
    # Where no labels could be held out: the confidence at each of the marked objects.
    mark_confidences: tuple[float, ...] = ()

    def in_words(self) -> dict[str, str]:
        locator = f"{self.locator.kind.upper()} {self.locator.width:g}"
        return {**super().in_words(), "locator": locator}


class ObjectMethod(Method):
    """The base class of a learner of objects. Write `prepare` and `restore`, then register it.

    It learns an image of confidence, whose peaks become objects `settings.size` pixels long.
    """

    settings: ObjectSettings

    score_name = "AP"  # or "AROC": what the locator is chosen to maximise
    # How far, in log odds, good thresholds lie from `threshold`.
    threshold_spread: ClassVar[float] = math.inf
    needs_background: ClassVar[bool] = True

    def __init__(self, settings: ObjectSettings) -> None:
        if settings.size is None:
            raise ValueError("the object size is missing")
        self.settings, self.size = settings, settings.size

    @abstractmethod
    def prepare(
        self, runs: Sequence[Sequence[Marked]], cache: FeatureCache
    ) -> Steps[tuple[Scorer, list[Parts]]]: ...

    @property
    def working_size(self) -> float:
        return self.size * self.scale

    @property
    def sizes(self) -> tuple[float, ...]:
        """The objects' length on each level of the pyramid that is searched, ascending."""
        return (self.size,)

    def grids(self, image: Image, size: float | None = None) -> list[Grid]:
        """One for each of `sizes`, in an image whose usual objects are `size` long."""
        scale = self.scale * (self.size / (size or self.size))
        return [Grid(image.shape, scale * (self.size / level)) for level in self.sizes]

    @property
    def locators(self) -> Sequence[Locator]:
        """Those to tune over. The first is used unless held-out data clearly prefers another."""
        return CANDIDATES

    @property
    def searches_whole_grid(self) -> bool:
        """Whether the locator and the rounds are simply those of the best held-out score."""
        return False

    @property
    def readout(self) -> ObjectReadout:
        return ObjectReadout(threshold=self.threshold, locator=self.locators[0])

    def first_readout(self, marked: Sequence[Marked], rounds: Sequence[Round]) -> ObjectReadout:
        """The one for these images when none of their labels can be held out."""
        return self.readout

    def targets(self, scene: Scene, marks: ImageLabels) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each object is positive, and background away from them is negative."""
        where = scene.grid, scene.window
        distance = marks.distances(marks.centres, *where)
        positive = marks.hide(distance <= POINT_CORE, *where)
        negative = (distance > POINT_EXTENT) & (marks.label_image(*where) >= Label.BACKGROUND)
        return positive.astype(np.float32), negative.astype(np.float32)

    def settle(self, marked: list[Marked], cache: FeatureCache) -> Steps[list[Marked]]:
        """A chance to improve the labels from the images, before any are held out.

        It may also fill in settings that were left to the marks.
        """
        yield from ()
        return marked
