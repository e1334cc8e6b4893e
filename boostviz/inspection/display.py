"""Images as a viewer takes them: pyramids that read only what is on screen, and hue maps."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from boostviz.boosting.loop import Progress, Steps
from boostviz.data.annotations.masks import aligned_windows
from boostviz.data.image import Image
from boostviz.data.marks import ellipse_outline
from boostviz.window import Window

_WHOLE_AREA = 2**24  # an image up to this size is shown as one array
_HELD_AREA = 2**25  # levels up to this size are held in memory
_LEAST_SIDE = 1024
_STEP = 2048


class Level:
    """Every `stride`th pixel of some bands of an image, read when sliced.

    Its axes are (row, column, band), without the last if there is one band.
    """

    def __init__(self, image: Image, stride: int, bands: Sequence[int]) -> None:
        self._image, self.stride, self._bands = image, stride, np.squeeze(bands)
        self.dtype = image.read_stored(Window(0, 0, 1, 1)).dtype
        self.shape = (*(-(-side // stride) for side in image.shape), *self._bands.shape)
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        key = (*key, *[slice(None)] * (self.ndim - len(key)))
        stride, starts, stops, within = self.stride, [], [], list[Any]()
        for index, side in zip(key[:2], self.shape[:2], strict=True):
            chosen = range(side)[index]
            single = isinstance(chosen, int)
            starts.append(stride * (chosen if single else chosen.start))
            stops.append(stride * (chosen + 1 if single else chosen.stop))
            within.append(0 if single else slice(None, None, stride * chosen.step))
        stored = self._image.read_stored(Window(*starts, *stops))[tuple(within)]
        return stored[..., self._bands[key[2:]]]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[()], dtype)

    def __len__(self) -> int:
        return self.shape[0]


def pyramid(image: Image, bands: Sequence[int]) -> Steps[list[Any]]:
    """Arrays of halving size, finest first; just one unless the image is huge."""
    full, area = Level(image, 1, bands), image.shape[0] * image.shape[1]
    if area <= _WHOLE_AREA:
        return [np.ascontiguousarray(full[()])]
    levels: list[Any] = [full]
    stride = 2
    while max(image.shape) > _LEAST_SIDE * stride // 2:
        level = Level(image, stride, bands)
        if area // stride**2 > _HELD_AREA:
            levels.append(level)
        elif isinstance(levels[-1], np.ndarray):
            levels.append(levels[-1][::2, ::2].copy())
        else:
            levels.append((yield from _held(level, stride)))
        stride *= 2
    return levels


def _held(level: Level, stride: int) -> Steps[np.ndarray]:
    held = np.empty(level.shape, level.dtype)
    windows = aligned_windows(level.shape[:2], max(1, _STEP // stride))
    for done, window in enumerate(windows):
        yield Progress("Making an overview of the image", done / len(windows))
        held[window.slices] = level[window.slices]
    return held


def orientation_colours(orientation: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Uint8 RGBA: the hue goes once round as the angle goes from 0 to pi, and strength is alpha."""
    hue = (orientation * (180 / np.pi)).astype(np.uint8)
    full = np.full_like(hue, 255)
    colours = cv2.cvtColor(cv2.merge([hue, full, full]), cv2.COLOR_HSV2RGB)
    return np.dstack([colours, (np.sqrt(strength) * 255).astype(np.uint8)])


def outline(vertices: np.ndarray, kind: str) -> np.ndarray:
    """The (n, 2) polygon round one of a viewer's shapes. An ellipse comes as four corners."""
    vertices = np.array(vertices, float)
    return ellipse_outline(vertices) if kind == "ellipse" else vertices
