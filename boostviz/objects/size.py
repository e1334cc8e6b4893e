"""The objects' usual length, from outlines or else from the image round the marks."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import Image
from boostviz.objects.centres import Blob, find_blobs, is_dab, outlined_size
from boostviz.objects.settings import MIN_SIZE
from boostviz.window import Window

_MOST_MARKS, _PLACES_ON_A_STROKE = 60, 15
RADII = np.geomspace(1, 240, 72)
_RAYS = np.exp(2j * np.pi * np.arange(48) / 48)
_APART = 6  # steps of radius between the two rings that are compared
_LENGTHS = 2 * np.sqrt(RADII[_APART:] * RADII[:-_APART])
_LONGEST_FILL = 2.8  # widths; a car is about 2.3


Click = tuple[Image, np.ndarray]


class SizeGuess(NamedTuple):
    length: float
    is_measured: bool  # on outlines or fills, and not read from the image
    clicks: Sequence[Click] = ()  # the clicks and dabs round which it was read


def estimate_size(examples: Sequence[Example]) -> float | None:
    """The length in pixels, or None if no object is marked or the image is flat at the marks."""
    guess = guess_size(examples)
    return guess.length if guess else None


def guess_size(examples: Sequence[Example]) -> SizeGuess | None:
    marked = [
        (e.image, e.annotation) for e in examples if isinstance(e.annotation, ObjectAnnotation)
    ]
    if size := outlined_size(known for _, known in marked if known.size or known.complete):
        return SizeGuess(size, True)
    clicks = [(image, point) for image, known in marked for point in known.points]
    clicks = clicks[:: 1 + len(clicks) // _MOST_MARKS]
    blobs = ((image, blob) for image, known in marked for blob in find_blobs(known, Label.OBJECT))
    filled, rings = [], []
    for image, blob in islice(blobs, _MOST_MARKS):
        if is_dab(blob):
            clicks.append((image, blob.pixels.mean(axis=0)))
        elif (crossed := _object_under_stroke(image, blob)) is not None:
            rings.append(crossed)
        else:
            filled.append(blob.length)
    rings += [_rings(*click) for click in clicks]
    size = float(np.median(filled)) if filled else _outer_edge(rings)
    return SizeGuess(round(max(MIN_SIZE, size), 1), bool(filled), clicks) if size else None


def apparent_size(clicks: Sequence[Click]) -> float | None:
    """The length that the images show round these points, whatever the size is said to be."""
    return _outer_edge([_rings(*click) for click in clicks[:: 1 + len(clicks) // _MOST_MARKS]])


def polar_view(image: Image, point: np.ndarray, reach: float = RADII[-1]) -> np.ndarray:
    """(radii, rays, channels): the pixels round the point, at those `RADII` within `reach`."""
    point, radii = point.clip(0, np.subtract(image.shape, 1)), RADII[reach >= RADII]
    window = Window.around(point[None]).grown(int(radii[-1])).overlap(Window.whole(image.shape))
    pixels = np.ascontiguousarray(image.read(window)[..., :4])
    places = np.outer(radii, _RAYS)[..., None].view(float) + (point - window.origin)[::-1]
    rays = cv2.remap(
        pixels, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    return np.nan_to_num(np.atleast_3d(rays))


def _rings(image: Image, point: np.ndarray) -> np.ndarray:
    """(radii, channels): the mean log brightness on each circle round the point."""
    return np.log(polar_view(image, point) + np.float32(0.05)).mean(axis=1)


def _contrast(rings: np.ndarray) -> np.ndarray:
    """How much the rings change at each of `_LENGTHS`. Far ones change with the scene, too."""
    return np.linalg.norm(rings[_APART:] - rings[:-_APART], axis=1) / _LENGTHS**0.25


def _object_under_stroke(image: Image, blob: Blob) -> np.ndarray | None:
    """The rings of the clearest object under the paint, or None if the paint is one object."""
    if blob.length <= _LONGEST_FILL * blob.thickness:
        return None
    along = np.array([_rings(image, point) for point in blob.spread(_PLACES_ON_A_STROKE)])
    surround = along[:, np.abs(RADII - blob.length).argmin()].mean(axis=0)
    standing_out = np.linalg.norm(along[:, 0] - surround, axis=1)
    if standing_out.min() > 0.7 * standing_out.max():
        return None  # even from end to end, as a rod is
    return max(along, key=lambda rings: _contrast(rings)[blob.length > _LENGTHS].max(initial=0))


def _outer_edge(rings: Sequence[np.ndarray]) -> float | None:
    """Where the strongest peak of contrast ends, so that a car wins over its windscreen."""
    shapes = [
        contrast / contrast.mean() for contrast in map(_contrast, rings) if contrast.max() > 1e-4
    ]
    if not shapes:
        return None
    mean = np.mean(shapes, axis=0)
    is_strong = (mean >= 0.78 * mean.max()) & (3 * _LENGTHS[mean.argmax()] > _LENGTHS)
    return float(_LENGTHS[is_strong].max())
