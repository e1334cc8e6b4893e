import numpy as np
import pytest

from boostviz.features.grammar import kernels
from boostviz.features.grammar.operators import OPERATORS
from boostviz.features.grammar.program import Program
from tests.features.grammar import reference


@pytest.mark.parametrize("name", reference.OPERATORS)
def test_each_operator_agrees_with_scipy(name):
    rng, operator = np.random.default_rng(0), OPERATORS[name]
    for _ in range(8):
        inputs = (Program("a"), Program("b"))[: operator.arity]
        program = Program(name, inputs, operator.random_parameters(rng))
        side, rim = 2 * program.reach + 9, program.reach
        planes = {key: rng.normal(size=(side, side + 3)).astype(np.float32) for key in "ab"}
        expected = reference.evaluate(program, planes)[rim : side - rim, rim : side + 3 - rim]
        tolerance = 2.5e-3 if name == "ptile" else 1e-4
        np.testing.assert_allclose(program.evaluate(planes), expected, tolerance, atol=1e-5)


def test_norm_diff_is_zero_where_the_sum_is():
    a = np.array([[0, 1, 3]], np.float32)
    b = np.array([[0, -1, 1]], np.float32)
    assert OPERATORS["normDiff"].apply(a, b).tolist() == [[0, 0, 0.5]]


def test_an_ellipse_lies_along_its_angle():
    wide = kernels.ellipse(0, 8, 4)
    assert (wide.any(axis=0).sum(), wide.any(axis=1).sum()) == (17, 5)
    assert np.array_equal(kernels.ellipse(0, 8, 0.25), wide.T)
    assert kernels.ellipse(np.pi / 4, 8, 10).diagonal().sum() == 11


def test_gabor_magnitude_answers_its_own_wave_only():
    wave = np.sin(2 * np.pi * np.indices((50, 50))[1] / 6).astype(np.float32) + 3

    def response(angle):
        return Program("gabor", (Program("I"),), (2, angle, 15, 1, 6)).evaluate({"I": wave})

    assert np.allclose(response(0), 0.5, atol=0.01)
    assert response(np.pi / 2).max() < 0.01


@pytest.mark.parametrize("name", reference.OPERATORS)
def test_any_parameters_within_the_limits_give_finite_values(name):
    rng, operator = np.random.default_rng(1), OPERATORS[name]
    for _ in range(12):
        choices = [(low, high, rng.uniform(low, high)) for low, high in operator.limits]
        parameters = tuple(rng.choice(each) for each in choices)
        program = Program(name, (Program("I"),) * operator.arity, parameters)
        image = rng.random((2 * program.reach + 2,) * 2, np.float32)
        assert str(program).startswith(name)
        assert np.isfinite(program.evaluate({"I": image})).all()
