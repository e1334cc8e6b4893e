"""The working grid: an image resampled so that a model sees it at the scale it learned."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.data.image import Image
from boostviz.features.filters import FILL_REACH, fill_gaps
from boostviz.window import Window

_SOURCE_SIDE = 2048


@dataclass(frozen=True)
class Grid:
    """An image's pixels after resizing it by `scale`: the working grid on which a model sees it.

    The grid and the image cover exactly the same rectangle. Every read is anchored to the whole
    image, so a window holds the same values as that part of the whole.
    """

    image_shape: tuple[int, int]
    scale: float = 1.0

    @cached_property
    def shape(self) -> tuple[int, int]:
        height, width = self.image_shape
        return max(1, round(height * self.scale)), max(1, round(width * self.scale))

    @cached_property
    def whole(self) -> Window:
        return Window.whole(self.shape)

    @cached_property
    def spacing(self) -> np.ndarray:
        """Image pixels from one grid pixel to the next, as (row, column)."""
        return np.divide(self.image_shape, self.shape)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.spacing - 0.5

    def to_grid(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.spacing - 0.5

    def cover(self, window: Window | None) -> Window:
        """The grid pixels that touch a window of the image."""
        if window is None:
            return self.whole
        return _scaled(window, self.shape, self.image_shape).overlap(self.whole)

    def source(self, window: Window) -> Window:
        """The image pixels that touch a window of the grid."""
        whole = Window.whole(self.image_shape)
        return _scaled(window, self.image_shape, self.shape).overlap(whole)

    def nearest_source(self, window: Window) -> Window:
        """`source` rounded to the nearest pixel, so that neighbouring windows share none."""
        corners = np.rint(np.reshape(window, (2, 2)) * self.spacing).astype(int)
        return Window(*corners.ravel().tolist())

    def read(self, image: Image, window: Window) -> np.ndarray:
        """Float32 (channels, h, w): area means when shrinking, linear when enlarging."""
        if self.shape == self.image_shape:
            return np.ascontiguousarray(image.read(window).transpose(2, 0, 1))
        pixels = np.empty((image.channels, *window.shape), np.float32)
        for tile in window.tiles(max(1, int(_SOURCE_SIDE * self.scale))):
            source = self.source(tile).grown(1).overlap(Window.whole(self.image_shape))
            rows = _taps(tile.top, tile.bottom, self.spacing[0], source.top, source.bottom)
            columns = _taps(tile.left, tile.right, self.spacing[1], source.left, source.right)
            stored = np.ascontiguousarray(image.read(source)).reshape(source.shape[0], -1)
            # Turned over, columns are mixed as rows are: whole lines at a time, as vector code.
            turned = cv2.transpose(_mixed_rows(stored, *rows))
            mixed = _mixed_rows(turned.reshape(source.shape[1], -1), *columns)
            planes = cv2.transpose(mixed).reshape(image.channels, *tile.shape)
            pixels[:, *tile.within(window).slices] = planes
        return pixels

    def read_filled(self, image: Image, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Like `read`, with gaps filled in. Also returns which (h, w) pixels hold data."""
        if not image.may_lack_data:
            return self.read(image, window), np.ones(window.shape, bool)
        outer = window.grown(FILL_REACH).overlap(self.whole)
        pixels = self.read(image, outer)
        valid = ~np.isnan(pixels[0])
        rows, columns = window.within(outer).slices
        filled = fill_gaps(pixels, valid)[:, rows, columns]
        return np.ascontiguousarray(filled), valid[rows, columns]

    def read_labels(self, mask: Any, window: Window) -> np.ndarray:
        """The mask's value at the centre of each grid pixel."""
        source = self.source(window)
        rows = (np.arange(window.top, window.bottom) + 0.5) * self.spacing[0]
        columns = (np.arange(window.left, window.right) + 0.5) * self.spacing[1]
        labels = np.asarray(mask[source.slices])
        return labels[rows.astype(int) - source.top][:, columns.astype(int) - source.left]


def _scaled(window: Window, to: tuple[int, int], of: tuple[int, int]) -> Window:
    return Window(
        window.top * to[0] // of[0],
        window.left * to[1] // of[1],
        -(-window.bottom * to[0] // of[0]),
        -(-window.right * to[1] // of[1]),
    )


def _taps(
    start: int, stop: int, spacing: float, low: int, high: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each grid pixel, the source pixels under it (from `low`) and their shares."""
    width = max(1.0, spacing)
    begin = (np.arange(start, stop)[:, None] + 0.5) * spacing - width / 2
    taps = np.floor(begin) + np.arange(int(np.ceil(width)) + 1)
    shares = np.maximum(np.minimum(taps + 1, begin + width) - np.maximum(taps, begin), 0) / width
    return (taps.clip(low, high - 1) - low).astype(np.uint32), shares.astype(np.float32)


def _mixed_rows(source: np.ndarray, taps: np.ndarray, shares: np.ndarray) -> np.ndarray:
    mixed = np.zeros((len(taps), source.shape[1]), np.float32)
    _add_rows(source, taps, shares, mixed)
    return mixed


@kernel
def _add_rows(source: np.ndarray, taps: np.ndarray, shares: np.ndarray, mixed: np.ndarray) -> None:
    for row in range(len(taps)):
        for tap in range(taps.shape[1]):
            taken, share = taps[row, tap], shares[row, tap]
            # A tap with no share must not bring in a neighbour's NaN.
            for x in range(source.shape[1] if share else 0):
                mixed[row, x] += share * source[taken, x]
