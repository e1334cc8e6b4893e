"""What object trees are taught: to fire on centres, and nowhere else that is known."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from boostviz.data.annotations import Label
from boostviz.features.resample import Grid
from boostviz.objects.labels import POINT_CORE, POINT_EXTENT, Marks
from boostviz.window import Window

# In object lengths. No other centre is this close to a marked one, even on unlabelled ground.
_OWN_GROUND = 0.33
_NEGATIVE_WEIGHT = 0.3
# However little background is painted, it weighs this many times as much as the centres.
_LEAST_BACKGROUND = 10


class Role(IntEnum):
    UNUSED = 0
    CENTRE = 1
    FLANK = 2  # beside a centre: these part touching objects
    BACKGROUND = 3
    CONFUSER = 4


_ROLE_OF_LABEL = np.array([Role.UNUSED, Role.UNUSED, Role.BACKGROUND, Role.CONFUSER], np.uint8)


class Radii(NamedTuple):
    """In object lengths from a centre: where positives end, and where negatives begin."""

    positive: float = 0.11
    negative: float = 0.23


def roles(marks: Marks, grid: Grid, window: Window, radii: Radii) -> np.ndarray:
    """Uint8 (h, w) of Role."""
    ground = marks.ground(grid, window)
    role = _ROLE_OF_LABEL[ground]
    distance = marks.distances(marks.centres, grid, window)
    known = (ground == Label.BACKGROUND.value) | (ground == Label.OBJECT.value)
    role[(distance < _OWN_GROUND) | (known & (distance < POINT_EXTENT))] = Role.FLANK
    if marks.strokes:  # Until their centres are settled, any part of them may be one.
        paint = np.vstack([stroke.pixels[::5] for stroke in marks.strokes])
        doubtful = marks.distances(paint, grid, window) < POINT_CORE
        role[doubtful & (role == Role.FLANK)] = Role.UNUSED
    role[distance < radii.negative] = Role.UNUSED
    role[distance <= radii.positive] = Role.CENTRE
    return marks.hide(role, grid, window)


def count_roles(role: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(role == value) for value in range(len(Role))])


def role_weights(counts: np.ndarray) -> np.ndarray:
    """The weight of one pixel in each role, given how many pixels each role has."""
    as_heavy_as_centres = max(1, counts[Role.CENTRE]) / np.maximum(counts, 1)
    background = max(_NEGATIVE_WEIGHT, _LEAST_BACKGROUND * as_heavy_as_centres[Role.BACKGROUND])
    confuser = max(background, as_heavy_as_centres[Role.CONFUSER])
    return np.array([0, 1, _NEGATIVE_WEIGHT, background, confuser], np.float32)
