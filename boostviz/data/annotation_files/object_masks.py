"""What the values of another tool's mask mean. Where that cannot be told, the user is asked."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, get_args

import numpy as np

from boostviz.data.annotation_files.mask_files import StoredMask
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.masks import Label, Mask, new_mask, painted_blocks
from boostviz.data.marks import region_mark
from boostviz.errors import BoostvizError
from boostviz.window import Window

# labels: boostviz's own 0 to 3. objects: all but 0 is object. instances: a value for each object.
# markup: BEAMER's black background, grey objects and white confusers. dots: a pixel an object.
MaskKind = Literal["labels", "objects", "instances", "markup", "dots"]

_LABELS = set(map(int, Label))
_GREYS = range(64, 224)
_MOST_COVER = 0.8  # objects that cover more than this are likelier a white background
_LEAST_WHOLE = 0.8  # mean share of an instance in its largest piece: a few are cut, or have specks
_MOST_SPREAD = 3  # an object spans at most this many times its largest piece
_SPECK = 0.1  # of the largest piece's area


def guess_kind(stored: StoredMask) -> MaskKind | None:
    """The one reading that the values allow, or None."""
    counts = stored.counts
    marked = [value for value in counts if value]
    if not marked:
        return "objects"
    if 0 not in counts:
        return "labels" if Label.BACKGROUND in counts and set(counts) <= _LABELS else None
    if len(marked) == 1:
        if _are_dots(stored):
            return "dots"
        is_label = marked[0] in (Label.BACKGROUND, Label.CONFUSER)
        return (
            None if is_label or counts[0] < (1 - _MOST_COVER) * sum(counts.values()) else "objects"
        )
    if set(marked) <= _LABELS:
        return None if _are_instances(stored, alike=True) else "labels"
    if len(marked) == 2 and marked[0] in _GREYS and marked[1] == 255:
        return "markup"
    if _is_blurred(stored):
        return "objects"
    return "instances" if _are_instances(stored, alike=False) else None


def shared_kind(masks: Iterable[StoredMask]) -> MaskKind | None:
    """How a folder's masks are to be read, where one that lacks some values could mislead.

    An image with only two nuclei looks like labels, and one with only object strokes complete.
    """
    kinds = {
        guess_kind(m) for m in masks if m.content is None and 0 in m.counts and len(m.counts) > 2
    }
    order: tuple[MaskKind, ...] = ("instances", "markup", "labels")
    return next((kind for kind in order if kind in kinds), None)


def suits(kind: MaskKind, stored: StoredMask) -> bool:
    """Whether a mask could be of the kind of its neighbours."""
    values = set(stored.counts)
    if kind == "instances":
        return 0 in values and (len(values) == 1 or _are_instances(stored, alike=False))
    return values <= _LABELS if kind == "labels" else len(values - {0, 255}) <= 1


def mask_annotation(
    stored: StoredMask, classes: Collection[str] = (), kind: MaskKind | None = None
) -> ObjectAnnotation:
    """`classes` names the values that are objects; otherwise `kind` says how to read them."""
    if stored.content is not None:
        if stored.content != "objects":
            raise BoostvizError(f"{stored.path}: holds {stored.content}. Train boundaries on it.")
        _check_labels(stored)
        return ObjectAnnotation(stored.values, complete=stored.complete, size=stored.size)
    if stored.is_chosen_by(classes):
        names = {name.casefold() for name in classes}
        chosen = [value for value in stored.counts if stored.name(value) in names]
        return ObjectAnnotation(_relabel(stored, lambda v: np.isin(v, chosen)), complete=True)
    kind = kind or guess_kind(stored)
    if kind == "labels":
        _check_labels(stored)
        return ObjectAnnotation(_relabel(stored, lambda v: v), complete=0 not in stored.counts)
    if kind == "objects":
        least = 128 if _is_blurred(stored) else 1
        return ObjectAnnotation(_relabel(stored, lambda v: v >= least), complete=True)
    if kind == "markup":
        mask = _relabel(stored, lambda v: np.where(v >= _GREYS.stop, Label.CONFUSER, v > 0))
        return ObjectAnnotation(mask, complete=True)
    if kind == "dots":
        dots = [np.argwhere(block) + w.origin for w, block in painted_blocks(stored.values)]
        return ObjectAnnotation(points=np.concatenate([np.empty((0, 2)), *dots]), complete=True)
    if kind == "instances":
        return _instances(stored)
    shown = ", ".join(map(stored.name, list(stored.counts)[:8]))
    shown += ", ..." if len(stored.counts) > 8 else ""
    raise BoostvizError(
        f"{stored.path}: cannot tell what its values {shown} mean. Give the objects' values "
        f"as classes, or the kind of mask ({', '.join(get_args(MaskKind))})."
    )


def _check_labels(stored: StoredMask) -> None:
    if strays := set(stored.counts) - _LABELS:
        raise BoostvizError(
            f"{stored.path}: has the value {stored.name(min(strays))}, but labels are "
            "0 unlabelled, 1 object, 2 background and 3 confuser. Repaint or erase those pixels."
        )


def _relabel(stored: StoredMask, label: Callable[[np.ndarray], np.ndarray]) -> Mask:
    mask = new_mask(stored.values.shape)
    blocks: Iterable[tuple[Window, np.ndarray]] = painted_blocks(stored.values)
    if label(np.zeros(1, np.uint8)).any():
        blocks = ((w, stored.values[w.slices]) for w in Window.whole(mask.shape).tiles(2048))
    for window, block in blocks:
        mask[window.slices] = label(block).astype(np.uint8)
    return mask


def _are_dots(stored: StoredMask) -> bool:
    """Whether most marked pixels touch no other."""
    import cv2

    alone = total = 0
    for _, block in painted_blocks(stored.values):
        marked = (block != 0).astype(np.uint8)
        around = cv2.boxFilter(marked, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        alone += int(np.count_nonzero(around * marked == 1))
        total += int(np.count_nonzero(marked))
    return alone >= 0.6 * total


def _is_blurred(stored: StoredMask) -> bool:
    """Black and white with a fringe between, as JPEG or smooth drawing leaves."""
    counts = stored.counts
    if stored.coloured or len(counts) < 6 or max(counts) != 255:
        return False
    white = sum(count for value, count in counts.items() if value >= _GREYS.stop)
    return sum(count for value, count in counts.items() if value in _GREYS) < 0.5 * white


def _regions(stored: StoredMask) -> Iterator[tuple[Window, np.ndarray]]:
    """The box and pixels of each value but 0."""
    from scipy.ndimage import find_objects

    values = np.array(sorted(set(stored.counts) | {0}))
    ranks = np.searchsorted(values, np.asarray(stored.values)) + 1
    for rank, box in enumerate(find_objects(ranks), 1):
        if values[rank - 1]:
            yield Window(box[0].start, box[1].start, box[0].stop, box[1].stop), ranks[box] == rank


def _objects(window: Window, pixels: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    """One value's pixels: an object, perhaps cut in two, or several far apart that share it."""
    import cv2

    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
    if max(window.shape) <= _MOST_SPREAD * boxes[1:, 2:4].max():
        yield window, pixels
        return
    least = _SPECK * boxes[1:, cv2.CC_STAT_AREA].max()
    for number, (left, top, width, height, area) in enumerate(boxes[1:].tolist(), 1):
        if area >= least:
            piece = pieces[top : top + height, left : left + width] == number
            top, left = top + window.top, left + window.left
            yield Window(top, left, top + height, left + width), piece


