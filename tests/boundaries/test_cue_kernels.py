"""The fused kernels of the boundary cues, against OpenCV and scikit-image."""

import cv2
import numpy as np
import pytest
from skimage.color import rgb2lab

from boostviz.boundaries.ridges.gradients import (
    TURNS,
    facing_poses,
    gradient_sizes,
    gradient_tensor,
)
from boostviz.boundaries.ridges.planes import Planes, draw_planes
from boostviz.boundaries.ridges.tones import to_tones
from boostviz.features.pyramid import LEVELS, enlarged, reduced
from boostviz.window import Window

SHAPES = [(1, 1), (2, 3), (37, 150), (64, 33)]


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def scharr(plane):
    return [cv2.Scharr(plane, -1, x, y, scale=1 / 32) for x, y in ((1, 0), (0, 1))]


def test_three_bands_become_cielab_and_those_above_white_are_clipped():
    pixels = 1.2 * noise(3, 50, 60) ** 2
    expected = rgb2lab(pixels.clip(0, 1), channel_axis=0) / [[[100]], [[50]], [[50]]]
    np.testing.assert_allclose(to_tones(pixels), expected, atol=5e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gradients_are_those_of_scharr(shape):
    tones = noise(3, *shape)
    x, y = np.moveaxis([scharr(tone) for tone in tones], 1, 0)
    xx, yy, xy = ((a * b).sum(axis=0) for a, b in ((x, x), (y, y), (x, y)))
    colour = np.sqrt((x**2 + y**2)[1:].sum(axis=0))
    tensor = gradient_tensor(tones[0], tones[1:])
    np.testing.assert_allclose(tensor, [xx + yy, xx - yy, 2 * xy, colour], atol=1e-6)
    squares = yy, (xx + yy) / 2 - xy, xx, (xx + yy) / 2 + xy, xx + yy
    np.testing.assert_allclose(gradient_sizes(tensor) ** 2, squares, atol=1e-6)


def test_a_pose_runs_along_the_angle_with_the_lighter_side_across():
    light, angle = noise(2, 40, 50) * np.float32([[[1]], [[np.pi]]])
    x, y = scharr(light)
    turned = angle + np.pi * (y * np.cos(angle) < x * np.sin(angle))
    expected = np.rint(turned * TURNS / 2 / np.pi) % TURNS
    assert np.mean(facing_poses(angle, light) == expected) > 0.995


@pytest.mark.parametrize("shape", SHAPES)
def test_planes_are_rounded_enlarged_cut_and_padded(shape):
    computed, levels = Window.whole(shape).moved((16, 32)), reduced(noise(*shape), LEVELS)
    values = [noise(*level.shape) for level in levels]
    groups = [Planes(part, level, 300, -20, level % 2 == 1) for level, part in enumerate(values)]
    plain = [
        np.rint((np.sqrt(part) if rooted else part) * gain + offset).clip(0, 255).astype(np.uint8)
        for part, _, gain, offset, rooted in groups
    ]
    whole = np.array([enlarged(part, shape, level) for level, part in enumerate(plain)])
    padded = np.pad(whole, ((0, 0), (5, 5), (5, 5)), "edge")
    top, left, bottom, right = computed
    for wanted in computed.grown(5), Window((top + bottom) // 2, left, bottom + 2, right + 1):
        out = np.empty((len(groups), *wanted.shape), np.uint8)
        draw_planes(groups, computed, wanted, out)
        np.testing.assert_array_equal(out, padded[:, *wanted.within(computed.grown(5)).slices])
