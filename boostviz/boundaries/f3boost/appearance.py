"""The colour and texture planes from which both the cues and the descriptors are computed."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from boostviz.data.image import Image
from boostviz.features.descriptors import (
    REACH,
    STRIDE,
    Layers,
    gabor_energies,
    gradient_layers,
    texture_layers,
)
from boostviz.features.resample import Grid
from boostviz.window import Window

# Cuts are sought in this much of the image or more, however small the window that is asked for.
LEAST_CONTEXT = 512


def has_colour(channels: int) -> bool:
    return channels > 1


def descriptor_cues(colour: bool) -> tuple[str, ...]:
    return ("intensity", "colour", "texture") if colour else ("intensity", "texture")


@dataclass(frozen=True, eq=False)
class Appearance:
    context: Window  # the pixels that the planes cover
    lab: np.ndarray  # float32 (1 or 3, h, w), in hundredths of CIELAB's units
    energies: np.ndarray  # float32 (8, h, w): `gabor_energies` of the brightness

    @classmethod
    def around(cls, image: Image, window: Window, colour: bool) -> Self:
        """The planes of a window, with enough context to give the same cues as the whole image."""
        top, bottom = _span(window.top, window.bottom, image.shape[0])
        left, right = _span(window.left, window.right, image.shape[1])
        context = Window(top, left, bottom, right)
        pixels, _ = Grid(image.shape).read_filled(image, context)
        lab = _lab_planes(pixels)[: 3 if colour else 1]
        return cls(context, lab, gabor_energies(lab[0]))

    def layers(self, cue: str) -> Layers:
        """The energies that the descriptor of one of `descriptor_cues` reads."""
        if cue == "texture":
            return texture_layers(self.energies)
        return gradient_layers(list(self.lab[:1] if cue == "intensity" else self.lab[1:]))


def _lab_planes(pixels: np.ndarray) -> np.ndarray:
    """The bands are taken in turn as red, green and blue, so a single one is grey."""
    rgb = cv2.merge([pixels[band % len(pixels)] for band in range(3)])
    lab = cv2.cvtColor(np.clip(rgb, 0, 1), cv2.COLOR_RGB2Lab).transpose(2, 0, 1) / 100
    return np.ascontiguousarray(lab)


def _span(start: int, stop: int, length: int) -> tuple[int, int]:
    side = max(stop - start + 2 * REACH, LEAST_CONTEXT)
    first = max(0, min((start + stop - side) // 2, length - side))
    return first - first % STRIDE, min(first + side, length)
