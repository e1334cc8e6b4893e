import numpy as np
import pytest

from boostviz.boosting.losses import SoftFMeasure, logistic_loss, measure
from boostviz.boosting.pool import Pool
from boostviz.boosting.sampling import Filtering, systematic
from boostviz.boosting.steps import LineSearch, line_search_sample


def bag_pool(points=100_000):
    rng = np.random.default_rng(0)
    positive = (rng.random(points) < 0.02) * rng.integers(1, 6, points)
    margins = rng.normal(-6, 1.5, (points, 8)) + 3 * (positive > 0)[:, None]
    weights = (np.asarray(x, np.float32) for x in (margins, positive, positive == 0))
    return Pool(*weights, np.zeros((points, 3), np.int32))


def test_each_item_is_drawn_as_often_as_its_weight_says():
    sizes, rng = np.array([100, 5, 3, 0, 1, 1, 2], np.float32), np.random.default_rng(0)
    total = np.zeros(len(sizes))
    for _ in range(4000):
        drawn, weight = systematic(sizes, 3, rng)
        assert len(drawn) == 3
        total[drawn] += weight
    np.testing.assert_allclose(total / 4000, sizes > 0, atol=0.1)


def test_filtered_sums_converge_on_the_exact_sum():
    pool, rng = bag_pool(), np.random.default_rng(1)
    gradient, curvature = pool.derivatives(SoftFMeasure())
    weak = np.sign(rng.normal(size=gradient.size) + np.sign(gradient.ravel()))
    exact = gradient.ravel() @ weak

    def error(draws):
        samples = (Filtering(draws)(gradient, curvature, rng) for _ in range(10))
        return np.mean([abs(d.gradient @ weak[d.instances] / exact - 1) for d in samples])

    assert error(50_000) < min(0.005, error(500) / 5)


def test_the_line_search_sample_estimates_the_f_measure():
    pool = bag_pool()
    drawn, weight = line_search_sample(pool, 10_000, np.random.default_rng(2))
    weights = pool.positive[drawn] * weight, pool.negative[drawn] * weight
    estimate = measure(SoftFMeasure(), pool.margins[drawn], *weights).value
    assert estimate == pytest.approx(pool.loss(SoftFMeasure()), abs=0.003)


def test_line_search_finds_the_best_step():
    positive = np.array([1, 1, 1, 0], np.float32)
    pool = Pool(np.zeros((4, 1), np.float32), positive, 1 - positive, np.zeros((4, 3), np.int32))
    step = LineSearch(100)(logistic_loss, pool, np.ones((4, 1)), np.random.default_rng(0), 1)
    assert step == pytest.approx(np.log(3), abs=0.05)
