"""The local cues of gPb (Maire et al., "Using Contours to Detect and Localize Junctions in Natural
Images"): brightness, colour and texture gradients, each at several scales."""

from collections.abc import Iterator

import cv2
import numpy as np

from boostviz.boundaries.f3boost.half_discs import half_disc_gradient
from boostviz.features.descriptors import ORIENTATIONS
from boostviz.features.filters import blur
from boostviz.features.pyramid import add_doubled, reduced

# For each cue, its discs' radii in pixels, and the pyramid level on which each is measured.
DISCS = {
    "brightness": {3: 0, 5: 0, 10: 1, 20: 2},
    "colour a": {5: 1, 10: 1, 20: 2},
    "colour b": {5: 1, 10: 1, 20: 2},
    "texture": {5: 1, 10: 1, 20: 2},
}

_BRIGHTNESS_BINS, _COLOUR_BINS = 14, 18
_ENERGY_STEPS = np.array([0.002, 0.005, 0.012, 0.028], np.float32)
_TEXTON_ORIENTATIONS = 4
_TEXTONS = 1 + len(_ENERGY_STEPS) * _TEXTON_ORIENTATIONS * 2


def local_cue_names(colour: bool) -> list[str]:
    return [
        f"{cue} gradient, radius {radius}"
        for cue, discs in DISCS.items()
        if colour or not cue.startswith("colour")
        for radius in discs
    ]


def local_cues(lab: np.ndarray, energies: np.ndarray) -> Iterator[np.ndarray]:
    """The root of χ², float32 (8, h, w), for each of `local_cue_names`.

    `lab` is (1 or 3, h, w) in hundredths of CIELAB's units, `energies` its `gabor_energies`.
    """
    yield from _gradients(_soft_bins(lab[0], _BRIGHTNESS_BINS), "brightness")
    for cue, chroma in zip(("colour a", "colour b"), lab[1:], strict=False):
        # Most colours are near grey, so bins are narrowest there.
        yield from _gradients(_soft_bins(0.5 + np.arcsinh(chroma * 6) / 5, _COLOUR_BINS), cue)
    labels = textons(lab[0], energies)
    yield from _gradients([(labels == k).astype(np.float32) for k in range(_TEXTONS)], "texture")


def textons(brightness: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """Label each pixel by its texture's strength, its orientation, and light on dark or not.

    The vocabulary is fixed, and maps to itself when the image is turned or mirrored. One found by
    k-means would differ between an image's tiles.
    """
    mean = energies.mean(axis=0)
    strength = np.sum([mean > step for step in _ENERGY_STEPS], axis=0)
    orientation = energies[:: ORIENTATIONS // _TEXTON_ORIENTATIONS].argmax(axis=0)
    light = blur(brightness, 0.8) > blur(brightness, 2.0)
    kind = ((strength - 1) * _TEXTON_ORIENTATIONS + orientation) * 2 + light
    return np.where(strength > 0, 1 + kind, 0).astype(np.uint8)


def _soft_bins(values: np.ndarray, count: int) -> list[np.ndarray]:
    """Spread each value, from 0 to 1, over its neighbouring bins."""
    distances = np.linspace(0, count - 1, 256) - np.arange(count)[:, None]
    shares = np.maximum(1 - (distances / 1.6) ** 2, 0) ** 2
    tables = (shares / shares.sum(axis=0)).astype(np.float32)
    levels = np.rint(np.clip(values, 0, 1) * 255).astype(np.uint8)
    return [cv2.LUT(levels, table) for table in tables]


def _gradients(bins: list[np.ndarray], cue: str) -> Iterator[np.ndarray]:
    levels = list(zip(*(reduced(plane, 2) for plane in bins), strict=True))
    for radius, level in DISCS[cue].items():
        gradient = np.sqrt(half_disc_gradient(np.stack(levels[level]), radius / 2**level))
        for finer in reversed(levels[:level]):
            coarse, gradient = gradient, np.zeros((ORIENTATIONS, *finer[0].shape), np.float32)
            add_doubled(coarse, gradient)
        yield gradient
