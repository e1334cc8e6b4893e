import numpy as np
import pytest

from boostviz.boosting.losses import exponential_loss
from boostviz.objects.beamer.stump import rated_confidence
from boostviz.objects.beamer.targets import AdaBoostLoss

POSITIVE = np.array([0.3, 0.2, 0, 0, 0])
NEGATIVE = np.array([0, 0, 0.1, 0.15, 0.25])
MARGINS = np.array([0.4, -0.7, 0.2, -1.1, 0.3])


def test_a_cost_of_one_is_adaboost():
    ours, plain = (f(MARGINS, POSITIVE, NEGATIVE) for f in (AdaBoostLoss(1), exponential_loss))
    assert ours.value == plain.value
    assert np.array_equal(ours.gradient, plain.gradient)


@pytest.mark.parametrize("cost", [1, 4])
def test_the_gradient_and_the_rated_confidence_agree_with_the_loss(cost):
    def loss(margins):
        return AdaBoostLoss(cost)(margins, POSITIVE, NEGATIVE)

    gradient = loss(MARGINS).gradient
    slopes = [(loss(MARGINS - h).value - loss(MARGINS + h).value) / 2e-6 for h in 1e-6 * np.eye(5)]
    assert np.allclose(gradient, slopes, rtol=1e-5)
    assert loss(0 * MARGINS).gradient.sum() == pytest.approx(0, abs=1e-6)
    best = rated_confidence(gradient[:2].sum(), -gradient[2:].sum())
    assert loss(MARGINS + best).gradient.sum() == pytest.approx(0, abs=1e-6)
