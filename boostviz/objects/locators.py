"""From a confidence image to points: CC, LLM and KDE (Eads, Rosten and Helmbold, section 3.3).

Each looks only `reach` pixels around a point, so tiles agree exactly with the whole image.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from boostviz.boosting.losses import sigmoid
from boostviz.compiled import kernel
from boostviz.features.filters import gaussian, gaussian_radius
from boostviz.features.grammar.linear import separable
from boostviz.results.table import Detections

Kind = Literal["cc", "llm", "kde", "mass"]
Border = Literal["mirrored", "empty"]
Found = tuple[np.ndarray, np.ndarray]  # points (n, 2) and their confidences (n,)
Finder = Callable[..., Found]  # takes the confidence, a width, the objects' size and a floor

# Wider patches, in object lengths, are background and not an object. The limits bound the reach.
_WIDEST_COMPONENT = 6.0
_WIDEST_PLATEAU = 2.0
# KDE pools the maxima of this LLM. They are fixed, so that a threshold only prunes its modes.
_SEED_WIDTH, _SEED_FLOOR = 0.05, 0.05
_WIDEST_MODE = 3
# In a density image each object is a Gaussian of this height, and deviation in object lengths.
_DENSITY_PEAK, _DENSITY_SPREAD, _MOST_STACKED = 0.35, 0.2, 6
# As printed, CC sets no limit. This one, in pixels, is only what tiles need.
_WIDEST_PRINTED_COMPONENT = 1024
_MOST_LOG_ODDS = 40  # added to log odds, so that they are all positive, as confidences are
# Positions are multiples of 1/256 pixel, to which a tile's origin adds without rounding.
_STEPS = 256


class Locator(BaseModel):
    """How an object model turns its image of confidence into points. Training chooses one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Kind = Field(
        "llm",
        description="Centres of connected components (cc), large local maxima (llm), modes "
        "of a kernel density estimate over those maxima (kde), or as many points at each maximum "
        "as it holds objects (mass, for a model that learned a density).",
    )
    width: float = Field(
        0.12,
        ge=0,
        le=1,
        description="In object lengths: the radius of dilation (cc), or the deviation of the "
        "smoothing (llm, mass) or of the kernel (kde).",
    )
    border: Border = Field(
        "mirrored",
        description="What smoothing (llm) takes to lie beyond the image. A mirror image makes a "
        "peak of every slope that rises towards the border; an empty surround does not.",
    )
    spacing: float = Field(
        0,
        ge=0,
        le=1,
        description="In object lengths: a maximum (llm) this near to higher confidence is a "
        "ripple on the same object.",
    )
    as_printed: bool = Field(
        False, description="Work on the summed votes themselves, as the BEAMER paper does."
    )
    seed_width: float = Field(
        _SEED_WIDTH, ge=0, le=1, description="The smoothing of the maxima that are pooled (kde)."
    )


# The widths worth trying on validation data.
CANDIDATES = (
    *(Locator(kind="llm", width=width) for width in (0.12, 0.04, 0.08, 0.16, 0.22, 0.3)),
    *(Locator(kind="kde", width=width) for width in (0.12, 0.2, 0.3)),
    *(Locator(kind="cc", width=width) for width in (0, 0.08, 0.16)),
)
PRINTED_CANDIDATES = tuple(
    locator.model_copy(update={"as_printed": True, "seed_width": seed_width})
    for locator in CANDIDATES
    for seed_width in ((_SEED_WIDTH, 0, 0.12) if locator.kind == "kde" else (_SEED_WIDTH,))
)


def locate(confidence: np.ndarray, locator: Locator, size: float, floor: float = 0) -> Detections:
    """The points of confidence `floor` or more, for objects `size` pixels long.

    `confidence` is (h, w) from 0 to 1, where 0.5 stands for a margin of zero.
    """
    confidence = np.ascontiguousarray(confidence, np.float32)
    points, scores = np.empty((0, 2)), np.empty(0)
    if confidence.size:
        find = _LOCATORS[locator.kind]
        if locator.kind == "llm":
            find = partial(large_local_maxima, border=locator.border, spacing=locator.spacing)
        if locator.as_printed and locator.kind != "mass":
            find = _printed_locator(locator, size)
        elif locator.kind == "kde":
            find = partial(kernel_density_modes, seed_sigma=locator.seed_width * size)
        points, scores = find(confidence, locator.width * size, size, floor)
    scores = np.minimum(scores, 1).astype(np.float32)
    order = np.lexsort((points[:, 1], points[:, 0], -scores))
    order = order[scores[order] >= floor]
    return Detections(points[order], scores[order])


def reach(locator: Locator, size: float) -> int:
    """The context, in pixels, that a tile needs for its points to be the whole image's."""
    width = locator.width * size
    if locator.kind == "cc":
        widest = _WIDEST_PRINTED_COMPONENT if locator.as_printed else _WIDEST_COMPONENT * size
        return math.ceil(widest + 3 * width) + 3
    maxima = gaussian_radius(width) + math.ceil((_WIDEST_PLATEAU + locator.spacing) * size) + 2
    if locator.kind == "llm":
        return maxima
    if locator.kind == "mass":
        return maxima + 2 * math.ceil(size) + 2
    return maxima + gaussian_radius(locator.seed_width * size) + _WIDEST_MODE + 3


