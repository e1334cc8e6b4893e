"""Going on from a trained model: further rounds that learn from new marks.

Wherever the marks are silent, the model's own detections stand in for them. So the new rounds
change what the marks contradict, and leave the rest as it was.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.boosting.trees import TreeLearner
from boostviz.data.annotations.classes import marked_classes
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError, some_of
from boostviz.learning.cache import FeatureCache
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.likeness import TrainingLooks
from boostviz.learning.method import Readout
from boostviz.learning.model import Model
from boostviz.learning.rescaling import rescaled
from boostviz.objects.classes.grouping import annotation_of
from boostviz.objects.classes.model import ClassModel
from boostviz.objects.classes.training import as_one_class
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.method import ForestMethod
from boostviz.objects.forest.mining import Miner
from boostviz.objects.forest.unmarked import is_unexplained, tiles_to_search
from boostviz.objects.labels import Guesses
from boostviz.objects.method import Marked, ObjectMethod, ObjectReadout
from boostviz.objects.model import ObjectModel
from boostviz.objects.outlines.boosted import BoostedOutliner
from boostviz.objects.outlines.outliner import sizes_of
from boostviz.objects.training import ObjectTraining
from boostviz.results.table import Detections
from boostviz.settings import MAX_ROUNDS
from boostviz.window import Window

_CHANGEABLE = ("seed", "class_name", "outlines", "merge_classes")
_POSSIBLE = 0.2  # of the threshold: a weaker candidate than this passes for background


class ContinuedTraining(ObjectTraining):
    """Its first rounds are those of `start`, whose sizes, channels and brightness it keeps."""

    def __init__(
        self,
        start: Model,
        examples: Sequence[Example],
        rounds: int,
        validation: Sequence[Example] | None,
        cache: FeatureCache | None,
        **changes: object,
    ) -> None:
        if type(start.method) not in (ForestMethod, _ContinuedMethod) or isinstance(
            start, ClassModel
        ):
            raise BoostvizError(
                "Only an object model of one class, trained with the default or fast preset, can "
                "be trained further. Train a new model instead."
            )
        if fixed := [name for name in changes if name not in _CHANGEABLE]:
            raise BoostvizError(
                f"The setting {fixed[0]} stays as it is in the model to go on from. Leave it out, "
                "or train a new model."
            )
        named = list(filter(None, marked_classes(map(annotation_of, examples))))
        if len(named) > 1 and not changes.get("merge_classes"):
            raise BoostvizError(
                f"The marks name several classes ({some_of(named)}), and the model to go on from "
                "has one. Pick one with --class, add --merge-classes, or train a new model."
            )
        examples, validation = (list(map(as_one_class, p)) for p in (examples, validation or ()))
        self.start = model = cast(ObjectModel, start)
        ends = {"smallest": model.method.sizes[0], "largest": model.method.sizes[-1]}
        # The new rounds can only raise what the old ones have not given up.
        settings = model.settings.changed(rounds=rounds, rejection="late", **ends, **changes)
        super().__init__(ForestMethod, examples, settings, validation, cache)
        self.earlier = [replace(entry, validation=None) for entry in model.rounds]
        self._outliner = model.outliner if isinstance(model.outliner, BoostedOutliner) else None
        self.planned = min(MAX_ROUNDS, len(self.earlier) + rounds)

    def new_method(self) -> ObjectMethod:
        return _ContinuedMethod(self.settings, self.start)

    def rounds_to_keep(self) -> int:
        return len(self.rounds)

    def build(self, rounds: Sequence[Round], readout: Readout, **more: Any) -> ObjectModel:
        return replace(super().build(rounds, readout, **more), thickness=self.start.thickness)

    def _match_images(self) -> None:
        start = self.start
        self._channel_choice, self._brightness = start.channel_choice, cast(Any, start.brightness)
        self._pixel_size = start.pixel_size
        self.examples, self.validation = (
            [rescaled(replace(e, image=start.matched(e.image)), start.pixel_size) for e in part]
            for part in self.given
        )
        looks = TrainingLooks.of([example.image for example in self.examples])
        self._looks = cast(Any, start.looks and start.looks.joined(looks))


class _ContinuedMethod(ForestMethod):
    def __init__(self, settings: Any, start: ObjectModel) -> None:
        super().__init__(settings)
        self._start = start

    def maker(self, bands: int) -> ObjectChannels:
        return cast(ObjectChannels, cast(ForestScorer, self._start.scorer).maker)

    def new_scorer(self, maker: ObjectChannels) -> ForestScorer:
        return cast(ForestScorer, self._start.scorer)

    def parts(self, miner: Miner, objects: int) -> Parts:
        usual, earlier = super().parts(miner, objects), self._start.rounds
        return replace(
            usual,
            learner=replace(cast(TreeLearner, usual.learner), depth=earlier[0].weak.depth),
            redraws_after=lambda done: usual.redraws_after(abs(done - len(earlier)) or 8),
        )

    def first_readout(self, marked: Sequence[Marked], rounds: Sequence[Round]) -> ObjectReadout:
        return ObjectReadout(threshold=self._start.threshold, locator=self._start.locator)

    def guess(self, marked: list[Marked], maker: ObjectChannels) -> Steps[list[Marked]]:
        # The images are already as the model sees them.
        finder = replace(
            self._start, outliner=None, channel_choice=None, brightness=None, pixel_size=None
        )
        jobs = tiles_to_search(marked, self.scale)
        found: dict[int, dict[Window, Detections]] = {}
        for index, (entry, grid, tile) in enumerate(jobs):
            yield Progress("Looking for unmarked objects", index / len(jobs))
            window, weakest = grid.nearest_source(tile), _POSSIBLE * finder.threshold
            part = finder.detect(entry.image, threshold=weakest, window=window)
            found.setdefault(entry.example, {})[window] = part

        def with_guesses(entry: Marked) -> Marked:
            possible = Detections.concatenate(found[entry.example].values())
            possible = possible.select(is_unexplained(entry.marks, possible.points))
            likely, sizes = possible.above(finder.threshold), sizes_of(possible, self.size)
            windows = tuple(found[entry.example])
            crowding = np.square(sizes[: len(likely)]).sum() / sum(w.area for w in windows)
            guesses = Guesses(windows, likely.points, possible.points, sizes, float(crowding))
            return entry._replace(marks=replace(entry.marks, guesses=guesses))

        return [with_guesses(entry) if entry.example in found else entry for entry in marked]
