"""Outlines as sets of pixels: what they share, and what is left when one is taken from another."""

from collections.abc import Sequence

import numpy as np

from boostviz.data.annotations.outline import Outline, outlines_of, paint_outlines


def covered(outline: Outline, others: Sequence[Outline]) -> np.ndarray:
    """Bool, in the outline's box: those of its pixels that any of the others has too."""
    cover = np.zeros(outline.pixels.shape, bool)
    paint_outlines(cover, others, [True] * len(others), outline.origin)
    return cover & outline.pixels


def without(outline: Outline, others: Sequence[Outline]) -> Outline | None:
    """What the others leave of an outline, in the smallest box, or None if they leave nothing."""
    left = outline.pixels & ~covered(outline, others)
    return outlines_of(left.view(np.uint8), outline.origin).get(1)


def union(outlines: Sequence[Outline]) -> Outline:
    first = np.min([outline.origin for outline in outlines], axis=0)
    pixels = np.zeros(np.max([outline.end for outline in outlines], axis=0) - first, bool)
    paint_outlines(pixels, outlines, [True] * len(outlines), first.tolist())
    return Outline(tuple(first.tolist()), pixels)


def pixel_at(place: np.ndarray) -> Outline:
    """The one pixel that a point lies on."""
    origin = np.floor(place + 0.5).astype(int)
    return Outline(tuple(origin.tolist()), np.ones((1,) * len(origin), bool))


def inner_point(outline: Outline) -> np.ndarray:
    """Its centre or, if that is off the object, as a ring's is, the nearest pixel on it."""
    centre = outline.centre
    if covered(pixel_at(centre), [outline]).any():
        return centre
    pixels = np.argwhere(outline.pixels) + outline.origin
    return pixels[np.linalg.norm(pixels - centre, axis=1).argmin()].astype(float)


def meeting_pairs(first: Sequence[Outline], second: Sequence[Outline]) -> list[tuple[int, int]]:
    """The indices of each pair of outlines, one from each list, that share a pixel."""
    if not (len(first) and len(second)):
        return []
    starts = np.array([outline.origin for outline in first])
    ends = starts + np.array([outline.shape for outline in first])
    return [
        (index, number)
        for number, other in enumerate(second)
        for index in np.flatnonzero(
            ((starts < other.end) & (ends > other.origin)).all(axis=1)
        ).tolist()
        if covered(other, [first[index]]).any()
    ]
