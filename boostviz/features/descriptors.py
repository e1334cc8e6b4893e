"""Dense log-polar descriptors, after Daisy (Tola et al., "A Fast Local Descriptor for Dense
Matching").

A descriptor holds 8 oriented energies at 65 points: the centre, and 16 angles on rings of radius
3, 6, 12 and 24. Each ring reads its own level of a pyramid, so that smoothing grows with the
radius. Angles run from +x (columns) towards +y (rows), and turning by π/8 permutes the entries.
Given more `rings`, each further one has twice the radius of the last.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from boostviz.features.filters import blur, gaussian
from boostviz.features.pyramid import add_doubled, reduced

ORIENTATIONS = 8
ANGLES = 16
RINGS = 4

# The direction in which the structure that each energy answers to runs.
ORIENTATION_ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS

_RADIUS = 3  # of every ring, in the pixels of its own level
_GRID_ANGLES = np.arange(ANGLES) * 2 * np.pi / ANGLES
_CIRCLE = _RADIUS * np.stack([np.sin(_GRID_ANGLES), np.cos(_GRID_ANGLES)], axis=1)
_STEPS = np.rint(np.vstack([[0, 0], _CIRCLE])).astype(np.int64)  # the centre, then one ring


def offsets(rings: int) -> np.ndarray:
    """Each point as (row, column) in pixels. For a boundary at angle 0 that is (across, along)."""
    return np.vstack([_STEPS[:1], *(_STEPS[1:] * 2**ring for ring in range(rings))])


# A window with this much context, starting on a multiple of STRIDE, gives the whole image's values.
# Each further ring doubles both.
REACH, STRIDE = 88, 2 ** (RINGS - 1)

_GABOR_PERIOD, _GABOR_SIGMA = 4.5, 1.6
_STRIP_PIXELS = 2048  # descriptors that exist at one time while projecting

Layers = list[np.ndarray]  # for each ring, float32 (ORIENTATIONS, height, width) of its level


def gradient_layers(planes: Sequence[np.ndarray], rings: int = RINGS) -> Layers:
    """The size of the planes' Gaussian derivative across each orientation, at each ring's scale."""
    layers = []
    for level in zip(*(reduced(plane, rings - 1) for plane in planes), strict=True):
        energies = oriented_contrast(level, 0.8)
        layers.append(np.stack([blur(np.sqrt(energy), 0.7) for energy in energies]))
    return layers


def texture_layers(energies: np.ndarray, rings: int = RINGS) -> Layers:
    """`gabor_energies`, pooled over each ring's scale."""
    pyramids = [reduced(np.sqrt(energy), rings - 1) for energy in energies]
    return [
        np.stack([blur(plane, 1.0) for plane in level]) for level in zip(*pyramids, strict=True)
    ]


