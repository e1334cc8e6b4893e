"""Local cues: colour, gradients and texture at several scales, and the ridges of the gradient."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from boostviz.boundaries.suppression import edge_direction, suppress
from boostviz.features.channels import to_bytes
from boostviz.features.filters import blur
from boostviz.features.pyramid import LEVELS, enlarged, reduced
from boostviz.threads import parallel_map

REACH = 64  # how far the widest cue looks
DIRECTIONS = 4

_MOST_FURTHER_BANDS = 6
_LEAST_GRADIENT = 0.003  # per pixel; a little under one grey level

Tensor = Sequence[np.ndarray]  # sums of squared derivatives: xx, yy and xy


class Cue(NamedTuple):
    name: str
    level: int  # of the pyramid; sets how far apart the cue is read
    directions: int = 1
    # A tone is lightness or colour itself. A summary is read only at the pixel that it describes.
    # A profile is read as it is, at many places across a line and along it.
    kind: Literal["amount", "tone", "summary", "profile"] = "amount"


def to_tones(pixels: np.ndarray) -> list[np.ndarray]:
    """Lightness from 0 to 1, then any colour differences, from (bands, h, w) pixels."""
    if len(pixels) == 1:
        return [pixels[0]]
    if len(pixels) == 2:
        return [pixels.mean(axis=0), pixels[0] - pixels[1]]
    light, a, b = cv2.split(cv2.cvtColor(cv2.merge(list(pixels[:3])), cv2.COLOR_RGB2Lab))
    tones = [light * 0.01, a * 0.02, b * 0.02]
    if len(pixels) > 3:
        groups = np.array_split(pixels[3:], min(len(pixels) - 3, _MOST_FURTHER_BANDS))
        tones += [group.mean(axis=0) - tones[0] for group in groups]
    return tones


def local_cues(bands: int) -> list[Cue]:
    """What `LocalCues.planes` gives for an image of this many bands."""
    colours = min(bands - 1, 2 + _MOST_FURTHER_BANDS)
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
    """The cues of one window, from its tones. Every array is (h, w)."""

    planes: list[np.ndarray]  # uint8, in the order of `local_cues`
    ridges: np.ndarray  # bool: the crests of the gradient
    angle: np.ndarray  # the direction along each pixel's edge
    slope: list[np.ndarray]  # the x and y derivatives of lightness

    def __init__(self, tones: Sequence[np.ndarray]) -> None:
        self.shape = tones[0].shape
        self.light = reduced(tones[0], LEVELS - 1)
        # JPEG stores colour at half resolution, so its finest detail is noise.
        self.colours = [[blur(tone, 1.0), *reduced(tone, LEVELS - 1)[1:]] for tone in tones[1:]]
        self.gradients: list[Tensor] = []
        self.colour_energies = []
        for level, light in enumerate(self.light):
            tensor = [np.zeros(light.shape, np.float32) for _ in range(3)]
            for colour in self.colours:
                _add_gradient(colour[level], tensor)
            if self.colours:
                self.colour_energies.append(tensor[0] + tensor[1])
            _add_gradient(light, tensor)
            self.gradients.append(tensor)
        self.smooth_gradient = [blur(part, 0.8) for part in self.gradients[0]]
        groups = self._ridges(), self._tones(), self._gradients(), self._textures()
        (self.ridges, self.angle, *self.slope), *planes = parallel_map(list, groups)
        self.planes = [plane for group in planes for plane in group]

    def _ridges(self) -> Iterator[np.ndarray]:
        pairs = zip(self.smooth_gradient, self.gradients[1], strict=True)
        xx, yy, xy = (fine + enlarged(coarse * 0.5, self.shape, 1) for fine, coarse in pairs)
        angle = smooth_direction((xx, yy, xy))
        yield suppress(np.sqrt(xx + yy), angle) > _LEAST_GRADIENT
        yield angle
        yield from _derivatives(blur(self.light[0], 1.5))

    def _plane(self, values: np.ndarray, level: int, gain: float, offset: float = 0) -> np.ndarray:
        return enlarged(to_bytes(values, gain, offset), self.shape, level)

    def _tones(self) -> Iterator[np.ndarray]:
        yield self._plane(blur(self.light[0], 0.8), 0, 255)
        yield self._plane(self.light[2], 2, 255)
        for colour in self.colours:
            yield from (self._plane(colour[level], level, 110, 128) for level in (0, 2))

    def _gradients(self) -> Iterator[np.ndarray]:
        for level, tensor in enumerate([self.smooth_gradient, *self.gradients[1:]]):
            yield from (self._plane(np.sqrt(part), level, 450) for part in _by_direction(tensor))
        for level, energy in enumerate(self.colour_energies):
            yield self._plane(np.sqrt(np.sqrt(energy)), level, 600)
        sizes = [reduced(np.sqrt(xx + yy), 4) for xx, yy, _ in self.gradients[:2]]
        for level, size in enumerate(sizes):
            usual = enlarged(size[3] + 0.004, size[0].shape, 3)
            yield self._plane(np.sqrt(size[0] / usual), level, 100)
        yield from (self._plane(np.sqrt(sizes[0][level]), level, 650) for level in (2, 4))

    def _textures(self) -> Iterator[np.ndarray]:
        detail = reduced(np.abs(cv2.Laplacian(self.light[0], -1)), 2)
        yield self._plane(np.sqrt(detail[1]), 1, 350)
        yield self._plane(np.log(detail[2] + 0.002), 2, 45, 290)
        for level in (0, 1):
            amounts = [reduced(part, 2)[2] for part in _by_direction(self.gradients[level])]
            total = np.sum(amounts, axis=0) + 0.002
            yield from (self._plane(amount / total, level + 2, 550) for amount in amounts)
        line = self.light[0] - enlarged(self.light[1], self.shape, 1)
        yield self._plane(line / (np.abs(line) + 0.04), 0, 127, 128)


def smooth_direction(tensor: Tensor) -> np.ndarray:
    """The direction along lines and edges alike."""
    xx, yy, xy = tensor
    return edge_direction(blur(xx - yy, 1.5), blur(2 * xy, 1.5))


def _derivatives(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Scharr(plane, -1, 1, 0, scale=1 / 32), cv2.Scharr(plane, -1, 0, 1, scale=1 / 32)


def gradient_tensor(plane: np.ndarray) -> Tensor:
    x, y = _derivatives(plane)
    return x * x, y * y, x * y


def _add_gradient(plane: np.ndarray, tensor: Tensor) -> None:
    x, y = _derivatives(plane)
    for first, second, total in zip((x, y, x), (x, y, y), tensor, strict=True):
        cv2.accumulateProduct(first, second, total)


def _by_direction(tensor: Tensor) -> list[np.ndarray]:
    """The gradient's size across edges that run along 0°, 45°, 90° and 135°."""
    xx, yy, xy = tensor
    mean = (xx + yy) * 0.5
    return [np.sqrt(part) for part in (yy, np.abs(mean - xy), xx, np.abs(mean + xy))]
