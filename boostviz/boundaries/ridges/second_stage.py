"""The channels of a two-stage model: the local cues, and what a first model finds nearby."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numba import float32, uint64

from boostviz.boundaries import suppression
from boostviz.boundaries.method import BoundaryMap
from boostviz.boundaries.ridges import contours
from boostviz.boundaries.ridges.cues import REACH, Cue, LocalCues, local_cues, reduced_stack
from boostviz.boundaries.ridges.first_stage import (
    SPREAD,
    RidgeField,
    spread_out,
)
from boostviz.boundaries.ridges.gradients import TURNS, facing_poses
from boostviz.boundaries.ridges.planes import Planes, draw_planes
from boostviz.boundaries.ridges.scorer import StackedChannels
from boostviz.compiled import kernel
from boostviz.data.image import Image
from boostviz.features.pyramid import LEVELS, enlarged, halved, reduced, surroundings
from boostviz.features.resample import Grid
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
        np.copyto(strength, confidence, where=self.valid)
        return BoundaryMap(strength, orientation, confidence)


@dataclass(frozen=True, eq=False)
class ContextChannels(StackedChannels):
    @property
    def cues(self) -> list[Cue]:
        return [*local_cues(self.bands), *_CONTEXT_CUES]

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> RidgeField:
        reach = max(pad + REACH, contours.REACH + suppression.REACH)
        context = surroundings(window, reach, grid.whole)
        strengths, local, covered, light = self._first_stage(image, grid, context, pad)
        mean = reduce(np.add, map(np.multiply, _SHARES, strengths))
        known = local.known[context.within(covered).slices]
        angle = suppression.crest_orientation(mean)
        ridges = (suppression.suppress(mean, angle) > _LEAST_STRENGTH) & known
        planes = local.extended(window.within(covered), pad, self.plane_count)
        own = [*(Planes(part, 0, rooted=True) for part in (*strengths, mean)), *_nearby(mean)]
        wanted, added = window.grown(pad), planes[len(local.planes) :]
        draw_planes(own, context, wanted, added)
        _draw_contours(
            ridges, angle, [mean, strengths[0]], wanted.within(context), added[len(own) :]
        )
        inside = window.within(context).slices
        poses = facing_poses(angle, light)[inside][..., None]
        return CrestField(planes, pad, poses, ridges[inside], known[inside])

    def _first_stage(
        self, image: Image, grid: Grid, context: Window, pad: int
    ) -> tuple[list[np.ndarray], RidgeField, Window, np.ndarray]:
        """Run the first model at three scales.

        Returns its strength on `context` at each scale, the finest field, the window which that
        covers, and the smoothed lightness of `context`. Every scale has a margin of its own, so
        the coarse ones do not widen the fine one's work.
        """
        top, pad = len(_BLURS) - 1, max(pad, self.first.table.reach)
        margin = _SPREAD_REACH + pad + REACH + 2**LEVELS + 2
        source = surroundings(context, margin << top, grid.whole)
        tones, known = self.read(image, grid, source)
        pyramid, strengths = reduced_stack(tones, top), []
        for level in range(top, -1, -1):
            whole, wanted = halved(grid.whole, level), halved(context, level)
            scored = wanted.grown(_SPREAD_REACH).overlap(whole)
            outer = surroundings(scored, pad + REACH, whole)
            cut = outer.within(halved(source, level)).slices
            cues = LocalCues(np.ascontiguousarray(pyramid[level][:, *cut]))
            held, spare = known[:: 2**level, :: 2**level][cut], 0 if level else len(_CONTEXT_CUES)
            field = self.first.maker.field_of(cues, held, outer, scored, pad, spare)
            if level or not self.is_sparse:
                confidence = self.first.confidence(self.first_rounds, field)
            else:  # the finest blur is wide enough to join every second pixel of a ridge
                confidence = self.first.confidence(self.first_rounds, _dotted(field, scored))
                confidence *= 2
            strength = spread_out(confidence, _BLURS[level])[wanted.within(scored).slices]
            strengths.append(enlarged(strength, context.shape, level))
        return strengths[::-1], field, scored, cues.smooth_light[context.within(outer).slices]


def _dotted(field: RidgeField, window: Window) -> RidgeField:
    """With its flat ridges cut down to the even columns, and its steep ones to the even rows."""
    is_steep = (field.poses[..., 0] + TURNS // 8) & (TURNS // 4) > 0
    rows, columns = (np.arange(*window[axis::2]) % 2 == 0 for axis in (0, 1))
    return replace(field, valid=field.valid & (is_steep & rows[:, None] | ~is_steep & columns))


def _nearby(strength: np.ndarray) -> Iterator[Planes]:
    """How much boundary lies around each pixel, and how far the pixel stands out from that."""
    squares = reduced(strength * strength, LEVELS)
    nearby = {level: np.sqrt(squares[level]) for level in (2, 3, 4)}
    yield from (Planes(nearby[level], level, 400, rooted=True) for level in (3, 4))
    for level in (2, 4):
        yield Planes(strength / enlarged(nearby[level] + 0.02, strength.shape, level), 0, 50)


def _draw_contours(
    ridges: np.ndarray,
    angle: np.ndarray,
    strengths: Sequence[np.ndarray],
    wanted: Window,
    out: np.ndarray,
) -> None:
    """Fill planes that cover `wanted` with means along the ridges, and with 0 off them."""
    places = np.flatnonzero(ridges)
    values = np.array([strength.take(places) for strength in strengths])
    means = contours.pool_along(ridges, angle.take(places), values).reshape(len(out) // 2, -1, 2)
    out[:] = 0
    _draw_means(*np.divmod(places, ridges.shape[1]), means, *wanted.origin, out)


@kernel
def _draw_means(
    rows: np.ndarray, columns: np.ndarray, means: np.ndarray, top: int, left: int, out: np.ndarray
) -> None:
    for kind in range(len(means)):
        for pixel in range(len(rows)):
            y, x = uint64(rows[pixel] - top), uint64(columns[pixel] - left)
            if y < out.shape[1] and x < out.shape[2]:
                onward, back = means[kind, pixel, 0], means[kind, pixel, 1]
                out[2 * kind, y, x] = np.sqrt(min(onward, back)) * float32(255)
                out[2 * kind + 1, y, x] = np.sqrt((onward + back) * float32(0.5)) * float32(255)
