"""What object trees are taught: to fire on centres, and nowhere else that is known."""

from enum import IntEnum

import numpy as np

from boostviz.data.annotations import Label
from boostviz.features.resample import Grid
from boostviz.objects.forest.tune import K
from boostviz.objects.labels import POINT_EXTENT, Marks
from boostviz.window import Window


class Role(IntEnum):
    UNUSED = 0
    CENTRE = 1
    FLANK = 2  # beside a centre: these part touching objects
    BACKGROUND = 3
    CONFUSER = 4


_ROLE_OF_LABEL = np.array([Role.UNUSED, Role.UNUSED, Role.BACKGROUND, Role.CONFUSER], np.uint8)


def roles(marks: Marks, grid: Grid, window: Window) -> np.ndarray:
    """Uint8 (h, w) of Role."""
    ground = marks.ground(grid, window)
    role = _ROLE_OF_LABEL[ground]
    distance = marks.distances(marks.centres, grid, window)
    known = (ground == Label.BACKGROUND) | (ground == Label.OBJECT)
    role[(distance < K.get("ring", 0.33)) | (known & (distance < POINT_EXTENT))] = Role.FLANK
    if marks.guessed.any():
        doubtful = marks.distances(marks.centres[marks.guessed], grid, window) < POINT_EXTENT
        role[doubtful & (role == Role.FLANK) & (ground != Label.BACKGROUND)] = Role.UNUSED
    role[distance < K.get("rneg", 0.23)] = Role.UNUSED
    role[distance <= K.get("rpos", 0.11)] = Role.CENTRE
    return marks.hide(role, grid, window)


def count_roles(role: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(role == value) for value in range(len(Role))])


def role_weights(counts: np.ndarray) -> np.ndarray:
    """The weight of one pixel in each role, given how many pixels each role has."""
    as_heavy_as_centres = max(1, counts[Role.CENTRE]) / np.maximum(counts, 1)
    background = max(K.get("wneg", 0.3), K.get("minbg", 10) * as_heavy_as_centres[Role.BACKGROUND])
    confuser = max(background, as_heavy_as_centres[Role.CONFUSER])
    return np.array([0, 1, K.get("wflank", 0.3), background, confuser], np.float32)
