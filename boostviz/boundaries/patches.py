"""The labelled parts of the training images, cut into patches, of which some are held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

import cv2
import numpy as np

from boostviz.boundaries.scoring import tolerance_in_pixels
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import Image
from boostviz.window import Window

Item = TypeVar("Item")

PATCH_SIDE = 512

_LEAST_TOLERANCE, _MOST_TOLERANCE = 4.0, 8.0
_STROKE_WIDTH = 11  # pixels this near a boundary's stroke do not count as background
_PATCHES_TO_HOLD_WHOLE = 5
_HELD_SHARE = 0.2
_LEAST_LABELS = (100, 300)  # pixels of boundary and of background, on each side of the split
_CUT_STEP = 16  # so that one more stroke seldom moves the cut


@dataclass(frozen=True, eq=False)
class Patch:
    """A window of one training image, with that image's whole annotation."""

    example: int
    image: Image
    whole: BoundaryAnnotation
    window: Window
    held_out: bool = False

    @property
    def annotation(self) -> BoundaryAnnotation:
        return crop_annotation(self.whole, self.window)

    @property
    def labelled(self) -> np.ndarray | bool:
        return True if self.whole.labelled is None else self.whole.labelled[self.window.slices]

    @property
    def tolerance(self) -> float:
        return learning_tolerance(self.image.shape)


def learning_tolerance(image_shape: tuple[int, int]) -> float:
    """How far a mark may lie from its edge: the benchmark's distance, held to 4 to 8 pixels."""
    return min(max(tolerance_in_pixels(image_shape), _LEAST_TOLERANCE), _MOST_TOLERANCE)


def crop_annotation(annotation: BoundaryAnnotation, window: Window) -> BoundaryAnnotation:
    rows, columns = window.slices
    labelled = None if annotation.labelled is None else annotation.labelled[rows, columns]
    return BoundaryAnnotation(annotation.boundaries[:, rows, columns], labelled)


def label_weights(
    annotation: BoundaryAnnotation, valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Float32 (h, w) weights of each pixel as a boundary, and as background.

    The first is N_i of Kokkinos's equation 13, divided by the number of annotators so that κ means
    the same however many there are. The second is 1 on labelled pixels that nobody marked.
    """
    known = valid if annotation.labelled is None else valid & annotation.labelled
    share = annotation.consensus
    return share * valid, (known & (share == 0)).astype(np.float32)


def holds_data(image: Image, window: Window) -> np.ndarray:
    if not image.may_lack_data:
        return np.ones(window.shape, bool)
    return ~np.isnan(image.read(window)[..., 0])


def cut_patches(examples: Sequence[Example]) -> list[Patch]:
    """Every tile that holds a label."""
    patches = [
        Patch(index, example.image, cast(BoundaryAnnotation, example.annotation), window)
        for index, example in enumerate(examples)
        for window in Window.whole(example.image.shape).tiles(PATCH_SIDE)
    ]
    return [patch for patch in patches if np.any(patch.labelled)]


def hold_out(patches: Sequence[Patch], most: int) -> list[Patch]:
    """The same pixels with about a fifth held out, or none if there are too few marks to score.

    Among few patches, a strip of each is held out; among many, at most `most` whole ones.
    """
    if len(patches) >= _PATCHES_TO_HOLD_WHOLE:
        held = spread(range(len(patches)), min(most, round(_HELD_SHARE * len(patches))))
        split = [replace(patch, held_out=index in held) for index, patch in enumerate(patches)]
    else:
        split = [part for patch in patches for part in _split_strip(patch)]
    for side in (True, False):
        if count_labels([p for p in split if p.held_out == side], _LEAST_LABELS) != _LEAST_LABELS:
            return list(patches)
    return split


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]


def count_labels(patches: Sequence[Patch], enough: tuple[int, int]) -> tuple[int, int]:
    """Count the boundary pixels and the background pixels, but stop each count at `enough`."""
    marks = blank = 0
    for patch in patches:
        marked = patch.annotation.boundaries.any(axis=0)
        marks = min(enough[0], marks + int(np.count_nonzero(marked)))
        if not patch.whole.complete:
            stroke = np.ones((_STROKE_WIDTH, _STROKE_WIDTH), np.uint8)
            marked = cv2.dilate(np.asarray(marked, np.uint8), stroke) > 0
        blank = min(enough[1], blank + int(np.count_nonzero(~marked & patch.labelled)))
        if (marks, blank) == enough:
            break
    return marks, blank


def _split_strip(patch: Patch) -> list[Patch]:
    """Cut across the longer side, where the last fifth of the marks begins."""
    top, left, bottom, right = window = patch.window
    tall = window.shape[0] > window.shape[1]
    marks = np.nonzero(patch.annotation.boundaries)[1 if tall else 2]
    cut = int(np.quantile(marks, 1 - _HELD_SHARE)) // _CUT_STEP * _CUT_STEP if len(marks) else 0
    if cut == 0:
        return [patch]
    if tall:
        kept, held = Window(top, left, top + cut, right), Window(top + cut, left, bottom, right)
    else:
        kept, held = Window(top, left, bottom, left + cut), Window(top, left + cut, bottom, right)
    return [replace(patch, window=kept), replace(patch, window=held, held_out=True)]
