"""The classes that share one finder, and how each object that it finds gets its class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from boostviz.boosting.losses import sigmoid
from boostviz.data.image import Image
from boostviz.features.reads import Field
from boostviz.features.resample import Grid
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.model_file import Stored, require, stored_number
from boostviz.learning.rescaling import zoom_to
from boostviz.objects.classes.channels import NamingChannels, pixels_at
from boostviz.objects.classes.method import NamingMethod
from boostviz.objects.method import ObjectMethod
from boostviz.objects.model import ObjectModel
from boostviz.objects.size_levels import RIVALRY, STEP
from boostviz.results.table import Detections
from boostviz.threads import parallel_map
from boostviz.window import Window

# The finder's confidence below which nothing is named: usually, and for a lenient finder.
WEAKEST_PEAK, WEAKEST_LENIENT_PEAK = 0.02, 0.005
_HOPELESS = -8.0  # a margin at which a class's trees give a peak up
_TILE = 512  # working pixels
# Neighbours vote with a Gaussian weight of this deviation and reach, in object lengths.
_VOTE_SPREAD, _VOTE_REACH = 1.7, 4.0
_FULL_VOTE, _ABSTENTIONS = 0.25, 0.3  # a confidence; and votes that every class starts with
_EXACT = 2.0**20  # multiples of its inverse add up alike in any order, and so in any window


@dataclass(frozen=True, eq=False)
class ClassGroup:
    """A finder, and for each of its classes a model whose rounds are the naming trees.

    If `verifies`, those trees have learned the finder's false alarms too, and share in the
    confidence, in which the finder's own is raised to the power `trust`. A lone class that is not
    verified needs none. `voting` is how much a class gains from being common among an object's
    neighbours.
    """

    finder: ObjectModel
    namers: tuple[ObjectModel, ...] = ()
    verifies: bool = False
    voting: float = 0.0
    weakest_peak: float = WEAKEST_PEAK
    trust: float = 1.0
    is_size_rough: bool = False  # whether its classes' sizes are only guesses

    @property
    def members(self) -> tuple[ObjectModel, ...]:
        """For each class, the model that holds its name, size and threshold."""
        return self.namers or (self.finder,)

    @property
    def names(self) -> list[str]:
        return [member.settings.class_name for member in self.members]

    def with_members(self, change: Callable[[ObjectModel], ObjectModel]) -> Self:
        if self.namers:
            return replace(self, namers=tuple(map(change, self.namers)))
        return replace(self, finder=change(self.finder))

    def with_parts(self, change: Callable[[ObjectModel], ObjectModel]) -> Self:
        """With the finder and every namer changed alike."""
        return replace(self, finder=change(self.finder), namers=tuple(map(change, self.namers)))

    def find(self, image: Image, window: Window | None, zoom: float) -> Detections:
        """Every peak with its `class`, however weak. `zoom` multiplies the usual sizes."""
        size = zoom * self.finder.size_in(image)
        largest = size * STEP * self.finder.method.sizes[-1] / self.finder.size
        reach = _VOTE_REACH * size * bool(self.voting) + RIVALRY * largest * self.verifies
        outer = window and window.grown(math.ceil(reach) + 1)
        peaks = self._bare_finder.detect(
            image, threshold=self.weakest_peak, window=outer, size=size
        )
        if not self.namers:
            return peaks.with_columns({"class": np.full(len(peaks), self.names[0], object)})
        matched = self.finder.matched(image)
        scale = self.namers[0].method.scale * zoom_to(self.finder.pixel_size, matched) / zoom
        named = self.named(peaks, self._margins(matched, Grid(image.shape, scale), peaks), size)
        return named if window is None else named.select(window.holds(named.points))

    def named(self, peaks: Detections, margins: np.ndarray, size: float) -> Detections:
        """The peaks with a class and its confidence, given their (n, classes) naming margins."""
        odds = sigmoid(margins.astype(float))
        shares = odds / odds.sum(axis=1, keepdims=True)
        if self.voting and len(peaks):
            shares = shares * _votes(peaks, shares, size) ** self.voting
            shares /= shares.sum(axis=1, keepdims=True)
        confidence = self.share_of(peaks.confidence)
        if self.verifies:
            # Doubt between two classes is no doubt that there is an object to count.
            confidence = confidence * np.minimum(odds.sum(axis=1), 1)
        classes = np.array(self.names, object)[shares.argmax(axis=1)]
        table = replace(peaks, confidence=confidence.astype(np.float32))
        table = table.with_columns({"class": classes})
        if self.verifies and "size" in peaks.columns:
            table = _best_of_levels(table, peaks.confidence)
        return Detections.concatenate([table])

    def share_of(self, confidence: np.ndarray) -> np.ndarray:
        """What the finder's confidence brings to an object's."""
        return confidence**self.trust

    def margins_in(self, field: Field, pixels: np.ndarray) -> np.ndarray:
        """Float32 (n, classes) at pixels of a field: the mean over the four flips of each pose."""
        rows, columns = pixels.T
        base = cast(NamingChannels, self.scorer.maker).base
        poses = base.flipped(field.poses[rows, columns], np.arange(4)).ravel()
        positions = np.repeat(field.positions(rows, columns), 4)
        margins = [
            tree.margins(field, positions, poses, self.scorer.bias, _HOPELESS)
            for tree in self._forests
        ]
        return np.reshape(margins, (len(margins), -1, 4)).clip(_HOPELESS).mean(axis=2).T

    def store(self) -> Stored:
        return {
            "finder": self.finder.store(),
            "namers": [namer.store() for namer in self.namers],
            "verifies": self.verifies,
            "voting": self.voting,
            "weakest_peak": self.weakest_peak,
            "trust": self.trust,
            "is_size_rough": self.is_size_rough,
            "naming_scale": self.members[0].method.scale,
        }

    @classmethod
    def restore(cls, stored: Stored, like: ObjectMethod) -> Self:
        """`like` is a method of the kind that the finder has."""
        settings_of = like.settings.model_validate
        own = stored["finder"]
        finder = ObjectModel.restore(own, type(like)(settings_of(own["settings"])))
        scale = stored_number(stored["naming_scale"], 1e-3, 10)
        namers = [
            ObjectModel.restore(
                own, NamingMethod(settings_of(own["settings"]), scale, finder.locator)
            )
            for own in stored["namers"]
        ]
        for namer in namers:  # they all run on the first one's table of reads
            sizes = {len(cast(ForestScorer, one.scorer).table) for one in (namer, namers[0])}
            require(len(sizes) == 1 and namer.channels == finder.channels, "classes do not agree")
        voting = stored_number(stored["voting"], 0, 10)
        weakest = stored_number(stored["weakest_peak"], WEAKEST_LENIENT_PEAK, 1)
        trust = stored_number(stored["trust"], 0.01, 1)
        verifies, is_size_rough = bool(stored["verifies"]), bool(stored["is_size_rough"])
        return cls(finder, tuple(namers), verifies, voting, weakest, trust, is_size_rough)

    @property
    def scorer(self) -> ForestScorer:
        return cast(ForestScorer, self.namers[0].scorer)

    @cached_property
    def _bare_finder(self) -> ObjectModel:
        return replace(self.finder, outliner=None, rivals_stay=self.verifies)

    @cached_property
    def _forests(self) -> list[Forest]:
        return [Forest.of(self.scorer.table, namer.rounds) for namer in self.namers]

    def _margins(self, image: Image, grid: Grid, peaks: Detections) -> np.ndarray:
        """Channels are computed once for all the classes, and only where there are peaks."""
        pixels = pixels_at(grid, peaks.points)
        margins = np.empty((len(peaks), len(self.namers)), np.float32)

        def fill(rows: np.ndarray) -> None:
            window = Window.around(pixels[rows])
            field = self.scorer.field(image, grid, window)
            margins[rows] = self.margins_in(field, pixels[rows] - window.origin)

        parallel_map(fill, _by_tile(pixels))
        return margins

    def __getstate__(self) -> Stored:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _by_tile(pixels: np.ndarray) -> Sequence[np.ndarray]:
    """The indices of the pixels that lie in each tile."""
    if not len(pixels):
        return []
    tiles = np.unique((pixels - pixels.min(axis=0)) // _TILE, axis=0, return_inverse=True)[
        1
    ].ravel()
    return np.split(tiles.argsort(kind="stable"), np.bincount(tiles).cumsum()[:-1])


def _best_of_levels(named: Detections, found: np.ndarray) -> Detections:
    """Each object once, where it is named most surely, with the size at which it is `found` best.

    The finder cannot choose between levels as well, since it also likes the gap between objects.
    """
    from scipy.spatial import KDTree

    points, sizes = named.points.round(3), named.columns["size"]
    pairs = KDTree(points).query_pairs(RIVALRY * sizes.max(initial=0), output_type="ndarray")
    own, other = np.vstack([pairs, pairs[:, ::-1]]).T
    near = np.hypot(*(points[own] - points[other]).T) < RIVALRY * np.sqrt(sizes[own] * sizes[other])
    own, other = own[near], other[near]
    ranks = np.lexsort((sizes, *points.T, named.confidence)).argsort()
    by_finder = np.lexsort((sizes, found))
    best_found = by_finder.argsort()
    np.maximum.at(best_found, own, by_finder.argsort()[other])
    kept = np.ones(len(named), bool)
    kept[own[ranks[other] > ranks[own]]] = False
    return named.with_columns({"size": sizes[by_finder[best_found]]}).select(kept)


def _votes(peaks: Detections, shares: np.ndarray, size: float) -> np.ndarray:
    """(n, classes): how much of each class there is among each peak's neighbours."""
    from scipy.spatial import KDTree

    points = peaks.points.round(3)
    pairs = KDTree(points).query_pairs(_VOTE_REACH * size, output_type="ndarray")
    voter, hearer = np.vstack([pairs, pairs[:, ::-1]]).T
    squared = np.square(points[voter] - points[hearer]).sum(axis=1)
    weights = np.exp(-squared / (2 * (_VOTE_SPREAD * size) ** 2))
    weights *= np.minimum(peaks.confidence[voter] / _FULL_VOTE, 1)
    ballots = np.rint(shares[voter].T * weights * _EXACT) / _EXACT
    return _ABSTENTIONS + np.column_stack([np.bincount(hearer, b, len(peaks)) for b in ballots])
