"""Cues for lines, bright or dark: an image's profile and curvature at several widths."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from boostviz.boundaries.ridges.cues import DIRECTIONS, Cue, LocalCues, local_cues, smooth_direction
from boostviz.features.channels import to_bytes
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

    def __init__(self, tones: Sequence[np.ndarray]) -> None:
        super().__init__(tones)
        self.planes.append(self._plane(self.light[1], 1, 255))
        for pyramid in (self.light, *self.colours):
            self.planes += self._relative(pyramid)
        for level in _CURVATURE_LEVELS:
            self.planes += curvature_planes(self.light[level], level, self.shape, 0.06)

    def _ridges(self) -> Iterator[np.ndarray]:
        yield lattice(self.shape)
        yield direction_of(self.gradients[1], self.shape)
        yield from slope_of(self.light[1], self.shape)

    def _relative(self, pyramid: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """How far a tone lies from its surroundings' mean, in units of their contrast."""
        usual = blur(pyramid[3], 1.2)
        spread = cv2.pyrDown(np.abs(pyramid[2] - enlarged(usual, pyramid[2].shape, 1)))
        for level in _PROFILE_LEVELS:
            mean, contrast = (enlarged(p, pyramid[level].shape, 3 - level) for p in (usual, spread))
            relative = (pyramid[level] - mean) / (contrast + _LEAST_CONTRAST)
            yield self._plane(relative, level, 30, 128)


def lattice(shape: tuple[int, ...]) -> np.ndarray:
    """Bool (h, w): the pixels that lie on the first level of the pyramid."""
    scored = np.zeros(shape, bool)
    scored[::LATTICE_STEP, ::LATTICE_STEP] = True
    return scored


def direction_of(tensor: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The direction at each pixel, from a half-size structure tensor."""
    return _on_lattice(smooth_direction(tensor), shape)


def slope_of(halved: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The x and y derivatives of a half-size plane."""
    return [_on_lattice(cv2.Sobel(halved, -1, x, y), shape) for x, y in ((1, 0), (0, 1))]


def curvature_planes(
    plane: np.ndarray, level: int, shape: tuple[int, ...], usual: float
) -> Iterator[np.ndarray]:
    """How a level of a pyramid curves across lines that run along 0°, 45°, 90° and 135°.

    The 8 bits are spent mostly on curvatures up to `usual`.
    """
    xx, yy, xy = (cv2.Sobel(plane, -1, x, y, scale=0.25) for x, y in ((2, 0), (0, 2), (1, 1)))
    mean = (xx + yy) * 0.5
    for part in (yy, mean - xy, xx, mean + xy):
        yield enlarged(to_bytes(part / (np.abs(part) + usual), 127, 128), shape, level)


def _on_lattice(halved: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return halved.repeat(LATTICE_STEP, 0).repeat(LATTICE_STEP, 1)[: shape[0], : shape[1]]
