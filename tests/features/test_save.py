import numpy as np
import pytest

from boostviz.features.save import Moments, save


def angle_between(found, planted):
    """The widest principal angle between two row spaces, in degrees."""
    first, second = np.linalg.qr(found.T)[0], np.linalg.qr(planted.T)[0]
    return np.degrees(np.arccos(min(1, np.linalg.svd(first.T @ second)[1].min())))


@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_planted_subspace(seed):
    rng = np.random.default_rng(seed)
    ordinary, special = rng.normal(size=(30_000, 12)), rng.normal(size=(10_000, 12))
    special[:, 0] *= 3  # differences in spread alone, which a discriminant would miss
    special[:, 1] *= 0.3
    special[:, 2] += 3
    mixing = np.linalg.qr(rng.normal(size=(12, 12)))[0] * rng.uniform(0.5, 3, 12)
    slices = [Moments.of(samples @ mixing + 5) for samples in (special, ordinary)]

    directions, _ = save(slices, 3, ridge=0)

    assert angle_between(directions, np.linalg.inv(mixing).T[:3]) < 8


def test_projections_have_zero_mean_and_unit_variance():
    rng = np.random.default_rng(0)
    classes = [rng.normal(1, 2, (500, 6)), rng.normal(0, 1, (500, 6))]
    directions, mean = save([Moments.of(samples) for samples in classes], 2, ridge=0.1)
    projected = (np.vstack(classes) - mean) @ directions.T
    np.testing.assert_allclose(projected.mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(projected.std(axis=0), 1)


def test_the_ridge_ignores_a_direction_of_negligible_size():
    rng = np.random.default_rng(0)
    classes = [rng.normal(size=(4_000, 3)) * scale for scale in ([2, 1, 1e-3], [1, 1, 1e-5])]
    slices = [Moments.of(samples) for samples in classes]
    assert np.abs(save(slices, 1, ridge=0)[0]).argmax() == 2
    assert np.abs(save(slices, 1, ridge=0.05)[0]).argmax() == 0


def test_moments_add_and_permute_as_their_samples_do():
    samples, order = np.random.default_rng(0).normal(size=(50, 4)), np.array([2, 0, 3, 1])
    joined = (Moments.of(samples[:20]) + Moments.of(samples[20:])).permuted(order)
    np.testing.assert_allclose(joined.mean, samples[:, order].mean(axis=0))
    np.testing.assert_allclose(joined.covariance, np.cov(samples[:, order].T, bias=True))


def test_identical_samples_give_finite_directions():
    same = Moments.of(np.ones((10, 5)))
    assert np.isfinite(save([same, same], 2, ridge=0.05)[0]).all()
