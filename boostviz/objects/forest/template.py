"""A linear template of the marked objects, which a handful of marks is enough to fit.

It is Fisher's discriminant between the marks and the image at large, as in Hariharan, Malik and
Ramanan, "Discriminative Decorrelation for Clustering and Classification". The covariance comes
from unmarked pixels, of which there are plenty, so only a mean is taken from the marks.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from boostviz.features.gathering import gather_features
from boostviz.features.reads import Field, Mix, Read, ReadTable
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.locators import ring_offsets

# In working pixels: the radius of each ring, and the points on each quarter of it.
_RINGS = ((0, 1), (2, 2), (4, 3), (6.5, 3), (9.5, 3), (13, 3))
_SHRINKAGE = 0.2
# How much the look-alikes that the user rejected count in the covariance.
_LOOK_ALIKE_SHARE = 0.3
_PIXELS_AT_ONCE = 4_096


class RingDescriptor(NamedTuple):
    """Each channel on rings round a pixel, averaged over the mirror images of its pose."""

    table: ReadTable
    means: np.ndarray  # float32 (dimensions, features): which features each dimension averages

    def at(self, field: Field, points: np.ndarray, radius: float = 0) -> np.ndarray:
        """Float32 (points, dimensions), averaged over a disc of `radius` round each point."""
        places = points[:, None] + ring_offsets(radius)
        rows, columns = np.rint(places).astype(int).clip(0, np.subtract(field.valid.shape, 1)).T
        features = self._read(field, rows.ravel(), columns.ravel())
        return (self.means @ features.reshape(len(features), *rows.shape).mean(1, np.float32)).T

    def project(self, field: Field, pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`at(field, pixels) @ weights`, without holding every descriptor."""
        of_features = (weights @ self.means).astype(np.float32)
        parts = np.array_split(pixels, 1 + len(pixels) // _PIXELS_AT_ONCE)
        return np.hstack([np.einsum("f,fn", of_features, self._read(field, *p.T)) for p in parts])

    def _read(self, field: Field, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        poses = field.poses[rows, columns, 0]
        return gather_features(self.table, field, field.positions(rows, columns), poses)


@lru_cache(maxsize=8)
def ring_descriptor(maker: ObjectChannels) -> RingDescriptor:
    points = [r * np.exp(1j * a) for r, count in _RINGS for a in np.linspace(0, np.pi / 2, count)]
    groups = [
        [
            (Mix.MEAN, Read(along, across, index, way), Read(-along, -across, index, way))
            for along, across in [(p.real, p.imag), (p.real, -p.imag)][: 1 + _is_off_axis(p)]
        ]
        for index, channel in enumerate(maker.channels)
        for way in range(0, channel.directions, 4)
        for p in points
    ]
    sizes = np.array([len(group) for group in groups])
    means = np.repeat(np.diag(1 / sizes), sizes, axis=1).astype(np.float32)
    features = [feature for group in groups for feature in group]
    return RingDescriptor(ReadTable.of(maker.channels, maker.turns, features), means)


def _is_off_axis(point: complex) -> bool:
    return bool(abs(point.real * point.imag) > 1e-6)


@dataclass(frozen=True, eq=False)
class Template:
    """Scores are in standard deviations above the mean score of an arbitrary pixel."""

    usual: np.ndarray  # (dimensions,): the mean descriptor of all pixels
    weights: np.ndarray  # (dimensions,)
    weights_without: np.ndarray  # (marks, dimensions): as fitted to all the other marks

    @classmethod
    def fit(cls, marks: np.ndarray, anywhere: np.ndarray, rejected: np.ndarray) -> Self:
        """From descriptors of the marked objects, of arbitrary pixels and of known background."""
        usual, covariance = anywhere.mean(axis=0), np.cov(anywhere.T, bias=True)
        spread = covariance + _SHRINKAGE * np.diag(covariance.diagonal() + 1)
        marks, rejected = marks - usual, rejected - usual
        first = np.linalg.solve(spread, marks.mean(axis=0))
        alike = rejected[rejected @ first > np.median(marks @ first) / 2]
        spread += _LOOK_ALIKE_SHARE * alike.T @ alike / (len(alike) + len(marks))
        # A lone mark has no others, and stands in for them.
        others = marks.sum(axis=0) - marks * (len(marks) > 1)
        weights = np.linalg.solve(spread, np.vstack([marks.sum(axis=0), others]).T).T
        weights /= np.sqrt(((weights @ covariance) * weights).sum(axis=1, keepdims=True)) + 1e-9
        return cls(usual, weights[0], weights[1:])

    def optimism(self, marks: np.ndarray) -> np.ndarray:
        """How much higher each mark scores for having been part of the fit."""
        return ((self.weights - self.weights_without) * (marks - self.usual)).sum(axis=1)
