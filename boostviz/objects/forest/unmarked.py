"""Guessing where the unmarked objects are, so that trees can learn from the whole image.

A template ranks every peak near the marks. The best are likely objects, those further down are
left out of training as possible objects, and only the rest passes for background.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.data.annotations import Label
from boostviz.features.reads import Field
from boostviz.features.resample import Grid
from boostviz.learning.progress import map_in_steps
from boostviz.objects.abundance import estimate_abundance
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.sizing import CROWDS, Sizing
from boostviz.objects.forest.template import RingDescriptor, Template, ring_descriptor
from boostviz.objects.forest.views import TILE
from boostviz.objects.labels import Guesses, ImageLabels
from boostviz.objects.locators import Locator, locate
from boostviz.objects.method import Marked
from boostviz.objects.scoring import match_cueing
from boostviz.objects.size import apparent_size
from boostviz.objects.size_levels import merge_levels
from boostviz.results.table import Detections
from boostviz.threads import parallel_map
from boostviz.window import Window

_WIDEST, _WIDEST_TARGET = 0.16, 0.4  # smoothing and the radius of doubt, in object lengths
# In working pixels.
_MOST_SEARCHED, _COVARIANCE_SAMPLE = 1_500_000, 15_000
# Of the unmarked objects that there seem to be, these shares are learned as objects: the first
# on a plain background, and the second among clutter that scores nearly as they do.
_CLUTTER, _LIKELY_SHARES = (0.1, 0.3), (0.9, 0.5)
_UNEVEN = 3  # the most likely objects for each mark of an image, against the usual number
_FEW = 10  # further candidates, beyond a generous total, that may be objects
_SAME_OBJECT, _LOOKS_LARGER = 0.45, (1.3, 1.4)  # object lengths
_HIGHEST_SCORE = 1_000  # brings scores into the range that a locator takes
_DOING = "Looking for unmarked objects"


class _SearchedTile(NamedTuple):
    entry: Marked
    grid: Grid
    inner: Window
    outer: Window  # with the context that peaks need
    field: Field
    length: float  # of an object, in the grid's pixels
    fitting: np.ndarray  # which of the marks are nearer in size to this level than to any other

    @property
    def stride(self) -> int:
        return 2 if self.length > 11 else 1

    def local(self, points: np.ndarray) -> np.ndarray:
        """Those of the image's points that lie in the tile, as places in its field."""
        places = self.grid.to_grid(points)
        return places[self.inner.holds(places)] - self.outer.origin

    @property
    def centres(self) -> np.ndarray:
        return self.local(self.entry.marks.centres[self.fitting])


class _Ranking(NamedTuple):
    peaks: dict[int, Detections]  # the unmarked ones of each example
    expected: float  # unmarked objects
    least_likely: float  # the lowest score of a likely object
    least_possible: float
    is_contested: bool


