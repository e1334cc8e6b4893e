"""Thin a boundary map at many thresholds at once, as `skimage.morphology.thin` would at each."""

from functools import cache

import numpy as np

from boostviz.compiled import kernel


def thin_levels(strength: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Thin `strength >= threshold` for each of the ascending thresholds.

    Returns the (n, 2) pixels that any threshold shows, and bool (thresholds, n): which it shows.
    """
    rows, columns = np.nonzero(strength >= thresholds[0])
    passed = np.searchsorted(thresholds, strength[rows, columns], side="right")
    order = np.argsort(-passed, kind="stable")
    counts = np.searchsorted(-passed[order], -np.arange(len(thresholds)))
    pixels = np.column_stack([rows, columns])[order]
    height, width = strength.shape[0] + 2, strength.shape[1] + 2
    places = (pixels[:, 0] + 1) * width + pixels[:, 1] + 1
    anticlockwise = np.array([1, 1 - width, -width, -width - 1, -1, width - 1, width, width + 1])
    shown = np.zeros((len(thresholds), len(pixels)), np.bool_)
    _thin(places, counts, anticlockwise, _removable(), height * width, shown)
    ever = shown.any(axis=0)
    return pixels[ever], np.ascontiguousarray(shown[:, ever])


@cache
def _removable() -> np.ndarray:
    """Guo and Hall's rule: bit k says whether pass k removes a pixel with these neighbours."""
    x = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    crossings = (~sides & (corners | next_sides)).sum(axis=0)
    neighbours = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    simple = (crossings == 1) & (neighbours >= 2) & (neighbours <= 3)
    first = simple & ~((x[1] | x[2] | ~x[7]) & x[0])
    second = simple & ~((x[5] | x[6] | ~x[3]) & x[4])
    return (first + 2 * second).astype(np.uint8)


@kernel(inline="always")
def _toggle(neighbours: np.ndarray, place: int, steps: np.ndarray) -> None:
    for side in range(8):
        neighbours[place - steps[side]] ^= 1 << side


@kernel
def _thin(
    places: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    removable: np.ndarray,
    area: int,
    shown: np.ndarray,
) -> None:
    """Each threshold adds its pixels, removes what thinning removes, and then puts those back.

    A pixel is examined again only when a neighbour goes, so the cost follows what is removed.
    """
    neighbours = np.zeros(area, np.uint8)
    index = np.full(area, -1, np.int32)
    waiting = np.zeros(len(places), np.bool_)
    queue = np.empty(len(places), np.int32)
    removed = np.empty(len(places), np.int32)
    present = 0
    for level in range(len(counts) - 1, -1, -1):
        for pixel in range(present, counts[level]):
            index[places[pixel]] = pixel
            _toggle(neighbours, places[pixel], steps)
        present = counts[level]
        queued = 0
        for pixel in range(present):
            shown[level, pixel] = True
            if removable[neighbours[places[pixel]]]:
                waiting[pixel] = True
                queue[queued] = pixel
                queued += 1
        gone, turn = 0, 1
        while queued:
            first_gone, kept = gone, 0
            for slot in range(queued):
                pixel = queue[slot]
                passes = removable[neighbours[places[pixel]]]
                if passes and not passes & turn:
                    queue[kept] = pixel
                    kept += 1
                    continue
                waiting[pixel] = False
                if passes:
                    shown[level, pixel] = False
                    removed[gone] = pixel
                    gone += 1
            queued, turn = kept, 3 - turn
            for slot in range(first_gone, gone):
                place = places[removed[slot]]
                _toggle(neighbours, place, steps)
                for side in range(8):
                    other = index[place + steps[side]]
                    if other >= 0 and shown[level, other] and not waiting[other]:
                        waiting[other] = True
                        queue[queued] = other
                        queued += 1
        for slot in range(gone):
            _toggle(neighbours, places[removed[slot]], steps)
