"""The watershed basins of one tile of a boundary map, from which every region is built.

Each pixel drains to its lowest neighbour. That rule is local, so the pieces of a basin that lie in
different tiles join up into exactly the basin of the whole image.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import uint64

from boostviz.boundaries.method import BoundaryMap
from boostviz.boundaries.ridges.tones import to_tones
from boostviz.compiled import kernel
from boostviz.data.image import Image
from boostviz.features.filters import blur, blur_reach
from boostviz.features.resample import Grid
from boostviz.window import Window

# The columns of `RegionTile.sums`. Each tone follows, and then the square of each tone.
AREA, INNER_STRENGTH, FINE_GRAIN, COARSE_GRAIN, FIRST_TONE = range(5)

_SMOOTHING, _COARSE_SMOOTHING = 1.5, 4.0  # in the model's own pixels
_NOWHERE, _UP, _LEFT, _DOWN, _RIGHT = range(5)


class RegionTile(NamedTuple):
    """What a hierarchy needs to know of one tile."""

    thinned: np.ndarray  # as in a `BoundaryMap`
    basins: np.ndarray  # int32 (h, w): from 1, and 0 where the image has no data
    sums: np.ndarray  # float64 (basins, columns), over each basin's pixels
    boxes: np.ndarray  # int32 (basins, 4): the `Window` round each, within the tile
    # Bool (2, h, w): whether each pixel is in one basin with that above, and with that on its left.
    drains: np.ndarray
    # Float32 (3, h + 1, w + 1): the strength, its crest and the lightness, from a pixel earlier.
    cues: np.ndarray


def basin_reach(zoom: float) -> int:
    """How many pixels of context `find_basins` needs round a tile."""
    return blur_reach(_COARSE_SMOOTHING / zoom) + 2


def find_basins(
    found: BoundaryMap, image: Image, bands: int, context: Window, window: Window, zoom: float = 1
) -> RegionTile:
    """The basins of `window`, from a map that covers `context`.

    `zoom` is how many of the model's own pixels go to one of the image's, each way.
    """
    pixels, known = Grid(image.shape).read_filled(image, context)
    tones, tile = to_tones(np.broadcast_to(pixels, (bands, *context.shape))), window.within(context)
    relief, light = (blur(plane, _SMOOTHING / zoom) for plane in (found.strength, tones[0]))
    drains = np.ascontiguousarray(_drains(relief, known)[:, *tile.slices])
    count, basins = _connected(known[tile.slices], drains)
    sums = np.zeros((count, FIRST_TONE + 2 * len(tones)))
    boxes = np.tile(np.array([*tile.shape, 0, 0], np.int32), (count, 1))
    coarse = blur(tones[0], _COARSE_SMOOTHING / zoom)
    _sum_basins(basins, *tile.origin, relief, tones, light, coarse, sums, boxes)
    crest = cv2.dilate(found.thinned, np.ones((3, 3), np.uint8))
    cues = np.zeros((3, *np.add(tile.shape, 1)), np.float32)
    wanted = Window(tile.top - 1, tile.left - 1, tile.bottom, tile.right)
    there = wanted.overlap(Window.whole(context.shape))
    for plane, out in zip((relief, crest, light), cues, strict=True):
        out[there.within(wanted).slices] = plane[there.slices]
    return RegionTile(found.thinned[tile.slices], basins, sums[1:], boxes[1:], drains, cues)


@kernel
def _sum_basins(
    basins: np.ndarray,
    top: int,
    left: int,
    relief: np.ndarray,
    tones: np.ndarray,
    light: np.ndarray,
    coarse: np.ndarray,
    sums: np.ndarray,
    boxes: np.ndarray,
) -> None:
    for y in range(len(basins)):
        for x in range(basins.shape[1]):
            basin, row, column = uint64(basins[y, x]), uint64(top + y), uint64(left + x)
            sums[basin, AREA] += 1
            sums[basin, INNER_STRENGTH] += relief[row, column]
            sums[basin, FINE_GRAIN] += abs(tones[0, row, column] - light[row, column])
            sums[basin, COARSE_GRAIN] += abs(light[row, column] - coarse[row, column])
            for tone in range(len(tones)):
                value = tones[tone, row, column]
                sums[basin, uint64(FIRST_TONE + tone)] += value
                sums[basin, uint64(FIRST_TONE + len(tones) + tone)] += value * value
            boxes[basin, 0], boxes[basin, 1] = min(boxes[basin, 0], y), min(boxes[basin, 1], x)
            boxes[basin, 2], boxes[basin, 3] = y + 1, max(boxes[basin, 3], x + 1)


def _drains(relief: np.ndarray, known: np.ndarray) -> np.ndarray:
    padded = np.full(np.add(relief.shape, 2), np.inf, np.float32)
    np.copyto(padded[1:-1, 1:-1], relief, where=known)
    neighbours = padded[:-2, 1:-1], padded[1:-1, :-2], padded[2:, 1:-1], padded[1:-1, 2:]
    way, lowest = np.full(relief.shape, _NOWHERE, np.uint8), relief.copy()
    for direction, neighbour in enumerate(neighbours, _UP):
        np.maximum(way, ((neighbour < lowest) & known) * np.uint8(direction), out=way)
        np.minimum(lowest, neighbour, out=lowest)
    # Neighbours that both drain nowhere are the floor of one flat basin.
    flat, drains = (way == _NOWHERE) & known, np.zeros((2, *relief.shape), bool)
    drains[0, 1:] = (way[1:] == _UP) | (way[:-1] == _DOWN) | (flat[1:] & flat[:-1])
    drains[1, :, 1:] = (
        (way[:, 1:] == _LEFT) | (way[:, :-1] == _RIGHT) | (flat[:, 1:] & flat[:, :-1])
    )
    return drains


def _connected(known: np.ndarray, drains: np.ndarray) -> tuple[int, np.ndarray]:
    """The number of labels and the labels, made on a grid of twice the size to hold the links."""
    doubled = np.zeros((2 * known.shape[0] - 1, 2 * known.shape[1] - 1), np.uint8)
    doubled[::2, ::2] = known
    doubled[1::2, ::2], doubled[::2, 1::2] = drains[0, 1:], drains[1, :, 1:]
    count, labels = cv2.connectedComponents(doubled, connectivity=4)
    return count, np.ascontiguousarray(labels[::2, ::2])
