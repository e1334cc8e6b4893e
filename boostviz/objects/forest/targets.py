"""What object trees are taught: to fire on centres, and nowhere else that is known."""

import math
from enum import IntEnum

import numpy as np

from boostviz.data.annotations import Label
from boostviz.features.resample import Grid
from boostviz.objects.forest.sizing import Radii, Sizing
from boostviz.objects.labels import POINT_CORE, POINT_EXTENT, ImageLabels
from boostviz.window import Window

# In object lengths. No other centre is this close to a marked one, even among unmarked objects.
_CLEARANCE = 0.33
# Nothing is presumed this close to a possible object.
_DOUBT = 0.25
# In octaves: a level of the pyramid learns the objects that are this near its own size.
_FITTING = 0.34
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


def roles(marks: ImageLabels, grid: Grid, window: Window, sizing: Sizing) -> np.ndarray:
    """Uint8 (h, w) of Role."""
    labels = marks.label_image(grid, window)
    role = _ROLE_OF_LABEL[labels]
    if marks.guesses:
        unmarked = labels == Label.UNLABELLED.value
        role[unmarked] = _guessed_roles(marks, grid, window, sizing)[unmarked]
    to_any, to_similar, to_fitting = _distances(
        marks, marks.centres, marks.sizes, grid, window, sizing
    )
    known = (labels == Label.BACKGROUND.value) | (labels == Label.OBJECT.value)
    extent = POINT_EXTENT if marks.sizes is None else 1  # so that no painted part goes untaught
    near = to_any < np.where(labels == Label.OBJECT.value, extent, POINT_EXTENT)
    role[(to_any < _CLEARANCE) | (known & near)] = Role.FLANK
    if marks.strokes:  # Until their centres are settled, any part of them may be one.
        paint = np.vstack([stroke.pixels[::5] for stroke in marks.strokes])
        doubtful = marks.distances(paint, grid, window) < POINT_CORE
        role[doubtful & (role == Role.FLANK)] = Role.UNUSED
    role[to_similar < sizing.radii.negative] = Role.UNUSED
    role[to_fitting <= sizing.radii.positive] = Role.CENTRE
    return marks.hide(role, grid, window)


def foreign_roles(marks: ImageLabels, grid: Grid, window: Window, sizing: Sizing) -> np.ndarray:
    """The roles in a foreign view. Objects are left out: a small or faint one is still one."""
    loose = sizing._replace(radii=Radii(*np.multiply(sizing.radii, 1.5)), similar=math.inf)
    return (roles(marks, grid, window, loose) >= Role.FLANK) * np.uint8(Role.FOREIGN)


def fitting_centres(marks: ImageLabels, grid: Grid, sizing: Sizing) -> np.ndarray:
    """The centres of the objects that this level of the pyramid learns."""
    if marks.sizes is None:
        return marks.centres
    return marks.centres[_octaves(marks.sizes, grid, sizing) <= _FITTING]


def _octaves(sizes: np.ndarray, grid: Grid, sizing: Sizing) -> np.ndarray:
    """How far each size is from the one that the grid is for."""
    return np.abs(np.log2(sizes * grid.scale / sizing.length))


def _distances(
    marks: ImageLabels,
    points: np.ndarray,
    sizes: np.ndarray | None,
    grid: Grid,
    window: Window,
    sizing: Sizing,
) -> list[np.ndarray]:
    """To any of the objects, to those of a size like the grid's own, and to those that fit it."""
    if sizes is None:
        return [marks.distances(points, grid, window)] * 3
    octaves = _octaves(sizes, grid, sizing)
    kinds = (octaves <= most for most in (math.inf, sizing.similar, _FITTING))
    return [marks.distances(points[kind], grid, window, sizes[kind]) for kind in kinds]


def _guessed_roles(marks: ImageLabels, grid: Grid, window: Window, sizing: Sizing) -> np.ndarray:
    assert marks.guesses
    searched, likely, possible, guessed_sizes, *_ = marks.guesses
    role = np.zeros(window.shape, np.uint8)
    for part in searched:
        role[grid.cover(part).overlap(window).within(window).slices] = Role.PRESUMED
    role[marks.distances(possible, grid, window, guessed_sizes) < _DOUBT] = Role.UNUSED
    if marks.ignores_confusers:
        role[marks.on_confusers(grid, window)] = Role.UNUSED
    sizes = None if marks.sizes is None else guessed_sizes[: len(likely)]
    to_any, to_similar, to_fitting = _distances(marks, likely, sizes, grid, window, sizing)
    role[to_any < _CLEARANCE] = Role.FLANK
    role[to_similar < sizing.radii.negative] = Role.UNUSED
    role[to_fitting <= sizing.radii.positive] = Role.LIKELY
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
