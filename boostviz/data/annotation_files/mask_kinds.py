"""Telling what the values of another tool's mask mean, from their shapes and the image beneath."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Literal, NamedTuple

import cv2
import numpy as np

from boostviz.data.annotation_files.mask_files import StoredMask
from boostviz.data.annotations.masks import Label, painted_blocks
from boostviz.window import Window

# labels: boostviz's own 0 to 3. objects: all but 0 is object. instances: a value for each object.
# markup: BEAMER's black background, grey objects and white confusers. dots: a pixel an object.
# inverted: 1 background and 2 object. outlined: 1 inside an object and 2 along its edge.
MaskKind = Literal["labels", "objects", "instances", "markup", "dots", "inverted", "outlined"]

LABELS = set(map(int, Label))
GREYS = range(64, 224)
EDGE_WIDTH = 4  # pixels; the widest edge that is drawn round an object
_VOID = (255, 65535)  # among small class or instance numbers, as in Pascal VOC
_MOST_COVER = 0.8  # objects that cover more than this are likelier the background
_LEAST_WHOLE = 0.8  # mean share of an instance in its largest piece: a few are cut, or have specks
_SAMPLE_MARGIN = 1024
_MASKS_SURVEYED = 40


class MaskStyle(NamedTuple):
    """How to read masks. Unless the `kind` is `certain`, one that it cannot suit is read alone."""

    kind: MaskKind | None = None
    certain: bool = True
    void: frozenset[int] = frozenset()  # values that say nothing of their pixels


def void_values(stored: StoredMask) -> frozenset[int]:
    """The file's no-data value, negative ones, and a 255 or 65535 far above all the others."""
    *others, top = stored.counts
    void = {value for value in stored.counts if value < 0 or value == stored.no_data}
    if not stored.coloured and top in _VOID and 0 < max(others, default=0) < GREYS.start - 1:
        void.add(top)
    return frozenset(void - {0})


def guess_kind(stored: StoredMask) -> MaskKind | None:
    """The one reading that a mask without void pixels allows, or None."""
    counts = stored.counts
    marked, total = [value for value in counts if value], sum(counts.values())
    if not marked:
        return "objects"
    if 0 not in counts:  # whichever value covers most of the image is its background
        if set(counts) <= LABELS and counts.get(Label.BACKGROUND, 0) > total / 2:
            return "labels"
        return "inverted" if marked == [1, 2] and counts[1] > _MOST_COVER * total else None
    if len(marked) == 1:
        if _are_dots(stored):
            return "dots"
        is_label = marked[0] in (Label.BACKGROUND, Label.CONFUSER)
        return None if is_label or counts[0] < (1 - _MOST_COVER) * total else "objects"
    if set(marked) <= LABELS:
        return _kind_of_few_values(stored)
    if len(marked) == 2 and marked[0] in GREYS and marked[1] == 255:
        return "markup"
    if is_blurred(stored):
        return "objects"
    return "instances" if _are_instances(stored) else None


def shared_style(masks: Iterable[StoredMask]) -> MaskStyle:
    """How a folder's masks are to be read, where one that lacks some values could mislead.

    A mask with only object strokes looks complete, and one with only void pixels full of objects.
    """
    kinds: Counter[MaskKind | None] = Counter()
    void: frozenset[int] = frozenset()
    telling = (m for m in masks if m.content is None and len(m.counts) - (0 in m.counts) > 1)
    for stored in islice(telling, _MASKS_SURVEYED):
        void |= void_values(stored)
        kinds[guess_kind(stored.without(void_values(stored)))] += 1
    kind = next((kind for kind, _ in kinds.most_common() if kind), None)
    # A few masks of classes may pass for paint by chance.
    doubtful = kind == "labels" and kinds[kind] < kinds.total() / 3
    return MaskStyle(None if doubtful or kind == "objects" else kind, False, void)


def suits(kind: MaskKind, stored: StoredMask) -> bool:
    """Whether a mask could be of the kind of its neighbours."""
    values = set(stored.counts)
    if kind == "instances":
        return 0 in values and (len(values) == 1 or _are_instances(stored))
    if kind == "labels":
        return values <= LABELS and guess_kind(stored) != "inverted"
    allowed = {"inverted": {1, 2}, "outlined": {0, 1, 2}}.get(kind)
    return values <= allowed if allowed else len(values - {0, 255}) <= 1


