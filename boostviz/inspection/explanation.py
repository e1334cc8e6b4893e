"""Why a model gave one pixel its score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boostviz.errors import BoostvizError
from boostviz.inspection.pictures import around
from boostviz.inspection.placed import image_points, scene_pixels
from boostviz.inspection.round_views import RoundView
from boostviz.learning.explainer import Influence
from boostviz.learning.model import Model
from boostviz.learning.scene import Scene
from boostviz.window import Window

_SNAP_PIXELS = 3  # how near a click must be to a line
_CONTEXT_SIDE = 33  # a model may smooth its confidence


@dataclass(frozen=True, eq=False)
class Explanation:
    """A pixel's margin less the `bias`, split up by round (`parts`) and by feature."""

    point: np.ndarray  # the image point of the working pixel that is explained
    scored: bool  # False where there is no data, or the model looks only at other pixels
    bias: float
    parts: np.ndarray  # one for each round, at the winning orientation
    influences: list[Influence]  # from the most for to the most against; outlined in the image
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
    """Say why a model gave its confidence to the pixel at (row, column) of an image or file.

    The result has the `confidence`, the `parts` that the rounds added to the pixel's margin, and
    the same shared out among features as `influences`.

    ```python
    for influence in boostviz.explain(model, image, found.points[0]).strongest(3):
        print(influence.name, influence.amount)
    ```
    """
    image, place = model.as_image(image), np.asarray(point, float)
    if not Window.whole(image.shape).holds(place[None])[0]:
        raise BoostvizError(
            f"{image}: the point {place.tolist()} lies off it. Give a (row, column) on it."
        )
    scene = model.scene(image, around(place, _CONTEXT_SIDE, image.shape))
    confidence = model.confidence(scene, model.margins(scene))
    return _explain_pixel(model, scene, confidence, scene_pixels(scene, place))


def explain_click(view: RoundView, point: ArrayLike) -> Explanation:
    """Explain the detection or boundary beside a point or, if there is none, the pixel there."""
    if not view.holds(point):
        return explain(view.model, view.image, point)
    return _explain_pixel(view.model, view.scene, view.confidence.values, snap(view, point))


def snap(view: RoundView, point: ArrayLike) -> np.ndarray:
    """The scene's pixel that a click at an image point means."""
    place, size = np.asarray(point, float), view.judge.size
    distances = np.linalg.norm(view.points - place, axis=1)
    if distances.min(initial=np.inf) <= (size / 3 if size else _SNAP_PIXELS):
        place = view.points[distances.argmin()]
    return scene_pixels(view.scene, place)


def _explain_pixel(
    model: Model, scene: Scene, confidence: np.ndarray, pixel: np.ndarray
) -> Explanation:
    row, column = pixel.tolist()
    bias, scored = float(np.float32(model.scorer.bias)), bool(scene.valid[row, column])
    by_round = scene.respond_at(model.rounds, row, column).astype(float)
    winner = int((bias + by_round.sum(axis=0)).astype(np.float32).argmax())
    parts, influences, angle = by_round[:, winner], [], None
    if scored:
        angle = model.explainer.pose(scene, pixel, winner)[0]
        found = model.explainer.influences(scene, model.rounds, parts, pixel, winner)
        influences = [f._replace(outline=image_points(scene, pixel + f.outline)) for f in found]
        influences.sort(key=lambda entry: -entry.amount)
    point, sureness = image_points(scene, pixel), float(confidence[row, column])
    return Explanation(point, scored, bias, parts, influences, angle, sureness)
