"""Sliced average variance estimation (Cook and Lee, "Dimension Reduction in Binary Response
Regression"): the directions along which classes differ, in mean or in spread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_LEAST_VARIANCE = 1e-8  # keeps the whitening finite when every sample is the same


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over one class's samples. They add up, so no more than one batch is ever held."""

    count: float
    total: np.ndarray  # float64 (dimensions,)
    products: np.ndarray  # float64 (dimensions, dimensions)

    @classmethod
    def of(cls, samples: np.ndarray) -> "Moments":
        samples = samples.astype(np.float64)
        return cls(len(samples), samples.sum(axis=0), samples.T @ samples)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.products + other.products
        )

    def permuted(self, order: np.ndarray) -> "Moments":
        """The moments of `samples[:, order]`."""
        return Moments(self.count, self.total[order], self.products[np.ix_(order, order)])

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.count

    @property
    def covariance(self) -> np.ndarray:
        return self.products / self.count - np.outer(self.mean, self.mean)


def save(slices: Sequence[Moments], count: int, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The `count` best directions, (count, dimensions), and the mean that they start from.

    Every slice weighs the same, whatever its size. `directions @ (sample - mean)` has unit
    variance. `ridge`, a share of the mean variance, is added before whitening: without it the
    directions in which the samples hardly vary would win by their noise.
    """
    mean = np.mean([part.mean for part in slices], axis=0)
    pooled = np.mean([part.products / part.count for part in slices], axis=0)
    pooled -= np.outer(mean, mean)
    variances, axes = np.linalg.eigh(pooled)
    whitening = axes / np.sqrt(np.maximum(variances + ridge * variances.mean(), _LEAST_VARIANCE))

    # In whitened space this is the mean of (I - the slice's covariance)².
    gaps = [whitening.T @ (pooled - part.covariance) @ whitening for part in slices]
    _, best = np.linalg.eigh(np.mean([gap @ gap for gap in gaps], axis=0))

    directions = (whitening @ best[:, ::-1][:, :count]).T
    spread = np.einsum("pi,ij,pj->p", directions, pooled, directions, optimize=True)
    return directions / np.sqrt(np.maximum(spread, _LEAST_VARIANCE))[:, None], mean