def oriented_contrast(planes: Sequence[np.ndarray], sigma: float) -> np.ndarray:
    """How fast the planes change across each orientation, as a root sum of squares: (8, h, w)."""
    bell = gaussian(sigma)
    taps = np.arange(len(bell)) - len(bell) // 2
    slope = taps * bell / np.sum(taps**2 * bell)
    xx, xy, yy = np.zeros((3, *planes[0].shape), np.float32)
    for plane in planes:
        dx, dy = cv2.sepFilter2D(plane, -1, slope, bell), cv2.sepFilter2D(plane, -1, bell, slope)
        xx += dx * dx
        xy += dx * dy
        yy += dy * dy
    squares = np.empty((ORIENTATIONS, *xx.shape), np.float32)
    for square, angle in zip(squares, ORIENTATION_ANGLES, strict=True):
        sine, cosine = float(np.sin(angle)), float(np.cos(angle))
        square[:] = sine**2 * xx - 2 * sine * cosine * xy + cosine**2 * yy
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def gabor_energies(plane: np.ndarray) -> np.ndarray:
    """The quadrature magnitude of fine stripes that run along each orientation: (8, h, w)."""
    taps, bell = np.arange(-5, 6), gaussian(_GABOR_SIGMA, 5)
    detail = plane - blur(plane, 2.0)  # a Gabor filter alone answers to plain brightness too
    energies = np.empty((ORIENTATIONS, *plane.shape), np.float32)
    for index in range(ORIENTATIONS // 2 + 1):
        phase = 2 * np.pi / _GABOR_PERIOD * taps
        angle = ORIENTATION_ANGLES[index]
        cc, cs, sc, ss = (
            cv2.sepFilter2D(
                detail, -1, bell * on_x(phase * np.sin(angle)), bell * on_y(phase * np.cos(angle))
            )
            for on_x in (np.cos, np.sin)
            for on_y in (np.cos, np.sin)
        )
        # An orientation and its mirror image share these four separable parts.
        energies[-index] = np.sqrt((cc - ss) ** 2 + (cs + sc) ** 2)
        energies[index] = np.sqrt((cc + ss) ** 2 + (cs - sc) ** 2)
    return energies


def permutation(turns: int, mirrored: bool = False, rings: int = RINGS) -> np.ndarray:
    """`descriptor[permutation(k)]` describes the same pixel for a boundary at angle kπ/8.

    `mirrored` also swaps the boundary's two sides.
    """
    sense = -1 if mirrored else 1
    angles = (sense * np.arange(ANGLES) + turns) % ANGLES
    points = np.r_[0, (1 + ANGLES * np.arange(rings)[:, None] + angles).ravel()]
    orientations = (sense * np.arange(ORIENTATIONS) + turns) % ORIENTATIONS
    return (points[:, None] * ORIENTATIONS + orientations).ravel()


def describe(layers: Layers, points: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """The descriptors, float32 (n, length), of (n, 2) pixels, each turned by its own kπ/8."""
    rings = []
    for ring, layer in enumerate(layers):
        padded = _padded(layer)
        steps = _steps_of(ring) + _RADIUS
        low, rest = np.divmod(points, 2**ring)
        high = np.minimum(low + 1, np.array(layer.shape[1:]) - 1)
        share = (rest / 2**ring).astype(np.float32)
        corners = [(low, 1 - share), (high, share)]
        values = sum(
            padded[:, rows[:, :1] + steps[:, 0], columns[:, 1:] + steps[:, 1]]
            * (row_share[:, :1] * column_share[:, 1:])
            for rows, row_share in corners
            for columns, column_share in corners
        )
        rings.append(np.transpose(values, (1, 2, 0)))
    upright = np.concatenate(rings, axis=1).reshape(
        len(points), (1 + len(layers) * ANGLES) * ORIENTATIONS
    )
    orders = np.stack([permutation(turn, rings=len(layers)) for turn in range(ANGLES)])
    return np.take_along_axis(upright, orders[turns], axis=1)


def project(layers: Layers, directions: np.ndarray) -> np.ndarray:
    """Every pixel's descriptor times each of (n, length) directions, at each orientation.

    Returns float32 (n, ORIENTATIONS, h, w). Turning the directions instead of the descriptors,
    and summing each ring on its own level, means that no whole descriptor is ever formed.
    """
    back = np.stack([permutation(-turn, rings=len(layers)) for turn in range(ORIENTATIONS)])
    turned = (
        directions[:, back]
        .astype(np.float32)
        .reshape(len(directions) * ORIENTATIONS, -1, ORIENTATIONS)
    )
    coarser = None
    for ring in reversed(range(len(layers))):
        steps, stop = _steps_of(ring), 1 + ANGLES * (ring + 1)
        sums = _correlate(layers[ring], steps, turned[:, stop - len(steps) : stop])
        if coarser is not None:
            add_doubled(coarser, sums)
        coarser = sums
    return sums.reshape(len(directions), ORIENTATIONS, *sums.shape[1:])


def _correlate(layer: np.ndarray, steps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum the layer at `steps` from each pixel, with (n, steps, ORIENTATIONS) weights."""
    padded, (height, width) = _padded(layer), layer.shape[1:]
    matrix = weights.reshape(len(weights), -1)
    sums = np.empty((len(weights), height * width), np.float32)
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        strip = np.stack(
            [padded[:, top + y : bottom + y, x : x + width] for y, x in steps + _RADIUS]
        )
        np.matmul(
            matrix, strip.reshape(matrix.shape[1], -1), out=sums[:, top * width : bottom * width]
        )
    return sums.reshape(-1, height, width)


def _steps_of(ring: int) -> np.ndarray:
    return _STEPS if ring == 0 else _STEPS[1:]


def _padded(layer: np.ndarray) -> np.ndarray:
    return np.pad(layer, ((0, 0), (_RADIUS, _RADIUS), (_RADIUS, _RADIUS)), "reflect")
