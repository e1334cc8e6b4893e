"""Packing channels into a field, and channels that users add from outside the package."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.errors import BoostvizError
from boostviz.lanes import LANES
from boostviz.lanes.pieces import PIECE, store_pieces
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


def to_bytes(
    plane: np.ndarray, gain: float = 255.0, offset: float = 0.0, out: np.ndarray | None = None
) -> np.ndarray:
    """`plane * gain + offset`, rounded and clipped to 8 bits."""
    return cv2.addWeighted(plane, gain, plane, 0.0, offset, out, cv2.CV_8U)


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


def interleave_planes(planes: np.ndarray, computed: Window, window: Window, pad: int) -> np.ndarray:
    """`pack_planes` for an array of at least 16 planes, with each pixel's values side by side."""
    wanted = window.grown(pad)
    inside = wanted.overlap(computed)
    packed = np.empty((*wanted.shape, len(planes)), np.uint8)
    top, left, bottom, right = inside.within(wanted)
    if right - left < LANES:
        packed[top:bottom, left:right] = planes[:, *inside.within(computed).slices].transpose(
            1, 2, 0
        )
    else:
        _interleave(planes, *inside.within(computed), top, left, packed)
    packed[top:bottom, :left] = packed[top:bottom, left, None].copy()
    packed[top:bottom, right:] = packed[top:bottom, right - 1, None].copy()
    packed[:top], packed[bottom:] = packed[top], packed[bottom - 1]
    return packed.transpose(2, 0, 1)


@kernel
def _interleave(
    planes: np.ndarray,
    top: int,
    left: int,
    bottom: int,
    right: int,
    to_top: int,
    to_left: int,
    packed: np.ndarray,
) -> None:
    """The last vector of a row, and the last piece of a pixel, overlap those before them."""
    count, height, width = planes.shape
    for row in range(top, bottom):
        for column in range(left, right, LANES):
            x = min(column, right - LANES)
            pixel = (row - top + to_top) * packed.shape[1] + x - left + to_left
            for plane in range(0, count, PIECE):
                first = min(plane, count - PIECE)
                start = (first * height + row) * width + x
                store_pieces(planes, start, height * width, packed, pixel * count + first, count)
