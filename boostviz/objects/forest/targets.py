"""What object trees are taught: to fire on centres, and nowhere else that is known."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from boostviz.data.annotations import Label
from boostviz.features.resample import Grid
from boostviz.objects.labels import POINT_CORE, POINT_EXTENT, ImageLabels
from boostviz.window import Window

# In object lengths. No other centre is this close to a marked one, even among unmarked objects.
_CLEARANCE = 0.33
# Nothing is presumed this close to a possible object.
_DOUBT = 0.25
_NEGATIVE_WEIGHT, _LIKELY_WEIGHT = 0.3, 0.4
# These are the weights of whole roles, as multiples of the centres' weight.
_LEAST_BACKGROUND, _MOST_PRESUMED, _FOREIGN = 10, 10, 30


class Role(IntEnum):
    UNUSED = 0
    CENTRE = 1
    LIKELY = 2  # the centre of an object that is guessed, not marked
    FLANK = 3  # beside a centre: these part touching objects
    BACKGROUND = 4
    CONFUSER = 5
    PRESUMED = 6  # unmarked, and unlike any marked object
    FOREIGN = 7  # in a view that stands for scenes of other kinds


IS_POSITIVE = np.isin(list(Role), [Role.CENTRE, Role.LIKELY])
_ROLE_OF_LABEL = np.array([Role.UNUSED, Role.UNUSED, Role.BACKGROUND, Role.CONFUSER], np.uint8)


class Radii(NamedTuple):
    """In object lengths from a centre: where positives end, and where negatives begin."""

    positive: float = 0.11
    negative: float = 0.23


def roles(marks: ImageLabels, grid: Grid, window: Window, radii: Radii) -> np.ndarray:
    """Uint8 (h, w) of Role."""
    labels = marks.label_image(grid, window)
    role = _ROLE_OF_LABEL[labels]
    if marks.guesses:
        unmarked = labels == Label.UNLABELLED.value
        role[unmarked] = _guessed_roles(marks, grid, window, radii)[unmarked]
    distance = marks.distances(marks.centres, grid, window)
    known = (labels == Label.BACKGROUND.value) | (labels == Label.OBJECT.value)
    role[(distance < _CLEARANCE) | (known & (distance < POINT_EXTENT))] = Role.FLANK
    if marks.strokes:  # Until their centres are settled, any part of them may be one.
        paint = np.vstack([stroke.pixels[::5] for stroke in marks.strokes])
        doubtful = marks.distances(paint, grid, window) < POINT_CORE
        role[doubtful & (role == Role.FLANK)] = Role.UNUSED
    role[distance < radii.negative] = Role.UNUSED
    role[distance <= radii.positive] = Role.CENTRE
    return marks.hide(role, grid, window)


def foreign_roles(marks: ImageLabels, grid: Grid, window: Window, radii: Radii) -> np.ndarray:
    """The roles in a foreign view. Objects are left out: a small or faint one is still one."""
    is_negative = roles(marks, grid, window, Radii(*np.multiply(radii, 1.5))) >= Role.FLANK
    return is_negative * np.uint8(Role.FOREIGN)


def _guessed_roles(marks: ImageLabels, grid: Grid, window: Window, radii: Radii) -> np.ndarray:
    assert marks.guesses
    role = np.zeros(window.shape, np.uint8)
    for searched in marks.guesses.searched:
        role[grid.cover(searched).overlap(window).within(window).slices] = Role.PRESUMED
    role[marks.distances(marks.guesses.possible, grid, window) < _DOUBT] = Role.UNUSED
    if marks.ignores_confusers:
        role[marks.on_confusers(grid, window)] = Role.UNUSED
    distance = marks.distances(marks.guesses.likely, grid, window)
    role[distance < _CLEARANCE] = Role.FLANK
    role[distance < radii.negative] = Role.UNUSED
    role[distance <= radii.positive] = Role.LIKELY
    return role


def count_roles(role: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(role == value) for value in range(len(Role))])


def role_weights(counts: np.ndarray) -> np.ndarray:
    """The weight of one pixel in each role, given how many pixels each role has."""
    pixels = np.maximum(counts, 1)
    marked = pixels[Role.CENTRE] / pixels  # a role of this weight balances the marked centres
    positive = marked + _LIKELY_WEIGHT * counts[Role.LIKELY] / pixels
    # Beside guesses, painting more background must not lower the confidence of every object.
    presumed = min(_NEGATIVE_WEIGHT, _MOST_PRESUMED * positive[Role.PRESUMED])
    background = max(presumed, _LEAST_BACKGROUND * marked[Role.BACKGROUND])
    weights = {
        Role.CENTRE: 1,
        Role.LIKELY: _LIKELY_WEIGHT,
        Role.FLANK: _NEGATIVE_WEIGHT,
        Role.BACKGROUND: background,
        Role.CONFUSER: max(background, positive[Role.CONFUSER]),
        Role.PRESUMED: presumed,
        Role.FOREIGN: _FOREIGN * positive[Role.FOREIGN],
    }
    return np.array([weights.get(role, 0) for role in Role], np.float32)