def guess_unmarked(
    marked: Sequence[Marked], maker: ObjectChannels, sizing: Sizing, sizes: Sequence[float]
) -> Steps[list[Marked]]:
    """The images, with `guesses` where they are marked in part. `sizes` are the pyramid's."""
    size, descriptor = marked[0].marks.size, ring_descriptor(maker)

    def read(job: tuple[tuple[Marked, Grid, Window], float]) -> _SearchedTile:
        (entry, finest, tile), level = job
        grid = Grid(entry.image.shape, sizing.length / level)
        corners = np.reshape(tile, (2, 2)) * np.divide(grid.shape, finest.shape)
        inner = Window(*np.rint(corners).astype(int).ravel().tolist())
        outer = inner.grown(round(sizing.length / 2)).overlap(grid.whole)
        field = maker.field(entry.image, grid, outer, descriptor.table.reach)
        nearest = np.abs(np.log(entry.marks.lengths[:, None] / sizes)).argmin(axis=1)
        fitting = nearest == sizes.index(level)
        return _SearchedTile(entry, grid, inner, outer, field, sizing.length, fitting)

    jobs = list(product(tiles_to_search(marked, sizing.length / sizes[0]), sizes))
    tiles = yield from map_in_steps(read, jobs, _DOING)
    step = 1 + sum(tile.inner.area for tile in tiles) // _COVARIANCE_SAMPLE
    parts = yield from map_in_steps(lambda tile: _describe(tile, descriptor, step), tiles, _DOING)
    sharp, smooth, anywhere, rejected = map(np.vstack, zip(*parts, strict=True))
    if not len(sharp) or not len(anywhere):
        return list(marked)
    template = Template.fit(sharp, anywhere, rejected)
    maps = yield from map_in_steps(lambda tile: _scores(tile, descriptor, template), tiles, _DOING)
    optimism = template.optimism(smooth)

    # A template's peaks are rougher than the trees'.
    sizing = sizing._replace(smoothing=min(_WIDEST, 1.35 * sizing.smoothing))
    ranking = _rank(tiles, maps, optimism, sizing.smoothing, sizes)
    finest = tiles[:: len(sizes)]
    area = sum(tile.inner.area / tile.grid.scale**2 for tile in finest)
    lengths = np.concatenate([entry.marks.lengths for entry in marked])
    # Objects merge when their targets do, and those of large objects are narrow for their length.
    room = np.median(lengths) * sizing.radii.negative / _WIDEST_TARGET
    crowding = float((ranking.expected + len(sharp)) * room**2 / area)
    clicks = [(entry.image, centre) for entry in marked for centre in entry.marks.centres]
    if crowding > CROWDS[0] and len(sizes) == 1:
        # Objects that look larger than they are said to be make no crowd, but several peaks each.
        larger = (apparent_size(clicks) or size) / size
        crowding = float(np.interp(larger, _LOOKS_LARGER, (crowding, CROWDS[0])))
    if crowding > CROWDS[0]:
        ranking = _rank(tiles, maps, optimism, sizing.in_crowd(crowding).smoothing, sizes)

    def with_guesses(entry: Marked) -> Marked:
        possible = ranking.peaks[entry.example].above(ranking.least_possible)
        guesses = Guesses(
            tuple(tile.grid.source(tile.inner) for tile in finest if tile.entry is entry),
            possible.above(ranking.least_likely).points,
            possible.points,
            possible.columns["size"],
            crowding,
            ranking.is_contested,
        )
        return entry._replace(marks=replace(entry.marks, guesses=guesses))

    trusted = _trusted_examples(marked, ranking)
    return [with_guesses(entry) if entry.example in trusted else entry for entry in marked]


def _trusted_examples(marked: Sequence[Marked], ranking: _Ranking) -> set[int]:
    """Those with enough of the marks for their number of likely objects.

    In a new scene where a miss or two were corrected, the template may favour something else.
    """
    likely = {k: len(peaks.above(ranking.least_likely)) for k, peaks in ranking.peaks.items()}
    marks = {entry.example: len(entry.marks.centres) + 1 for entry in marked}
    usual = max(1, sum(likely.values()) / sum(marks[k] for k in likely))
    return {k for k in likely if likely[k] <= _UNEVEN * usual * marks[k]}


def _rank(
    tiles: list[_SearchedTile],
    maps: list[np.ndarray],
    optimism: np.ndarray,
    smoothing: float,
    sizes: Sequence[float],
) -> _Ranking:
    found = parallel_map(lambda job: _peaks(*job, smoothing), zip(tiles, maps, strict=True))
    peaks, wrong = {}, []
    for example, entry in {tile.entry.example: tile.entry for tile in tiles}.items():
        mine = [part for tile, (_, part) in zip(tiles, found, strict=True) if tile.entry is entry]
        levels = [Detections.concatenate(mine[k :: len(sizes)]) for k in range(len(sizes))]
        merged = merge_levels(levels, sizes, weakest=0)
        peaks[example] = merged.select(is_unexplained(entry.marks, merged.points))
        wrong += merged.confidence[entry.marks.is_confuser(merged.points)].tolist()
    scores = np.sort(np.concatenate([part.confidence for part in peaks.values()]))[::-1]
    marked = np.maximum(np.concatenate([own for own, _ in found]) - optimism / _HIGHEST_SCORE, 0)
    marked = marked[marked > 0] if marked.any() else marked  # one with no peak has no rank
    total, most, clutter = estimate_abundance(marked, scores, wrong)
    expected, share = total - len(marked), np.interp(clutter, _CLUTTER, _LIKELY_SHARES)
    places = round(share * expected), round(most) - len(marked) + _FEW
    least_likely, least_possible = np.append(np.inf, scores).take(places, mode="clip")
    return _Ranking(peaks, expected, least_likely, least_possible, bool(wrong))