def disc(radius: float) -> np.ndarray:
    """The pixels within `radius` of the middle one, as a uint8 structuring element."""
    steps = np.arange(-int(radius), int(radius) + 1)
    return (steps[:, None] ** 2 + steps**2 <= radius**2).astype(np.uint8)


def ring_offsets(radius: float) -> np.ndarray:
    """The middle, then eight offsets round it unless the radius is 0, as (n, 2)."""
    ring = np.exp(2j * np.pi * np.arange(8) / 8)[:, None].view(float) * radius
    return np.vstack([(0, 0), ring[: 8 if radius else 0]])


def connected_components(confidence: np.ndarray, radius: float, size: float, floor: float) -> Found:
    """CC: the centroids of the dilated positive pixels, each with its best pixel's confidence."""
    positive = confidence > 0.5
    grown = cv2.dilate(positive.view(np.uint8), disc(radius))
    count, labels, stats, centroids = cv2.connectedComponentsWithStats(grown, connectivity=8)
    best = np.zeros(count, np.float32)
    np.maximum.at(best, labels[positive].astype(np.intp), confidence[positive])
    extent = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    kept = (best > 0) & (extent <= _WIDEST_COMPONENT * size + 2 * radius)
    areas = stats[kept, cv2.CC_STAT_AREA, None]
    sums = np.rint(centroids[kept, ::-1] * areas).astype(np.int64)
    return sums * _STEPS // areas / _STEPS, best[kept]


def large_local_maxima(
    confidence: np.ndarray,
    sigma: float,
    size: float,
    floor: float,
    border: Border = "mirrored",
    spacing: float = 0,
) -> Found:
    """LLM: the local maxima of the smoothed confidence."""
    beyond = cv2.BORDER_REFLECT if border == "mirrored" else cv2.BORDER_CONSTANT
    smooth = _blur(confidence, gaussian(sigma), beyond)
    return _maxima(smooth, floor, math.ceil(_WIDEST_PLATEAU * size), int(spacing * size))


def kernel_density_modes(
    confidence: np.ndarray, sigma: float, size: float, floor: float, seed_sigma: float
) -> Found:
    """KDE: the modes of a confidence-weighted density over the large local maxima.

    A maximum weighs -log(1 - confidence), about its margin. Undoing that at a mode leaves a lone
    maximum its own confidence, and gives a cluster more than any of its members.
    """
    seeds, scores = large_local_maxima(confidence, seed_sigma, size, _SEED_FLOOR)
    weights = -np.log1p(-np.minimum(scores, 1 - 1e-7))
    # A height exceeds its confidence, so the floor loses no mode.
    modes, heights = _modes(seeds, weights, confidence.shape, sigma, floor)
    return modes, -np.expm1(-heights)


def _modes(
    seeds: np.ndarray, weights: np.ndarray, shape: tuple[int, ...], sigma: float, floor: float
) -> Found:
    """The maxima of a sum of Gaussians, one at each seed and as high as its weight."""
    rows, columns = np.floor(seeds + 0.5).astype(np.intp).T
    spikes, kernel = np.zeros(shape, np.float32), gaussian(sigma)
    np.maximum.at(spikes, (rows, columns), weights)
    return _maxima(_blur(spikes, kernel / kernel.max(), cv2.BORDER_CONSTANT), floor, _WIDEST_MODE)


def _printed_locator(locator: Locator, size: float) -> Finder:
    """The paper's confidence is the sum of the votes, to which the log odds are in proportion."""

    def cc(confidence: np.ndarray, radius: float, _size: float, floor: float) -> Found:
        widest = _WIDEST_PRINTED_COMPONENT / _WIDEST_COMPONENT
        return connected_components(confidence, radius, widest, floor)

    def maxima(confidence: np.ndarray, sigma: float) -> Found:
        odds = confidence / np.maximum(1 - confidence, np.float32(2**-25))
        raised = np.log(np.maximum(odds, np.float32(math.exp(-_MOST_LOG_ODDS)))) + _MOST_LOG_ODDS
        points, heights = large_local_maxima(raised, sigma, size, 1, locator.border)
        return np.floor(points + 0.5), heights - _MOST_LOG_ODDS

    def llm(confidence: np.ndarray, sigma: float, *_: float) -> Found:
        points, log_odds = maxima(confidence, sigma)
        return points, sigmoid(log_odds)

    def kde(confidence: np.ndarray, sigma: float, *_: float) -> Found:
        seeds, weights = maxima(confidence, locator.seed_width * size)
        modes, heights = _modes(seeds, weights, confidence.shape, sigma, 0)  # of the positive ones
        return modes, sigmoid(heights)

    finders: dict[str, Finder] = {"cc": cc, "llm": llm, "kde": kde}
    return finders[locator.kind]