def _are_instances(stored: StoredMask, alike: bool) -> bool:
    """Whether each value is one blob and, if `alike`, all of them compact and of similar size."""
    from skimage.measure import label

    areas = [count for value, count in stored.counts.items() if value]
    if not isinstance(stored.values, np.ndarray) or (alike and max(areas) >= 3 * min(areas)):
        return False
    marked = stored.values != 0
    pieces = label(stored.values)[marked]
    largest = np.zeros(len(areas), int)
    ranks = np.unique(stored.values[marked], return_inverse=True)[1]
    np.maximum.at(largest, ranks, np.bincount(pieces)[pieces])
    if np.mean(largest / areas) <= _LEAST_WHOLE:
        return False
    return not alike or all(p.sum() > 0.3 * max(w.shape) ** 2 for w, p in _regions(stored))


def _instances(stored: StoredMask) -> ObjectAnnotation:
    mask = _relabel(stored, lambda values: values != 0)
    if not isinstance(stored.values, np.ndarray):
        return ObjectAnnotation(mask, complete=True)
    marks = [region_mark("", *one) for region in _regions(stored) for one in _objects(*region)]
    lengths = [mark.length for mark in marks if mark.length]
    points = np.array([mark.centre for mark in marks])
    if not lengths:  # numbered dots
        return ObjectAnnotation(points=points, complete=True)
    return ObjectAnnotation(mask, points, complete=True, size=float(np.median(lengths)))