def is_unexplained(marks: ImageLabels, points: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    is_free = ~marks.is_labelled(points)
    for near in KDTree(points).query_ball_point(marks.centres, _SAME_OBJECT * marks.lengths):
        is_free[near] = False
    return is_free


def tiles_to_search(marked: Sequence[Marked], scale: float) -> list[tuple[Marked, Grid, Window]]:
    """The tiles nearest to marked objects. Far away, objects may look unlike any mark."""
    from scipy.spatial import KDTree

    jobs, distances = [], []
    for entry in (entry for entry in marked if len(entry.marks.centres)):
        grid = Grid(entry.image.shape, scale)
        centres = grid.to_grid(entry.marks.centres)
        around = Window.around(centres).grown(4 * TILE)
        tiles = [tile for tile in grid.whole.tiles(TILE) if tile.overlap(around).area]
        middles = np.reshape(tiles, (-1, 2, 2)).mean(axis=1)
        jobs += [(entry, grid, tile) for tile in tiles]
        distances += KDTree(centres).query(middles, p=np.inf)[0].tolist()
    order = np.argsort(distances, kind="stable")
    within = np.cumsum([jobs[k][2].area for k in order]) <= _MOST_SEARCHED
    return [jobs[k] for k in np.sort(order[within])]


def _describe(tile: _SearchedTile, descriptor: RingDescriptor, step: int) -> tuple[np.ndarray, ...]:
    """Descriptors of the marks, sharp and smoothed, of any pixels, and of known background."""
    marks, field = tile.entry.marks, tile.field
    centres, labels = tile.centres, marks.label_image(tile.grid, tile.outer)
    clear = marks.distances(marks.centres, tile.grid, tile.outer, marks.sizes) > _SAME_OBJECT
    background = np.argwhere((labels >= Label.BACKGROUND) & clear)
    rejected = [background[:: 1 + len(background) // 500], tile.local(marks.confusers)]
    return (
        descriptor.at(field, centres, 1),
        descriptor.at(field, centres, 0.24 * tile.length),
        descriptor.at(field, np.argwhere(field.valid)[::step]),
        descriptor.at(field, np.vstack(rejected[: 1 if marks.ignores_confusers else 2])),
    )


def _scores(tile: _SearchedTile, descriptor: RingDescriptor, template: Template) -> np.ndarray:
    valid = tile.field.valid[:: tile.stride, :: tile.stride]
    scores = np.zeros(valid.shape, np.float32)
    projected = descriptor.project(tile.field, tile.stride * np.argwhere(valid), template.weights)
    scores[valid] = (projected - template.usual @ template.weights) / _HIGHEST_SCORE
    return scores


def _peaks(
    tile: _SearchedTile, scores: np.ndarray, smoothing: float
) -> tuple[np.ndarray, Detections]:
    """The score of each marked object's peak, and all the peaks."""
    locator = Locator(width=smoothing, border="empty")
    peaks = locate(scores, locator, tile.length / tile.stride, 1e-6)
    places = tile.stride * peaks.points
    nearest = match_cueing(tile.centres, places, tile.length / 2)
    found = Detections(tile.grid.to_image(places + tile.outer.origin), peaks.confidence)
    is_inside = tile.inner.holds(places + tile.outer.origin)
    return np.append(peaks.confidence, 0)[nearest], found.select(is_inside)
