"""What boosting looked like on one window of an image, at any round."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from boostviz.boosting.loop import Progress, Round, Steps, complete
from boostviz.boosting.losses import measure
from boostviz.boundaries.method import BoundaryMap
from boostviz.boundaries.model import BoundaryModel
from boostviz.data.annotations import Annotation, BoundaryAnnotation, Label, ObjectAnnotation
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.inspection.outcomes import Judged, boundary_outcomes, object_outcomes, read_marks
from boostviz.inspection.placed import Placed, place
from boostviz.learning.margins import MarginWalker
from boostviz.learning.model import Model
from boostviz.learning.scene import Scene
from boostviz.objects.labels import Marks
from boostviz.objects.model import ConfidenceMap, ObjectModel
from boostviz.results.table import Detections
from boostviz.window import Window

# Pixels of the working grid, times orientations, that one viewer shows.
MAX_INSTANCES = 1_500_000
_LARGEST_BAG = 8
_SHORT_WALK = 4  # rounds; about what the detector's short cuts cost


@dataclass(frozen=True, eq=False)
class Targets:
    """The labelled pixels of a scene, and their weights as positives and as negatives."""

    pixels: np.ndarray  # indices into the flattened (h, w)
    positive: np.ndarray
    negative: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        """The labelled pixels' part of an (h, w, ...) array."""
        return values.reshape(-1, *values.shape[2:]).take(self.pixels, axis=0)


@dataclass(frozen=True, eq=False)
class Ground:
    """What the views of all rounds share."""

    image: Image
    annotation: Annotation | None
    model: Model
    scene: Scene
    walker: MarginWalker

    @cached_property
    def targets(self) -> Targets:
        if self.annotation is None:
            return Targets(np.empty(0, int), np.empty(0, np.float32), np.empty(0, np.float32))
        positive, negative = self.model.targets(self.scene, self.annotation)
        pixels = np.flatnonzero((positive + negative > 0) & self.scene.valid)
        return Targets(pixels, positive.take(pixels), negative.take(pixels))

    @cached_property
    def marks(self) -> Marks:
        annotation = cast(ObjectAnnotation, self.annotation or ObjectAnnotation())
        return read_marks(cast(ObjectModel, self.model), annotation)


@dataclass(frozen=True, eq=False)
class RoundView:
    """The state just after one round. Each part is computed when it is first asked for."""

    ground: Ground
    model: Model  # as of this round
    example: int | None = None

    @property
    def scene(self) -> Scene:
        return self.ground.scene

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
        complete(self.ground.walker.walk(self.model.rounds, self.number))
        return self.ground.walker.margins

    @cached_property
    def response(self) -> np.ndarray:
        """Float32 (h, w, bag): what this round added to the margins."""
        return self.ground.walker.response(self.round)

    @cached_property
    def margins_before(self) -> np.ndarray:
        return self.margins - self.response

    @cached_property
    def gradient(self) -> Placed:
        """Each labelled pixel's pull on the next round; positive asks for more margin."""
        targets, gradient = self.ground.targets, np.zeros(self.scene.shape, np.float32)
        if len(targets.pixels):
            margins = targets.of(self.margins)
            pulls = measure(self.model.loss, margins, targets.positive, targets.negative).gradient
            gradient.ravel()[targets.pixels] = np.einsum("ij->i", pulls)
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
        return place(self.scene, votes(self.winning(self.response)))

    @cached_property
    def confidence(self) -> Placed:
        return place(self.scene, self.model.confidence(self.scene, self.margins))

    @cached_property
    def change(self) -> Placed:
        """The confidence after this round, less that before it."""
        before = self.model.confidence(self.scene, self.margins_before)
        return place(self.scene, self.model.confidence(self.scene, self.margins) - before)

    @property
    def drawn(self) -> np.ndarray:
        """(n, 2): some of the points that this round drew from the image. Empty once saved."""
        places = self.round.drawn
        return places[places[:, 0] == self.example, 1:].astype(float)

    @property
    def confidence_map(self) -> ConfidenceMap:
        return ConfidenceMap(self.confidence.values, self.scene.grid, self.scene.window)

    @cached_property
    def detections(self) -> Detections:
        return cast(ObjectModel, self.model).locate(self.confidence_map)

    @cached_property
    def outcomes(self) -> Judged:
        """Hits, misses and false alarms among the detections, against the image's marks."""
        window = self.scene.grid.source(self.scene.window)
        return object_outcomes(self.detections, self.ground.marks, window)

    @cached_property
    def boundary_map(self) -> BoundaryMap:
        return cast(BoundaryModel, self.model).map_of(self.scene, self.margins)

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
        """Each boundary pixel's `Outcome` against the annotators, at the model's threshold."""
        annotation = self.ground.annotation
        if not isinstance(annotation, BoundaryAnnotation):
            return place(self.scene, np.zeros(self.scene.shape, np.uint8))
        thinned, window = self.boundary_map.thinned, self.scene.window
        outcomes = boundary_outcomes(thinned, window, annotation, self.model.threshold)
        return place(self.scene, outcomes)

    def holds(self, point: ArrayLike) -> bool:
        """Whether an image point lies in the window that is viewed."""
        on_grid = self.scene.grid.to_grid(np.array([point], float))
        return bool(self.scene.window.holds(on_grid)[0])

    def winning(self, values: np.ndarray) -> np.ndarray:
        """(h, w, bag) values at each pixel's best orientation."""
        if self.scene.bag == 1:
            return values[..., 0]
        return np.take_along_axis(values, self.margins.argmax(axis=2)[..., None], 2)[..., 0]


