"""Stepping through the rounds of a model on one window of an image."""

from dataclasses import replace

from boostviz.boosting.loop import Progress, Steps, complete
from boostviz.data.annotations import Annotation
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.inspection.judges import judge_of
from boostviz.inspection.round_views import VIEWS, RoundView, SharedByRounds
from boostviz.learning.margins import MarginWalker
from boostviz.learning.model import Model
from boostviz.window import Window

# Pixels of the working grid, times orientations, that one viewer shows.
MAX_INSTANCES = 1_500_000
_LARGEST_BAG = 8
_SHORT_WALK = 4  # rounds; about what the detector's short cuts cost


class RoundViewer:
    """Shows what a model had learned by any round, on one `window` of an image.

    The view that `at` gives has the `points` found by then, and images such as `confidence`,
    `change` and, given an `annotation`, the `weights` of its labels. Each image is (values, scale,
    offset), where `values[i, j]` lies at `offset + scale * (i, j)` in the image's pixels.

    The window's features are kept for as long as the models come from one run, so stepping is
    quick. `example` is the image's index among the run's examples. Use one thread at a time.

    ```python
    values, scale, offset = boostviz.RoundViewer(image).at(model, 3).confidence
    ```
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
        self._shared: SharedByRounds | None = None
        if not self.requested.area:
            raise BoostvizError(f"{image.name}: the window lies off the image. Choose one on it.")

    def at(self, model: Model, number: int | None = None) -> RoundView:
        """The view after round `number`, counted from 1; by default the model's last."""
        return complete(self.prepare(model, number))

    def prepare(
        self, model: Model, number: int | None = None, *, quick: bool = False
    ) -> Steps[RoundView]:
        """Like `at`, but in steps that may be abandoned without losing the work done.

        `quick` suits a caller that wants only confidence and detections: far from any round
        seen before, a learner that has short cuts then takes them.
        """
        number = len(model.rounds) if number is None else number
        if not model.rounds:
            raise BoostvizError("This model has no rounds to show. Use one with at least one.")
        if not 1 <= number <= len(model.rounds):
            raise BoostvizError(f"There is no round {number}. Choose 1 to {len(model.rounds)}.")
        if self._shared is None or not model.shares_scenes_with(self._shared.judge.model):
            self._shared = None  # frees the old run's arrays first
            yield Progress("Computing features")
            self.window = fit_window(model, self.image, self.requested)
            scene = model.scene(self.image, self.window)
            walker = MarginWalker(scene, model.scorer.bias)
            self._shared = SharedByRounds(judge_of(model, self.image), scene, walker)
        if self._shared.judge.annotation is not self.annotation:
            judge = judge_of(model, self.image, self.annotation)
            self._shared = replace(self._shared, judge=judge)
        shared = self._shared
        view = VIEWS[model.subject](shared, shared.judge, model.prefix(number), self.example)
        is_far = shared.walker.distance(model.rounds, number) > _SHORT_WALK
        if quick and is_far and model.method.takes_short_cuts:
            return replace(view, quick=True)
        yield from shared.walker.walk(model.rounds, number)
        _ = view.margins  # taken now, so that the view outlasts the next walk
        return view


def fit_window(
    model: Model, image: Image, window: Window, instances: int = MAX_INSTANCES
) -> Window:
    """Shrink a window round its centre until the model scores at most that many instances."""
    excess = model.grid(image).cover(window).area / instances
    if excess * _LARGEST_BAG > 1:
        excess *= model.scene(image, Window(0, 0, 1, 1)).bag
    if excess <= 1:
        return window
    area = window.area / excess
    height = int(min(window.shape[0], max(area**0.5, area / window.shape[1])))
    width = int(min(window.shape[1], area / height))
    top = (window.top + window.bottom - height) // 2
    left = (window.left + window.right - width) // 2
    return Window(top, left, top + height, left + width)
