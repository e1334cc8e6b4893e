"""Where trees may read each cue. Pixels face along their edge, with the lighter side across.

Reads take most of the time of detection, so a cue's features share as few places as they can.
"""

from collections.abc import Iterator, Sequence

from boostviz.boundaries.ridges.cues import Cue
from boostviz.boundaries.ridges.gradients import TURNS
from boostviz.features.reads import Channel, Mix, Read, ReadTable

# For each pyramid level, how far apart a cue's values differ, in pixels.
_SPACINGS = (1, 1.6, 2.6, 4, 5)

Place = tuple[float, float, int]  # along, across, direction
Feature = tuple[Mix, Place, Place]

_HERE = (0, 0, 0)


def channels_of(cues: Sequence[Cue]) -> tuple[Channel, ...]:
    return tuple(Channel(cue.name, cue.directions) for cue in cues)


def read_table(cues: Sequence[Cue]) -> ReadTable:
    features = [
        (mix, Read(*a[:2], channel, a[2]), Read(*b[:2], channel, b[2]))
        for channel, cue in enumerate(cues)
        for mix, a, b in _features(cue)
    ]
    return ReadTable.of(channels_of(cues), TURNS, features)


def _features(cue: Cue) -> Iterator[Feature]:
    yield Mix.VALUE, _HERE, _HERE
    if cue.kind == "tone":
        yield from _tone_features(1.5 if cue.level == 0 else 5)
    elif cue.kind == "amount":
        yield from _amount_features(_SPACINGS[cue.level])
    elif cue.kind == "profile":
        yield from _profile_features(2 * _SPACINGS[cue.level - 1])
    if cue.directions > 1:
        yield from _direction_features(3 * _SPACINGS[cue.level])


def _across(mix: Mix, distance: float, along: float = 0, direction: int = 0) -> Feature:
    return mix, (along, distance, direction), (along, -distance, direction)


def _along(mix: Mix, distance: float, across: float = 0) -> Feature:
    return mix, (distance, across, 0), (-distance, across, 0)


def _tone_features(near: float) -> Iterator[Feature]:
    """How the two sides differ, whether that lasts, and how even each side is."""
    yield _across(Mix.DIFFERENCE, 2 * near)
    yield from (_across(Mix.CONTRAST, times * near) for times in (1, 2, 4, 6))
    for side in (2 * near, -2 * near):
        yield Mix.VALUE, (0, side, 0), (0, side, 0)
        yield Mix.DIFFERENCE, (0, side / 2, 0), (0, side * 2, 0)
        yield _across(Mix.CONTRAST, 2.5 * near, along=side * 2)
        yield _along(Mix.CONTRAST, 4 * near, across=side * 1.25)


def _amount_features(spacing: float) -> Iterator[Feature]:
    """Whether the pixel stands out from its sides, the sides differ, and the edge goes on."""
    near = 2.75 * spacing
    for distance in (near, 6 * spacing):
        yield _across(Mix.MINIMUM, distance)
        yield _across(Mix.CONTRAST, distance)
        yield _along(Mix.MINIMUM, min(1.5 * distance, 30))
        yield from ((Mix.DIFFERENCE, _HERE, (0, side, 0)) for side in (distance, -distance))
    yield _along(Mix.MEAN, 1.5 * near)
    yield _across(Mix.MAXIMUM, near)


def _profile_features(spacing: float) -> Iterator[Feature]:
    """What lies at each distance across a line, and whether the line goes on."""
    for distance in (spacing, 2 * spacing, 3.5 * spacing, 6 * spacing):
        for side in (distance, -distance):
            yield Mix.VALUE, (0, side, 0), (0, side, 0)
            yield Mix.DIFFERENCE, _HERE, (0, side, 0)
        for mix in (Mix.MINIMUM, Mix.MAXIMUM):
            yield from (_across(mix, distance), _along(mix, 1.5 * distance))


def _direction_features(distance: float) -> Iterator[Feature]:
    """What runs at an angle to the edge, on it and on its sides."""
    yield Mix.VALUE, (0, 0, 2), (0, 0, 2)
    yield Mix.DIFFERENCE, _HERE, (0, 0, 2)
    yield Mix.CONTRAST, (0, 0, 1), (0, 0, 3)
    yield _across(Mix.MINIMUM, distance, direction=2)
    yield _across(Mix.CONTRAST, distance, direction=2)
