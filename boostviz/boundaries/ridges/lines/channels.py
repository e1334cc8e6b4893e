"""The channels of a model of lines, which scores a lattice of pixels in one stage or two."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from boostviz.boundaries.method import BoundaryMap, thinned_map
from boostviz.boundaries.ridges.cues import DIRECTIONS, REACH, Cue
from boostviz.boundaries.ridges.first_stage import LocalChannels, RidgeField
from boostviz.boundaries.ridges.gradients import gradient_tensor
from boostviz.boundaries.ridges.lines.cues import (
    LATTICE_STEP,
    LineCues,
    curvatures,
    lattice_poses,
    line_cues,
)
from boostviz.boundaries.ridges.planes import Planes, draw_planes
from boostviz.boundaries.ridges.scorer import StackedChannels
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.image import Image
from boostviz.features.filters import blur
from boostviz.features.pyramid import reduced, surroundings
from boostviz.features.resample import Grid
from boostviz.window import Window

_TARGET_SIGMA = 2.0  # pixels
_FLANK = 6  # pixels this near a marked line are known not to be another
_SMOOTHING = 1.4  # enough to hide the lattice
_CONTEXT_REACH = 32  # how far the planes made of the first stage look
# Gives each unscored site of a chequered lattice the mean of its four neighbours.
_FILLING = np.array([(0, 0.25, 0), (0.25, 1, 0.25), (0, 0.25, 0)], np.float32)

_CONTEXT_CUES = [
    Cue("first stage 1/2", 1, kind="profile"),
    Cue("first stage 1/4", 2, kind="profile"),
    Cue("first stage 1/8", 3),
    *(Cue(f"first stage's curvature 1/{2**level}", level, DIRECTIONS) for level in (1, 2)),
]


@dataclass(frozen=True, eq=False)
class LatticeField(RidgeField):
    """A field whose `valid` pixels are a lattice, which is fine enough to show any line."""

    def targets(
        self, annotation: BoundaryAnnotation, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The target falls off as a bell on either side of each annotator's line."""
        gaps = np.array(
            [
                cv2.distanceTransform((~lines).astype(np.uint8), cv2.DIST_L2, 5)[self.valid]
                for lines in annotation.boundaries
            ]
        ).clip(max=_FLANK)
        bells = np.exp(-0.5 * (gaps / np.float32(_TARGET_SIGMA)) ** 2) * (gaps < _FLANK)
        positive = bells.mean(axis=0)
        if annotation.labelled is None:
            return positive, 1 - positive
        return positive, (1 - positive) * (annotation.labelled[self.valid] | (positive > 0))

    def boundary_map(self, confidence: np.ndarray) -> BoundaryMap:
        return thinned_map(self.filled(confidence))

    def filled(self, confidence: np.ndarray) -> np.ndarray:
        """The lattice's confidence, smoothly interpolated to every pixel that holds data."""
        weight = np.maximum(blur(self.valid, _SMOOTHING), 0.1 / LATTICE_STEP**2)
        return np.minimum(blur(confidence, _SMOOTHING) / weight, 1) * self.known


@dataclass(frozen=True, eq=False)
class LineChannels(LocalChannels):
    follows_lines = True
    cue_type = LineCues
    field_type = LatticeField

    @property
    def cues(self) -> list[Cue]:
        return line_cues(self.bands)


@dataclass(frozen=True, eq=False)
class LineContextChannels(StackedChannels, LineChannels):
    """Those channels and what a first model finds nearby, from which trees learn to close gaps."""

    @property
    def cues(self) -> list[Cue]:
        return [*super().cues, *_CONTEXT_CUES]

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> LatticeField:
        context = surroundings(window, pad + _CONTEXT_REACH, grid.whole)
        maker, reach = self.first.maker, max(pad, self.first.table.reach)
        outer = surroundings(context, reach + REACH, grid.whole)
        tones, known = self.read(image, grid, outer)
        spare = self.plane_count - maker.plane_count
        local = maker.field_of(LineCues(tones), known, outer, context, reach, spare)
        scored = _chequered(local.valid) if self.is_sparse else local.valid
        confidence = self.first.confidence(self.first_rounds, replace(local, valid=scored))
        sites = np.ascontiguousarray(confidence[::LATTICE_STEP, ::LATTICE_STEP])
        pyramid = reduced(cv2.filter2D(sites, -1, _FILLING) if self.is_sparse else sites, 2)
        own = [
            *(Planes(part, level, rooted=True) for level, part in enumerate(pyramid, 1)),
            *(curvatures(part, level, 0.2) for level, part in enumerate(pyramid[:2], 1)),
        ]
        planes = local.extended(window.within(context), pad, self.plane_count)
        draw_planes(own, context, window.grown(pad), planes[len(local.planes) :])
        inside = window.within(context).slices
        poses = lattice_poses(gradient_tensor(pyramid[0]), pyramid[0], context.shape)[inside]
        return LatticeField(planes, pad, poses[..., None], scored[inside], local.known[inside])


def _chequered(lattice: np.ndarray) -> np.ndarray:
    """Every second site, as on a chessboard. With two stages, that many are as good as all."""
    kept, step = lattice.copy(), LATTICE_STEP
    kept[:: 2 * step, step :: 2 * step] = kept[step :: 2 * step, :: 2 * step] = False
    return kept
