"""One round's weak hypothesis, taken apart: a feature program, or a tree."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from boostviz.boosting.losses import measure
from boostviz.features.grammar.program import Program
from boostviz.inspection.pictures import around, picture, stretched, symbol_lines
from boostviz.inspection.placed import Placed, image_points, place, scene_pixels
from boostviz.inspection.questions import (
    Question,
    path_of,
    read_features,
    sample_points,
    tree_questions,
)
from boostviz.inspection.rounds import RoundView
from boostviz.learning.forest_scorer import ForestScene
from boostviz.learning.scene import Scene
from boostviz.objects.beamer.scorer import ProgramScene
from boostviz.window import Window

_THUMBNAIL_SIDE = 56  # working pixels
_BINS = 48
_LENS_SIDE = 400


class Step(NamedTuple):
    """A node of a program's graph."""

    label: str
    inputs: tuple[int, ...]  # positions among the program's steps
    depth: int
    thumbnail: np.ndarray  # uint8 (h, w, 3)


@dataclass(frozen=True, eq=False)
class ProgramDetails:
    point: np.ndarray  # of the image; the thumbnails show the ground around it
    steps: list[Step]  # each after its inputs, so the last is the feature
    field: np.ndarray  # the corners of the square that the program sees from `point`
    before: np.ndarray  # uint8 (h, w) `Label`s: the votes before the post-filter
    after: np.ndarray


@dataclass(frozen=True, eq=False)
class TreeDetails:
    point: np.ndarray  # of the image; the rest describes this pixel and the ground around it
    questions: list[Question]
    path: list[int]  # the nodes that the pixel passes
    thumbnails: dict[int, np.ndarray]  # by node: uint8 (h, w, 3) of the question's feature
    samples: dict[int, np.ndarray]  # by node: the one or two image points that it reads


class Histograms(NamedTuple):
    """A feature's values on labelled pixels, weighted as the round found them; 1 in all."""

    edges: np.ndarray
    objects: np.ndarray
    background: np.ndarray
    threshold: float


def round_details(view: RoundView, point: ArrayLike | None = None) -> ProgramDetails | TreeDetails:
    """The round's program or tree around an image point; by default the surest one in view."""
    pixel = scene_pixels(view.scene, surest(view) if point is None else np.asarray(point, float))
    crop, centre = around(pixel, _THUMBNAIL_SIDE, view.scene.shape), image_points(view.scene, pixel)
    if isinstance(view.scene, ForestScene):
        return _tree_details(view, view.scene, pixel, crop, centre)
    scene, stump = cast(ProgramScene, view.scene), view.round.weak
    top, left = scene.window.origin
    window = Window(crop.top + top, crop.left + left, crop.bottom + top, crop.right + left)
    nodes, images = stump.program.nodes, scene.node_images(stump.program, window)
    steps = [
        Step(node.label, tuple(map(nodes.index, node.inputs)), node.depth, stretched(images[node]))
        for node in nodes
    ]
    field = program_field(scene, stump.program, pixel)
    before = np.where(stump.choose(images[stump.program]), 1, 2).astype(np.uint8)
    return ProgramDetails(centre, steps, field, before, scene.votes(stump, window))


def surest(view: RoundView, window: Window | None = None) -> np.ndarray:
    """The image point of greatest confidence in the view, or in its part within a window."""
    scene = view.scene
    part = scene.grid.cover(window).overlap(scene.window)
    part = (part if part.area else scene.window).within(scene.window)
    pixel = np.unravel_index(view.confidence.values[part.slices].argmax(), part.shape)
    return image_points(scene, np.add(pixel, part.origin))


def lens(view: RoundView, point: np.ndarray) -> Placed:
    """The bare image around a point, dimmed, as far as the model reads: a ground for drawings."""
    scene, image = view.scene, view.ground.image
    reach = scene.table.reach + 3 if isinstance(scene, ForestScene) else _THUMBNAIL_SIDE / 3
    window = around(point, 2 * reach * scene.grid.spacing.mean(), image.shape)
    bare = picture(image, window, min(max(window.shape), _LENS_SIDE))
    return bare._replace(values=(bare.values * 0.55).astype(np.uint8))


def program_field(scene: Scene, program: Program, pixel: np.ndarray) -> np.ndarray:
    """(5, 2) image points: the closed square that a program sees from a pixel of the scene."""
    return image_points(scene, symbol_lines(pixel[None], program.reach + 0.5, "s")[0])


