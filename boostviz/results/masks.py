"""Making a mask of detections follow the user's corrections."""

import numpy as np
from scipy.spatial import KDTree
from skimage.draw import disk

from boostviz.results.table import Detections
from boostviz.window import Window

_ADDED_RADIUS = 0.25  # in object lengths; about that of a detection's own blob


def correct_mask(
    mask: np.ndarray, window: Window, found: Detections, corrected: Detections, size: float
) -> np.ndarray:
    """Erase the detections that the user took away, and draw a disc at each of their own points.

    `mask` is bool (h, w) for the window, and is changed in place. A pixel belongs to the nearest
    detection within `size`, so an erased object takes nothing from one that touches it.
    """
    near, own = window.grown(int(size) + 2), corrected.origin != "detected"
    points = found.points[near.holds(found.points)]
    gone = ~np.isin(points @ (1, 1j), corrected.points[~own] @ (1, 1j))
    if gone.any():
        pixels = np.argwhere(mask)
        _, owners = KDTree(points).query(pixels + window.origin, distance_upper_bound=size)
        mask[tuple(pixels[np.append(gone, False)[owners]].T)] = False
    for point in corrected.points[own & near.holds(corrected.points)] - window.origin:
        mask[disk(tuple(point), max(1, _ADDED_RADIUS * size), shape=mask.shape)] = True
    return mask
