"""Needles: where, in which channel and along which direction a model looks.

F³-boost's are its SAVE projections, as in Figure 1 of Kokkinos, "Boundary Detection Using
F-Measure-, Filter- and Feature- (F³) Boost". Other presets' are drawn in the same way.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from boostviz.boosting.trees import NO_SPLIT
from boostviz.boundaries.f3boost.projections import Projection
from boostviz.features.descriptors import OFFSETS, ORIENTATION_ANGLES
from boostviz.features.reads import Mix, Read, ReadTable
from boostviz.inspection.colours import NEGATIVE, POSITIVE
from boostviz.inspection.details import surest
from boostviz.inspection.explanation import snap
from boostviz.inspection.pictures import draw_lines
from boostviz.inspection.placed import Placed, image_points, place
from boostviz.inspection.probes import probe_programs
from boostviz.inspection.questions import node_outputs
from boostviz.inspection.rounds import RoundView
from boostviz.learning.forest_scorer import ForestScene, ForestScorer
from boostviz.learning.model import Model
from boostviz.objects.beamer.scorer import ProgramScene

_LONGEST = 0.3  # the strongest needle, as a share of the pattern's radius
_LEAST_RADIUS = 4.0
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


@dataclass(frozen=True, eq=False)
class NeedleSet:
    """The needles of one projection or channel, for a pixel that faces along +x."""

    name: str  # of the channel, or the plane, that holds the response
    offsets: np.ndarray  # (n, 2) from the pixel, as (row, column) in working pixels
    angles: np.ndarray  # (n,) radians from +x towards +y; NaN where the channel has no direction
    weights: np.ndarray  # (n,) signed
    radius: float  # of the whole pattern
    share: float | None = None  # of all that the model learned; None for a projection

    @property
    def title(self) -> str:
        return self.name if self.share is None else f"{self.name} ({self.share:.0%})"

    def strokes(
        self,
        centre: ArrayLike = (0, 0),
        angle: float = 0.0,
        mirrored: bool = False,
        spacing: ArrayLike = 1.0,
    ) -> Strokes:
        """The needles turned to a pose. One without a direction is drawn as a small cross."""
        plain = np.isnan(self.angles)
        shown = np.append(np.arange(len(plain)), np.flatnonzero(plain))
        angles = np.append(np.nan_to_num(self.angles), np.full(plain.sum(), np.pi / 2))
        weights = self.weights[shown]
        lengths = np.abs(weights) / (np.abs(weights).max(initial=0) or 1) * _LONGEST * self.radius
        extents = np.column_stack([np.sin(angles), np.cos(angles)]) * lengths[:, None]
        extents[plain[shown]] *= 0.7
        vectors = np.stack([self.offsets[shown] - extents / 2, extents], axis=1)
        sine, cosine, hand = np.sin(angle), np.cos(angle), -1 if mirrored else 1
        vectors = vectors @ np.array([[hand * cosine, -hand * sine], [sine, cosine]]) * spacing
        vectors[:, 0] += centre
        return Strokes(vectors, weights, np.asarray(centre, float))

    def picture(self, side: int) -> np.ndarray:
        """Uint8 (side, side, 3), on a dark ground."""
        half = self.radius * (1 + _LONGEST / 2)
        colours = np.full((side, side, 3), _BACKDROP, np.uint8)
        canvas = Placed(colours, (2 * half / (side - 1),) * 2, (-half, -half))
        draw_lines(canvas, np.array([[[0, -half], [0, half]], [[-half, 0], [half, 0]]]), "#383838")
        strokes = self.strokes()
        visible = np.linalg.norm(strokes.vectors[:, 1], axis=1) > canvas.scale[0]
        for colour, side_of_zero in (
            (NEGATIVE, strokes.weights < 0),
            (POSITIVE, strokes.weights > 0),
        ):
            draw_lines(canvas, strokes.ends[visible & side_of_zero], colour)
        return colours


def needle_sets(model: Model) -> list[NeedleSet]:
    """F³-boost's projections, cue by cue; or else one set for each channel, the most used first."""
    if projections := _projections(model):
        return [_of_projection(projection) for projection in projections.values()]
    if isinstance(model.scorer, ForestScorer):
        sets = _of_trees(model, model.scorer.table)
    else:
        sets = [NeedleSet(*probed) for probed in probe_programs(model)]
    return sorted(sets, key=lambda entry: -(entry.share or 0))


