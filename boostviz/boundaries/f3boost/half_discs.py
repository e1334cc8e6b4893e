"""Half-disc gradients (Martin, Fowlkes and Malik, "Learning to Detect Natural Image Boundaries
Using Local Brightness, Color, and Texture Cues"): the χ² distance between the histograms on the
two sides of a line through each pixel."""

from functools import cache
from typing import NamedTuple

import numpy as np

from boostviz.compiled import kernel
from boostviz.features.descriptors import ORIENTATIONS

_SUBPIXELS = 16


class Wedges(NamedTuple):
    """One half of a disc, cut at each orientation. A pixel counts by its area in a wedge."""

    starts: np.ndarray  # wedge k has entries starts[k] to starts[k + 1]
    steps: np.ndarray  # int64 (entries, 2), as (row, column)
    areas: np.ndarray  # float32 (entries,), summing to 1


@cache
def wedges(radius: float) -> Wedges:
    reach = int(np.ceil(radius - 0.5))
    side = 2 * reach + 1
    fine = (np.arange(side * _SUBPIXELS) + 0.5) / _SUBPIXELS - side / 2
    y, x = np.meshgrid(fine, fine, indexing="ij")
    position = np.arctan2(y, x) / np.pi * ORIENTATIONS
    steps, areas = [], []
    for wedge in range(ORIENTATIONS):
        # A sample exactly on a diagonal is shared, which keeps the wedges mirror-symmetric.
        inside = np.clip(0.5 + (0.5 - np.abs(position - wedge - 0.5)) * 1e3, 0, 1)
        inside *= np.hypot(y, x) <= radius
        area = inside.reshape(side, _SUBPIXELS, side, _SUBPIXELS).mean(axis=(1, 3))
        kept = area > 0.02  # slivers cost as much as whole pixels and change little
        steps.append(np.argwhere(kept) - reach)
        areas.append(area[kept])
    shares = np.concatenate(areas)
    starts = np.cumsum([0, *map(len, areas)])
    return Wedges(
        starts,
        np.ascontiguousarray(np.concatenate(steps)),
        (shares / shares.sum()).astype(np.float32),
    )


def half_disc_gradient(bins: np.ndarray, radius: float) -> np.ndarray:
    """χ², from 0 to 1, for a line along each orientation: float32 (8, h, w).

    `bins` is float32 (bins, h, w): the share of each pixel that falls in each histogram bin.
    """
    disc = wedges(radius)
    reach = int(np.abs(disc.steps).max())
    padded = np.pad(bins, ((0, 0), (reach, reach), (reach, reach)), "reflect")
    distances = np.zeros((ORIENTATIONS, *bins.shape[1:]), np.float32)
    _chi_squared(padded, padded.max(axis=2) > 0, *disc, distances)
    return distances


@kernel(fastmath=True, error_model="numpy")
def _chi_squared(
    padded: np.ndarray,
    occupied: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    areas: np.ndarray,
    distances: np.ndarray,
) -> None:
    orientations, height, width = distances.shape
    reach = (padded.shape[1] - height) // 2
    wedge_gaps = np.empty((orientations, width), np.float32)  # a wedge minus its opposite
    gap, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(height):
        for index in range(len(padded)):
            present = False
            for near in range(row, row + 2 * reach + 1):
                present |= occupied[index, near]
            if not present:
                continue
            for column in range(width):
                gap[column], total[column] = 0, 1e-6
            for wedge in range(orientations):
                part = wedge_gaps[wedge]
                for column in range(width):
                    part[column] = 0
                for entry in range(starts[wedge], starts[wedge + 1]):
                    y, x, area = steps[entry, 0], steps[entry, 1], areas[entry]
                    one = padded[index, row + reach + y, reach + x :]
                    other = padded[index, row + reach - y, reach - x :]
                    for column in range(width):
                        part[column] += area * (one[column] - other[column])
                        total[column] += area * (one[column] + other[column])
                for column in range(width):
                    gap[column] += part[column]
            for column in range(width):
                total[column] = np.float32(0.5) / total[column]
            for wedge in range(orientations):
                part, distance = wedge_gaps[wedge], distances[wedge, row]
                for column in range(width):
                    distance[column] += gap[column] * gap[column] * total[column]
                    # Turning the line moves this wedge, and its opposite, to the other half.
                    gap[column] -= np.float32(2) * part[column]