def _kind_of_few_values(stored: StoredMask) -> MaskKind | None:
    """Values from 0 to 3 may be paint, objects with their edges, a few instances, or classes."""
    whole = Window.whole(stored.values.shape)
    blocks = (window for window, block in painted_blocks(stored.values) if (block == 2).any())
    if (first := next(blocks, None)) is None:
        return None
    window = first.grown(_SAMPLE_MARGIN).overlap(whole)
    values = np.asarray(stored.values[window.slices])
    square = np.ones((2 * EDGE_WIDTH + 1,) * 2, np.uint8)
    inside = (values == 1).view(np.uint8)
    near, rim = (cv2.dilate(inside, kernel) > inside for kernel in (square, square[:3, :3]))
    hugs = near[values == 2].mean() > 0.8 and (values[rim] == 2).mean() > 0.6
    if hugs and Label.CONFUSER not in stored.counts:
        return "outlined"
    objects, second = _contrasts(stored, window, values)
    if second < min(0.35, objects - 0.2) or stored.counts[2] > whole.area / 2:
        return "labels"
    if second < 0.75 and _has_strokes(values):
        return "labels"
    return "instances" if _are_instances(stored) else None


def _contrasts(stored: StoredMask, window: Window, values: np.ndarray) -> list[float]:
    """How unlike the unmarked image the pixels of values 1 and 2 are, each from 0 to 1.

    Background paint looks like most of the image, and a second class of objects does not.
    """
    if stored.image is None or not (values == 0).any():
        return [0, 0]
    pixels, contrasts = np.nan_to_num(stored.image.read(window)), [0.0, 0.0]
    for channel in np.moveaxis(pixels, -1, 0)[:4]:
        edges = np.quantile(channel[values == 0], np.linspace(0, 1, 9)[1:-1])
        bins = np.searchsorted(edges, channel) + np.searchsorted(edges, channel, "right")
        rest, *own = (np.bincount(bins[values == v], minlength=15) for v in (0, 1, 2))
        for k, counts in enumerate(own):
            unlike = np.abs(counts / max(counts.sum(), 1) - rest / rest.sum()).sum() / 2
            contrasts[k] = max(contrasts[k], unlike)
    return contrasts


def _has_strokes(values: np.ndarray) -> bool:
    """Whether some piece of value 2 is drawn out, and far longer than those of value 1."""
    ones, twos = (
        cv2.connectedComponentsWithStats((values == v).view(np.uint8))[2][1:] for v in (1, 2)
    )
    lengths = twos[:, 2:4].max(axis=1)
    usual = np.median(ones[:, 2:4].max(axis=1)) if len(ones) else 0
    return bool(((lengths > 2.5 * usual) & (lengths**2 > 4 * twos[:, cv2.CC_STAT_AREA])).any())


def _are_dots(stored: StoredMask) -> bool:
    """Whether most marked pixels touch no other."""
    alone = total = 0
    for _, block in painted_blocks(stored.values):
        marked = (block != 0).astype(np.uint8)
        around = cv2.boxFilter(marked, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        alone += int(np.count_nonzero(around * marked == 1))
        total += int(np.count_nonzero(marked))
    return alone >= 0.6 * total


def is_blurred(stored: StoredMask) -> bool:
    """Black and white with a fringe between, as JPEG or smooth drawing leaves."""
    counts = stored.counts
    is_huge = not isinstance(stored.values, np.ndarray)  # its values over 255 are held as 255
    if stored.coloured or is_huge or len(counts) < 6 or max(counts) != 255:
        return False
    white = sum(count for value, count in counts.items() if value >= GREYS.stop)
    return sum(count for value, count in counts.items() if value in GREYS) < 0.5 * white


def _are_instances(stored: StoredMask) -> bool:
    """Whether each value is one blob."""
    from skimage.measure import label

    if not isinstance(stored.values, np.ndarray):
        return False
    areas = [count for value, count in stored.counts.items() if value]
    marked = stored.values != 0
    pieces = label(stored.values)[marked]
    largest = np.zeros(len(areas), int)
    ranks = np.unique(stored.values[marked], return_inverse=True)[1]
    np.maximum.at(largest, ranks, np.bincount(pieces)[pieces])
    return bool(np.mean(largest / areas) > _LEAST_WHOLE)