def needle_legend(model: Model) -> str:
    """How to read this model's needles."""
    if _projections(model):
        return (
            "SAVE projections for a horizontal boundary. Each needle is one coefficient, at its "
            "place and orientation in the descriptor: red if positive, blue if negative."
        )
    thing = "a boundary" if model.task == "boundaries" else "an object"
    if isinstance(model.scorer, ForestScorer):
        return (
            f"Where the trees read each channel, around {thing} that lies left to right. Red: more "
            "of it speaks for; blue: against. Longer is more useful; a cross has no direction."
        )
    return (
        "How the programs answer a short bright bar at each place and direction on flat grey. "
        f"Red moves them towards calling the centre {thing}, blue away from it."
    )


def place_needles(view: RoundView, needles: NeedleSet, point: ArrayLike | None = None) -> Strokes:
    """The needles on the image, at a point (by default the surest), turned to its orientation."""
    scene = view.scene
    pixel = snap(view, surest(view) if point is None else point)
    angle, mirrored = 0.0, False
    if isinstance(scene, ForestScene):
        row, column = pixel
        pose = scene.field.poses[row, column, view.margins[row, column].argmax()]
        angle, mirrored = float(scene.table.angle(pose)), bool(pose >= scene.table.turns)
    return needles.strokes(image_points(scene, pixel), angle, mirrored, scene.grid.spacing)


def needle_response(view: RoundView, needles: NeedleSet) -> Placed:
    """The projection's response, or the channel itself, at each pixel's winning orientation."""
    scene = view.scene
    if not isinstance(scene, ForestScene):
        return place(scene, cast(ProgramScene, scene).plane(needles.name, scene.window))
    if projection := _projections(view.model).get(needles.name):
        return place(scene, projection.response(scene, view.margins))
    channels = scene.table.channels
    read = Read(0, 0, [channel.name for channel in channels].index(needles.name))
    table = ReadTable.of(channels, scene.table.turns, [(Mix.VALUE, read, read)])
    return place(scene, replace(scene, table=table).feature_image(0, view.margins))


def _projections(model: Model) -> dict[str, Projection]:
    return {entry.name: entry for entry in getattr(model, "projections", ())}


def _of_projection(projection: Projection) -> NeedleSet:
    offsets = np.repeat(OFFSETS, len(ORIENTATION_ANGLES), axis=0).astype(float)
    angles, radius = np.tile(ORIENTATION_ANGLES, len(OFFSETS)), float(np.hypot(*OFFSETS.T).max())
    return NeedleSet(projection.name, offsets, angles, projection.weights.ravel(), radius)


def _of_trees(model: Model, table: ReadTable) -> list[NeedleSet]:
    """A read's weight is the root of the loss that its questions removed, signed by their lean."""
    gains, leans = np.zeros((2, len(table)))
    for entry in model.rounds:
        tree, outputs = entry.weak, entry.step * node_outputs(entry.weak)
        gain = abs(entry.step) * np.maximum(tree.gain, 0) * (tree.threshold != NO_SPLIT)
        np.add.at(gains, tree.feature, gain)
        np.add.at(leans, tree.feature, gain * np.sign(outputs[2::2] - outputs[1::2]))
    totals: dict[Read, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for feature in np.flatnonzero(gains).tolist():
        reads = table.pair(feature)
        signs = (1, -1 if table.mixes[feature] == Mix.DIFFERENCE else 1)
        for read, sign in zip(reads, signs, strict=False):
            nearest = read._replace(along=round(read.along), across=round(read.across))
            totals[nearest] += np.array([gains[feature], sign * leans[feature]]) / len(reads)
    sets, radius = [], max(float(table.reach), _LEAST_RADIUS)
    for index, channel in enumerate(table.channels):
        if own := [(*read, *total) for read, total in totals.items() if read.channel == index]:
            along, across, _, direction, gain, lean = np.transpose(own)
            turn = channel.period / channel.directions if channel.directions > 1 else np.nan
            offsets, weights = np.column_stack([across, along]), np.copysign(np.sqrt(gain), lean)
            share = float(gain.sum() / gains.sum())
            sets.append(NeedleSet(channel.name, offsets, direction * turn, weights, radius, share))
    return sets
