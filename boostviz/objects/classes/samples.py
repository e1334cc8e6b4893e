"""What naming trees learn from: the marked objects, and the false alarms of their finder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.boosting.sampling import systematic
from boostviz.boosting.trees import FeaturePool
from boostviz.features.gathering import gather_features
from boostviz.features.resample import Grid
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.progress import map_in_steps
from boostviz.objects.classes.channels import NamingChannels, pixels_at
from boostviz.objects.forest.views import ZOOM, Restained
from boostviz.objects.method import Marked
from boostviz.objects.model import ObjectModel
from boostviz.window import Window

NO_OBJECT, UNNAMED = -1, -2  # in place of a class's number

_TILE = 384  # working pixels
# These bound the time and memory, however much is marked.
_MOST_PIXELS, _MOST_SAMPLES, _SAMPLES_PER_OBJECT = 70_000_000, 100_000, 36
_FEWEST_VIEWS, _MOST_VIEWS = 4, 8
# In object lengths. A peak between the first two from a centre is neither right nor wrong.
_ON_OBJECT, _OFF_OBJECT, _JITTER = 0.25, 0.4, 0.05
_COMMONNESS = 0.5  # the power of its number of samples by which a class weighs
_FALSE_SHARE = 0.4  # the weight of false alarms against all objects
_CROWD = 100  # objects of one class in one tile; more than this teach less and less


class NamingSamples(NamedTuple):
    scorer: ForestScorer
    features: np.ndarray  # uint8 (features, samples)
    labels: np.ndarray  # each sample's class by its number, or NO_OBJECT
    places: np.ndarray  # as `Pool.places`
    is_used: np.ndarray
    objects: int  # how many marked objects the samples show

    def without(self, held_out: Sequence[tuple[Marked, Window]]) -> Self:
        is_used = self.is_used.copy()
        for entry, window in held_out:
            is_used &= ~((self.places[:, 0] == entry.example) & window.holds(self.places[:, 1:]))
        return self._replace(is_used=is_used)

    def pool(self, number: int) -> FeaturePool:
        """One class against all else. A rare class weighs nearly as much as a common one."""
        counts = np.bincount(self.labels + 1, self.is_used)
        totals = counts**_COMMONNESS
        totals[0] = max(totals[1:].mean(), _FALSE_SHARE * totals[1:].sum())
        weights = (self.is_used * (totals / np.maximum(counts, 1))[self.labels + 1]).astype(
            np.float32
        )
        margins = np.full((len(weights), 1), self.scorer.bias, np.float32)
        is_own = self.labels == number
        return FeaturePool(
            margins, weights * is_own, weights * ~is_own, self.places, features=self.features
        )


class _SampledTile(NamedTuple):
    """The places in one part of an image from which samples are drawn."""

    entry: Marked
    points: np.ndarray
    labels: np.ndarray
    appeal: np.ndarray


def draw_samples(
    marked: Sequence[Marked],
    labels: Sequence[np.ndarray],
    finder: ObjectModel | None,
    scorer: ForestScorer,
    scale: float,
    seed: int,
) -> Steps[NamingSamples]:
    """`labels` has the class of each marked centre. Without a `finder` there are no false alarms.

    Every tile is seen in several views, each resized and restained in its own way. Otherwise the
    trees would learn which image a class is common in, and not what it looks like.
    """
    rng = np.random.default_rng(seed)
    parts, area = _labelled_parts(marked, labels, scale, rng)
    doing = "Collecting objects to name"
    found = yield from map_in_steps(lambda part: _tile(*part, finder), parts, doing, 16)
    tiles = [tile for tile in found if len(tile.points)]
    views = int(np.clip(_MOST_PIXELS // area, _FEWEST_VIEWS, _MOST_VIEWS))
    objects = sum(int((own >= 0).sum()) for own in labels)
    chances = _chances(tiles, min(_MOST_SAMPLES, _SAMPLES_PER_OBJECT * objects + 2_000) / views)
    jobs = [
        (tile, np.repeat(np.arange(len(chance)), (chance + rng.random(len(chance))).astype(int)), v)
        for v in range(views)
        for tile, chance in zip(tiles, chances, strict=True)
    ]
    jobs = [job for job in jobs if len(job[1])]
    starts = np.cumsum([0, *(len(rows) for _, rows, _ in jobs)])
    features = np.empty((len(scorer.table), starts[-1]), np.uint8)
    # A few marks cannot show that a class does not go by its colour or its depth of stain.
    strength = 1 if finder else 0.4

    def fill(index: int) -> None:
        tile, rows, view = jobs[index]
        own = np.random.default_rng([seed, index])
        restain = Restained(int(own.integers(2**31)), strength) if view % 4 else None
        zoom = np.exp(own.uniform(-ZOOM, ZOOM)) if view else 1
        _gather(scorer, tile, rows, scale * zoom, restain, own, features, int(starts[index]))

    yield from map_in_steps(fill, range(len(jobs)), "Looking at the objects to name", 32)
    places = [np.insert(tile.points[rows], 0, tile.entry.example, 1) for tile, rows, _ in jobs]
    return NamingSamples(
        scorer,
        features,
        np.concatenate([tile.labels[rows] for tile, rows, _ in jobs]),
        np.rint(np.vstack(places)).astype(np.int32),
        np.ones(starts[-1], bool),
        objects,
    )


def _labelled_parts(
    marked: Sequence[Marked], labels: Sequence[np.ndarray], scale: float, rng: np.random.Generator
) -> tuple[list[tuple[Marked, np.ndarray, Window]], float]:
    """Windows of the images, and their working area. Of too many, those with rare classes stay."""
    parts, appeal = [], []
    rarity = 1 / np.maximum(np.bincount(np.concatenate(labels) - UNNAMED), 1)
    for entry, own in zip(marked, labels, strict=True):
        grid = Grid(entry.image.shape, scale)
        for window in map(grid.nearest_source, entry.marks.tiles(grid, _TILE)):
            parts.append((entry, own, window))
            appeal.append(rarity[own[window.holds(entry.marks.centres)] - UNNAMED].sum())
    area, most = sum(w.area for _, _, w in parts) * scale**2, _MOST_PIXELS / _FEWEST_VIEWS
    if area > most:
        sizes = np.add(appeal, 0.2 * np.mean(appeal))
        parts = [parts[k] for k in systematic(sizes, int(len(parts) * most / area), rng)[0]]
    return parts, min(area, most)


def _tile(
    entry: Marked, labels: np.ndarray, window: Window, finder: ObjectModel | None
) -> _SampledTile:
    from scipy.spatial import KDTree

    centres = entry.marks.centres
    inside = window.holds(centres)
    points, labels_here, appeal = centres[inside], labels[inside], np.ones(inside.sum())
    if finder:
        # Where the finder puts an object teaches too, as that is where it will be named.
        found = finder.detect(entry.image, window=window)
        found = found.select(entry.marks.is_labelled(found.points))
        distances, nearest = KDTree(centres).query(found.points)
        apart = distances / np.append(entry.marks.lengths, 1)[nearest]
        seen = np.where(apart <= _ON_OBJECT, np.append(labels, UNNAMED)[nearest], UNNAMED)
        points = np.vstack([points, found.points])
        labels_here = np.append(labels_here, np.where(apart > _OFF_OBJECT, NO_OBJECT, seen))
        appeal = np.append(appeal, np.where(apart > _OFF_OBJECT, found.confidence**0.7, 0.5))
    named = labels_here != UNNAMED
    return _SampledTile(entry, points[named], labels_here[named], appeal[named])


def _chances(tiles: Sequence[_SampledTile], samples: float) -> list[np.ndarray]:
    """How often each place is drawn for one view. No class or crowded tile takes all the room."""
    appeals = []
    for tile in tiles:
        alike = np.bincount(tile.labels + 1)[tile.labels + 1]
        appeals.append(tile.appeal / np.sqrt(np.maximum(alike, _CROWD)))
    labels = np.concatenate([tile.labels for tile in tiles]) + 1
    totals, shares = np.bincount(labels, np.concatenate(appeals)), np.sqrt(np.bincount(labels))
    rates = samples * shares / shares.sum() / np.maximum(totals, 1e-9)
    return [own * rates[tile.labels + 1] for tile, own in zip(tiles, appeals, strict=True)]


def _gather(
    scorer: ForestScorer,
    tile: _SampledTile,
    rows: np.ndarray,
    scale: float,
    restain: Restained | None,
    rng: np.random.Generator,
    features: np.ndarray,
    start: int,
) -> None:
    assert isinstance(scorer.maker, NamingChannels)
    maker, image = scorer.maker.base, tile.entry.image
    points = tile.points[rows] + rng.normal(0, _JITTER * tile.entry.marks.size, (len(rows), 2))
    grid = Grid(image.shape, scale)
    pixels = pixels_at(grid, points)
    window = Window.around(pixels)
    field = NamingChannels(replace(maker, retone=restain)).field(
        image, grid, window, scorer.table.reach
    )
    local = (pixels - window.origin).T
    poses = maker.flipped(field.poses[*local, 0], rng.integers(4, size=len(rows)))
    gather_features(scorer.table, field, field.positions(*local), poses, features, start)
