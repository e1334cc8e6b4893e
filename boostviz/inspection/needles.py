"""Needles: where, in which channel and along which direction a model looks.

F³-boost's are its SAVE projections, as in Figure 1 of Kokkinos, "Boundary Detection Using
F-Measure-, Filter- and Feature- (F³) Boost". Other presets' are drawn in the same way.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boostviz.inspection.colours import NEGATIVE, POSITIVE
from boostviz.inspection.details import surest
from boostviz.inspection.explanation import snap
from boostviz.inspection.pictures import draw_lines
from boostviz.inspection.placed import Placed, image_points, place
from boostviz.inspection.round_views import RoundView
from boostviz.learning.explainer import NeedleSet
from boostviz.learning.model import Model

_LONGEST = 0.3  # the strongest needle, as a share of the pattern's radius
_BACKDROP = 24


class Strokes(NamedTuple):
    """Needles as lines to draw."""

    vectors: np.ndarray  # (n, 2, 2): each line's start and its extent, as (row, column)
    weights: np.ndarray  # (n,) signed
    centre: np.ndarray  # the pixel that they belong to

    @property
    def colours(self) -> list[str]:
        return np.where(self.weights > 0, POSITIVE, NEGATIVE).tolist()

    @property
    def ends(self) -> np.ndarray:
        return np.cumsum(self.vectors, axis=1)


def needle_sets(model: Model) -> list[NeedleSet]:
    """Where a model looks round a pixel, as a `NeedleSet` for each channel, the most used first.

    For `f3boost`, the sets are its learned projections, cue by cue.
    """
    return model.explainer.needles(model.rounds)


def needle_legend(model: Model) -> str:
    """How to read this model's needles."""
    things = {"objects": "an object", "outlines": "a way outwards", "boundaries": "a boundary"}
    return model.explainer.needle_legend.format(thing=things[model.subject])


def place_needles(view: RoundView, needles: NeedleSet, point: ArrayLike | None = None) -> Strokes:
    """A set of needles as lines to draw at one pixel, turned to that pixel's orientation.

    `view` comes from a `RoundViewer`. `point` is (row, column); by default the surest in view.
    The result's `vectors` are (n, 2, 2), as napari's Vectors layer takes them.
    """
    scene, pixel = view.scene, snap(view, surest(view) if point is None else point)
    angle, mirrored = view.model.explainer.pose(scene, pixel, view.margins[*pixel].argmax())
    return strokes_of(needles, image_points(scene, pixel), angle or 0, mirrored, scene.grid.spacing)


def needle_response(view: RoundView, needles: NeedleSet) -> Placed:
    """An image of what a set of needles reads, at each pixel's best orientation.

    `view` comes from a `RoundViewer`, and the result is placed as its images are.
    """
    return place(view.scene, view.model.explainer.needle_response(view.state, needles))


def strokes_of(
    needles: NeedleSet,
    centre: ArrayLike = (0, 0),
    angle: float = 0.0,
    mirrored: bool = False,
    spacing: ArrayLike = 1.0,
) -> Strokes:
    """The needles turned to a pose. One without a direction is drawn as a small cross."""
    plain = np.isnan(needles.angles)
    shown = np.append(np.arange(len(plain)), np.flatnonzero(plain))
    angles = np.append(np.nan_to_num(needles.angles), np.full(plain.sum(), np.pi / 2))
    weights = needles.weights[shown]
    lengths = np.abs(weights) / (np.abs(weights).max(initial=0) or 1) * _LONGEST * needles.radius
    extents = np.column_stack([np.sin(angles), np.cos(angles)]) * lengths[:, None]
    extents[plain[shown]] *= 0.7
    vectors = np.stack([needles.offsets[shown] - extents / 2, extents], axis=1)
    sine, cosine, hand = np.sin(angle), np.cos(angle), -1 if mirrored else 1
    vectors = vectors @ np.array([[hand * cosine, -hand * sine], [sine, cosine]]) * spacing
    vectors[:, 0] += centre
    return Strokes(vectors, weights, np.asarray(centre, float))


def needle_picture(needles: NeedleSet, side: int) -> np.ndarray:
    """Uint8 (side, side, 3), on a dark background."""
    half, strokes = needles.radius * (1 + _LONGEST / 2), strokes_of(needles)
    colours = np.full((side, side, 3), _BACKDROP, np.uint8)
    canvas = Placed(colours, (2 * half / (side - 1),) * 2, (-half, -half))
    draw_lines(canvas, np.array([[[0, -half], [0, half]], [[-half, 0], [half, 0]]]), "#383838")
    visible = np.linalg.norm(strokes.vectors[:, 1], axis=1) > canvas.scale[0]
    draw_lines(canvas, strokes.ends[visible & (strokes.weights < 0)], NEGATIVE)
    draw_lines(canvas, strokes.ends[visible & (strokes.weights > 0)], POSITIVE)
    return colours