def density(places: np.ndarray, centres: np.ndarray, size: float) -> np.ndarray:
    """The confidence at each place from which `maxima_by_mass` would count the centres."""
    from scipy.spatial import KDTree

    distances = KDTree(centres).query(places, _MOST_STACKED, distance_upper_bound=size)[0]
    bells = np.exp(-0.5 * (distances / (_DENSITY_SPREAD * size)) ** 2)
    return np.minimum(_DENSITY_PEAK * bells.sum(axis=1), 0.97)


def maxima_by_mass(confidence: np.ndarray, sigma: float, size: float, floor: float) -> Found:
    """The maxima of a density image, with a point for each object's worth of mass round them.

    A mass of 2.3 objects gives three points, of confidence 1, 1 and 0.3.
    """
    peaks, _ = large_local_maxima(confidence, sigma, size, _SEED_FLOOR / 2, "empty")
    if not len(peaks):
        return peaks, np.empty(0)
    pixels = tuple(np.floor(peaks + 0.5).astype(np.intp).T)
    elsewhere = np.ones(confidence.shape, np.uint8)
    elsewhere[pixels] = 0
    distance, nearest = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    masses = np.bincount(nearest.ravel(), (confidence * (distance < size)).ravel())[nearest[pixels]]
    objects = masses / (_DENSITY_PEAK * 2 * np.pi * (_DENSITY_SPREAD * size) ** 2)
    peak, copy = np.nonzero(objects[:, None] > np.arange(_MOST_STACKED))
    # Copies are set a little apart, so that each can be picked.
    points = np.clip(peaks[peak] + copy[:, None] / 4, 0, np.subtract(confidence.shape, 1))
    return points, objects[peak] - copy


_LOCATORS: dict[Kind, Finder] = {
    "cc": connected_components,
    "llm": large_local_maxima,
    "kde": kernel_density_modes,
    "mass": maxima_by_mass,
}


def _blur(image: np.ndarray, kernel: np.ndarray, border: int) -> np.ndarray:
    """The blurred image inside a frame of one pixel that is lower than any confidence."""
    radius = len(kernel) // 2
    margin = radius + 1
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, border)
    framed = separable(padded, kernel, kernel) if radius else padded
    framed[:margin] = framed[-margin:] = -1
    framed[:, :margin] = framed[:, -margin:] = -1
    return framed[radius : len(framed) - radius, radius : framed.shape[1] - radius]


def _maxima(framed: np.ndarray, floor: float, widest: int, apart: int = 0) -> Found:
    """One point for each peak, or flat top at most `widest` pixels across."""
    framed = np.ascontiguousarray(framed)
    lowest = np.float32(max(floor, 1e-30))
    if framed.max() < lowest:
        return np.empty((0, 2)), np.empty(0)
    tops = framed >= cv2.dilate(framed, np.ones((2 * max(1, apart) + 1,) * 2, np.uint8))
    tops &= framed >= lowest
    starts = np.flatnonzero(tops)
    found = np.empty((len(starts), 3))
    count = _trace_tops(
        framed.ravel(), tops.ravel(), framed.shape[1], starts, widest, starts.copy(), found
    )
    return found[:count, :2] / _STEPS - 1, found[:count, 2]


@kernel
def _trace_tops(
    values: np.ndarray,
    tops: np.ndarray,
    width: int,
    starts: np.ndarray,
    widest: int,
    queue: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write (row, column) in steps and the height of each true maximum among `tops`."""
    seen = np.zeros(len(values), np.bool_)
    count = 0
    for start in starts:
        if seen[start]:
            continue
        seen[start] = True
        height, queue[0] = values[start], start
        area, waiting, rows, columns, is_shelf = 0, 1, 0, 0, False
        bottom, left, right = 0, width, 0
        while area < waiting:
            pixel = queue[area]
            area += 1
            row, column = pixel // width, pixel % width
            rows, columns = rows + row, columns + column
            bottom, left, right = max(bottom, row), min(left, column), max(right, column)
            for line in range(pixel - width, pixel + width + 1, width):
                for other in range(line - 1, line + 2):
                    if values[other] == height and not seen[other]:
                        if tops[other]:
                            seen[other], queue[waiting] = True, other
                            waiting += 1
                        else:
                            is_shelf = True  # as high as this, and beside something higher
        if is_shelf or max(bottom - start // width, right - left) >= widest:
            continue
        found[count, 0], found[count, 1] = rows * _STEPS // area, columns * _STEPS // area
        found[count, 2] = height
        for axis in range(2 if area == 1 else 0):
            stride = 1 if axis else width
            before, after = np.float64(values[start - stride]), np.float64(values[start + stride])
            if before >= 0 and after >= 0:  # the top of the parabola through the three
                shift = 0.5 * (after - before) / (2 * np.float64(height) - before - after)
                found[count, axis] += np.rint(shift * _STEPS)
        count += 1
    return count
