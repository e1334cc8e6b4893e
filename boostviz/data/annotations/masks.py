"""Masks of labels: plain arrays, or for huge images zarr arrays that hold only painted tiles."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np

from boostviz.window import Window

DENSE_AREA = 2**26
TILE = 512
_CHUNK_KEY = re.compile(r"/?(?:c[/.])?(\d+)[/.](\d+)")  # c/3/4 in zarr 3, and 3.4 in zarr 2

Mask = Any  # uint8 (H, W): a NumPy array, or anything sliced like one


class Label(IntEnum):
    """The values of a painted mask. A confuser looks like an object and is not one."""

    UNLABELLED = 0
    OBJECT = 1
    BACKGROUND = 2
    CONFUSER = 3


# Orange, blue and reddish purple from Okabe and Ito's palette for colour-blind readers.
LABEL_COLOURS = {Label.OBJECT: "#e69f00", Label.BACKGROUND: "#0072b2", Label.CONFUSER: "#cc79a7"}


def new_mask(shape: tuple[int, ...], sparse: bool = False) -> Mask:
    """An unlabelled mask to paint on. It is sparse if asked, or if the image is huge."""
    if not sparse and shape[0] * shape[1] <= DENSE_AREA:
        return np.zeros(shape, np.uint8)
    import zarr

    return zarr.create_array({}, shape=shape, chunks=(TILE, TILE), dtype="uint8", fill_value=0)


def _stored_windows(mask: Mask) -> list[Window]:
    """Windows outside which the mask is certainly unlabelled."""
    whole = Window.whole(mask.shape)
    if type(mask).__module__.startswith("zarr") and not mask.fill_value and not mask.shards:
        from zarr.core.sync import collect_aiterator

        keys = collect_aiterator(mask.store.list_prefix(mask.path))
        matches = (_CHUNK_KEY.fullmatch(key.removeprefix(mask.path)) for key in keys)
        tall, wide = mask.chunks
        return [
            Window(i * tall, j * wide, (i + 1) * tall, (j + 1) * wide).overlap(whole)
            for i, j in sorted((int(match[1]), int(match[2])) for match in matches if match)
        ]
    return aligned_windows(mask.shape, TILE)


def aligned_windows(shape: tuple[int, ...], side: int) -> list[Window]:
    """Tiles whose corners lie on multiples of `side`, as those of a file do."""
    return [
        Window(top, left, min(top + side, shape[0]), min(left + side, shape[1]))
        for top in range(0, shape[0], side)
        for left in range(0, shape[1], side)
    ]


def painted_blocks(mask: Mask) -> Iterator[tuple[Window, np.ndarray]]:
    """The tiles that hold any paint, row by row, each with its values."""
    for window in _stored_windows(mask):
        block = np.asarray(mask[window.slices])
        if block.any():
            yield window, block


def painted_windows(mask: Mask, side: int) -> list[Window]:
    """Those of `Window.whole(mask.shape).tiles(side)` that hold any paint."""
    tiles = Window.whole(mask.shape).tiles(side)
    corners = np.array(tiles)
    painted = np.zeros(len(tiles), bool)
    for window, block in painted_blocks(mask):
        touched = (corners[:, :2] < window[2:]).all(1) & (corners[:, 2:] > window[:2]).all(1)
        for index in np.flatnonzero(touched & ~painted):
            painted[index] = block[tiles[index].overlap(window).within(window).slices].any()
    return [tiles[index] for index in np.flatnonzero(painted)]


def shared_out(regions: np.ndarray) -> np.ndarray:
    """Region numbers in which each pixel of 0 has joined the nearest region."""
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(regions == 0, return_distances=False, return_indices=True)
    return regions[tuple(nearest)]


def copy_mask(mask: Mask, sparse: bool = False) -> Mask:
    """A snapshot that later strokes do not change."""
    duplicate = new_mask(mask.shape, sparse)
    for window, block in painted_blocks(mask):
        duplicate[window.slices] = block
    return duplicate
