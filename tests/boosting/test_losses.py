import numpy as np
import pytest

from boostviz.boosting.losses import (
    SoftFMeasure,
    bag_logit,
    exponential_loss,
    logistic_loss,
    measure,
    sigmoid,
)


@pytest.mark.parametrize("bag", [1, 8])
@pytest.mark.parametrize("loss", [exponential_loss, logistic_loss, SoftFMeasure(0.1)])
def test_gradient_agrees_with_finite_differences(loss, bag):
    rng = np.random.default_rng(0)
    margins = rng.normal(-2, 2, (20, bag))
    positive = rng.integers(0, 4, 20).astype(float)
    negative = (positive == 0).astype(float)
    numeric = np.empty_like(margins)
    for index in np.ndindex(margins.shape):
        nudge = np.zeros_like(margins)
        nudge[index] = 1e-6
        lower, upper = (measure(loss, margins + s * nudge, positive, negative) for s in (-1, 1))
        numeric[index] = (lower.value - upper.value) / 2e-6
    found = measure(loss, margins, positive, negative).gradient
    np.testing.assert_allclose(found, numeric, atol=1e-7)


def test_a_bag_is_the_noisy_or_of_its_instances():
    margins = np.random.default_rng(0).normal(-2, 3, (50, 8))
    expected = 1 - np.prod(1 - sigmoid(margins), axis=1)
    np.testing.assert_allclose(sigmoid(bag_logit(margins)), expected)


def test_soft_f_is_the_f_measure_of_confident_answers():
    margins = np.array([[30.0], [-30], [30], [30], [-30]])
    annotators = np.array([3.0, 1, 0, 0, 0])
    value = measure(SoftFMeasure(0.5), margins, annotators, 1.0 * (annotators == 0)).value
    precision, recall = 3 / (3 + 0.5 * 2), 3 / 4
    assert 1 - value == pytest.approx(2 * precision * recall / (precision + recall))


@pytest.mark.parametrize("loss", [exponential_loss, logistic_loss, SoftFMeasure()])
def test_extreme_margins_stay_finite(loss):
    margins = np.array([[-1e4] * 8, [1e4] * 8] * 2, np.float32)
    positive = np.array([1, 1, 0, 0], np.float32)
    for part in measure(loss, margins, positive, 1 - positive):
        assert np.isfinite(part).all()
