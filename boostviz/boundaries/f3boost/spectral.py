"""The spectral cue of gPb: gradients of the eigenvectors of a normalised cut.

Pixels are alike unless a contour lies between them. The eigenvectors are taken to be constant on
each watershed basin of the contours, as in Taylor, "Towards Fast and Accurate Segmentation". That
leaves a few thousand unknowns and keeps their steps on the contours, at full resolution.
"""

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.features.descriptors import ORIENTATION_ANGLES, ORIENTATIONS, oriented_contrast

SPECTRAL_CUE_NAMES = ["spectral gradient, all cuts", "spectral gradient, widest cuts"]
EIGENVECTORS = 16

_RAY_LENGTH = 5
_CONTOUR_SCALE = 0.045
_FAINTEST = 0.02  # below this, ripples would cut blank areas into basins
_LEAST_AFFINITY = 1e-5  # keeps the graph in one piece
_DENSE_BASINS = 200

_RAYS = np.rint(
    np.stack([np.sin(ORIENTATION_ANGLES), np.cos(ORIENTATION_ANGLES)], axis=1)[:, None]
    * np.arange(1, _RAY_LENGTH + 1)[:, None]
).astype(np.int64)  # (orientations, length, 2)


def spectral_cues(contours: np.ndarray) -> list[np.ndarray]:
    """For each of `SPECTRAL_CUE_NAMES`, a strength from 0 to 1: float32 (8, h, w).

    `contours` is float32 (h, w): a local boundary strength from 0 to 1, not thinned.
    """
    contours = np.maximum(contours, np.float32(_FAINTEST), order="C")
    basins = basins_of(contours)
    values, vectors = normalised_cuts(contours, basins)
    if len(values) == 0:
        return [np.zeros((ORIENTATIONS, *contours.shape), np.float32)] * len(SPECTRAL_CUE_NAMES)
    # Weighted by 1/√λ, a step's height is the root of the graph's resistance across it. Scaled
    # to a range of 1 first, as in gPb, the cuts that part large regions count for most.
    resistance = vectors / np.sqrt(values)
    widest = vectors / np.maximum(np.ptp(vectors, axis=0), 1e-12) * np.sqrt(values[0] / values)
    steps = [
        oriented_contrast([column[basins] for column in weighted.T.astype(np.float32)], 1.2)
        for weighted in (resistance, widest)
    ]
    return [np.tanh(np.sqrt(steps[0]) * 1.5), np.tanh(np.sqrt(steps[1]) * 2)]


def basins_of(contours: np.ndarray) -> np.ndarray:
    """Number each pixel, from 0, by the local minimum that steepest descent leads it to."""
    lowest = contours <= cv2.erode(contours, np.ones((3, 3), np.uint8))
    _, seeds = cv2.connectedComponents(lowest.astype(np.uint8))
    _descend(contours, seeds)
    return seeds - 1


def normalised_cuts(contours: np.ndarray, basins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve (D - W) v = λ D v. Returns the least λ above 0, and their v as (basins, n)."""
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    count = int(basins.max()) + 1
    passable = np.maximum(np.exp(-contours / np.float32(_CONTOUR_SCALE)), _LEAST_AFFINITY)
    most = (basins.size + 1) * ORIENTATIONS * _RAY_LENGTH
    pairs, affinities = np.empty((2, most), np.int32), np.empty(most, np.float32)
    degrees = np.full(count, _LEAST_AFFINITY)
    used = _intervening_contours(passable, basins, _RAYS, degrees, pairs, affinities)
    between = sparse.csr_array(
        (affinities[:used].astype(np.float64), tuple(pairs[:, :used])), shape=(count, count)
    )
    between += between.T
    scale = sparse.diags_array(degrees**-0.5)
    laplacian = scale @ (sparse.diags_array(between.sum(axis=1)) - between) @ scale
    if count <= _DENSE_BASINS:
        values, vectors = np.linalg.eigh(laplacian.toarray())
    else:
        shift = 1e-7
        factors = splu(
            (laplacian + shift * sparse.eye_array(count)).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        inverse = LinearOperator(laplacian.shape, factors.solve, dtype=np.float64)
        start = np.random.default_rng(0).random(count)
        values, vectors = eigsh(
            laplacian, EIGENVECTORS + 1, sigma=-shift, OPinv=inverse, v0=start, tol=1e-6
        )
    kept = np.argsort(values)[1 : EIGENVECTORS + 1]
    return np.maximum(values[kept], 1e-9), scale @ vectors[:, kept]


@kernel
def _descend(heights: np.ndarray, labels: np.ndarray) -> None:
    height, width = heights.shape
    path = np.empty((height * width, 2), np.int32)
    for row in range(height):
        for column in range(width):
            y, x, length = row, column, 0
            while labels[y, x] == 0:
                path[length, 0], path[length, 1] = y, x
                length += 1
                rows = range(max(y - 1, 0), min(y + 2, height))
                columns = range(max(x - 1, 0), min(x + 2, width))
                for near_y in rows:
                    for near_x in columns:
                        if heights[near_y, near_x] < heights[y, x]:
                            y, x = near_y, near_x
            for step in range(length):
                labels[path[step, 0], path[step, 1]] = labels[y, x]


@kernel
def _intervening_contours(
    passable: np.ndarray,
    basins: np.ndarray,
    rays: np.ndarray,
    degrees: np.ndarray,
    pairs: np.ndarray,
    affinities: np.ndarray,
) -> int:
    """Link pixels along rays by the least passable pixel between them. Lists links between basins.

    Only every other pixel, as on a chessboard, starts rays.
    """
    height, width = basins.shape
    used = 0
    for row in range(height):
        for column in range(row % 2, width, 2):
            own, total = basins[row, column], 0.0
            for ray in range(len(rays)):
                for sense in (-1, 1):
                    affinity = passable[row, column]
                    for step in range(rays.shape[1]):
                        y = row + sense * rays[ray, step, 0]
                        x = column + sense * rays[ray, step, 1]
                        if y < 0 or y >= height or x < 0 or x >= width:
                            break
                        affinity = min(affinity, passable[y, x])
                        other = basins[y, x]
                        total += affinity
                        if other == own:
                            total += affinity
                            continue
                        degrees[other] += affinity
                        if used and pairs[0, used - 1] == own and pairs[1, used - 1] == other:
                            affinities[used - 1] += affinity
                        else:
                            pairs[0, used], pairs[1, used], affinities[used] = own, other, affinity
                            used += 1
            degrees[own] += total
    return used
