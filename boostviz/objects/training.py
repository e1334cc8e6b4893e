"""Training an object detector, with any method."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.training import Training
from boostviz.objects.centres import estimate_size
from boostviz.objects.holdout import choose_held_out
from boostviz.objects.labels import Marks
from boostviz.objects.method import Marked, Method
from boostviz.objects.model import ObjectModel
from boostviz.objects.settings import ObjectSettings
from boostviz.objects.validation import Readout, Validator
from boostviz.window import Window


class ObjectTraining(Training):
    settings: ObjectSettings

    def __init__(
        self,
        method: type[Method],
        examples: Sequence[Example],
        settings: ObjectSettings,
        validation: Sequence[Example] | None = None,
        cache: FeatureCache | None = None,
    ) -> None:
        super().__init__(examples, settings, validation, cache)
        self._make_method: Callable[[ObjectSettings], Method] = method
        self.score_name, self.side_by_side = method.score_name, method.side_by_side
        self._validator: Validator | None = None

    def prepare(self) -> Steps[Sequence[Parts]]:
        size = self.settings.size or estimate_size(map(_annotation, self.examples))
        if not size:
            _require_objects(any(_has_objects(_annotation(entry)) for entry in self.examples))
            raise BoostvizError(
                "Set the size to the objects' length in pixels (--size on the command line): "
                "the size cannot be told from points or dabs."
            )
        self.settings = self.settings.changed(size=size)
        self._method = self._make_method(self.settings)
        marked = yield from self._mark(self.examples)
        _require_objects(any(len(entry.marks.centres) for entry in marked))
        if not self._has_background(marked):
            raise BoostvizError(
                "No background is marked. Paint some, or say that everything is marked."
            )
        marked = yield from self._method.settle(marked, self.cache)
        runs, ground = yield from self._hold_out(marked)
        self._scorer, parts = yield from self._method.prepare(runs, self.cache)
        if ground:
            yield Progress("Preparing the held-out ground")
            validator = Validator(self._method, self._scorer, ground)
            self._validator = validator if validator.objects else None
        return parts

    def validate(self, rounds: Sequence[Round]) -> float | None:
        due = len(rounds) == self.planned or self._method.validates_at(len(rounds))
        return self._validator.score(rounds) if self._validator and due else None

    def snapshot(self) -> ObjectModel:
        self.require_rounds()
        return self._model(None, Readout(self._method.locators[0], self._method.threshold, None))

    def finish(self, rounds: int | None = None) -> ObjectModel:
        model = self.snapshot()
        if not self._validator:
            return model.prefix(rounds or len(self.rounds))
        # Counting matches so loosely that stray peaks pass for hits, and flatter early rounds.
        if self._validator.can_tune and self.settings.goal != "counting":
            # The score moves by about this much when three objects go another way.
            rounds = rounds or self.best_round(noise=3 / self._validator.objects)
        return self._model(rounds, self._validator.tune(self.scored_rounds[:rounds]))

    def _model(self, rounds: int | None, readout: Readout) -> ObjectModel:
        pixel_sizes = [example.image.pixel_size or 0 for example in self.examples]
        return ObjectModel(
            settings=self.settings,
            channels=self.channels,
            scorer=self._scorer,
            rounds=tuple(self.rounds[:rounds]),
            method=self._method,
            pixel_size=float(np.median(pixel_sizes)) if all(pixel_sizes) else None,
            **readout._asdict(),
        )

    def _mark(self, examples: Sequence[Example]) -> Steps[list[Marked]]:
        marked = []
        for index, example in enumerate(examples):
            yield Progress("Reading the marks", index / len(examples))
            ignore = self.settings.confusers == "ignore"
            marks = Marks.of(_annotation(example), self._method.size, ignore)
            marked.append(Marked(index, example.image, marks))
        return marked

    def _hold_out(
        self, marked: list[Marked]
    ) -> Steps[tuple[list[list[Marked]], list[tuple[Marked, Window]]]]:
        """The labels of each run, and the ground to score on."""
        if self.validation:
            given = yield from self._mark(self.validation)
            return [marked], [(entry, Window.whole(entry.image.shape)) for entry in given]
        held = choose_held_out(marked, self.settings.seed)
        twin = [
            entry._replace(marks=entry.marks.without(held[index])) if index in held else entry
            for index, entry in enumerate(marked)
        ]
        ground = [(marked[index], window) for index, window in held.items()]
        # Ground with no background to raise a false alarm on would flatter any model.
        judges = [
            (entry, window) for entry, window in ground if self._has_background([entry], window)
        ]
        if not judges or not self._has_background(twin):
            return [marked], []
        return [marked, twin], ground

    def _has_background(self, marked: Sequence[Marked], window: Window | None = None) -> bool:
        for _, image, marks in marked:
            grid = Grid(image.shape, self._method.scale)
            inside = (tile.overlap(grid.cover(window)) for tile in marks.tiles(grid, 512))
            if any(t.area and marks.ground(grid, t).max() >= Label.BACKGROUND for t in inside):
                return True
        return False


def _annotation(example: Example) -> ObjectAnnotation:
    return cast(ObjectAnnotation, example.annotation)


def _has_objects(annotation: ObjectAnnotation) -> bool:
    return len(Marks.of(annotation, 10).centres) > 0


def _require_objects(present: bool) -> None:
    if not present:
        raise BoostvizError("No object is marked. Paint or click a few, then train again.")
