"""Where object trees may look: points on rings around the pixel, and random pairs of them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

import numpy as np

from boostviz.features.reads import Channel, Mix, Read, ReadTable
from boostviz.objects.forest.channels import ObjectChannels

Feature = tuple[Mix, Read, Read]

# Radius in working pixels, and points on the ring. Every read is at one of these few places, since
# a place's channels are all fetched together.
_RINGS = ((0, 1), (2.2, 8), (4.4, 12), (6.6, 16), (9.5, 20), (13.9, 16))
_PLACES = np.array([r * np.exp(2j * np.pi * k / n) for r, n in _RINGS for k in range(n)])
_PLACES = np.column_stack([_PLACES.real, _PLACES.imag]).round(3)
_RING_SHARE = 0.25
_PAIRS = 1_900
_SPREAD, _FURTHEST = 5.2, 11.2
_MIRRORS = ((1, -1), (-1, 1), (-1, -1))
_SYMMETRIC_MIXES = (Mix.CONTRAST, Mix.MINIMUM, Mix.MAXIMUM, Mix.MEAN)


@lru_cache(maxsize=8)
def object_table(maker: ObjectChannels, seed: int) -> ReadTable:
    return ReadTable.of(maker.channels, maker.turns, object_features(maker, seed))


def object_features(maker: ObjectChannels, seed: int) -> list[Feature]:
    rng = np.random.default_rng(seed)
    features = [*_ring_features(maker, rng), *_pair_features(maker, rng), *_band_ratios(maker)]
    # Two points may share a place, and a read says nothing when set against itself.
    useful = ((mix, min(a, b), max(a, b)) for mix, a, b in features if mix == Mix.VALUE or a != b)
    return list(dict.fromkeys(useful))


def _ring_features(maker: ObjectChannels, rng: np.random.Generator) -> Iterator[Feature]:
    for index, channel in enumerate(maker.channels):
        for direction in range(0, channel.directions, 2):
            for along, across in _PLACES.tolist():
                if along == across == 0 or rng.random() < _RING_SHARE:
                    read = Read(along, across, index, direction)
                    yield Mix.VALUE, read, read


def _pair_features(maker: ObjectChannels, rng: np.random.Generator) -> Iterator[Feature]:
    """Mostly mirrored pairs, which give the same answer when the object is flipped."""
    odds = np.array([*(_appeal(c.name) for c in _own_channels(maker)), *(1.0 for _ in maker.extra)])
    for index in rng.choice(len(odds), _PAIRS, p=odds / odds.sum()).tolist():
        directions = maker.channels[index].directions
        direction = (0, 0, 4, 4, 2, 6)[rng.integers(6)] % directions
        first, second = np.clip(rng.normal(0, _SPREAD, (2, 2)), -_FURTHEST, _FURTHEST)
        if rng.random() < 0.7:
            mirror = _MIRRORS[rng.integers(3)]
            mix, second = _SYMMETRIC_MIXES[rng.integers(4)], first * mirror
            turned = direction * mirror[0] * mirror[1] % directions
        else:
            mix = Mix.DIFFERENCE if rng.random() < 2 / 3 else Mix.CONTRAST
            second, turned = second * (rng.random() < 0.7), direction
        first, second = _nearest_place(first), _nearest_place(second)
        yield (
            mix,
            Read(first[0], first[1], index, direction),
            Read(second[0], second[1], index, turned),
        )


def _nearest_place(point: np.ndarray) -> np.ndarray:
    """Mirror images of a point get mirror images of its place."""
    return np.copysign(abs(_PLACES[np.hypot(*(_PLACES - abs(point)).T).argmin()]), point)


def _band_ratios(maker: ObjectChannels) -> Iterator[Feature]:
    """One band against another, as in a vegetation index, or against its own surround."""
    colours = [k for k, c in enumerate(_own_channels(maker)) if c.name.startswith("colour")]
    fine, coarse = colours[::2], colours[1::2]
    blobs = zip(fine, coarse, strict=True)
    for first, second in (*combinations(fine, 2), *combinations(coarse, 2), *blobs):
        for along, across in _PLACES[[0, 1, 3, 5, 7]].tolist():
            yield Mix.DIFFERENCE, Read(along, across, first), Read(along, across, second)


def _own_channels(maker: ObjectChannels) -> tuple[Channel, ...]:
    """All but the registered channels, whose names say nothing about what they hold."""
    return maker.channels[: len(maker.channels) - len(maker.extra)]


def _appeal(channel: str) -> float:
    kinds = {"brightness": 3.0, "edge direction": 2.0, "colour": 0.4}
    return next((odds for kind, odds in kinds.items() if channel.startswith(kind)), 1.0)