def node_image(view: RoundView, node: int) -> Placed:
    """The image at a program's step, or the feature that a tree's node asks about."""
    weak = view.round.weak
    if isinstance(view.scene, ForestScene):
        return place(view.scene, view.scene.feature_image(weak.feature[node], view.margins))
    return place(view.scene, cast(ProgramScene, view.scene).feature(weak.program.nodes[node]))


def unfiltered_votes(view: RoundView) -> Placed:
    """`RoundView.weak` before the post-filter. Trees have none, so for them it is the same."""
    if isinstance(view.scene, ProgramScene):
        return place(view.scene, view.scene.unfiltered_votes(view.round.weak) * view.scene.valid)
    return view.weak


def class_histograms(view: RoundView, node: int = 0) -> Histograms | None:
    """Of a program's feature, or of a tree's question over the pixels that reach its `node`.

    None if no such pixel in view is labelled.
    """
    targets, weak = view.ground.targets, view.round.weak
    if not len(targets.pixels):
        return None
    margins = targets.of(view.margins_before)
    pulls = measure(view.model.loss, margins, targets.positive, targets.negative).gradient.sum(1)
    if isinstance(view.scene, ForestScene):
        values, reached = _values_at_node(view, view.scene, node)
        values, pulls, threshold = values[reached], pulls[reached], weak.threshold[node] + 0.5
    else:
        values = targets.of(cast(ProgramScene, view.scene).feature(weak.program))
        threshold = weak.threshold
    weights = np.abs(pulls, dtype=float) * np.isfinite(values)
    if not weights.sum() > 0:
        return None
    edges = _edges(values, weights, threshold)
    # A value on an edge belongs under it, as one on the threshold does.
    bins = np.searchsorted(edges[1:-1].astype(np.float32), values)
    objects, background = (
        np.bincount(bins, weights * side, len(edges) - 1) / weights.sum()
        for side in (pulls > 0, pulls < 0)
    )
    return Histograms(edges, objects, background, float(threshold))


def _edges(values: np.ndarray, weights: np.ndarray, threshold: float) -> np.ndarray:
    """Bins over nearly all the weight, with one edge on the threshold."""
    # Drawing by weight is far cheaper than sorting every pixel for a weighted quantile.
    typical = values[np.searchsorted(np.cumsum(weights), weights.sum() * np.linspace(1e-3, 0.999))]
    low, high = min(float(typical.min()), threshold), max(float(typical.max()), threshold)
    width = (high - low) / _BINS or 1.0
    if values.dtype == np.uint8:
        width = np.ceil(width)
    under, over = np.ceil(np.array([threshold - low, high - threshold]) / width) + 1
    return threshold + width * np.arange(-under, over + 1)


def _values_at_node(
    view: RoundView, scene: ForestScene, node: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each labelled pixel's value of the node's feature, and whether it reaches the node."""
    tree, line = view.round.weak, [node]
    while line[-1]:
        line.append((line[-1] - 1) // 2)
    pixels = np.column_stack(np.divmod(view.ground.targets.pixels, scene.shape[1]))
    values = read_features(scene, tree.feature[line], pixels, view.margins)
    reached = np.ones(len(pixels), bool)
    for child, parent, asked in zip(line, line[1:], values[1:], strict=False):
        reached &= (asked > tree.threshold[parent]) == (child == 2 * parent + 2)
    return values[0], reached


def _tree_details(
    view: RoundView, scene: ForestScene, pixel: np.ndarray, crop: Window, centre: np.ndarray
) -> TreeDetails:
    questions = tree_questions(scene.table, view.round)
    asked = {entry.node: entry.feature for entry in questions if entry.feature is not None}
    row, column = pixel
    winner = view.margins[row, column].argmax()
    pose = scene.field.poses[row, column, winner]
    pixels = np.indices(crop.shape).reshape(2, -1).T + crop.origin
    images = read_features(scene, [*asked.values()], pixels, view.margins) if asked else pixels[:0]
    return TreeDetails(
        centre,
        questions,
        path_of(view.round.weak, scene.features_at(row, column)[:, winner]),
        {node: stretched(i.reshape(crop.shape)) for node, i in zip(asked, images, strict=True)},
        {node: sample_points(scene, feature, pixel, pose) for node, feature in asked.items()},
    )
