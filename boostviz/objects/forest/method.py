"""The parts of the `default` and `fast` object presets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps, boost_rounds
from boostviz.boosting.losses import sigmoid
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.trees import TreeLearner
from boostviz.features.channels import extra_channel
from boostviz.learning.cache import FeatureCache
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.model_file import Stored
from boostviz.learning.scene import Scene, Scorer
from boostviz.learning.tree_explainer import TreeExplainer
from boostviz.objects.blob_sizes import blob_sizes
from boostviz.objects.forest.cascade import cascade_confidence
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.mining import Miner, redraws_after
from boostviz.objects.forest.sizing import CROWDS, SPECK, choose_sizing
from boostviz.objects.forest.strokes import anchor_strokes, settle_strokes
from boostviz.objects.forest.table import object_table
from boostviz.objects.forest.targets import IS_POSITIVE, count_roles, role_weights, roles
from boostviz.objects.forest.unmarked import guess_unmarked
from boostviz.objects.forest.views import choose_views, foreign_tiles, labelled_tiles
from boostviz.objects.holdout import can_hold_out
from boostviz.objects.labels import ImageLabels
from boostviz.objects.locators import CANDIDATES, Locator
from boostviz.objects.method import Marked, ObjectMethod, ObjectReadout
from boostviz.objects.settings import MAX_SIZE, MIN_SIZE, ObjectTreeSettings
from boostviz.objects.size_levels import level_sizes, size_range

_BIAS = -3.0
_SETTLING_STEPS = 45
_HALVED_LENGTH = 20  # objects this long are found as well in channels of half the resolution
_BEYOND = 1.2  # a level still learns objects this much smaller or larger than its own
# For sparse objects and for a dense crowd, in which more are missed and pass for background.
_FIRST_THRESHOLDS, _FADING = (0.253, 0.0667), 0.17
_AMONG_CONFUSERS = 0.75  # they weigh as much as the centres, and so lower every confidence
_SMOOTHING_ON_LEVELS = 0.12  # object lengths
_DENSITY_THRESHOLD = 0.33  # of one object's mass


class ForestMethod(ObjectMethod):
    settings: ObjectTreeSettings

    threshold, threshold_spread = 0.2, 0.25
    side_by_side = takes_short_cuts = True
    needs_background = False
    assessed_every = 50
    explainer = TreeExplainer

    def __init__(self, settings: ObjectTreeSettings) -> None:
        super().__init__(settings)
        self._is_counting = settings.goal == "counting"
        self._adopt(settings)

    def _adopt(self, settings: ObjectTreeSettings) -> None:
        self.settings = settings
        ends = settings.smallest or self.size, settings.largest or self.size
        self._sizes = level_sizes(self.size, *ends)
        # `settle` suits this to the training images. The working scale stays as it is.
        self._sizing = choose_sizing(self._sizes[0], settings.working_size, self._is_counting)

    @property
    def sizes(self) -> tuple[float, ...]:
        return self._sizes

    @property
    def scale(self) -> float:
        return self._sizing.length / self.size

    @property
    def locators(self) -> Sequence[Locator]:
        if self._sizing.is_density:
            return [Locator(kind="mass", width=self._sizing.smoothing, border="empty")]
        options = Locator(width=self._sizing.smoothing), *CANDIDATES
        strict = {"border": "empty", "spacing": 0.17}
        return tuple(dict.fromkeys(option.model_copy(update=strict) for option in options))

    @property
    def readout(self) -> ObjectReadout:
        threshold = _DENSITY_THRESHOLD if self._sizing.is_density else self.threshold
        return ObjectReadout(threshold=threshold, locator=self.locators[0])

    def first_readout(self, marked: Sequence[Marked], rounds: Sequence[Round]) -> ObjectReadout:
        threshold = self.readout.threshold
        if guesses := [entry.marks.guesses for entry in marked if entry.marks.guesses]:
            # Each round fits the marks more closely, and leaves other objects less sure.
            # More marks make them surer again.
            marks = np.clip(sum(len(entry.marks.centres) for entry in marked), 25, 100)
            fading = float(200 / max(200, len(rounds)) * marks / 25) ** _FADING
            threshold = fading * float(np.interp(_crowding(marked), CROWDS, _FIRST_THRESHOLDS))
            threshold *= _AMONG_CONFUSERS if guesses[0].is_contested else 1
        # The first few rounds cannot reach that. They take half of what they can add.
        most = sum(entry.step * entry.weak.leaves.max() for entry in rounds)
        threshold = round(min(threshold, float(sigmoid(np.array(_BIAS + most / 2)))), 3)
        return ObjectReadout(threshold=threshold, locator=self.locators[0])

    def prepare(
        self, runs: Sequence[Sequence[Marked]], cache: FeatureCache
    ) -> Steps[tuple[ForestScorer, list[Parts]]]:
        yield Progress("Computing channels")
        maker = self.maker(runs[0][0].image.channels)
        scorer = self.new_scorer(maker)
        objects = sum(len(entry.marks.centres) for entry in runs[0])
        scales = [self._sizing.length / size for size in self.sizes]
        views = choose_views(objects)
        tiles = [labelled_tiles(marked, views, scales) for marked in runs]
        for part, marked in () if self._sizing.is_density else zip(tiles, runs, strict=True):
            part += foreign_tiles(marked, self.scale, self.settings.seed)
        # Large sets have no room for fixed further views, and may get random ones in their place.
        varies = len(views) == 1 and (self.settings.random_views or len(scales) > 1)
        miners = (Miner(part, maker, scorer, self._sizing, cache, varies) for part in tiles)
        return scorer, [self.parts(miner, objects) for miner in miners]

    def new_scorer(self, maker: ObjectChannels) -> ForestScorer:
        return ForestScorer(maker, object_table(maker, self.settings.seed), _BIAS)

    def maker(self, bands: int) -> ObjectChannels:
        for name in self.settings.extra_channels:
            extra_channel(name)  # an unknown one is an error now rather than mid-run
        is_halved = self._sizing.length >= _HALVED_LENGTH
        return ObjectChannels(bands, self.settings.extra_channels, is_halved=is_halved)

    def parts(self, miner: Miner, objects: int) -> Parts:
        settings = self.settings

        def step(_loss: Any, _pool: Any, _response: Any, _rng: Any, number: int) -> float:
            # Long first steps let the cascade reject easy background after a few trees.
            return min(1, settings.learning_rate + 0.4 * 0.88**number)

        # With few objects a large tree learns them by heart, and is unsure of all others.
        depth = min(settings.depth, max(4, round(0.75 * math.log2(objects))))
        features = min(settings.features_per_tree, max(100, 35 + objects // 3))
        draws = min(settings.draws, 2_500 + 20 * objects)
        # Large sets hold many doubtful labels, and mining fills the pool with them.
        damping = max(10, 2_500 / max(25, objects), min(objects / 60, 200))
        learner = TreeLearner(depth, features, damping, longest=2)
        return Parts(miner.draw_pool, self.loss, Filtering(draws), learner, step, redraws_after)

    def settle(self, marked: list[Marked], cache: FeatureCache) -> Steps[list[Marked]]:
        maker = self.maker(marked[0].image.channels)
        if any(entry.marks.strokes for entry in marked):
            marked = yield from self._settle_strokes(marked, maker, cache)
        marked = yield from self._settle_sizes(marked)
        is_complete = all(entry.marks.cover_everything for entry in marked)
        if not is_complete and not can_hold_out(marked):
            marked = yield from self.guess(marked, maker)
        # Guesses are placed too roughly for tight targets.
        self._sizing = self._sizing.in_crowd(_crowding(marked), tighten=is_complete)
        if is_complete and len(self.sizes) > 1:
            # Each object is seen at its own size, so its peak needs less smoothing to be one.
            smoothing = min(self._sizing.smoothing, _SMOOTHING_ON_LEVELS)
            self._sizing = self._sizing._replace(smoothing=smoothing)
        if is_complete and self._is_counting and self.sizes[-1] < SPECK:
            self._sizing = self._sizing.as_density()
        return marked

    def guess(self, marked: list[Marked], maker: ObjectChannels) -> Steps[list[Marked]]:
        """The images, with `guesses` where they are marked in part."""
        return guess_unmarked(marked, maker, self._sizing, self.sizes)

    def _settle_sizes(self, marked: list[Marked]) -> Steps[list[Marked]]:
        sizes = np.concatenate([entry.marks.stated_sizes for entry in marked])
        clicks = [(entry.image, centre) for entry in marked for centre in entry.marks.centres]
        unknown = np.flatnonzero(np.isnan(sizes))
        sizes[unknown] = yield from blob_sizes([clicks[index] for index in unknown])
        if ends := size_range(sizes):
            least, greatest = np.clip(ends, MIN_SIZE, MAX_SIZE).tolist()
            least, greatest = self.settings.smallest or least, self.settings.largest or greatest
            self._adopt(self.settings.changed(smallest=least, largest=greatest))
        parts = np.split(sizes, np.cumsum([len(entry.marks.centres) for entry in marked])[:-1])
        return [
            entry._replace(marks=self._with_sizes(entry.marks, part))
            for entry, part in zip(marked, parts, strict=True)
        ]

    def _with_sizes(self, marks: ImageLabels, sizes: np.ndarray) -> ImageLabels:
        """The outermost levels learn whatever is smaller or larger still."""
        if len(self.sizes) == 1:
            return marks
        known, zoom = sizes[np.isfinite(sizes)], marks.size / self.size
        sizes = np.nan_to_num(sizes, nan=np.median(known) if len(known) else marks.size)
        least, greatest = self.sizes[0] / _BEYOND, self.sizes[-1] * _BEYOND
        return replace(marks, sizes=sizes.clip(least * zoom, greatest * zoom))

    def _settle_strokes(
        self, marked: list[Marked], maker: ObjectChannels, cache: FeatureCache
    ) -> Steps[list[Marked]]:
        anchored = anchor_strokes(marked, maker, self.scale)
        scorer, (parts,) = yield from self.prepare([anchored], cache)
        doing = "Finding the objects under the strokes"
        rounds = yield from boost_rounds(parts, self.settings.seed, _SETTLING_STEPS, doing)
        return [settle_strokes(entry, scorer, rounds, self.scale) for entry in marked]

    def restore(self, stored: Stored, channels: int) -> tuple[Scorer, list[Any]]:
        choices: Any = {name: bool(stored["maker"][name]) for name in ("alternates", "is_halved")}
        return ForestScorer.restore(stored, replace(self.maker(channels), **choices))

    def targets(self, scene: Scene, marks: ImageLabels) -> tuple[np.ndarray, np.ndarray]:
        role = roles(
            self._with_sizes(marks, marks.stated_sizes), scene.grid, scene.window, self._sizing
        )
        weight = role_weights(count_roles(role))[role]
        return weight * IS_POSITIVE[role], weight * ~IS_POSITIVE[role]

    def predictor(self, scorer: Any, rounds: Sequence[Round]) -> Callable[[Any], np.ndarray]:
        forest = Forest.of(scorer.table, rounds)
        short_cuts = self.settings.rejection, self._sizing.length
        return lambda scene: cascade_confidence(forest, scorer.bias, scene, *short_cuts)


def _crowding(marked: Sequence[Marked]) -> float:
    """Objects for each square object length, as guessed or else as marked."""
    if guessed := [entry.marks.guesses.crowding for entry in marked if entry.marks.guesses]:
        return guessed[0]
    covered = sum(np.square(entry.marks.lengths).sum() for entry in marked)
    return float(covered / sum(math.prod(entry.image.shape) for entry in marked))
