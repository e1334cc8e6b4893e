import numpy as np
import pytest
from scipy import ndimage

from boostviz.features import descriptors
from boostviz.features.descriptors import (
    ORIENTATION_ANGLES,
    ORIENTATIONS,
    describe,
    gabor_energies,
    gradient_layers,
    oriented_contrast,
    permutation,
    project,
    texture_layers,
)

MAKERS = [
    lambda plane: gradient_layers([plane]),
    lambda plane: texture_layers(gabor_energies(plane)),
]


def noise(*shape):
    return ndimage.gaussian_filter(np.random.default_rng(0).random(shape, np.float32), 1)


def stripes(angle):
    rows, columns = np.indices((41, 41))
    return np.sin(1.4 * (rows * np.cos(angle) - columns * np.sin(angle))).astype(np.float32)


@pytest.mark.parametrize("index", range(ORIENTATIONS))
def test_energies_peak_along_the_stripes(index):
    plane = stripes(ORIENTATION_ANGLES[index])
    for energies in gabor_energies(plane), oriented_contrast([plane], 0.8):
        assert energies[:, 12:-12, 12:-12].mean(axis=(1, 2)).argmax() == index


def test_gabor_energy_equals_a_plain_complex_filter():
    plane = noise(40, 50)
    detail = plane - ndimage.gaussian_filter(plane, 2, radius=5)
    y, x = np.mgrid[-5:6, -5:6]
    bell = np.exp(-(x**2 + y**2) / (2 * 1.6**2))
    for energy, angle in zip(gabor_energies(plane), ORIENTATION_ANGLES, strict=True):
        wave = np.exp(2j * np.pi / 4.5 * (y * np.cos(angle) - x * np.sin(angle)))
        expected = np.abs(ndimage.correlate(detail, bell / bell.sum() * wave, mode="mirror"))
        np.testing.assert_allclose(energy, expected, atol=1e-6)


def test_a_descriptor_reads_each_ring_at_its_offset():
    layers, point = gradient_layers([noise(90, 100)]), np.array([43, 53])
    found = describe(layers, point[None], np.array([0])).reshape(-1, ORIENTATIONS)
    for index, offset in enumerate(descriptors.offsets(descriptors.RINGS)):
        ring = max(0, index - 1) // descriptors.ANGLES
        place = ((point + offset) / 2**ring)[:, None]
        expected = [ndimage.map_coordinates(plane, place, order=1)[0] for plane in layers[ring]]
        np.testing.assert_allclose(found[index], expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(33, 41), (30, 44), (5, 2), (1, 1)])
def test_dense_projection_equals_projecting_each_descriptor(shape):
    layers = gradient_layers([noise(*shape)])
    directions = np.random.default_rng(1).normal(size=(3, 520))
    points = np.indices(shape).reshape(2, -1).T
    dense = project(layers, directions)
    for turn in range(ORIENTATIONS):
        expected = describe(layers, points, np.full(len(points), turn)) @ directions.T
        np.testing.assert_allclose(dense[:, turn].reshape(3, -1).T, expected, atol=1e-4)


@pytest.mark.parametrize("layers_of", MAKERS)
def test_turning_or_mirroring_the_image_permutes_the_descriptor(layers_of):
    plane, upright = noise(73, 81), np.array([0])

    def descriptor(image, row, column):
        layers = layers_of(np.ascontiguousarray(image))
        return describe(layers, np.array([[row, column]]), upright)[0]

    expected = descriptor(plane, 30, 45)
    turned = descriptor(np.rot90(plane, -1), 45, 72 - 30)  # +x goes to +y
    mirrored = descriptor(plane[::-1], 72 - 30, 45)
    np.testing.assert_allclose(turned[permutation(4)], expected, atol=1e-3)
    np.testing.assert_allclose(mirrored[permutation(0, mirrored=True)], expected, atol=1e-3)
    assert np.abs(turned - expected).max() > 0.02


@pytest.mark.parametrize("layers_of", MAKERS)
def test_a_window_with_its_context_gives_the_whole_images_values(layers_of):
    plane, directions = noise(40, 260), np.random.default_rng(1).normal(size=(1, 520))
    start, reach = 3 * descriptors.STRIDE, descriptors.REACH
    whole = project(layers_of(plane), directions)[..., start + reach : 230 - reach]
    part = project(layers_of(plane[:, start:230].copy()), directions)[..., reach:-reach]
    np.testing.assert_allclose(part, whole, atol=1e-4)