class QuickView(RoundView):
    """Takes its confidence from the detector's own short cuts, and so needs no margins for it."""

    @cached_property
    def confidence(self) -> Placed:
        model = cast(ObjectModel, self.model)
        return place(self.scene, model.method.predictor(model.scorer, model.rounds)(self.scene))


def votes(response: np.ndarray) -> np.ndarray:
    """A weak hypothesis's output as uint8 `Label`."""
    return (response > 0) * np.uint8(Label.OBJECT) + (response < 0) * np.uint8(Label.BACKGROUND)


class RoundViewer:
    """Gives the `RoundView` of any round on one window. Use it from one thread at a time.

    It keeps the window's features and a bounded set of checkpoints for as long as it is handed
    models of the same run. `example` is the image's index among the run's examples.
    """

    def __init__(
        self,
        image: Image,
        window: Window | None = None,
        annotation: Annotation | None = None,
        example: int | None = None,
    ) -> None:
        whole = Window.whole(image.shape)
        self.image, self.annotation, self.example = image, annotation, example
        self.requested = whole if window is None else window.overlap(whole)
        self.window = self.requested  # cut down to MAX_INSTANCES once there is a model
        self._ground: Ground | None = None
        if not self.requested.area:
            raise BoostvizError(f"{image.name}: the window lies off the image. Choose one on it.")

    def at(self, model: Model, number: int | None = None) -> RoundView:
        """The view after round `number`, counted from 1; by default the model's last."""
        return complete(self.prepare(model, number))

    def prepare(
        self, model: Model, number: int | None = None, *, quick: bool = False
    ) -> Steps[RoundView]:
        """`at`, in steps that may be abandoned without losing the work done.

        `quick` suits a caller that wants only confidence and detections: far from any round
        seen before, object trees then give a `QuickView`.
        """
        number = len(model.rounds) if number is None else number
        if not 1 <= number <= len(model.rounds):
            raise BoostvizError(f"There is no round {number}. Choose 1 to {len(model.rounds)}.")
        ground = self._ground
        if ground is None or ground.model.scorer is not model.scorer:
            ground = self._ground = None  # frees the old run's arrays first
            yield Progress("Computing features")
            self.window = fit_window(model, self.image, self.requested)
            scene = model.scene(self.image, self.window)
            walker = MarginWalker(scene, model.scorer.bias)
            ground = Ground(self.image, self.annotation, model, scene, walker)
        elif ground.annotation is not self.annotation:
            ground = Ground(self.image, self.annotation, model, ground.scene, ground.walker)
        self._ground = ground
        has_short_cuts = model.method.takes_short_cuts
        if quick and has_short_cuts and ground.walker.distance(model.rounds, number) > _SHORT_WALK:
            return QuickView(ground, model.prefix(number), self.example)
        yield from ground.walker.walk(model.rounds, number)
        view = RoundView(ground, model.prefix(number), self.example)
        _ = view.margins  # taken now, so that the view outlasts the next walk
        return view


def fit_window(
    model: Model, image: Image, window: Window, instances: int = MAX_INSTANCES
) -> Window:
    """The window, or as much round its centre as holds that many instances."""
    excess = model.grid(image).cover(window).area / instances
    if excess * _LARGEST_BAG > 1:
        excess *= model.scene(image, Window(0, 0, 1, 1)).bag
    if excess <= 1:
        return window
    area = window.area / excess
    height = int(min(window.shape[0], max(area**0.5, area / window.shape[1])))
    width = int(min(window.shape[1], area / height))
    top, left = (
        (window.top + window.bottom - height) // 2,
        (window.left + window.right - width) // 2,
    )
    return Window(top, left, top + height, left + width)
