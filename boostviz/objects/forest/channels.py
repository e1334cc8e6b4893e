"""The channels and poses that object trees read.

Brightness is a logarithm, and most channels are divided by the local contrast, so that shadow
and exposure change little. Whatever is smooth is computed at half resolution.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from boostviz.data.image import Image
from boostviz.features.channels import extra_channel, interleave_planes, pack_planes, to_bytes
from boostviz.features.filters import blur, blur_reach, double, halve
from boostviz.features.pyramid import halved
from boostviz.features.reads import Channel, Field, HalvedField
from boostviz.features.resample import Grid
from boostviz.learning.model_file import Stored
from boostviz.objects.forest import channel_kernels as kernels
from boostviz.window import Window

MOST_COLOURS = 6  # further bands are averaged in neighbouring groups
DIRECTIONS = 8

_DARKEST, _FAINTEST_CONTRAST, _FAINTEST_EDGE = 0.03, 0.02, 0.02
# Deviations of the blurs: in pixels, then in the pixels of the half resolution.
_FINE, _SMOOTH = 0.8, 1.1
_COARSE, _CONTRAST, _SURROUND, _STEERING = 1.05, 1.7, 2.3, 2.6
_REACH = 2 * blur_reach(_STEERING) + 2

_PLAIN = (
    *("brightness", "relief", "relief, smooth", "blob", "edges", "edges, smooth"),
    *("brightness, coarse", "edges, coarse", "contrast"),
)


def _edge_mixes(strength_gain: float, direction_gain: float) -> np.ndarray:
    """From the edge harmonics: the strength, then the edges that run in each direction."""
    angle = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    waves = [np.cos(2 * angle), np.sin(2 * angle), np.cos(4 * angle), np.sin(4 * angle)]
    lobes = np.column_stack([np.ones(DIRECTIONS), *waves]) * (1, -1.33, -1.33, 0.6, 0.6)
    directions = np.column_stack([direction_gain * lobes, np.full(DIRECTIONS, 12)])
    return np.vstack([(strength_gain, 0, 0, 0, 0, 0), directions]).astype(np.float32)


_FINE_EDGES, _COARSE_EDGES = _edge_mixes(70, 30), _edge_mixes(100, 45)
# From brightness as it is, smooth, coarse and of the surround, and the edge strength.
_RELIEF = np.array(
    [(16, 0, 0, -16, 0, 128), (0, 24, 0, -24, 0, 128), (0, 48, -48, 0, 0, 128), (0,) * 4 + (50, 0)],
    np.float32,
)
# Where each goes among the planes.
_RELIEF_PLANES, _FINE_PLANES, _COARSE_PLANES = np.r_[1:5], np.r_[5, 9:17], np.r_[7, 17:25]
_COARSE_LIGHT, _CONTRAST_PLANE, _FIRST_COLOUR = 6, 8, 25


@dataclass(frozen=True)
class ObjectChannels:
    bands: int
    extra: tuple[str, ...] = ()
    retone: Callable[[np.ndarray], np.ndarray] | None = None  # alters log brightness in training
    turns: int = 32
    # Whether neighbouring pixels are seen in the four flips of their pose. The locator's
    # smoothing then averages four opinions of each object, for the price of one.
    alternates: bool = True
    is_halved: bool = False  # whether even the fine channels are kept at half resolution
    interleaves: bool = True  # which suits trees, but not further work on whole planes

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        colours = range(1, min(self.bands, MOST_COLOURS) + 1) if self.bands > 1 else ()
        return (
            *map(Channel, _PLAIN),
            Channel("edge direction", DIRECTIONS),
            Channel("edge direction, coarse", DIRECTIONS),
            *(Channel(f"colour {band}{scale}") for band in colours for scale in ("", ", coarse")),
            *map(Channel, self.extra),
        )

    def store(self) -> Stored:
        return {"alternates": self.alternates, "is_halved": self.is_halved}

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> Field:
        reach = max([_REACH, *(extra_channel(name).reach for name in self.extra)])
        top, left, bottom, right = window.grown(pad + pad % 2 + reach)
        # Even corners put every tile's half resolution on the same lattice.
        outer = Window(top & ~1, left & ~1, bottom + bottom % 2, right + right % 2)
        outer = outer.overlap(grid.whole)
        pixels, valid = grid.read_filled(image, outer)
        planes, poses, has_edges = self._compute(pixels)
        for row, column in np.ndindex(2, 2) if self.alternates else ():
            sites = poses[(outer.top // 2 + row) % 2 :: 2, (outer.left // 2 + column) % 2 :: 2]
            sites[:] = cv2.LUT(sites, self._flips[2 * row + column])
        inner = window.within(outer).slices
        poses, has_edges = (_repeated(small)[inner] for small in (poses, has_edges))
        scored = poses[..., None].copy(), valid[inner] & has_edges.view(bool)
        if not self.interleaves:
            return Field(pack_planes(planes, len(planes), outer, window, pad), pad, *scored)
        if not self.is_halved:
            return Field(interleave_planes(planes, outer, window, pad), pad, *scored)
        pad = -(-pad // 2)
        packed = interleave_planes(planes, halved(outer, 1), halved(window, 1), pad)
        return HalvedField(packed, pad, *scored, (window.top % 2, window.left % 2))

    def flipped(self, poses: np.ndarray, flips: np.ndarray) -> np.ndarray:
        """Each pose as it is, reversed, mirrored or both, for flips of 0 to 3."""
        return self._flips[flips, poses]

    @cached_property
    def _flips(self) -> np.ndarray:
        is_mirrored, turn = np.divmod(np.arange(256), self.turns)
        flip = np.arange(4)[:, None]
        table = (turn + flip % 2 * (self.turns // 2)) % self.turns
        return (table + (is_mirrored ^ flip // 2) * self.turns).astype(np.uint8)

    def _compute(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The planes; and at half resolution the poses, and where there is any edge at all."""
        framed = self._framed_logs(pixels)
        logs, shrink = framed[:, 1:-1, 1:-1], 1 + self.is_halved
        height, width = logs.shape[1:]
        edges = np.empty((5, 2 if self.is_halved else height, width), np.float32)
        small_edges = np.empty((5, height // 2, width // 2), np.float32)
        kernels.edge_harmonics(framed, edges, small_edges)
        if self.is_halved:
            logs, edges = halve(logs), small_edges
        # From the planes' resolution to the half resolution, and back.
        reduced, enlarged = (np.asarray, np.asarray) if self.is_halved else (halve, double)
        light = logs.mean(axis=0)
        small_light = reduced(light)
        coarse_light = blur(small_light, _COARSE)
        contrast = blur(small_edges[0], _CONTRAST) + np.float32(_FAINTEST_CONTRAST)
        small_gain = 1 / contrast
        gain, *slow = map(enlarged, (small_gain, coarse_light, blur(small_light, _SURROUND)))

        planes = np.empty((sum(c.directions for c in self.channels), *light.shape), np.uint8)
        to_bytes(light, 64, 230, planes[0])
        relief = light, blur(light, _SMOOTH / shrink), *slow, edges[0]
        kernels.mix_to_bytes(relief, _RELIEF, gain, _RELIEF_PLANES, planes)
        fine = tuple(blur(edges, _FINE / shrink))
        kernels.mix_to_bytes(fine, _FINE_EDGES, gain, _FINE_PLANES, planes)
        small = planes if self.is_halved else np.empty((len(planes), *contrast.shape), np.uint8)
        coarse = tuple(blur(small_edges, _COARSE))
        kernels.mix_to_bytes(coarse, _COARSE_EDGES, small_gain, _COARSE_PLANES, small)
        to_bytes(coarse_light, 64, 230, small[_COARSE_LIGHT])
        to_bytes(np.log(contrast), 80, 315, small[_CONTRAST_PLANE])
        colours = range(_FIRST_COLOUR, len(planes) - len(self.extra), 2)
        for band, first in zip(logs, colours, strict=False):
            colour = band - light
            to_bytes(colour, 160, 128, planes[first])
            to_bytes(blur(reduced(colour), _COARSE), 160, 128, small[first + 1])
        smooth = (*_COARSE_PLANES, _COARSE_LIGHT, _CONTRAST_PLANE, *(k + 1 for k in colours))
        for index in () if self.is_halved else smooth:
            kernels.double_bytes(small[index], planes[index])
        for name, out in zip(self.extra, planes[colours.stop :], strict=True):
            plane = _extra_plane(name, pixels)
            to_bytes(halve(plane) if self.is_halved else plane, out=out)

        # Faint edges count almost as much as strong ones, or a shadow would steer its car.
        votes = blur(small_edges / (small_edges[0] + np.float32(_FAINTEST_EDGE)), _STEERING)
        poses = np.empty(small_light.shape, np.uint8)
        kernels.steer(votes[1:], _framed(coarse_light), self.turns, poses)
        return planes, poses, (votes[0] > 1e-3).view(np.uint8)

    def _framed_logs(self, pixels: np.ndarray) -> np.ndarray:
        """Log brightness of each band, made even in size and given a frame of one pixel."""
        if len(pixels) > MOST_COLOURS:
            pixels = np.stack([part.mean(axis=0) for part in np.array_split(pixels, MOST_COLOURS)])
        odd = pixels.shape[1] % 2, pixels.shape[2] % 2
        logs = np.empty((len(pixels), *np.add(pixels.shape[1:], odd) + 2), np.float32)
        for band, out in zip(pixels, logs, strict=True):
            _framed(band, *odd, out=out)
        np.clip(logs, 0, 1e6, out=logs)
        logs += np.float32(_DARKEST)
        np.log(logs, out=logs)
        return self.retone(logs) if self.retone else logs


def _extra_plane(name: str, pixels: np.ndarray) -> np.ndarray:
    plane = np.asarray(extra_channel(name).compute(pixels), np.float32)
    odd = (0, pixels.shape[1] % 2), (0, pixels.shape[2] % 2)
    return np.pad(plane.reshape(pixels.shape[1:]), odd, "edge")


def _framed(plane: np.ndarray, rows: int = 0, columns: int = 0, out: Any = None) -> np.ndarray:
    """With a frame of one pixel, and so many more rows and columns at the far edges."""
    return cv2.copyMakeBorder(plane, 1, 1 + rows, 1, 1 + columns, cv2.BORDER_REPLICATE, out)


def _repeated(plane: np.ndarray) -> np.ndarray:
    """Each byte as a block of 2×2."""
    return (plane * np.uint16(0x0101)).view(np.uint8).repeat(2, axis=0)
