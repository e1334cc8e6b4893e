"""What boosting looked like on one window of an image, just after one round."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boostviz.boosting.loop import Round, complete
from boostviz.boosting.losses import measure
from boostviz.boundaries.method import BoundaryMap
from boostviz.boundaries.model import BoundaryModel
from boostviz.data.annotations import Label
from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.inspection.judges.base import Judge
from boostviz.inspection.judges.boundaries import BoundaryJudge
from boostviz.inspection.judges.objects import ObjectJudge
from boostviz.inspection.placed import Placed, image_points, place
from boostviz.learning.explainer import RoundState
from boostviz.learning.margins import MarginWalker
from boostviz.learning.model import Model
from boostviz.learning.rescaling import zoom_to
from boostviz.learning.scene import Scene
from boostviz.objects.confidence_map import ConfidenceMap
from boostviz.objects.model import ObjectModel
from boostviz.objects.outline_model import OutlineModel
from boostviz.results.matches import Judged
from boostviz.results.table import Detections


class Targets(NamedTuple):
    """The labelled pixels of a scene, and their weights as positives and as negatives."""

    pixels: np.ndarray  # indices into the flattened (h, w)
    positive: np.ndarray
    negative: np.ndarray


@dataclass(frozen=True, eq=False)
class SharedByRounds:
    """What the views of all rounds have in common."""

    judge: Judge
    scene: Scene
    walker: MarginWalker

    @cached_property
    def targets(self) -> Targets:
        if self.judge.annotation is None:
            return Targets(np.empty(0, int), np.empty(0, np.float32), np.empty(0, np.float32))
        positive, negative = self.judge.model.targets(self.scene, self.judge.annotation)
        pixels = np.flatnonzero((positive + negative > 0) & self.scene.valid)
        return Targets(pixels, positive.take(pixels), negative.take(pixels))


@dataclass(frozen=True, eq=False)
class RoundView(ABC):
    """The state just after one round. Each part is computed when it is first asked for."""

    shared: SharedByRounds
    judge: Judge  # for its image and marks only, as its model may be another round's
    model: Model  # as of this round
    example: int | None = None
    # Whether the confidence is the detector's own, with its short cuts. That needs no margins.
    quick: bool = False

    @property
    @abstractmethod
    def points(self) -> np.ndarray:
        """(n, 2) in the image: the detections, or the boundary pixels that pass the threshold."""

    @property
    @abstractmethod
    def outcomes(self) -> Judged:
        """Hits, misses and false alarms against the image's marks."""

    @property
    def scene(self) -> Scene:
        return self.shared.scene

    @property
    def image(self) -> Image:
        return self.judge.image

    @property
    def state(self) -> RoundState:
        """What the model's explainer is asked about."""
        return RoundState(self.scene, self.round, self.margins)

    def state_at(self, pixel: np.ndarray) -> RoundState:
        """A `state` that holds for this scene pixel alone, so a quick view need not walk."""
        if not self.quick:
            return self.state
        scene = self.scene
        own = self.model.scorer.bias + scene.respond_at(self.model.rounds, *pixel).sum(axis=0)
        return RoundState(scene, self.round, np.broadcast_to(own, (*scene.shape, scene.bag)))

    @property
    def number(self) -> int:
        return len(self.model.rounds)

    @property
    def round(self) -> Round:
        return self.model.rounds[-1]

    @property
    def description(self) -> str:
        return self.model.describe(self.round)

    @cached_property
    def margins(self) -> np.ndarray:
        """Float32 (h, w, bag)."""
        complete(self.shared.walker.walk(self.model.rounds, self.number))
        return self.shared.walker.margins

    @cached_property
    def response(self) -> np.ndarray:
        """Float32 (h, w, bag): what this round added to the margins."""
        return self.shared.walker.response(self.round)

    @cached_property
    def margins_before(self) -> np.ndarray:
        return self.margins - self.response

    @cached_property
    def gradient(self) -> Placed:
        """Minus the loss's gradient at each labelled pixel. Positive asks for more margin."""
        gradient = np.zeros(self.scene.shape, np.float32)
        gradient.ravel()[self.shared.targets.pixels] = self.pulls(self.margins)
        return place(self.scene, gradient)

    @cached_property
    def weights(self) -> Placed:
        """`gradient` from -1 to 1, for display. A few pixels dwarf the rest, so it is compressed.

        It reaches 1 at the size of the average draw, and goes by the square root below that.
        """
        gradient = self.gradient.values
        size = np.abs(gradient)
        size /= size.max() or 1
        size *= size.sum() / (np.vdot(size, size) or 1)
        np.minimum(size, 1, out=size)
        return place(self.scene, np.copysign(np.sqrt(size), gradient))

    @cached_property
    def weak(self) -> Placed:
        """This round's vote at each winning orientation, as `Label`; 0 where it abstains."""
        added = self.winning(self.response)
        votes = (added > 0) * np.uint8(Label.OBJECT) + (added < 0) * np.uint8(Label.BACKGROUND)
        return place(self.scene, votes)

    @cached_property
    def confidence(self) -> Placed:
        return place(self.scene, self._scene_confidence())

    def _scene_confidence(self) -> np.ndarray:
        model, scene = self.model, self.scene
        if self.quick:
            return model.method.predictor(model.scorer, model.rounds)(scene)
        return model.confidence(scene, self.margins)

    @cached_property
    def change(self) -> Placed:
        """The confidence after this round, less that before it."""
        before = self.model.confidence(self.scene, self.margins_before)
        return place(self.scene, self.model.confidence(self.scene, self.margins) - before)

    @property
    def drawn(self) -> np.ndarray:
        """(n, 2): some of the points that this round drew from the image. Empty once saved."""
        places, image = self.round.drawn, self.judge.image
        learned_on = Grid(image.shape, zoom_to(self.model.pixel_size, image))
        return learned_on.to_image(places[places[:, 0] == self.example, 1:])

    def pulls(self, margins: np.ndarray) -> np.ndarray:
        """Minus the loss's derivative at each labelled pixel, given (h, w, bag) margins."""
        pixels, positive, negative = self.shared.targets
        labelled = margins.reshape(-1, self.scene.bag).take(pixels, axis=0)
        return np.einsum("ij->i", measure(self.model.loss, labelled, positive, negative).gradient)

    def holds(self, point: ArrayLike) -> bool:
        """Whether an image point lies in the window that is viewed."""
        on_grid = self.scene.grid.to_grid(np.array([point], float))
        return bool(self.scene.window.holds(on_grid)[0])

    def winning(self, values: np.ndarray) -> np.ndarray:
        """(h, w, bag) values at each pixel's best orientation."""
        if self.scene.bag == 1:
            return values[..., 0]
        return np.take_along_axis(values, self.margins.argmax(axis=2)[..., None], 2)[..., 0]


