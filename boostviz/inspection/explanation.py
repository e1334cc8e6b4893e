"""Why a model gave one pixel its score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT
from boostviz.data.image import as_image
from boostviz.errors import BoostvizError
from boostviz.inspection.details import program_field
from boostviz.inspection.pictures import around
from boostviz.inspection.placed import image_points, scene_pixels
from boostviz.inspection.questions import path_of, sample_points
from boostviz.inspection.rounds import RoundView
from boostviz.learning.forest_scorer import ForestScene
from boostviz.learning.model import Model
from boostviz.learning.scene import Scene
from boostviz.objects.model import ObjectModel
from boostviz.window import Window

_SNAP_PIXELS = 3
_CONTEXT_SIDE = 33  # a model may smooth its confidence


class Influence(NamedTuple):
    """What one feature added to the margin, over all rounds."""

    name: str
    amount: float
    outline: np.ndarray  # (n, 2) image points: those it reads, or the square that a program sees


@dataclass(frozen=True, eq=False)
class Explanation:
    """`bias` plus the `parts`, and `bias` plus the `influences`, are each the raw `margin`."""

    point: np.ndarray  # the image point of the working pixel that is explained
    scored: bool  # False where there is no data, or the model looks only at other pixels
    bias: float
    parts: np.ndarray  # one for each round, at the winning orientation
    influences: list[Influence]  # from the most for to the most against
    angle: float | None  # the winning orientation, in radians from +x towards +y
    confidence: float

    @property
    def margin(self) -> float:
        return self.bias + float(self.parts.sum())

    @property
    def build_up(self) -> np.ndarray:
        """The margin before the first round, and after each."""
        return self.bias + np.cumsum(np.append(0, self.parts))

    def strongest(self, count: int) -> list[Influence]:
        """Up to `count` features that pushed most for, then as many that pushed most against."""
        for_it = [entry for entry in self.influences if entry.amount > 0]
        against = [entry for entry in reversed(self.influences) if entry.amount < 0]
        return for_it[:count] + against[:count]


def explain(model: Model, image: Any, point: ArrayLike) -> Explanation:
    """Explain the pixel at (row, column) of an image, array or file."""
    image, place = as_image(image), np.asarray(point, float)
    if not Window.whole(image.shape).holds(place[None])[0]:
        raise BoostvizError(
            f"{image}: the point {place.tolist()} lies off it. Give a (row, column) on it."
        )
    scene = model.scene(image, around(place, _CONTEXT_SIDE, image.shape))
    confidence = model.confidence(
        scene, np.float32(model.scorer.bias) + scene.respond(model.rounds)
    )
    return _explain_pixel(model, scene, confidence, scene_pixels(scene, place))


def explain_click(view: RoundView, point: ArrayLike) -> Explanation:
    """Explain the detection or boundary beside a point or, if there is none, the pixel there."""
    if not view.holds(point):
        return explain(view.model, view.ground.image, point)
    return _explain_pixel(view.model, view.scene, view.confidence.values, snap(view, point))


def snap(view: RoundView, point: ArrayLike) -> np.ndarray:
    """The scene's pixel that a click at an image point means."""
    place = np.asarray(point, float)
    if isinstance(view.model, ObjectModel):
        near, radius = view.detections.points, view.model.size_in(view.ground.image) / 3
    else:
        crop = around(scene_pixels(view.scene, place), 2 * _SNAP_PIXELS + 1, view.scene.shape)
        crests = np.argwhere(view.thinned.values[crop.slices] >= view.model.threshold)
        near, radius = image_points(view.scene, crests + crop.origin), _SNAP_PIXELS
    distances = np.linalg.norm(near - place, axis=1)
    if distances.min(initial=np.inf) <= radius:
        place = near[distances.argmin()]
    return scene_pixels(view.scene, place)


def _explain_pixel(
    model: Model, scene: Scene, confidence: np.ndarray, pixel: np.ndarray
) -> Explanation:
    row, column = pixel.tolist()
    bias, scored = float(np.float32(model.scorer.bias)), bool(scene.valid[row, column])
    by_round = scene.respond_at(model.rounds, row, column).astype(float)
    totals = bias + by_round.sum(axis=0)
    winner = int(totals.astype(np.float32).argmax())
    parts, angle = by_round[:, winner], None
    if not scored:
        influences = []
    elif isinstance(scene, ForestScene):
        pose = scene.field.poses[row, column, winner]
        angle = float(scene.table.angle(pose))
        shares = _share_out(model.rounds, parts, scene.features_at(row, column)[:, winner])
        influences = [
            Influence(scene.table.describe(key), amount, sample_points(scene, key, pixel, pose))
            for key, amount in shares.items()
        ]
    else:
        programs = (entry.weak.program for entry in model.rounds)
        influences = [
            Influence(str(program), part, program_field(scene, program, pixel))
            for program, part in zip(programs, parts.tolist(), strict=True)
        ]
    influences.sort(key=lambda entry: -entry.amount)
    point, sureness = image_points(scene, pixel), float(confidence[row, column])
    return Explanation(point, scored, bias, parts, influences, angle, sureness)


def _share_out(
    rounds: Sequence[Round], parts: np.ndarray, features: np.ndarray
) -> dict[int, float]:
    """Split each tree's part among the questions on the pixel's path.

    A question's share goes by how much of the part would have been lost on the other answer.
    """
    amounts: dict[int, float] = defaultdict(float)
    for entry, part in zip(rounds, parts, strict=True):
        tree, inner = entry.weak, len(entry.weak.feature)
        path = path_of(tree, features)
        siblings = (node + 1 if node % 2 else node - 1 for node in path[1:])
        others = tree.leaves[[path_of(tree, features, node)[-1] - inner for node in siblings]]
        asks = tree.threshold[path[:-1]] != NO_SPLIT
        stakes = np.maximum(np.sign(part) * (part - entry.step * others), 0) * asks
        if not stakes.any():
            stakes = asks if asks.any() else np.ones(len(asks))
        for node, share in zip(path, stakes / stakes.sum(), strict=False):
            if share:
                amounts[int(tree.feature[node])] += float(part * share)
    return amounts
