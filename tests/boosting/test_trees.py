from itertools import islice

import numpy as np
import pytest

from boostviz.boosting.loop import Parts, boost, fixed_pool
from boostviz.boosting.losses import logistic_loss
from boostviz.boosting.pool import Draw
from boostviz.boosting.sampling import Filtering
from boostviz.boosting.steps import FixedStep
from boostviz.boosting.trees import FeaturePool, TreeLearner


def ring_pool(points=3000, features=6):
    values = np.random.default_rng(0).integers(0, 256, (features, points), np.uint8)
    inside = (np.hypot(values[1] - 128.0, values[4] - 128.0) < 90).astype(np.float32)
    margins, places = np.zeros((points, 1), np.float32), np.zeros((points, 3), np.int32)
    return FeaturePool(margins, inside, 1 - inside, places, values)


def plain_tree(pool, rows, gradient, curvature, depth, penalty):
    """Each row's leaf value, by trying every bin edge of every feature."""

    def score(part):
        return gradient[part].sum() ** 2 / (curvature[part].sum() + penalty)

    sides = [
        rows & (bins[values] <= cut)
        for values, bins in zip(pool.features, pool.bins, strict=True)
        for cut in range(bins.max())
    ]
    left = max(sides, key=lambda side: score(side) + score(rows & ~side))
    if depth == 0 or score(left) + score(rows & ~left) <= score(rows):
        return rows * gradient[rows].sum() / (curvature[rows].sum() + penalty)
    children = left, rows & ~left
    return sum(plain_tree(pool, side, gradient, curvature, depth - 1, penalty) for side in children)


def test_the_grower_agrees_with_exhaustive_search():
    pool, learner = ring_pool(), TreeLearner(depth=3, features_per_tree=6, damping=5)
    pool.margins += np.random.default_rng(1).normal(0, 0.5, pool.margins.shape)
    draw = Draw(np.arange(3000), *map(np.ravel, pool.derivatives(logistic_loss)))
    tree = learner.grow(pool, draw, np.arange(6))
    gradient, curvature = draw.gradient.astype(float), draw.curvature.astype(float)
    expected = plain_tree(pool, np.ones(3000, bool), gradient, curvature, 3, 5 * curvature.mean())
    np.testing.assert_allclose(learner.respond(tree, pool)[:, 0], expected, atol=1e-4)


def boosted(pool, rounds, draws):
    def draw_pool(done, rng):
        yield from ()
        return pool

    parts = Parts(draw_pool, logistic_loss, Filtering(draws), TreeLearner(4, 40), FixedStep(0.5))
    return list(islice(boost(parts, seed=0), rounds))


def test_boosting_learns_a_ring():
    pool = ring_pool()
    rounds = boosted(pool, 40, draws=600)
    assert rounds[-1].loss < rounds[0].loss / 4
    assert np.mean((pool.margins[:, 0] > 0) == pool.positive) > 0.98


def test_threads_do_not_change_the_trees(monkeypatch):
    margins = []
    for threads in "13":
        monkeypatch.setenv("BOOSTVIZ_THREADS", threads)
        pool = ring_pool(160_000, 40)
        boosted(pool, 3, draws=40_000)
        margins.append(pool.margins)
    np.testing.assert_array_equal(*margins)


def test_a_fitted_pool_gives_a_silent_tree():
    pool = ring_pool()
    pool.positive[:] = pool.negative[:] = 0
    assert boosted(pool, 1, draws=100)[0].weak.leaves == pytest.approx(0)


def test_each_seed_and_each_round_has_random_numbers_of_its_own():
    def random_step(loss, pool, response, rng, number):
        return 1e-9 * rng.random()

    parts = Parts(
        fixed_pool(ring_pool()), logistic_loss, Filtering(100), TreeLearner(1, 1), random_step
    )
    steps = [entry.step for seed in (0, 1, 0) for entry in islice(boost(parts, seed), 2)]
    assert len(set(steps)) == 4 and steps[:2] == steps[4:]
