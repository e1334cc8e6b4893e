"""The object annotation that a mask stands for. Where that cannot be told, the user is asked."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import get_args

import cv2
import numpy as np

from boostviz.data.annotation_files.boundary_masks import are_lines
from boostviz.data.annotation_files.mask_files import StoredMask
from boostviz.data.annotation_files.mask_kinds import (
    EDGE_WIDTH,
    GREYS,
    LABELS,
    MaskKind,
    MaskStyle,
    guess_kind,
    is_blurred,
    suits,
    void_values,
)
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import (
    class_key,
    paint_classes_of,
    paint_values_of,
    with_class_names,
)
from boostviz.data.annotations.masks import Label, Mask, new_mask, painted_blocks
from boostviz.data.marks import outlines_of_marks, pixel_mark
from boostviz.errors import BoostvizError, some_of
from boostviz.window import Window

_MOST_SPREAD = 3  # an object spans at most this many times its largest piece
_SPECK = 0.1  # of the largest piece's area


def mask_annotation(
    stored: StoredMask, classes: Collection[str], style: MaskStyle
) -> ObjectAnnotation:
    """`classes` names the values that are objects; otherwise `style` says how to read them."""
    if stored.content is not None:
        if stored.content != "objects":
            raise BoostvizError(f"{stored.path}: holds {stored.content}. Train boundaries on it.")
        _check_labels(stored)
        own = ObjectAnnotation(
            stored.values,
            complete=stored.complete,
            size=stored.size,
            complete_regions=stored.regions,
            paint_classes=stored.paint_classes,
        )
        if not (classes and stored.paint_classes):
            return own
        keys = set(map(class_key, classes))
        return with_class_names(own, lambda name: name if class_key(name) in keys else None)
    names = {name.casefold() for name in classes}
    chosen = [value for value in stored.counts if stored.name(value) in names]
    void = (void_values(stored) | style.void).intersection(stored.counts).difference(chosen)
    if stored.is_chosen_by(classes):
        known = _of_values(stored, chosen, len(names) > 1)
    else:
        plain, kind = stored.without(void), style.kind
        known = _read_as(plain, kind if kind and (style.certain or suits(kind, plain)) else None)
    # Where a mask has no 0, its no-data value stands for the background.
    return _with_void(known, stored, void) if void and 0 in stored.counts else known


def _of_values(stored: StoredMask, chosen: list[int], named: bool) -> ObjectAnnotation:
    """Each of the chosen values is a class, which is named after it unless it is the only one."""
    names = list(map(stored.name, chosen))
    paint = paint_values_of(names)

    def repaint(values: np.ndarray) -> np.ndarray:
        parts = ((values == value) * np.uint8(paint[stored.name(value)]) for value in chosen)
        return sum(parts, np.zeros(values.shape, np.uint8))

    classes = paint_classes_of(names) if named else {}
    return ObjectAnnotation(_relabel(stored, repaint), complete=True, paint_classes=classes)


def _with_void(
    known: ObjectAnnotation, stored: StoredMask, void: Collection[int]
) -> ObjectAnnotation:
    """Void pixels may hide objects, unless they are only a thin margin round the marked ones."""
    is_void = _relabel(stored, lambda values: np.isin(values, list(void)))
    if not known.complete or (isinstance(is_void, np.ndarray) and are_lines(is_void)):
        return known
    mask = new_mask(is_void.shape) if known.mask is None else known.mask
    for window in Window.whole(mask.shape).tiles(2048):
        block = mask[window.slices]
        mask[window.slices] = np.where(block | is_void[window.slices], block, Label.BACKGROUND)
    return replace(known, mask=mask, complete=False)


def _read_as(stored: StoredMask, kind: MaskKind | None) -> ObjectAnnotation:
    kind = kind or guess_kind(stored)
    if kind == "labels":
        _check_labels(stored)
        return ObjectAnnotation(_relabel(stored, lambda v: v), complete=0 not in stored.counts)
    if kind in ("objects", "inverted"):
        least = 2 if kind == "inverted" else 128 if is_blurred(stored) else 1
        return ObjectAnnotation(_relabel(stored, lambda v: v >= least), complete=True)
    if kind == "markup":
        mask = _relabel(stored, lambda v: np.where(v >= GREYS.stop, Label.CONFUSER, v > 0))
        return ObjectAnnotation(mask, complete=True)
    if kind == "dots":
        dots = [np.argwhere(block) + w.origin for w, block in painted_blocks(stored.values)]
        return ObjectAnnotation(points=np.concatenate([np.empty((0, 2)), *dots]), complete=True)
    if kind == "outlined" and isinstance(stored.values, np.ndarray):
        from skimage.measure import label
        from skimage.segmentation import expand_labels

        grown = expand_labels(label(stored.values == 1), EDGE_WIDTH) * (stored.values != 0)
        return _instances(replace(stored, values=grown))
    if kind in ("instances", "outlined"):
        return _instances(stored)
    shown = some_of([stored.name(value) for value in stored.counts], 8)
    raise BoostvizError(
        f"{stored.path}: cannot tell what its values {shown} mean. Give the objects' values "
        f"with --class, or the kind with --mask-kind ({', '.join(get_args(MaskKind))})."
    )


def _check_labels(stored: StoredMask) -> None:
    if strays := set(stored.counts) - LABELS - set(stored.paint_classes):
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


def _instances(stored: StoredMask) -> ObjectAnnotation:
    mask = _relabel(stored, lambda values: values != 0)
    if not isinstance(stored.values, np.ndarray):
        return ObjectAnnotation(mask, complete=True)
    marks = [pixel_mark("", *one) for region in _regions(stored) for one in _objects(*region)]
    lengths = [mark.length for mark in marks if mark.length]
    points = np.array([mark.centre for mark in marks])
    if not lengths:  # numbered dots
        return ObjectAnnotation(points=points, complete=True)
    size, sizes = float(np.median(lengths)), np.array([mark.length for mark in marks], float)
    outlines = outlines_of_marks(marks, mask.shape)
    return ObjectAnnotation(mask, points, complete=True, size=size, sizes=sizes, outlines=outlines)
