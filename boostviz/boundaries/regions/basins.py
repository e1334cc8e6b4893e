"""The watershed basins of one tile of a boundary map, from which every region is built.

Each pixel drains to its lowest neighbour. That rule is local, so the pieces of a basin that lie in
different tiles join up into exactly the basin of the whole image.
"""

from typing import NamedTuple

import cv2
import numpy as np

from boostviz.boundaries.method import BoundaryMap
from boostviz.boundaries.ridges.tones import to_tones
from boostviz.data.image import Image
from boostviz.features.filters import blur, blur_reach
from boostviz.features.resample import Grid
from boostviz.window import Window

# The columns of `RegionTile.sums`. Each tone follows, and then the square of each tone.
AREA, INNER_STRENGTH, FINE_GRAIN, COARSE_GRAIN, FIRST_TONE = range(5)

_SMOOTHING, _COARSE_SMOOTHING = 1.5, 4.0  # in the model's own pixels
_UP, _LEFT, _DOWN, _RIGHT, _NOWHERE = range(5)


class RegionTile(NamedTuple):
    """What a hierarchy needs to know of one tile."""

    thinned: np.ndarray  # as in a `BoundaryMap`
    basins: np.ndarray  # int32 (h, w): from 1, and 0 where the image has no data
    sums: np.ndarray  # float64 (basins, columns), over each basin's pixels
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
    relief, light = blur(np.array([found.strength, tones[0]]), _SMOOTHING / zoom)
    drains = _drains(np.where(known, relief, np.inf), known)[:, *tile.slices]
    basins = _connected(known[tile.slices], drains)
    grains = np.abs(tones[0] - light), np.abs(light - blur(tones[0], _COARSE_SMOOTHING / zoom))
    planes = [known, relief, *grains, *tones, *(tone * tone for tone in tones)]
    numbers = basins.ravel().astype(np.intp)
    sums = np.array([np.bincount(numbers, plane[tile.slices].ravel())[1:] for plane in planes]).T
    crest = cv2.dilate(found.thinned, np.ones((3, 3), np.uint8))
    cues = np.pad(np.array([relief, crest, light]), ((0, 0), (1, 0), (1, 0)))
    cues = cues[:, tile.top : tile.bottom + 1, tile.left : tile.right + 1]
    return RegionTile(found.thinned[tile.slices], basins, sums, drains, cues)


def _drains(relief: np.ndarray, known: np.ndarray) -> np.ndarray:
    padded = np.pad(relief, 1, constant_values=np.inf)
    neighbours = padded[:-2, 1:-1], padded[1:-1, :-2], padded[2:, 1:-1], padded[1:-1, 2:]
    way, lowest = np.full(relief.shape, _NOWHERE, np.uint8), relief
    for direction, neighbour in enumerate(neighbours):
        np.putmask(way, (neighbour < lowest) & known, direction)
        lowest = np.minimum(lowest, neighbour)
    # Neighbours that both drain nowhere are the floor of one flat basin.
    flat, drains = (way == _NOWHERE) & known, np.zeros((2, *relief.shape), bool)
    drains[0, 1:] = (way[1:] == _UP) | (way[:-1] == _DOWN) | (flat[1:] & flat[:-1])
    drains[1, :, 1:] = (
        (way[:, 1:] == _LEFT) | (way[:, :-1] == _RIGHT) | (flat[:, 1:] & flat[:, :-1])
    )
    return drains


def _connected(known: np.ndarray, drains: np.ndarray) -> np.ndarray:
    """Labels the pixels on a grid of twice the size, which has room for the links between them."""
    doubled = np.zeros((2 * known.shape[0] - 1, 2 * known.shape[1] - 1), np.uint8)
    doubled[::2, ::2] = known
    doubled[1::2, ::2], doubled[::2, 1::2] = drains[0, 1:], drains[1, :, 1:]
    return np.ascontiguousarray(cv2.connectedComponents(doubled, connectivity=4)[1][::2, ::2])
