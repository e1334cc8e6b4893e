"""The channels of a two-stage model: the local cues, and what a first model finds nearby."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boundaries import suppression
from boostviz.boundaries.method import BoundaryMap
from boostviz.boundaries.ridges import contours
from boostviz.boundaries.ridges.cues import REACH, Cue, LocalCues, local_cues
from boostviz.boundaries.ridges.first_stage import (
    SPREAD,
    LocalChannels,
    RidgeField,
    facing_poses,
    spread_out,
)
from boostviz.boundaries.ridges.scorer import RidgeScorer
from boostviz.data.image import Image
from boostviz.features.channels import pack_planes, to_bytes
from boostviz.features.pyramid import LEVELS, enlarged, halved, reduced, surroundings
from boostviz.features.resample import Grid
from boostviz.learning.model import store_rounds
from boostviz.learning.model_file import Stored
from boostviz.window import Window

# The first model looks at scales 1, 1/2 and 1/4. For each: its blur, and its share of the mean.
_BLURS, _SHARES = (1.2, 0.8, 0.7), (0.55, 0.3, 0.15)
_SPREAD_REACH = 4
_LEAST_STRENGTH = 0.025

_CONTEXT_CUES = [
    *(Cue(f"first stage 1/{2**level}", level) for level in range(len(_BLURS))),
    Cue("first stage", 1),
    *(Cue(f"boundaries nearby 1/{2**level}", level) for level in (3, 4)),
    *(Cue(f"first stage against 1/{2**level}", 0, kind="summary") for level in (2, 4)),
    *(
        Cue(f"{value} over {steps} strides, {ways}", 0, kind="summary")
        for steps in contours.STEPS
        for value in ("contour", "fine contour")
        for ways in ("weaker way", "both ways")
    ),
]


@dataclass(frozen=True, eq=False)
class CrestField(RidgeField):
    """A field whose `valid` pixels are the crests of a first stage, which need no more thinning."""

    def boundary_map(self, confidence: np.ndarray) -> BoundaryMap:
        strength = spread_out(confidence, SPREAD) * self.known
        orientation = suppression.ridge_orientation(strength)
        return BoundaryMap(np.where(self.valid, confidence, strength), orientation, confidence)


@dataclass(frozen=True, eq=False)
class ContextChannels(LocalChannels):
    first: RidgeScorer
    first_rounds: Sequence[Round]

    stages = 2

    @property
    def cues(self) -> list[Cue]:
        return [*local_cues(self.bands), *_CONTEXT_CUES]

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> RidgeField:
        reach = max(pad + REACH, contours.REACH + suppression.REACH)
        context = surroundings(window, reach, grid.whole)
        strengths, cues, outer, known = self._first_stage(image, grid, context)
        mean = reduce(np.add, map(np.multiply, _SHARES, strengths))
        angle = suppression.crest_orientation(mean)
        ridges = (suppression.suppress(mean, angle) > _LEAST_STRENGTH) & known
        here = context.within(outer).slices
        planes = [
            *(plane[here] for plane in cues.planes),
            *(to_bytes(np.sqrt(strength)) for strength in (*strengths, mean)),
            *_surroundings_planes(mean),
            *_contour_planes(ridges, angle, [mean, strengths[0]]),
        ]
        inside = window.within(context).slices
        poses = facing_poses(angle[inside], [p[window.within(outer).slices] for p in cues.slope])
        packed = pack_planes(planes, len(planes), context, window, pad)
        return CrestField(packed, pad, poses, ridges[inside], known[inside])

    def store(self) -> Stored:
        return store_rounds(self.first, self.first_rounds)

    def _first_stage(
        self, image: Image, grid: Grid, context: Window
    ) -> tuple[list[np.ndarray], LocalCues, Window, np.ndarray]:
        """Run the first model at three scales.

        Returns its strength on `context` at each scale, the finest cues, the window that those
        cover, and which pixels of `context` hold data. Every scale has a margin of its own, so
        the coarse ones do not widen the fine one's work.
        """
        top, pad = len(_BLURS) - 1, self.first.table.reach
        margin = _SPREAD_REACH + pad + REACH + 2**LEVELS + 2
        source = surroundings(context, margin << top, grid.whole)
        tones, known = self.read(image, grid, source)
        pyramids = [reduced(tone, top) for tone in tones]
        strengths = []
        for level in range(top, -1, -1):
            whole, wanted = halved(grid.whole, level), halved(context, level)
            scored = wanted.grown(_SPREAD_REACH).overlap(whole)
            outer = surroundings(scored, pad + REACH, whole)
            cut = outer.within(halved(source, level)).slices
            cues = LocalCues([np.ascontiguousarray(tone[level][cut]) for tone in pyramids])
            field = self.field_of(cues, known[:: 2**level, :: 2**level][cut], outer, scored, pad)
            confidence = self.first.confidence(self.first_rounds, field)
            strength = spread_out(confidence, _BLURS[level])[wanted.within(scored).slices]
            strengths.append(enlarged(strength, context.shape, level))
        return strengths[::-1], cues, outer, known[context.within(source).slices]


def _surroundings_planes(strength: np.ndarray) -> Iterator[np.ndarray]:
    """How much boundary lies around each pixel, and how far the pixel stands out from that."""
    nearby = [np.sqrt(level) for level in reduced(strength * strength, LEVELS)]
    for level in (3, 4):
        yield enlarged(to_bytes(np.sqrt(nearby[level]), 400), strength.shape, level)
    for level in (2, 4):
        yield to_bytes(
            cv2.divide(strength, enlarged(nearby[level] + 0.02, strength.shape, level)), 50
        )


def _contour_planes(
    ridges: np.ndarray, angle: np.ndarray, strengths: Sequence[np.ndarray]
) -> np.ndarray:
    places = np.flatnonzero(ridges)
    values = np.array([strength.take(places) for strength in strengths])
    onward, back = contours.pool_along(ridges, angle.take(places), values).swapaxes(0, 1)
    summaries = np.stack([np.minimum(onward, back), (onward + back) / 2], axis=2)
    planes = np.zeros((*summaries.shape[:3], ridges.size), np.uint8)
    planes[..., places] = np.sqrt(summaries) * 255
    return planes.reshape(-1, *ridges.shape)
