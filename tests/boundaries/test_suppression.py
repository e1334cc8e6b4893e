import numpy as np
from scipy.ndimage import map_coordinates

from boostviz.boundaries.suppression import edge_direction, suppress


def test_the_direction_is_half_the_arctangent():
    x, y = np.random.default_rng(0).normal(size=(2, 20, 37)).astype(np.float32)
    x[0, :6], y[0, :6] = (0, -0.0, -0.0, 1, -1, 0), (0, 0, -0.0, 1, 0, -1)
    np.testing.assert_allclose(edge_direction(x, y), np.arctan2(y, x) / 2 + np.pi / 2, atol=1e-6)


def test_a_pixel_survives_unless_it_is_weaker_than_a_neighbour_across_its_boundary():
    strength, turn = np.random.default_rng(0).random((2, 20, 37), np.float32)
    across = np.array([np.cos(np.pi * turn), -np.sin(np.pi * turn)])
    sides = [np.indices(turn.shape) + side * across for side in (1, -1)]
    rival = np.maximum(*(map_coordinates(strength, s, order=1, mode="nearest") for s in sides))
    expected = strength * (1.01 * strength >= rival)
    np.testing.assert_array_equal(suppress(strength, np.pi * turn), expected)
