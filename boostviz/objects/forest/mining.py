"""The pool of object trees: centres, and negatives drawn by how much they mislead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boostviz.boosting.loop import Round, Steps
from boostviz.boosting.losses import bag_logit, sigmoid
from boostviz.boosting.sampling import systematic
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.features.gathering import gather_features
from boostviz.features.reads import Field
from boostviz.learning.cache import FeatureCache
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.progress import map_in_steps
from boostviz.objects.forest.cascade import floors
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.sizing import Sizing
from boostviz.objects.forest.targets import (
    IS_POSITIVE,
    Role,
    count_roles,
    fitting_centres,
    foreign_roles,
    role_weights,
    roles,
)
from boostviz.objects.forest.views import TileView
from boostviz.objects.locators import density

# The pool is drawn anew after these many rounds, and then at a steady pace.
_EARLY_REDRAWS, _REDRAW_EVERY = (8, 30, 90), 100
# These bound the time and memory of one redraw, however much is labelled.
_MOST_PIXELS, _SCANNED_PER_NEGATIVE = 12_000_000, 30
_FEWEST_NEGATIVES, _MOST_NEGATIVES, _NEGATIVES_PER_CENTRE = 6_000, 50_000, 1.5
_CENTRES_PER_NEGATIVE = 0.7
_FIRST_SHARE = 0.2  # the first rounds learn the obvious, which a small pool shows as well
_TILES_PER_STEP = 32


class _Candidates(NamedTuple):
    pixel: np.ndarray  # index into the flattened tile
    weight: np.ndarray
    is_centre: np.ndarray
    confidence: np.ndarray
    is_doubted: np.ndarray  # a guessed centre, where confusers show that guesses can be wrong


def redraws_after(done: int) -> bool:
    return done in _EARLY_REDRAWS or (done > _REDRAW_EVERY and done % _REDRAW_EVERY == 0)


@dataclass(eq=False)
class Miner:
    tiles: list[TileView]
    maker: ObjectChannels
    scorer: ForestScorer
    sizing: Sizing
    cache: FeatureCache
    varies: bool = False  # whether each pool shows the tiles in new random views

    def _field(self, tile: TileView) -> Field:
        maker = replace(self.maker, retone=tile.view.retone)
        where = tile.entry.image, tile.grid, tile.window, self.scorer.table.reach
        return self.cache.get((maker, *where), lambda: maker.field(*where))

    def _roles(self, tile: TileView) -> np.ndarray:
        where = tile.entry.marks, tile.grid, tile.window, self.sizing
        assign = foreign_roles if tile.view.is_foreign else roles
        return self.cache.get((assign, *where), lambda: assign(*where) * self._field(tile).valid)

    def draw_pool(self, rounds: Sequence[Round], rng: np.random.Generator) -> Steps[FeaturePool]:
        forest = Forest.of(self.scorer.table, rounds)
        share = min(1, _FIRST_SHARE + len(rounds) / 40)
        tiles = self._within_budget(share, rng)
        if self.varies and rounds:
            tiles = [tile.varied(rng) for tile in tiles]
        counted = yield from _each(lambda tile: count_roles(self._roles(tile)), tiles)
        counts = np.sum(counted, axis=0)
        weights = np.ones(len(Role), np.float32) if self.sizing.is_density else role_weights(counts)
        wanted = max(_NEGATIVES_PER_CENTRE * counts[Role.CENTRE], counts[Role.BACKGROUND] / 150)
        room = int(share * np.clip(wanted, _FEWEST_NEGATIVES, _MOST_NEGATIVES))
        stride = int(counts[Role.FLANK :].sum() // (room * _SCANNED_PER_NEGATIVE)) + 1
        starts = rng.integers(stride, size=len(tiles))
        found = yield from _each(
            lambda job: self._scan(forest, weights, stride, *job),
            list(zip(tiles, starts, strict=True)),
        )
        candidates = _Candidates(*map(np.concatenate, zip(*found, strict=True)))
        chosen, weight = _choose(_favouring_sure_guesses(candidates), room, rng)
        ends = np.searchsorted(chosen, np.cumsum([0, *(len(part.pixel) for part in found)]))
        pixel, is_centre = candidates.pixel[chosen], candidates.is_centre[chosen]
        bag = self._field(tiles[0]).poses.shape[2]
        pool = FeaturePool(
            margins=np.full((len(chosen), bag), self.scorer.bias, np.float32),
            positive=weight * is_centre,
            negative=weight * ~is_centre,
            places=np.empty((len(chosen), 3), np.int32),
            features=np.empty((len(self.scorer.table), len(chosen) * bag), np.uint8),
        )
        parts = map(slice, ends[:-1].tolist(), ends[1:].tolist())
        flips = rng.integers(4, size=len(chosen))
        yield from _each(
            lambda job: self._fill(pool, pixel, flips, *job),
            list(zip(tiles, parts, strict=True)),
        )
        for entry in rounds:  # far quicker on the gathered features than tile by tile
            pool.advance(entry.step, TreeLearner.respond(entry.weak, pool))
        return pool

    def _within_budget(self, share: float, rng: np.random.Generator) -> list[TileView]:
        """All tiles, or a random choice of them that favours confusers and then objects."""
        area = sum(tile.window.area for tile in self.tiles)
        if area <= share * _MOST_PIXELS:
            return self.tiles
        appeal = np.array([self._appeal(tile) for tile in self.tiles])
        count = int(len(self.tiles) * share * _MOST_PIXELS / area)
        return [self.tiles[index] for index in systematic(appeal, count, rng)[0]]

    def _appeal(self, tile: TileView) -> int:
        marks = tile.entry.marks
        centres = fitting_centres(marks, tile.grid, self.sizing)
        for_objects = 10 if marks.sizes is None else 20  # on a pyramid, most tiles have none
        return 1 + for_objects * tile.holds_any(centres) + 100 * tile.holds_any(marks.confusers)

    def _scan(
        self, forest: Forest, weights: np.ndarray, stride: int, tile: TileView, start: int
    ) -> _Candidates:
        """Score every centre and confuser of a tile, and every `stride`th other negative."""
        role = self._roles(tile).ravel()
        is_rare = IS_POSITIVE[role] | (role == Role.CONFUSER.value)
        looked_at = is_rare.copy()
        looked_at[start::stride] = role[start::stride] != Role.UNUSED.value
        pixel = np.flatnonzero(looked_at)
        rows, columns = np.divmod(pixel, tile.window.shape[1])
        bias = self.scorer.bias
        lowest = floors(bias, len(forest.leaves))
        margins = forest.bag_margins(self._field(tile), rows, columns, bias, lowest)
        weight = weights[role[pixel]] * np.where(is_rare[pixel], np.float32(1), np.float32(stride))
        guesses = tile.entry.marks.guesses
        is_doubted = (role[pixel] == Role.LIKELY.value) & bool(guesses and guesses.is_contested)
        confidence = sigmoid(bag_logit(margins))
        return _Candidates(pixel, weight, IS_POSITIVE[role[pixel]], confidence, is_doubted)

    def _fill(
        self,
        pool: FeaturePool,
        pixels: np.ndarray,
        flips: np.ndarray,
        tile: TileView,
        part: slice,
    ) -> None:
        field, bag = self._field(tile), pool.margins.shape[1]
        rows, columns = np.divmod(pixels[part], tile.window.shape[1])
        positions = np.repeat(field.positions(rows, columns), bag)
        # Random flips make one object teach as four.
        poses = self.maker.flipped(field.poses[rows, columns], flips[part, None]).ravel()
        gather_features(self.scorer.table, field, positions, poses, pool.features, part.start * bag)
        places = tile.grid.to_image(np.column_stack([rows, columns]) + tile.window.origin)
        if self.sizing.is_density:
            weight, marks = pool.positive[part] + pool.negative[part], tile.entry.marks
            share = density(places, marks.centres, marks.size)
            pool.positive[part], pool.negative[part] = weight * share, weight * (1 - share)
        pool.places[part, 0], pool.places[part, 1:] = tile.entry.example, np.rint(places)


def _favouring_sure_guesses(candidates: _Candidates) -> _Candidates:
    """Boosting works hardest on the guesses that fit worst, but those are mostly the wrong ones."""
    confidence = candidates.confidence[candidates.is_doubted] + 1e-9
    if not len(confidence):
        return candidates
    trust, weight = np.minimum(confidence, np.median(confidence)), candidates.weight.copy()
    weight[candidates.is_doubted] *= trust / trust.mean()
    return candidates._replace(weight=weight)


def _choose(
    candidates: _Candidates, negatives: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending indices of the candidates that go into the pool, and their weights there."""
    weight = candidates.weight * ~candidates.is_centre
    # The pool must serve many rounds, so it leans less on today's errors than filtering does,
    # and keeps a tenth of its room for negatives that look easy.
    need = weight * candidates.confidence**0.7
    need += weight * (0.1 * need.sum() / max(weight.sum(), 1) + 1e-20)
    draws = (
        systematic(need, negatives, rng),
        systematic(
            candidates.weight * candidates.is_centre, int(_CENTRES_PER_NEGATIVE * negatives), rng
        ),
    )
    chosen, importance = map(np.concatenate, zip(*draws, strict=True))
    order = chosen.argsort()
    return chosen[order], (candidates.weight[chosen] * importance)[order]


def _each(function: Callable[[Any], Any], jobs: list[Any]) -> Steps[list[Any]]:
    return map_in_steps(function, jobs, "Looking for hard examples", _TILES_PER_STEP)
