"""Filtering from a training set too large for memory (Kokkinos, section 3.3).

Every few rounds a fresh pool is drawn from all labelled pixels. Each has a known chance above
zero, and is weighted by its inverse, so sums over the pool are unbiased for the whole set. Each
round then draws from the pool by weighted gradient.
"""

from collections.abc import Sequence

import numpy as np

from boostviz.boosting.loop import Round, Steps
from boostviz.boosting.sampling import systematic
from boostviz.boosting.trees import FeaturePool
from boostviz.boundaries.f3boost.channels import MEAN_GRADIENT
from boostviz.boundaries.f3boost.field_store import FieldStore
from boostviz.boundaries.f3boost.scorer import F3Scorer
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.f3boost.targets import annotated_turns, negative_scale
from boostviz.boundaries.patches import Patch, label_weights
from boostviz.boundaries.samples import Samples
from boostviz.boundaries.tree_sums import sum_of_trees
from boostviz.features.descriptors import ORIENTATIONS
from boostviz.features.filters import blur
from boostviz.features.gathering import gather_features
from boostviz.features.reads import Field
from boostviz.learning.progress import map_in_steps

ROUNDS_PER_POOL = 30

_POOL_STREAM = 2**31  # sets the pools' random numbers apart from the rounds'


class Sampler:
    """Draws samples of the labelled pixels. A run and its validation run share each one."""

    def __init__(
        self, patches: Sequence[Patch], scorer: F3Scorer, settings: F3Settings, store: FieldStore
    ) -> None:
        self.patches, self.scorer, self.settings, self.store = patches, scorer, settings, store
        self.bag = ORIENTATIONS if settings.bags else 1
        self.is_whole = False  # whether a sample holds every point
        self._counts = np.empty(0, int)  # how many points each patch gives
        self._last: tuple[int, Samples] | None = None

    def survey(self) -> Steps[None]:
        """Compute every patch's channels, and share the sample's points among the patches."""

        def totals(patch: Patch) -> tuple[float, int]:
            sizes = self._weigh(patch)[-1]
            return float(sizes.sum()), int(np.count_nonzero(sizes))

        found = yield from map_in_steps(totals, self.patches, "Computing the cues")
        sizes, labelled = np.array(found).T
        self.is_whole = labelled.sum() <= self.settings.draws
        shares = np.ceil(self.settings.draws * sizes / sizes.sum())
        self._counts = (labelled if self.is_whole else np.minimum(shares, labelled)).astype(int)

    def redraws_after(self, done: int) -> bool:
        return self.settings.filtering and not self.is_whole and done % ROUNDS_PER_POOL == 0

    def draw_pool(
        self, rounds: Sequence[Round], rng: np.random.Generator, for_validation: bool = False
    ) -> Steps[FeaturePool]:
        """The pool that follows these rounds."""
        sample = yield from self.sample(len(rounds) // ROUNDS_PER_POOL)
        margins = sum_of_trees(rounds, sample.features, self.scorer.bias).reshape(-1, self.bag)
        return sample.pool(margins, for_validation)

    def sample(self, number: int) -> Steps[Samples]:
        """The same number always gives the same sample."""
        if self._last is not None and self._last[0] == number:
            return self._last[1]
        self._last = None
        starts = np.cumsum([0, *self._counts])
        points = int(starts[-1])
        sample = Samples(
            np.zeros(points, np.float32),
            np.zeros(points, np.float32),
            np.zeros((points, 3), np.int32),
            np.zeros(points, bool),
            np.zeros((len(self.scorer.table), points * self.bag), np.uint8),
        )

        def fill(index: int) -> None:
            rng = np.random.default_rng([self.settings.seed, _POOL_STREAM + number, index])
            self._draw(self.patches[index], self._counts[index], rng, sample, int(starts[index]))

        yield from map_in_steps(fill, range(len(self.patches)), "Drawing fresh points")
        self._last = number, sample
        return sample

    def _weigh(self, patch: Patch) -> tuple[Field, np.ndarray, np.ndarray, np.ndarray]:
        """The field, the label weights, and a guess at the size of each pixel's gradient."""
        field = self.store.field(patch.image, patch.window)
        positive, negative = label_weights(patch.annotation, field.valid)
        table = self.scorer.table
        first = table.first_planes[table.channels.index(MEAN_GRADIENT)]
        rows, columns = patch.window.within(patch.window.grown(field.pad)).slices
        strength = field.planes[first : first + ORIENTATIONS, rows, columns].max(axis=0)
        # Negatives are hard where the cues are strong, and right beside a mark.
        hardness = 0.04 + np.minimum(strength / np.float32(130), 1) ** 5 + 6 * blur(positive, 1.5)
        return field, positive, negative, positive + 0.1 * negative * hardness

    def _draw(
        self, patch: Patch, count: int, rng: np.random.Generator, sample: Samples, start: int
    ) -> None:
        field, positive, negative, sizes = self._weigh(patch)
        if count == np.count_nonzero(sizes):
            drawn, weight = np.flatnonzero(sizes), np.ones(count, np.float32)
        else:
            drawn, weight = (part[:count] for part in systematic(sizes.ravel(), count, rng))
        pixels = np.unravel_index(drawn, sizes.shape)
        if self.settings.bags:
            poses = field.poses[pixels].ravel()
        else:
            any_turn = rng.integers(ORIENTATIONS, size=len(drawn))
            poses = np.where(positive[pixels] > 0, annotated_turns(positive)[pixels], any_turn)
        positions = np.repeat(field.positions(*pixels), self.bag)
        table = self.scorer.table
        gather_features(table, field, positions, poses, sample.features, start * self.bag)
        # A draw may fall a point short; that place then keeps its weight of zero.
        part = slice(start, start + len(drawn))
        sample.positive[part] = positive[pixels] * weight
        sample.negative[part] = negative[pixels] * weight * negative_scale(self.settings)
        sample.places[part, 0] = patch.example
        sample.places[part, 1:] = np.stack(pixels, axis=1) + patch.window.origin
        sample.held_out[part] = patch.held_out
