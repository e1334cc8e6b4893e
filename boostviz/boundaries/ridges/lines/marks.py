"""Whether marks follow lines, such as membranes and cracks, or edges between two tones."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates

from boostviz.boundaries.patches import Patch, spread
from boostviz.boundaries.ridges.tones import to_tones
from boostviz.boundaries.suppression import ridge_orientation
from boostviz.features.filters import blur
from boostviz.features.resample import Grid

# Photographs come to about 0.06, and noisy membranes to 0.5. A model of lines learns edges too.
_LEAST_LINE_SHARE = 0.2
_SIDE_DISTANCES = (3, 6, 12)  # pixels from a mark to the two sides that it is compared with
_MOST_PATCHES = 12


def marks_follow_lines(patches: Sequence[Patch]) -> bool:
    return line_share(patches) >= _LEAST_LINE_SHARE


def line_share(patches: Sequence[Patch]) -> float:
    """The share of marked pixels that differ from their two sides more than those differ."""
    marked = [patch for patch in patches if patch.annotation.boundaries[0].any()]
    votes = [_lies_on_a_line(patch) for patch in spread(marked, _MOST_PATCHES)]
    return float(np.concatenate(votes).mean()) if votes else 0.0


def _lies_on_a_line(patch: Patch) -> np.ndarray:
    """Bool, for each marked pixel. The tone and the distance with the most contrast decide."""
    marks = patch.annotation.boundaries[0]
    pixels, angle = np.array(np.nonzero(marks)), ridge_orientation(marks)[marks]
    across = np.array([np.cos(angle), -np.sin(angle)])
    as_line, as_edge = [], []
    for tone in to_tones(Grid(patch.image.shape).read_filled(patch.image, patch.window)[0]):
        for distance in _SIDE_DISTANCES:
            smooth = blur(tone, distance / 3)
            left, middle, right = (
                map_coordinates(smooth, pixels + side * distance * across, order=1, mode="nearest")
                for side in (-1, 0, 1)
            )
            as_line.append(np.abs(middle - (left + right) / 2))
            as_edge.append(np.abs(left - right))
    return np.max(as_line, axis=0) > np.max(as_edge, axis=0)
