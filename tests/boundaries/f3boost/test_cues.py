import numpy as np
import pytest
from scipy import linalg, ndimage

from boostviz.boundaries.f3boost import spectral
from boostviz.boundaries.f3boost.cues import local_cue_names, local_cues
from boostviz.boundaries.f3boost.half_discs import half_disc_gradient
from boostviz.boundaries.f3boost.spectral import basins_of, normalised_cuts, spectral_cues
from boostviz.features.descriptors import ORIENTATION_ANGLES, gabor_energies


def plain_half_discs(bins, radius, angle):
    """χ² between two half-disc histograms, from masks drawn at 31 times the resolution."""
    side = 2 * int(np.ceil(radius)) + 1
    y, x = (np.indices((side * 31,) * 2) + 0.5) / 31 - side / 2
    across = y * np.cos(angle) - x * np.sin(angle)
    half = (np.hypot(y, x) <= radius) * (1 + np.sign(across.round(9))) / 2
    mask = half.reshape(side, 31, side, 31).sum(axis=(1, 3)) / half.sum()
    one, other = (ndimage.correlate(bins, m[None], mode="mirror") for m in (mask, mask[::-1, ::-1]))
    return ((one - other) ** 2 / (one + other + 1e-9)).sum(axis=0) / 2


@pytest.mark.parametrize("radius", [2.5, 3, 5])
def test_half_disc_gradient_equals_plain_histograms(radius):
    heights = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 37)), 2)
    labels = np.digitize(heights, [-0.15, -0.05, 0.05, 0.15, 9])
    bins = (labels == np.arange(6)[:, None, None]).astype(np.float32)
    found = half_disc_gradient(bins, radius)
    expected = np.array([plain_half_discs(bins, radius, angle) for angle in ORIENTATION_ANGLES])
    assert expected.max() > 0.6
    # The kernel leaves out slivers of pixels.
    np.testing.assert_allclose(found, expected, atol=0.04)


@pytest.mark.parametrize("cue", ["brightness", "colour a", "colour b", "texture"])
def test_each_cue_finds_its_own_kind_of_boundary(cue):
    lab = np.zeros((3, 96, 96), np.float32)
    lab[0] = 0.5
    if cue == "texture":
        wave = 0.2 * np.sin(1.4 * np.arange(96))
        lab[0, :, :48] += wave[:48]
        lab[0, :, 48:] += wave[:, None]
    else:
        lab[["brightness", "colour a", "colour b"].index(cue), :, 48:] += 0.3
    cues = dict(zip(local_cue_names(True), local_cues(lab, gabor_energies(lab[0])), strict=True))
    middle = cues[f"{cue} gradient, radius 10"][:, 48]
    orientation, column = np.unravel_index(middle.argmax(), middle.shape)
    assert orientation == 4
    assert abs(column - 47.5) < 2
    assert middle.max() > 0.6
    other = "colour b" if cue == "colour a" else "colour a"
    assert cues[f"{other} gradient, radius 10"].max() < 0.01


def rough(shape, seed=0):
    noise = np.random.default_rng(seed).random(shape, np.float32)
    return ndimage.gaussian_filter(noise, 0.8) * np.float32(0.4)


def test_basins_each_hold_one_minimum():
    contours = rough((30, 40))
    basins = basins_of(contours)
    minima = contours == ndimage.minimum_filter(contours, 3)
    assert sorted(basins[minima]) == list(range(basins.max() + 1))
    lowest = ndimage.minimum(contours, basins, basins[minima])
    np.testing.assert_array_equal(lowest, contours[minima])


@pytest.mark.parametrize("shape", [(20, 24), (70, 80)])  # the dense solver and the sparse one
def test_cuts_solve_the_plain_eigenproblem(shape):
    contours = rough(shape)
    basins = basins_of(contours)
    affinity = np.zeros((basins.max() + 1,) * 2)
    starts = np.argwhere(np.indices(shape).sum(axis=0) % 2 == 0)
    for ray in np.vstack([spectral._RAYS, -spectral._RAYS]):
        here, highest = starts, contours[tuple(starts.T)]
        for step in ray:
            inside = np.all((here + step >= 0) & (here + step < shape), axis=1)
            here, there = here[inside], tuple((here[inside] + step).T)
            highest = np.maximum(highest[inside], contours[there])
            links = np.exp(-highest / spectral._CONTOUR_SCALE)
            np.add.at(affinity, (basins[tuple(here.T)], basins[there]), links)
    affinity += affinity.T
    degrees = np.diag(affinity.sum(axis=1))
    expected, expected_vectors = linalg.eigh(degrees - affinity, degrees)

    values, vectors = normalised_cuts(contours, basins)

    assert (len(affinity) > spectral._DENSE_BASINS) == (shape[0] > 20)
    np.testing.assert_allclose(values, expected[1 : 1 + spectral.EIGENVECTORS], rtol=1e-3)
    assert abs(vectors[:, 0] @ degrees @ expected_vectors[:, 1]) == pytest.approx(1, abs=1e-3)


def test_spectral_cue_prefers_a_closed_contour_to_a_stronger_fragment():
    contours = rough((80, 120))
    contours[:, 40] = 0.5
    contours[30:50, 90] = 0.7
    for cue in spectral_cues(contours):
        assert cue[4, 40, 38:43].max() > 1.5 * cue[4, 40, 88:93].max()
        assert cue[:, 40, 38:43].max(axis=1).argmax() == 4


def test_a_blank_image_has_no_spectral_gradient():
    assert not np.any(spectral_cues(np.zeros((20, 30), np.float32)))
