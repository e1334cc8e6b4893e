"""Local cues: colour, gradients and texture at several scales, and the ridges of the gradient."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np

from boostviz.boundaries.ridges.gradients import facing_poses, gradient_sizes, gradient_tensor
from boostviz.boundaries.ridges.planes import Planes
from boostviz.boundaries.ridges.tones import MOST_FURTHER_BANDS
from boostviz.boundaries.suppression import edge_direction, suppress
from boostviz.features.filters import blur
from boostviz.features.pyramid import LEVELS, enlarged, reduced

REACH = 64  # how far the widest cue looks
DIRECTIONS = 4

_LEAST_GRADIENT = 0.003  # per pixel; a little under one grey level


class Cue(NamedTuple):
    name: str
    level: int  # of the pyramid; sets how far apart the cue is read
    directions: int = 1
    # A tone is lightness or colour itself. A summary is read only at the pixel that it describes.
    # A profile is read as it is, at many places across a line and along it.
    kind: Literal["amount", "tone", "summary", "profile"] = "amount"


def local_cues(bands: int) -> list[Cue]:
    """What `LocalCues.planes` gives for an image of this many bands."""
    colours = min(bands - 1, 2 + MOST_FURTHER_BANDS)
    tones = ["lightness", *(f"colour {'abcdefgh'[index]}" for index in range(colours))]
    return [
        *(Cue(f"{tone} 1/{2**k}", k, kind="tone") for tone in tones for k in (0, 2)),
        *(Cue(f"gradient 1/{2**k}", k, DIRECTIONS) for k in range(LEVELS)),
        *(Cue(f"colour gradient 1/{2**k}", k) for k in range(LEVELS) if colours),
        *(Cue(f"relative gradient 1/{2**k}", k) for k in (0, 1)),
        *(Cue(f"busyness 1/{2**k}", k) for k in (2, 4)),
        *(Cue(f"sharpness 1/{2**k}", k) for k in (1, 2)),
        *(Cue(f"grain 1/{2**k}", k, DIRECTIONS) for k in (2, 3)),
        Cue("light or dark line", 0),
    ]


class LocalCues:
    """The cues of one window, from its (tones, h, w)."""

    def __init__(self, tones: np.ndarray) -> None:
        self.shape = tones.shape[1:]
        self.tones = reduced_stack(tones, LEVELS - 1)
        self.light = [level[0] for level in self.tones]
        # JPEG stores colour at half resolution, so its finest detail is noise.
        self.colours = [blur(tones[1:], 1.0), *(level[1:] for level in self.tones[1:])]
        self.gradients = list(map(gradient_tensor, self.light, self.colours))
        self.smooth_gradient = blur(self.gradients[0][:3], 0.8)
        self.smooth_light = blur(tones[0], 1.5)

    def ridges(self) -> tuple[np.ndarray, np.ndarray]:
        """Bool (h, w): the crests of the gradient. Then the pose of each pixel."""
        tensor = np.empty_like(self.smooth_gradient)
        for coarse, part in zip(self.gradients[1][:3] * np.float32(0.5), tensor, strict=True):
            cv2.pyrUp(coarse, part, self.shape[::-1])
        tensor += self.smooth_gradient
        angle = smooth_direction(tensor)
        crests = suppress(np.sqrt(tensor[0]), angle) > _LEAST_GRADIENT
        return crests, facing_poses(angle, self.smooth_light)

    def planes(self) -> Iterator[Planes]:
        """In the order of `local_cues`."""
        yield from (Planes(blur(self.light[0], 0.8), 0), Planes(self.light[2], 2))
        for fine, coarse in zip(self.colours[0], self.colours[2], strict=True):
            yield from (Planes(fine, 0, 110, 128), Planes(coarse, 2, 110, 128))
        sizes = [gradient_sizes(tensor) for tensor in self.gradients]
        for level, size in enumerate([gradient_sizes(self.smooth_gradient), *sizes[1:]]):
            yield Planes(size[:DIRECTIONS], level, 450, rooted=True)
        for level, tensor in enumerate(self.gradients if len(self.colours[0]) else ()):
            yield Planes(tensor[3], level, 600, rooted=True)
        quartered = [reduced_stack(size, 2)[2] for size in sizes[:2]]
        totals = [reduced(size[DIRECTIONS], 2 - level) for level, size in enumerate(quartered)]
        for level, total in enumerate(totals):
            size = sizes[level][DIRECTIONS]
            usual = enlarged(total[1] + 0.004, size.shape, 3)
            yield Planes(np.divide(size, usual, out=usual), level, 100, rooted=True)
        yield from (Planes(totals[0][level - 2], level, 650, rooted=True) for level in (2, 4))
        detail = reduced(np.abs(cv2.Laplacian(self.light[0], -1)), 2)
        yield Planes(detail[1], 1, 350, rooted=True)
        yield Planes(np.log(detail[2] + 0.002), 2, 45, 290)
        for level, size in enumerate(quartered, 2):
            yield Planes(size[:DIRECTIONS] / (size[:DIRECTIONS].sum(axis=0) + 0.002), level, 550)
        line = self.light[0] - enlarged(self.light[1], self.shape, 1)
        yield Planes(softened(line, 0.04), 0, 127, 128)


def reduced_stack(planes: np.ndarray, times: int) -> list[np.ndarray]:
    """As `pyramid.reduced`, for (planes, h, w)."""
    levels = [planes]
    for _ in range(times):
        _, height, width = levels[-1].shape
        levels.append(np.empty((len(planes), -(-height // 2), -(-width // 2)), np.float32))
        for fine, coarse in zip(*levels[-2:], strict=True):
            cv2.pyrDown(fine, coarse)
    return levels


def softened(values: np.ndarray, usual: float) -> np.ndarray:
    """From -1 to 1, with most of that range spent on values up to `usual`."""
    spread = np.abs(values)
    spread += usual
    return np.divide(values, spread, out=spread)


def smooth_direction(tensor: np.ndarray) -> np.ndarray:
    """The direction along lines and edges alike."""
    return edge_direction(*blur(tensor[1:3], 1.5))
