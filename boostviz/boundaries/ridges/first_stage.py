"""The channels of a one-stage model: local cues, scored on the ridges of the gradient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boostviz.boundaries.ridges.cues import REACH, Cue, LocalCues, local_cues, to_tones
from boostviz.boundaries.ridges.table import TURNS, channels_of
from boostviz.data.image import Image
from boostviz.features.channels import pack_planes
from boostviz.features.filters import blur
from boostviz.features.pyramid import surroundings
from boostviz.features.reads import Channel, Field
from boostviz.features.resample import Grid
from boostviz.learning.model_file import Stored
from boostviz.window import Window


@dataclass(frozen=True, eq=False)
class RidgeField(Field):
    """A field whose `valid` pixels are ridges."""

    known: np.ndarray  # bool (h, w): the pixels that hold data


@dataclass(frozen=True, eq=False)
class LocalChannels:
    bands: int

    @property
    def cues(self) -> list[Cue]:
        return local_cues(self.bands)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return channels_of(self.cues)

    @property
    def turns(self) -> int:
        return TURNS

    def field(self, image: Image, grid: Grid, window: Window, pad: int) -> RidgeField:
        outer = surroundings(window, pad + REACH, grid.whole)
        tones, known = self.read(image, grid, outer)
        return local_field(LocalCues(tones), known, outer, window, pad)

    def read(self, image: Image, grid: Grid, window: Window) -> tuple[list[np.ndarray], np.ndarray]:
        """The window's tones, and which pixels hold data."""
        pixels, known = grid.read_filled(image, window)
        return to_tones(np.broadcast_to(pixels, (self.bands, *window.shape))), known

    def store(self) -> Stored:
        return {}


def local_field(
    cues: LocalCues, known: np.ndarray, outer: Window, window: Window, pad: int
) -> RidgeField:
    """The field of `window`, from cues that cover `outer`."""
    inside = window.within(outer).slices
    planes = pack_planes(cues.planes, len(cues.planes), outer, window, pad)
    poses = facing_poses(cues.angle[inside], [part[inside] for part in cues.slope])
    return RidgeField(planes, pad, poses, (cues.ridges & known)[inside], known[inside])


def facing_poses(angle: np.ndarray, slope: Sequence[np.ndarray]) -> np.ndarray:
    """Uint8 (h, w, 1): poses along the edge, with the lighter side always on the same hand."""
    backwards = slope[1] * np.cos(angle) < slope[0] * np.sin(angle)
    steps = np.rint(angle * np.float32(TURNS / 2 / np.pi)).astype(np.uint8)
    return ((steps + backwards * np.uint8(TURNS // 2)) & (TURNS - 1))[..., None]


def spread_out(confidence: np.ndarray, sigma: float) -> np.ndarray:
    """Blur ridges without lowering them, which bridges gaps and joins the two sides of a line."""
    return np.minimum(blur(confidence, sigma) * np.float32(2.4 * sigma), 1)
