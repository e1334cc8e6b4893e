"""The channels of a one-stage model: local cues, scored on the ridges of the gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from boostviz.boundaries.matching import match_levels
from boostviz.boundaries.method import BoundaryMap, thinned_map
from boostviz.boundaries.ridges.cues import REACH, Cue, LocalCues, local_cues
from boostviz.boundaries.ridges.gradients import TURNS
from boostviz.boundaries.ridges.planes import draw_planes
from boostviz.boundaries.ridges.table import channels_of
from boostviz.boundaries.ridges.tones import to_tones
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import Image
from boostviz.features.filters import blur
from boostviz.features.pyramid import surroundings
from boostviz.features.reads import Channel, Field
from boostviz.features.resample import Grid
from boostviz.learning.model_file import Stored
from boostviz.threads import parallel_map
from boostviz.window import Window

SPREAD = 1.5  # pixels by which ridges are blurred into an image of strength


@dataclass(frozen=True, eq=False)
class RidgeField(Field):
    """A field whose `valid` pixels are ridges."""

    known: np.ndarray  # bool (h, w): the pixels that hold data

    def extended(self, part: Window, pad: int, count: int) -> np.ndarray:
        """`count` planes for a part of this field and `pad` round it. The first are its own."""
        room = self.planes.base
        wanted = part.grown(pad).moved((self.pad, self.pad))
        if room is not None and room.shape == (count, *wanted.shape):
            return room
        planes = np.empty((count, *wanted.shape), np.uint8)
        planes[: len(self.planes)] = self.planes[:, *wanted.slices]
        return planes

    def targets(
        self, annotation: BoundaryAnnotation, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights of each valid pixel as a positive and as a negative.

        Ridges are matched one to one with each annotator, as the benchmark will match them, so a
        stroke need not lie exactly on its edge. A pixel's weight as a positive is the root of the
        share of annotators who marked it. That is a compromise between recall, which counts every
        annotator, and precision, for which one is enough.
        """
        ridges = np.argwhere(self.valid)
        shown = np.ones((1, len(ridges)), bool)
        votes = match_levels(ridges, shown, annotation.boundaries, tolerance)[0][0]
        positive = np.sqrt(votes / np.float32(len(annotation.boundaries)))
        if annotation.labelled is None:
            return positive, 1 - positive
        return positive, (1 - positive) * (annotation.labelled[self.valid] | (votes > 0))

    def boundary_map(self, confidence: np.ndarray) -> BoundaryMap:
        """The gradient's ridges are ragged, so they are blurred and thinned again."""
        return thinned_map(spread_out(confidence, SPREAD) * self.known)


@dataclass(frozen=True, eq=False)
class LocalChannels:
    bands: int

    stages: ClassVar[int] = 1
    follows_lines: ClassVar[bool] = False
    cue_type: ClassVar[type[LocalCues]] = LocalCues
    field_type: ClassVar[type[RidgeField]] = RidgeField

    @property
    def cues(self) -> list[Cue]:
        return local_cues(self.bands)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return channels_of(self.cues)

    @property
    def turns(self) -> int:
        return TURNS

    @cached_property
    def plane_count(self) -> int:
        return sum(cue.directions for cue in self.cues)

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> RidgeField:
        outer = surroundings(window, pad + REACH, grid.whole)
        tones, known = self.read(image, grid, outer)
        return self.field_of(self.cue_type(tones), known, outer, window, pad)

    def field_of(
        self,
        cues: LocalCues,
        known: np.ndarray,
        outer: Window,
        window: Window,
        pad: int,
        spare: int = 0,
    ) -> RidgeField:
        """The field of `window`, from cues that cover `outer`.

        It leaves room for `spare` more planes, which `RidgeField.extended` can use.
        """
        inside, wanted = window.within(outer).slices, window.grown(pad)
        room = np.empty((self.plane_count + spare, *wanted.shape), np.uint8)
        draw = partial(draw_planes, cues.planes(), outer, wanted, room)
        jobs: list[Callable[[], Any]] = [cues.ridges, draw]
        ridges, poses = parallel_map(lambda job: job(), jobs)[0]
        scored, planes = ridges[inside] & known[inside], room[: self.plane_count]
        return self.field_type(planes, pad, poses[inside][..., None], scored, known[inside])

    def read(self, image: Image, grid: Grid, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The window's tones, and which pixels hold data."""
        pixels, known = grid.read_filled(image, window)
        return to_tones(np.broadcast_to(pixels, (self.bands, *window.shape))), known

    def store(self) -> Stored:
        return {}


def spread_out(confidence: np.ndarray, sigma: float) -> np.ndarray:
    """Blur ridges without lowering them, which bridges gaps and joins the two sides of a line."""
    spread = blur(confidence, sigma)
    spread *= np.float32(2.4 * sigma)
    return np.minimum(spread, 1, out=spread)
