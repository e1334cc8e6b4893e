"""Cues for lines, bright or dark: an image's profile and curvature at several widths."""

from collections.abc import Iterator

import cv2
import numpy as np

from boostviz.boundaries.ridges.cues import (
    DIRECTIONS,
    Cue,
    LocalCues,
    local_cues,
    smooth_direction,
    softened,
)
from boostviz.boundaries.ridges.gradients import facing_poses
from boostviz.boundaries.ridges.planes import Planes
from boostviz.features.filters import blur
from boostviz.features.pyramid import enlarged

LATTICE_STEP = 2  # one pixel in this many is scored, each way

_PROFILE_LEVELS, _CURVATURE_LEVELS = (1, 2), (1, 2, 3)
_LEAST_CONTRAST = 0.01  # so that the faint noise of a blank area is not magnified


def line_cues(bands: int) -> list[Cue]:
    """What `LineCues.planes` gives for an image of this many bands."""
    shared = local_cues(bands)
    tones = [
        cue.name.removesuffix(" 1/1") for cue in shared if (cue.kind, cue.level) == ("tone", 0)
    ]
    return [
        *shared,
        Cue("lightness 1/2", 1, kind="profile"),
        *(
            Cue(f"relative {tone} 1/{2**level}", level, kind="profile")
            for tone in tones
            for level in _PROFILE_LEVELS
        ),
        *(Cue(f"curvature 1/{2**level}", level, DIRECTIONS) for level in _CURVATURE_LEVELS),
    ]


class LineCues(LocalCues):
    """The cues of edges, and those of lines. Its `ridges` are a lattice of pixels.

    A membrane may be blurred, doubled or broken, so no one kind of crest would follow it.
    """

    def ridges(self) -> tuple[np.ndarray, np.ndarray]:
        scored = np.zeros(self.shape, bool)
        scored[::LATTICE_STEP, ::LATTICE_STEP] = True
        return scored, lattice_poses(self.gradients[1], self.light[1], self.shape)

    def planes(self) -> Iterator[Planes]:
        yield from super().planes()
        yield Planes(self.light[1], 1)
        for tone in range(len(self.tones[0])):
            yield from _relative([level[tone] for level in self.tones])
        yield from (curvatures(self.light[level], level, 0.06) for level in _CURVATURE_LEVELS)


def _relative(pyramid: list[np.ndarray]) -> Iterator[Planes]:
    """How far a tone lies from its surroundings' mean, in units of their contrast."""
    usual = blur(pyramid[3], 1.2)
    spread = cv2.pyrDown(np.abs(pyramid[2] - enlarged(usual, pyramid[2].shape, 1)))
    for level in _PROFILE_LEVELS:
        mean, contrast = (enlarged(p, pyramid[level].shape, 3 - level) for p in (usual, spread))
        yield Planes((pyramid[level] - mean) / (contrast + _LEAST_CONTRAST), level, 30, 128)


def lattice_poses(tensor: np.ndarray, halved: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pose of each pixel, from a half-size plane and structure tensor."""
    poses = facing_poses(smooth_direction(tensor), halved)
    return poses.repeat(LATTICE_STEP, 1).repeat(LATTICE_STEP, 0)[: shape[0], : shape[1]]


def curvatures(plane: np.ndarray, level: int, usual: float) -> Planes:
    """How a level of a pyramid curves across lines that run along 0°, 45°, 90° and 135°.

    The 8 bits are spent mostly on curvatures up to `usual`.
    """
    xx, yy, xy = (cv2.Sobel(plane, -1, x, y, scale=0.25) for x, y in ((2, 0), (0, 2), (1, 1)))
    mean = (xx + yy) * 0.5
    return Planes(softened(np.array([yy, mean - xy, xx, mean + xy]), usual), level, 127, 128)
