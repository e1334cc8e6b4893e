import numpy as np
import pytest

from boostviz import as_image
from boostviz.boosting.loop import complete
from boostviz.inspection import display


@pytest.mark.parametrize("bands", [1, 3, 5])
def test_every_level_of_a_pyramid_is_the_image_at_a_stride(bands, monkeypatch):
    for name, value in (
        ("_WHOLE_AREA", 100),
        ("_HELD_AREA", 900),
        ("_LEAST_SIDE", 16),
        ("_STEP", 32),
    ):
        monkeypatch.setattr(display, name, value)
    pixels = np.random.default_rng(0).integers(0, 255, (101, 75, bands), np.uint8)
    shown = pixels[..., 0] if bands == 1 else pixels[..., :3]
    levels = complete(display.pyramid(as_image(pixels), range(min(bands, 3))))
    assert [isinstance(level, np.ndarray) for level in levels] == [False, False, True, True]
    for index, level in enumerate(levels):
        expected = shown[:: 2**index, :: 2**index]
        assert level.shape == expected.shape
        for key in (np.s_[:], np.s_[3:9, 2:400], np.s_[4, -1], np.s_[1::3, 5]):
            np.testing.assert_array_equal(level[key], expected[key])


def test_hues_go_once_round_in_half_a_turn_and_fade_with_strength():
    angles = np.array([[0, np.pi / 3, 2 * np.pi / 3]], np.float32) + 1e-4
    colours = display.orientation_colours(angles, np.array([[1, 0.25, 0]], np.float32))
    assert colours[0].tolist() == [[255, 0, 0, 255], [0, 255, 0, 127], [0, 0, 255, 0]]


def test_an_ellipse_becomes_its_outline():
    ring = display.outline(np.array([[0, 0], [0, 20], [10, 20], [10, 0]]), "ellipse")
    np.testing.assert_allclose(np.hypot(*((ring - (5, 10)) / (5, 10)).T), 1)
