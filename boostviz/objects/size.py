"""The objects' usual length, from outlines or else from the image round the marks."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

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
_RADIUS_STEP, _RAY_STEP = np.log(RADII[1] / RADII[0]), 2 * np.pi / len(_RAYS)  # in radii
_BLUR = 0.12  # radii
_FAINT = 0.05  # of the strongest circle's edges, so that a flat ground does not count for much
_STRENGTH_WEIGHT, _FALL_WEIGHT, _SHARPNESS = 0.15, 1.5, 4
_QUANTILE = 0.8  # Too small a size counts an object twice, and too large a one costs little.
_LONGEST_FILL = 2.8  # widths; a car is about 2.3


Click = tuple[Image, np.ndarray]


class _Edges(NamedTuple):
    """The image's edges on each of the circles of `RADII` round a mark."""

    strength: np.ndarray
    enclosing: np.ndarray  # 1 if all run along the circle, -1 if all cross it, and 0 in clutter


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
    filled, edges = [], []
    for image, blob in islice(blobs, _MOST_MARKS):
        if is_dab(blob):
            clicks.append((image, blob.pixels.mean(axis=0)))
        elif (crossed := _object_under_stroke(image, blob)) is not None:
            edges.append(crossed)
        else:
            filled.append(blob.length)
    edges += [_edges(_log_view(*click)) for click in clicks]
    size = float(np.median(filled)) if filled else _enclosing_length(edges)
    return SizeGuess(round(max(MIN_SIZE, size), 1), bool(filled), clicks) if size else None


def apparent_size(clicks: Sequence[Click]) -> float | None:
    """The length that the images show round these points, whatever the size is said to be."""
    sampled = clicks[:: 1 + len(clicks) // _MOST_MARKS]
    return _enclosing_length([_edges(_log_view(*click)) for click in sampled])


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


def _log_view(image: Image, point: np.ndarray) -> np.ndarray:
    return np.log(polar_view(image, point).clip(0) + np.float32(0.05))


def _blurred(
    values: np.ndarray, sigma: float, ends: Literal["clip", "wrap"] = "clip"
) -> np.ndarray:
    """Along the first axis."""
    offsets = np.arange(-round(3 * sigma), round(3 * sigma) + 1)
    neighbours = values.take(np.arange(len(values)) + offsets[:, None], axis=0, mode=ends)
    return np.tensordot(cv2.getGaussianKernel(len(offsets), sigma)[:, 0], neighbours, 1)


def _edges(view: np.ndarray) -> _Edges:
    """The blur grows with the radius, so an enlarged object gives the same curves further out."""
    view = _blurred(view, _BLUR / _RADIUS_STEP)
    view = _blurred(view.swapaxes(0, 1), _BLUR / _RAY_STEP, "wrap").swapaxes(0, 1)
    outward = np.square(np.gradient(view, _RADIUS_STEP, axis=0)).sum(axis=2)
    around = np.square((np.roll(view, 1, 1) - np.roll(view, -1, 1)) / (2 * _RAY_STEP)).sum(axis=2)
    gradient = np.sqrt(outward + around) + 1e-9
    # In clutter, the change over a step grows about as the root of the step's length.
    strength, excess = np.mean([gradient, (outward - around) / gradient], axis=2) / np.sqrt(RADII)
    strength += _FAINT * strength.max()
    return _Edges(strength, excess / strength)


def _object_under_stroke(image: Image, blob: Blob) -> _Edges | None:
    """The edges of the clearest object under the paint, or None if the paint is one object."""
    if blob.length <= _LONGEST_FILL * blob.thickness:
        return None
    views = [_log_view(image, point) for point in blob.spread(_PLACES_ON_A_STROKE)]
    along = np.mean(views, axis=2)
    surround = along[:, np.abs(RADII - blob.length).argmin()].mean(axis=0)
    standing_out = np.linalg.norm(along[:, 0] - surround, axis=1)
    if standing_out.min() > 0.7 * standing_out.max():
        return None  # even from end to end, as a rod is
    fits = blob.length > 2 * RADII
    return max(map(_edges, views), key=lambda e: (e.strength * e.enclosing)[fits].max(initial=0))


def _enclosing_length(edges: Sequence[_Edges]) -> float | None:
    """The diameter at which edges enclose the marks, are strong, and then die away.

    A windscreen or a fuselage has strong edges too, but they go on beyond it.
    """
    edges = [own for own in edges if own.strength.max() > 1e-4]
    if not edges:
        return None
    enclosing = np.mean([own.enclosing for own in edges], axis=0)
    strength = _blurred(np.log([own.strength for own in edges]).mean(axis=0), 4)
    fall = -np.gradient(strength)
    score = _blurred(enclosing, 2) + _STRENGTH_WEIGHT * strength + _FALL_WEIGHT * fall
    votes = np.exp(_SHARPNESS * (score - score.max()) / score.std()).cumsum()
    return float(2 * RADII[np.searchsorted(votes, _QUANTILE * votes[-1])])
