"""One round's weak hypothesis, taken apart as its learner's `Explainer` says."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boostviz.data.annotations import Label
from boostviz.inspection.pictures import around, draw_lines, mark_points, picture, stretched, tint
from boostviz.inspection.placed import Placed, image_points, place, scene_pixels
from boostviz.inspection.round_views import RoundView
from boostviz.learning.explainer import Node
from boostviz.window import Window

_THUMBNAIL_SIDE = 56  # working pixels
_BINS = 48
_LENS_SIDE = 400
_FIRST, _LATER = "#f0e442", "#ffffff"  # the colours of a rule's questions


class RoundDetails(NamedTuple):
    """A round as it applies to one pixel, with small pictures of that pixel's surroundings."""

    point: np.ndarray  # the pixel, in the image
    diagram: str  # "graph" or "tree": how to lay out the nodes
    nodes: list[Node]  # with their outlines as points of the image
    thumbnails: dict[int, np.ndarray]  # by node: uint8 (h, w, 3)
    before: np.ndarray | None  # uint8 (h, w) `Label`s: the votes before the post-filter, if any
    after: np.ndarray


class Histograms(NamedTuple):
    """A feature's values on labelled pixels, weighted as the round found them; 1 in all."""

    edges: np.ndarray
    objects: np.ndarray
    background: np.ndarray
    threshold: float


def round_details(view: RoundView, point: ArrayLike | None = None) -> RoundDetails:
    """The `nodes` of a round's program or tree as they apply to one pixel, with `thumbnails`.

    `view` comes from a `RoundViewer`. `point` is (row, column); by default the surest in view.
    """
    scene, state, explainer = view.scene, view.state, view.model.explainer
    pixel = scene_pixels(scene, surest(view) if point is None else np.asarray(point, float))
    crop, nodes = around(pixel, _THUMBNAIL_SIDE, scene.shape), explainer.nodes(state, pixel)
    pictured = [node.number for node in nodes if node.output is None]
    images = explainer.node_images(state, pictured, crop)
    return RoundDetails(
        image_points(scene, pixel),
        explainer.diagram,
        [node._replace(outline=image_points(scene, pixel + node.outline)) for node in nodes],
        dict(zip(pictured, map(stretched, images), strict=True)),
        explainer.unfiltered_votes(state, crop),
        view.weak.values[crop.slices],
    )


def rule_picture(view: RoundView, window: Window | None, side: int) -> tuple[np.ndarray, str]:
    """Uint8 (h, w, 3): the round's rule on the surest patch within a window, and how to read it.

    A rule that reads single places has them drawn. Any other shows where it votes for.
    """
    point, explainer = surest(view, window), view.model.explainer
    pixel, spacing = scene_pixels(view.scene, point), view.scene.grid.spacing.mean()
    nodes = explainer.nodes(view.state_at(pixel), pixel)
    reads = [node.outline for node in nodes if node.active and len(node.outline)]
    reach = max(explainer.reach / 2, *(np.abs(outline).max() + 3 for outline in reads), 0)
    canvas = picture(view.image, around(point, 2 * reach * spacing, view.image.shape), side)
    canvas.values[:] = canvas.values * 0.7
    if explainer.diagram != "tree":
        tint(canvas, view.weak._replace(values=0.6 * (view.weak.values == Label.OBJECT)), _FIRST)
        return canvas.values, "Yellow: where this rule votes for."
    for index, outline in reversed(list(enumerate(reads))):
        places, colour = image_points(view.scene, pixel + outline), _LATER if index else _FIRST
        draw_lines(canvas, places[None], colour, 1 if index else 3)
        if len(places) <= 2:
            mark_points(canvas, places, (4 if index else 8) * canvas.scale[0], colour)
    return canvas.values, "Reads the yellow places, then the white."


def surest(view: RoundView, window: Window | None = None) -> np.ndarray:
    """The image point of greatest confidence in the view, or in its part within a window."""
    scene = view.scene
    part = scene.grid.cover(window).overlap(scene.window)
    part = (part if part.area else scene.window).within(scene.window)
    pixel = np.unravel_index(view.confidence.values[part.slices].argmax(), part.shape)
    return image_points(scene, np.add(pixel, part.origin))


def lens(view: RoundView, point: np.ndarray) -> Placed:
    """The bare image around a point, dimmed, as far as the model reads: a backdrop for drawings."""
    side = 2 * view.model.explainer.reach * view.scene.grid.spacing.mean()
    window = around(point, side, view.image.shape)
    bare = picture(view.image, window, min(max(window.shape), _LENS_SIDE))
    return bare._replace(values=(bare.values * 0.55).astype(np.uint8))


def node_image(view: RoundView, node: int) -> Placed:
    """The image at a step of a round's program, or the feature that a tree's node asks about.

    `node` is a number from `round_details`. The result is placed as a `RoundViewer`'s images are.
    """
    (values,) = view.model.explainer.node_images(view.state, [node], Window.whole(view.scene.shape))
    return place(view.scene, values)


def unfiltered_votes(view: RoundView) -> Placed:
    """A round's votes before its post-filter. Trees have none, so for them it is `view.weak`."""
    votes = view.model.explainer.unfiltered_votes(view.state, Window.whole(view.scene.shape))
    return view.weak if votes is None else place(view.scene, votes)


def class_histograms(view: RoundView, node: int = 0) -> Histograms | None:
    """How well a round's test separates the classes, as histograms of the value that it tests.

    `view` comes from a `RoundViewer` that has an annotation. For a tree, `node` picks the
    question, and only the pixels that reach it count. The result has the bins' `edges`, the
    weight of `objects` and of `background` in each, and the `threshold`. It is None if no such
    pixel in view is labelled.
    """
    pixels = np.column_stack(np.divmod(view.shared.targets.pixels, view.scene.shape[1]))
    if not len(pixels):
        return None
    values, reached, threshold = view.model.explainer.split(view.state, node, pixels)
    values, pulls = values[reached], view.pulls(view.margins_before)[reached]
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
