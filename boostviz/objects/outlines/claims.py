"""From each object's claim on the pixels round it to outlines that do not overlap.

Every decision is between two objects whose claims meet. So an outline depends only on the objects
within twice `REACH` of it, and a window gives the whole image's result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from boostviz.compiled import kernel
from boostviz.data.annotations.outline import Outline
from boostviz.objects.outlines.patches import Patches, neighbours
from boostviz.window import Window

REACH = 1.25  # object lengths from its point, along either axis, that a claim can extend

# Past this margin a claim is no stronger, and the nearer object wins the pixel.
_SURE, _NEARNESS = 3.0, 2.0
_SAME_OBJECT = 0.6  # of the smaller claim's pixels, that the other claims too


class Claim(NamedTuple):
    window: Window
    strength: np.ndarray  # float32 over the window; 0 where the pixel is not claimed
    point: np.ndarray

    def over(self, window: Window) -> np.ndarray:
        return self.strength[window.within(self.window).slices]


def context_for(largest: float) -> int:
    """How many pixels away an object can affect another's outline, if none is any longer."""
    return 2 * int(REACH * largest) + 2


def bearing_on(wanted: np.ndarray, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which objects are `wanted`, or may claim a pixel that a wanted one claims."""
    reach = REACH * sizes[:, None] + 1
    pairs = _meeting(np.hstack([points - reach, points + reach + 1]))
    bearing = wanted.copy()
    bearing[pairs[wanted[pairs].any(axis=1)]] = True
    return bearing


def claims_of(
    margins: np.ndarray,
    patches: Patches,
    points: np.ndarray,
    sizes: np.ndarray,
    image_shape: tuple[int, int],
) -> list[Claim]:
    """The image pixels at which each patch's (side, side) margins are positive.

    `points` and `sizes` are the objects as they were found. Each claims the pixel under its point.
    """
    last = np.subtract(image_shape, 1)
    own = np.floor(points + 0.5).clip(0, last).astype(int)
    positive, steps = margins > 0, patches.steps[:, None]
    spans = np.stack([positive.any(axis=2), positive.any(axis=1)], axis=1)
    low = np.where(spans, patches.places, np.inf).min(axis=2) - steps
    high = np.where(spans, patches.places, -np.inf).max(axis=2) + steps
    reach = np.floor(REACH * sizes)[:, None]
    first = np.ceil(low).clip(np.maximum(own - reach, 0), own).astype(int)
    end = np.floor(high).clip(own, np.minimum(own + reach, last)).astype(int) + 1
    claims = []
    for index, corners in enumerate(np.hstack([first, end]).tolist()):
        window = Window(*corners)
        strength = np.empty(window.shape, np.float32)
        place = patches.centres[index], steps[index, 0], patches.shape.length
        _enlarge(margins[index], *place, *window.origin, strength)
        strength[*(own[index] - window.origin)] = 2 * _SURE
        claims.append(Claim(window, strength, points[index]))
    return claims


def share_out(claims: Sequence[Claim], drop_repeats: bool) -> list[Outline | None]:
    """Give each pixel to its strongest claim, and among equals to the earliest.

    With `drop_repeats`, a claim on much the same pixels as an earlier one gives None.
    """
    won = [claim.strength > 0 for claim in claims]
    areas, is_repeat = [np.count_nonzero(pixels) for pixels in won], set()
    for earlier, later in _meeting([claim.window for claim in claims]).tolist():
        one, other = claims[earlier], claims[later]
        both = one.window.overlap(other.window)
        first, second = one.over(both), other.over(both)
        shared = np.count_nonzero(first * second)
        if drop_repeats and shared > _SAME_OBJECT * min(areas[earlier], areas[later]):
            is_repeat.add(later)
        elif shared:
            if shared > _SAME_OBJECT * max(areas[earlier], areas[later]):
                # Two points on one object are equally sure of it, so they halve it.
                nearer = _is_nearer(one.point, other.point, both)
                first, second = (first > 0) * (1 + 2 * nearer), (second > 0) * 2
            won[earlier][both.within(one.window).slices] &= first >= second
            won[later][both.within(other.window).slices] &= first < second
    return [
        None if index in is_repeat else _largest_piece(claim, pixels)
        for index, (claim, pixels) in enumerate(zip(claims, won, strict=True))
    ]


def _is_nearer(point: np.ndarray, other: np.ndarray, window: Window) -> np.ndarray:
    """Which pixels are nearer to the first point. If both are one, those to its left."""
    way = other - point if (other != point).any() else np.array([0, 1])
    pixels = np.moveaxis(np.indices(window.shape), 0, -1) + window.origin
    return ((pixels - (point + other) / 2) * way).sum(axis=2) <= 0


def _meeting(windows: Sequence[Window] | np.ndarray) -> np.ndarray:
    """The pairs of windows that share a pixel, each with its lower index first."""
    import shapely

    boxes = shapely.box(*(np.reshape(windows, (-1, 4)) - (0, 0, 0.5, 0.5)).T)
    pairs = shapely.STRtree(boxes).query(boxes).T
    return pairs[pairs[:, 0] < pairs[:, 1]]


def _largest_piece(claim: Claim, won: np.ndarray) -> Outline:
    if not won.any():  # others have taken even the pixel under its point
        won = claim.strength == claim.strength.max()
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(won.view(np.uint8), connectivity=4)
    largest = 1 + boxes[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height = boxes[largest, :4].tolist()
    pixels = pieces[top : top + height, left : left + width] == largest
    return Outline((claim.window.top + top, claim.window.left + left), pixels)


@kernel
def _enlarge(
    margins: np.ndarray,
    centre: np.ndarray,
    step: float,
    length: float,
    top: int,
    left: int,
    strength: np.ndarray,
) -> None:
    side = len(margins)
    for y in range(strength.shape[0]):
        down = (top + y - centre[0]) / step
        above, below, share = neighbours(down + (side - 1) / 2, 0, side)
        for x in range(strength.shape[1]):
            across = (left + x - centre[1]) / step
            before, after, part = neighbours(across + (side - 1) / 2, 0, side)
            upper = margins[above, before] + part * (margins[above, after] - margins[above, before])
            lower = margins[below, before] + part * (margins[below, after] - margins[below, before])
            margin = min(upper + share * (lower - upper), _SURE)
            distance = np.sqrt(down * down + across * across) / length
            strength[y, x] = max(margin, 0) / (1 + _NEARNESS * distance)
