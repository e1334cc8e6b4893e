"""F³-boost's training as printed: each round draws afresh from the whole set (section 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from boostviz.boosting.loop import Parts, Round, Steps
from boostviz.boosting.losses import Loss, sigmoid
from boostviz.boosting.pool import Draw
from boostviz.boosting.steps import LineSearch
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.boundaries.f3boost.field_store import FieldStore
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.f3boost.targets import LONGEST_STEP, loss_of
from boostviz.boundaries.f3boost.whole_set import Scored, WholeSet
from boostviz.boundaries.patches import Patch
from boostviz.errors import BoostvizError

MOST_PIXELS = 50_000_000


def check_size(patches: Sequence[Patch]) -> None:
    if (area := sum(patch.window.area for patch in patches)) > MOST_PIXELS:
        raise BoostvizError(
            f"The training images have {area:,} pixels, and as printed, f3boost learns from at "
            f"most {MOST_PIXELS:,}. Use fewer or smaller images, or turn as_printed off."
        )


def printed_parts(patches: Sequence[Patch], store: FieldStore, settings: F3Settings) -> Parts:
    whole, loss = WholeSet(patches, store, settings), loss_of(settings)
    return Parts(
        partial(filtered_pool if settings.filtering else fixed_subset, whole, loss),
        loss,
        every_weighted_instance,
        TreeLearner(settings.depth, settings.features_per_tree),
        LineSearch(None, longest=LONGEST_STEP),
        lambda done: settings.filtering,
    )


def gradient_sizes(whole: WholeSet, loss: Loss, scored: Scored) -> np.ndarray:
    """Σ_j |g_ij| of each point, by equation 10, with the sign that its instances share."""
    gradient = loss(scored.log_odds, whole.positive, whole.negative).gradient
    return np.asarray(gradient * (scored.summed / sigmoid(scored.log_odds)))


def step_sizes(whole: WholeSet, scored: Scored) -> np.ndarray:
    """d_i = [y_i = 1] + p_i: how much each labelled point can move the F-measure."""
    is_labelled = (whole.positive > 0) | (whole.negative > 0)
    return np.asarray((whole.positive > 0) + sigmoid(scored.log_odds) * is_labelled)


def monte_carlo(
    sizes: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` independent draws by size, ascending, and the weights that make sums unbiased."""
    running = np.cumsum(sizes, dtype=np.float64)
    drawn = np.searchsorted(running, np.sort(1 - rng.random(count)) * running[-1])
    return drawn, (running[-1] / count / np.maximum(sizes[drawn], 1e-30)).astype(np.float32)


def orientations_by_gradient(margins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One instance of each bag. Equation 10 shares a point's gradient out by their probability."""
    running = np.cumsum(sigmoid(margins), axis=1)
    return np.asarray((running < rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1))


@dataclass(eq=False)
class FilteredPool(FeaturePool):
    """A round's two samples: one gives the gradient (equation 11), and one the loss (12)."""

    gradient: np.ndarray  # as `margins`: sgn(g) / K for each time that an instance was drawn

    def derivatives(self, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
        return self.gradient, np.abs(self.gradient)


def filtered_pool(
    whole: WholeSet, loss: Loss, rounds: Sequence[Round], rng: np.random.Generator
) -> Steps[FilteredPool]:
    scored, count = (yield from whole.score(rounds)), whole.settings.draws
    gradient = gradient_sizes(whole, loss, scored)
    for_tree, _ = monte_carlo(np.abs(gradient), count, rng)
    for_step, weights = monte_carlo(step_sizes(whole, scored), count, rng)
    points, rows = np.unique(np.concatenate([for_tree, for_step]), return_inverse=True)
    weights = np.bincount(rows[count:], weights, len(points)).astype(np.float32)
    pool = yield from whole.pool(points, weights)
    instances = rows[:count] * whole.bag + orientations_by_gradient(pool.margins[rows[:count]], rng)
    signs = np.bincount(instances, np.sign(gradient[for_tree]) / count, pool.margins.size)
    parts = pool.margins, pool.positive, pool.negative, pool.places, pool.features
    return FilteredPool(*parts, signs.astype(np.float32).reshape(pool.margins.shape))


def fixed_subset(
    whole: WholeSet, _loss: Loss, _rounds: Sequence[Round], rng: np.random.Generator
) -> Steps[FeaturePool]:
    """What filtering replaces: points that are picked at random once, and used throughout."""
    labelled = np.flatnonzero(whole.positive + whole.negative)
    points = np.sort(rng.choice(labelled, min(whole.settings.draws, len(labelled)), replace=False))
    return (yield from whole.pool(points, np.ones(len(points), np.float32)))


def every_weighted_instance(gradient: np.ndarray, _curvature: np.ndarray, *_: object) -> Draw:
    """Each with the weight |g| and the target sgn(g), as in equation 4."""
    instances = np.flatnonzero(gradient)
    drawn = gradient.ravel()[instances]
    return Draw(instances, drawn, np.abs(drawn))
