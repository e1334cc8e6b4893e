"""Centres for strokes. A small model, taught by the centres that are surest, finds the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.losses import bag_logit
from boostviz.features.filters import blur
from boostviz.features.resample import Grid
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.objects.centres import Blob
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.labels import ImageLabels
from boostviz.objects.method import Marked
from boostviz.window import Window

# In object lengths.
_SLACK, _SMOOTHING = 0.15, 0.1
_END_TO_END, _SIDE_BY_SIDE = 0.8, 0.38
# How far a peak's margin may lie under that of the best one on its stroke.
_WEAKEST_PEAK = 6.0


def anchor_strokes(marked: Sequence[Marked], maker: ObjectChannels, scale: float) -> list[Marked]:
    """Swap the guesses on a stroke for its two ends, which alone are known to lie on objects.

    A short stroke keeps its one guess, unless it runs across objects that stand side by side.
    """

    def anchored(entry: Marked) -> Marked:
        marks, grid = entry.marks, Grid(entry.image.shape, scale)
        centres = [marks.centres[~marks.guessed]]
        for index, stroke in enumerate(marks.strokes):
            window, (rows, columns) = _on_grid(stroke.pixels, grid, 0)
            poses = maker.field(entry.image, grid, window, 0).poses[rows, columns]
            ends = stroke.spread(2)
            turn = poses * (2 * np.pi / maker.turns) - np.arctan2(*(ends[1] - ends[0]))
            is_across = np.cos(2 * turn).mean() < -0.3
            guesses = marks.centres[marks.stroke_of == index]
            centres.append(ends if is_across or len(guesses) > 1 else guesses)
        return entry._replace(marks=_with_centres(marks, centres, marks.strokes))

    return [anchored(entry) if entry.marks.strokes else entry for entry in marked]


def settle_strokes(
    entry: Marked, scorer: ForestScorer, rounds: Sequence[Round], scale: float
) -> Marked:
    """Centres at the peaks of the margin along each stroke."""
    marks, grid = entry.marks, Grid(entry.image.shape, scale)
    if not marks.strokes:
        return entry
    centres = [marks.centres[~marks.guessed]]
    for stroke in marks.strokes:
        window, _ = _on_grid(stroke.pixels, grid, round(marks.size * scale / 2))
        scene = scorer.scene(entry.image, grid, window)
        margins = scene.respond(rounds)
        smooth = blur(bag_logit(margins), _SMOOTHING * marks.size * scale)
        smooth[marks.distances(stroke.pixels, grid, window) > _SLACK] = -np.inf
        headings = scene.angles(margins)
        for peak in _peaks(smooth):
            point = grid.to_image(peak + window.origin)
            if _has_room(point, headings[tuple(peak)], np.vstack(centres), marks.size):
                centres.append(point[None])
    return entry._replace(marks=_with_centres(marks, centres, ()))


def _has_room(point: np.ndarray, heading: float, others: np.ndarray, size: float) -> bool:
    """Objects may stand close side by side, but not end to end."""
    offsets = (others - point) @ (1j, 1) * np.exp(-1j * heading) / size
    return bool((np.hypot(offsets.real / _END_TO_END, offsets.imag / _SIDE_BY_SIDE) >= 1).all())


def _peaks(values: np.ndarray) -> np.ndarray:
    from scipy.ndimage import maximum_filter

    is_peak = (values == maximum_filter(values, 3)) & (values > values.max() - _WEAKEST_PEAK)
    return np.argwhere(is_peak)[np.argsort(-values[is_peak], kind="stable")]


def _on_grid(pixels: np.ndarray, grid: Grid, margin: int) -> tuple[Window, np.ndarray]:
    """A window of the grid around the pixels, and their rows and columns in it."""
    places = np.clip(np.rint(grid.to_grid(pixels)).astype(int), 0, np.subtract(grid.shape, 1))
    corners = *places.min(axis=0).tolist(), *(places.max(axis=0) + 1).tolist()
    window = Window(*corners).grown(margin).overlap(grid.whole)
    return window, (places - window.origin).T


def _with_centres(
    marks: ImageLabels, centres: list[np.ndarray], strokes: tuple[Blob, ...]
) -> ImageLabels:
    points = np.vstack(centres).astype(float)
    return replace(marks, centres=points, stroke_of=np.full(len(points), -1), strokes=strokes)
