"""Choosing the labels that the validation run leaves out."""

from collections.abc import Sequence

import numpy as np

from boostviz.objects.method import Marked
from boostviz.window import Window

SHARE = 0.25
FEWEST_OBJECTS = 40

# With fewer images than this they may be frames of one scene, so each gives up the same side.
_FEWEST_IMAGES = 8
_ENOUGH_OBJECTS = 2_000


def can_hold_out(marked: Sequence[Marked]) -> bool:
    """Only fully labelled images count: in others, false alarms fall where nothing judges them."""
    return sum(len(e.marks.centres) for e in marked if e.marks.cover_everything) >= FEWEST_OBJECTS


def choose_held_out(marked: Sequence[Marked], seed: int) -> dict[int, Window]:
    """For some examples, the window to hold out. Empty if there are too few marks."""
    if not can_hold_out(marked):
        return {}
    marked = [entry for entry in marked if entry.marks.cover_everything]
    counts = np.array([len(entry.marks.centres) for entry in marked])
    if np.count_nonzero(counts) >= _FEWEST_IMAGES and counts.max() < counts.sum() / 2:
        return _whole_images(marked, counts, seed)
    return {entry.example: _one_side(entry) for entry in marked if len(entry.marks.centres) > 1}


def _whole_images(marked: Sequence[Marked], counts: np.ndarray, seed: int) -> dict[int, Window]:
    # Evenly spread through the images ranked by count, so crowded and empty ones both appear.
    share = min(SHARE, _ENOUGH_OBJECTS / counts.sum())
    number = max(2, round(share * len(marked)))
    ranks = (np.arange(number) + np.random.default_rng(seed).random()) * len(marked) / number
    chosen = np.argsort(counts, kind="stable")[ranks.astype(int)]
    return {marked[index].example: Window.whole(marked[index].image.shape) for index in chosen}


def _one_side(entry: Marked) -> Window:
    centres, (height, width) = entry.marks.centres, entry.image.shape
    axis = int(np.ptp(centres, axis=0).argmax())
    places = np.sort(centres[:, axis])
    first = min(len(places) - 1, round((1 - SHARE) * len(places)))
    cut = int(np.ceil(places[first - 1 : first + 1].mean()))
    return Window(0, cut, height, width) if axis else Window(cut, 0, height, width)
