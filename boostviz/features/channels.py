"""Packing channels into a field, and channels that users add from outside the package."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from boostviz.errors import BoostvizError
from boostviz.window import Window


class ExtraChannel(NamedTuple):
    compute: Callable[[np.ndarray], np.ndarray]
    reach: int


_EXTRA_CHANNELS: dict[str, ExtraChannel] = {}


def register_channel(name: str, compute: Callable[[np.ndarray], np.ndarray], reach: int) -> None:
    """Offer a channel to the `extra_channels` setting.

    `compute` turns float32 (channels, h, w) pixels at the working scale into one (h, w) plane of
    values from 0 to 1, looking at most `reach` pixels away. Models store only the name, so
    register it again before loading one.
    """
    _EXTRA_CHANNELS[name] = ExtraChannel(compute, reach)


def extra_channel(name: str) -> ExtraChannel:
    if name not in _EXTRA_CHANNELS:
        raise BoostvizError(f"The channel {name!r} is unknown: call register_channel for it first.")
    return _EXTRA_CHANNELS[name]


def to_bytes(plane: np.ndarray, gain: float = 255.0, offset: float = 0.0) -> np.ndarray:
    """`plane * gain + offset`, rounded and clipped to 8 bits."""
    return cv2.addWeighted(plane, gain, plane, 0.0, offset, dtype=cv2.CV_8U)


def pack_planes(
    planes: Iterable[np.ndarray], count: int, computed: Window, window: Window, pad: int
) -> np.ndarray:
    """Cut 8-bit planes that cover `computed` to `window` plus `pad`, as `Field.planes`.

    Where the padding passes the image's border, the border's values are repeated.
    """
    wanted = window.grown(pad)
    inside = wanted.overlap(computed)
    borders = (
        inside.top - wanted.top,
        wanted.bottom - inside.bottom,
        inside.left - wanted.left,
        wanted.right - inside.right,
    )
    packed = np.empty((count, *wanted.shape), np.uint8)
    cut = inside.within(computed).slices
    for plane, out in zip(planes, packed, strict=True):
        cv2.copyMakeBorder(plane[cut], *borders, cv2.BORDER_REPLICATE, dst=out)
    return packed