class ObjectView(RoundView):
    judge: ObjectJudge
    model: ObjectModel

    def located_by(self, model: ObjectModel) -> Detections:
        """The points that a model's read-out finds on this view's confidence."""
        return model.locate(self._map)

    @cached_property
    def confidence(self) -> Placed:
        return place(self.scene, self._map.values)

    @cached_property
    def _map(self) -> ConfidenceMap:
        """The scene shows objects of the usual size. Any other sizes need the detector itself."""
        model, scene = self.model, self.scene
        if len(model.method.sizes) == 1:
            return ConfidenceMap(self._scene_confidence(), scene.grid, scene.window)
        levels = model.confidence_map(self.image, scene.grid.source(scene.window)).levels
        return ConfidenceMap.of_levels(levels, scene.grid, scene.window)

    @cached_property
    def detections(self) -> Detections:
        return self.located_by(self.model)

    @property
    def points(self) -> np.ndarray:
        return self.detections.points

    @cached_property
    def outcomes(self) -> Judged:
        return self.judge.judge(self.points, self.scene.grid.source(self.scene.window))


class OutlineView(ObjectView):
    """Its confidence is that of lying inside an object, and its detections have outlines."""

    model: OutlineModel

    def located_by(self, model: ObjectModel) -> Detections:
        return self.model.found_in(self.scene)


class BoundaryView(RoundView):
    judge: BoundaryJudge
    model: BoundaryModel

    @cached_property
    def boundary_map(self) -> BoundaryMap:
        return self.model.map_of(self.scene, self.margins)

    @property
    def strength(self) -> Placed:
        return place(self.scene, self.boundary_map.strength)

    @property
    def orientation(self) -> Placed:
        return place(self.scene, self.boundary_map.orientation)

    @property
    def thinned(self) -> Placed:
        """Every crest, also those under the model's threshold."""
        return place(self.scene, self.boundary_map.thinned)

    @cached_property
    def matches(self) -> Placed:
        """Each pixel's `Match` against the annotators, at the model's threshold."""
        thinned, threshold = self.boundary_map.thinned, self.model.threshold
        matches = self.judge.matches(thinned, self.scene.window, threshold, self.scene.grid)
        return place(self.scene, matches)

    @cached_property
    def points(self) -> np.ndarray:
        passed = self.boundary_map.thinned >= max(self.model.threshold, 1e-9)
        return image_points(self.scene, np.argwhere(passed))

    @property
    def outcomes(self) -> Judged:
        matches = self.matches.values
        return Judged(image_points(self.scene, np.argwhere(matches)), matches[matches > 0], None)


VIEWS: dict[str, type[RoundView]] = {
    "objects": ObjectView,
    "outlines": OutlineView,
    "boundaries": BoundaryView,
}
