"""How likely a border between two regions is to be real, and the order in which regions merge."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.losses import sigmoid
from boostviz.boundaries.regions.basins import (
    AREA,
    COARSE_GRAIN,
    FINE_GRAIN,
    FIRST_TONE,
    INNER_STRENGTH,
)
from boostviz.boundaries.regions.graph import LENGTH, STRENGTH, RegionGraph, connected
from boostviz.boundaries.tree_sums import sum_of_trees
from boostviz.learning.forest_scorer import restore_trees, store_trees
from boostviz.learning.model_file import Stored, stored_number

FEATURES = 33
USUAL_LEVEL = 0.5

# Borders are judged afresh at each of these levels, as the regions on their sides have grown.
_STAGES = (0, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1)
# A small region needs a stronger border than a large one: by this power of its area, up to here.
_AREA_POWER, _LARGE_AREA = 0.15, 20_000
_EVEN_ODDS = 0.75  # of the model's threshold: the weighted strength that is as likely real as not
_ODDS_POWER = 2.0
_BORDERS_AT_ONCE = 100_000


class MergeStage(NamedTuple):
    graph: RegionGraph
    groups: np.ndarray  # int32 (basins,): the region of the graph to which each basin belongs
    levels: np.ndarray  # float32: the level at which each border between basins goes, or inf


@dataclass(frozen=True, eq=False)
class Merger:
    """Judges a border by its mean strength, and corrects that with any trees that it has learned.

    `threshold` is that of the boundary model, and tells how strong a real boundary is.
    """

    threshold: float
    rounds: tuple[Round, ...] = ()

    def prior_margins(self, graph: RegionGraph, zoom: float = 1) -> np.ndarray:
        """Float32 (borders,): the log odds that each border is real, before any tree."""
        area = np.minimum(*graph.regions[:, AREA].take(graph.pairs.T)) * zoom**2
        weight = np.minimum(area / _LARGE_AREA, 1) ** _AREA_POWER
        strength = weight * graph.borders[:, STRENGTH] / graph.borders[:, LENGTH]
        return _ODDS_POWER * np.log((strength + 1e-3) / (_EVEN_ODDS * self.threshold + 1e-3))

    def confidence(self, graph: RegionGraph, zoom: float = 1) -> np.ndarray:
        margins = self.prior_margins(graph, zoom)
        if self.rounds:
            margins += sum_of_trees(self.rounds, border_features(graph, zoom))
        return sigmoid(margins)

    def stages(self, graph: RegionGraph, zoom: float = 1) -> Iterator[MergeStage]:
        """Merge basins, least likely border first. Yields before each stage, and at the end."""
        groups = np.arange(len(graph.regions), dtype=np.int32)
        levels = np.full(len(graph.pairs), np.inf, np.float32)
        # The borders between basins that are left, and the graph's border that each is part of.
        left = part_of = np.arange(len(graph.pairs), dtype=np.int32)
        for low, high in pairwise(_STAGES):
            if not len(left):
                break
            yield MergeStage(graph, groups, levels)
            heights = _average_linkage(graph, self.confidence(graph, zoom), high)
            gone = heights <= high
            # A border may be judged weaker than before, yet must outlast those already gone.
            levels[left] = np.where(gone, low + (high - low) / high * heights, np.inf)[part_of]
            joined = connected(len(graph.regions), graph.pairs.compress(gone, axis=0))
            graph, numbers = graph.merged(joined)
            groups, part_of = joined[groups], numbers[part_of]
            left, part_of = left[part_of >= 0], part_of[part_of >= 0]
        yield MergeStage(graph, groups, levels)

    def store(self) -> Stored:
        trees = store_trees([entry.weak for entry in self.rounds])
        return {"threshold": self.threshold, "steps": [r.step for r in self.rounds], "trees": trees}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        trees = zip(restore_trees(stored["trees"], FEATURES), stored["steps"], strict=True)
        rounds = (Round(k, tree, stored_number(step), 0) for k, (tree, step) in enumerate(trees, 1))
        return cls(stored_number(stored["threshold"], 0, 1), tuple(rounds))


def border_features(graph: RegionGraph, zoom: float = 1) -> np.ndarray:
    """Uint8 (FEATURES, borders): the logarithms of `_measures`."""
    ends, count = graph.pairs.ravel(), len(graph.regions)
    rims = np.array(
        [np.bincount(ends, graph.borders[:, k].repeat(2), count) for k in (LENGTH, STRENGTH)]
    )
    features = np.empty((FEATURES, len(graph.pairs)), np.uint8)
    for start in range(0, len(graph.pairs), _BORDERS_AT_ONCE):
        part = slice(start, start + _BORDERS_AT_ONCE)
        some = graph._replace(pairs=graph.pairs[part], borders=graph.borders[part])
        measures = np.array(_measures(some, rims, zoom), np.float32)
        features[:, part] = np.clip(128 + 12 * np.log2(np.maximum(measures, 1e-6)), 0, 255)
    return features


def _measures(graph: RegionGraph, rims: np.ndarray, zoom: float) -> list[np.ndarray]:
    """What trees may ask of a border. Arrays of two rows have the smaller region first."""
    ends = np.ascontiguousarray(graph.pairs.T)
    sides = np.where(np.greater(*graph.regions[:, AREA].take(ends)), ends[::-1], ends)
    sums = np.ascontiguousarray(np.moveaxis(graph.regions.take(sides, axis=0), -1, 0))
    width, means = np.sqrt(sums[AREA]), sums / sums[AREA]
    length = graph.borders[:, LENGTH]
    along = np.ascontiguousarray(graph.borders.T) / length
    perimeter, rim_total = rims.take(sides, axis=1)
    rim_strength = rim_total / perimeter + 1e-4
    tones, squares = np.split(means[FIRST_TONE:], 2)
    spread = np.sqrt(np.maximum(squares - tones**2, 0)) + 0.01
    contrast = np.abs(tones[:, 0] - tones[:, 1])
    grains = means[[FINE_GRAIN, COARSE_GRAIN]] + 1e-3
    return [
        # The border
        *along[STRENGTH:],
        length * zoom / 8,
        # The regions' sizes and shapes
        *(width * zoom / 8),
        width[0] / width[1],
        length / width[0],
        *(length / perimeter),
        *(perimeter / width),
        # The boundaries round them and inside them
        *rim_strength,
        *(along[STRENGTH] / rim_strength),
        *means[INNER_STRENGTH],
        # How they look
        contrast[0],
        np.linalg.norm(contrast[1:], axis=0),
        np.linalg.norm(contrast / spread.sum(axis=1), axis=0),
        np.linalg.norm(contrast / spread[:, 1], axis=0),
        *tones[0],
        *spread[0],
        *grains[0],
        *(grains.max(axis=1) / grains.min(axis=1)) ** 4,
    ]


def _average_linkage(graph: RegionGraph, weights: np.ndarray, highest: float) -> np.ndarray:
    """The mean weight at which each border goes, or anything above `highest` if it outlasts that.

    Only regions that weak borders connect can merge so early. Such clusters are taken a few at a
    time, which bounds the memory.
    """
    import higra

    heights = np.full(len(weights), np.inf, np.float32)
    of_region = connected(len(graph.regions), graph.pairs.compress(weights <= highest, axis=0))
    clusters = of_region.take(graph.pairs)
    inner = np.flatnonzero(clusters[:, 0] == clusters[:, 1])
    cluster = clusters[inner, 0]
    batches = (np.cumsum(np.bincount(cluster)) // _BORDERS_AT_ONCE)[cluster]
    for batch in np.flatnonzero(np.bincount(batches)):
        borders = inner[batches == batch]
        pairs, is_used = graph.pairs.take(borders, axis=0), np.zeros(len(of_region), bool)
        is_used[pairs] = True
        ends = (np.cumsum(is_used) - 1).take(pairs)
        # higra needs a connected graph, so the clusters are chained by borders that go last.
        member = np.full(len(of_region), -1)
        member[clusters[borders, 0]] = ends[:, 0]
        chain = member[member >= 0]
        joined = higra.UndirectedGraph(np.count_nonzero(is_used))
        joined.add_edges(ends[:, 0], ends[:, 1])
        joined.add_edges(chain[:-1], chain[1:])
        apart = np.full(len(chain) - 1, 2.0)
        means, lengths = (
            np.append(own[borders], apart) for own in (weights, graph.borders[:, LENGTH])
        )
        tree, altitudes = higra.binary_partition_tree_average_linkage(joined, means, lengths)
        heights[borders] = altitudes[tree.lowest_common_ancestor(*ends.T)]
    return heights
