"""An image of confidence on a working grid, and the points that a locator finds on it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from boostviz.features.resample import Grid
from boostviz.objects import locators
from boostviz.objects.locators import Locator
from boostviz.objects.size_levels import merge_levels, without_pairs
from boostviz.results.table import Detections
from boostviz.window import Window

_WEAKEST_VOTE = 0.03  # a peak this confident has a say in the size of a stronger one


class ConfidenceMap(NamedTuple):
    """Confidence from 0 to 1 for a window of a working grid.

    If objects of several sizes are sought, `levels` has a map for each, and `values` is the
    greatest of them.
    """

    values: np.ndarray
    grid: Grid
    window: Window
    levels: tuple["ConfidenceMap", ...] = ()

    @classmethod
    def of_levels(cls, levels: Sequence["ConfidenceMap"], grid: Grid, window: Window) -> Self:
        values = np.max([level.resampled(grid, window) for level in levels], axis=0)
        return cls(values, grid, window, tuple(levels))

    def resampled(self, grid: Grid, window: Window) -> np.ndarray:
        """The values on a window of another grid of the same image."""
        top, left = self.grid.to_grid(grid.to_image(np.array(window.origin))) - self.window.origin
        down, across = grid.spacing / self.grid.spacing
        to_own, flags = np.array([[across, 0, left], [0, down, top]]), cv2.INTER_LINEAR
        return cv2.warpAffine(
            self.values, to_own, window.shape[::-1],
            flags=flags | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip

    def locate(self, locator: Locator, size: float, threshold: float) -> Detections:
        """Points in image pixels, for objects `size` working pixels long."""
        if self.levels:
            return locate_on_levels(self.levels, locator, size, threshold)
        found = locators.locate(self.values, locator, size, threshold)
        return Detections(self.grid.to_image(found.points + self.window.origin), found.confidence)


def locate_on_levels(
    levels: Sequence[ConfidenceMap],
    locator: Locator,
    size: float,
    threshold: float,
    rivals_stay: bool = False,
) -> Detections:
    """Each object once, from the maps of a pyramid. With several, each object has its `size`."""
    if len(levels) == 1:
        return levels[0].locate(locator, size, threshold)
    found = [level.locate(locator, size, min(threshold, _WEAKEST_VOTE)) for level in levels]
    sizes = [size / level.grid.scale for level in levels]
    found = found if rivals_stay else without_pairs(found, sizes, _WEAKEST_VOTE)
    return merge_levels(found, sizes, _WEAKEST_VOTE, rivals_stay).above(threshold)
