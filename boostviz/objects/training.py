"""Training an object detector, with any method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from boostviz.boosting.loop import Parts, Progress, Round, Steps
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError
from boostviz.features.resample import Grid
from boostviz.learning.method import Readout
from boostviz.learning.model import HeldOut
from boostviz.learning.training import Training
from boostviz.objects.centres import object_centres
from boostviz.objects.fills import with_fills_outlined
from boostviz.objects.holdout import choose_held_out
from boostviz.objects.labels import ImageLabels
from boostviz.objects.method import Marked, ObjectMethod
from boostviz.objects.model import ObjectModel
from boostviz.objects.outlines.boosted import BoostedOutliner
from boostviz.objects.outlines.training import learn_outliner
from boostviz.objects.settings import ObjectSettings
from boostviz.objects.size import estimate_size
from boostviz.objects.validation import Validator, mark_confidences
from boostviz.volumes.centres import spread_centres
from boostviz.volumes.thickness import Section, learn_thickness
from boostviz.window import Window

_FULL_ROUNDS = 300  # a shorter run spends less on its outlines too


class ObjectTraining(Training[ObjectModel]):
    settings: ObjectSettings
    method_type: type[ObjectMethod]
    method: ObjectMethod

    model_type = ObjectModel
    validator: Validator | None = None
    _outliner: BoostedOutliner | None = None
    _outlining: Steps[BoostedOutliner | None] | None = None
    _is_outlined = False

    def in_volumes(self, examples: list[Example]) -> list[Example]:
        planes = [example for example in examples if example.image.volume]
        if not planes or not (size := self.settings.size or estimate_size(planes)):
            return examples
        sections = [
            Section(example.image, centre, size)
            for example in planes
            for centre in object_centres(_annotation(example), size)
        ]
        if sections and not self.thickness:
            self.thickness = learn_thickness(sections, self.settings.thickness)
        return spread_centres(examples, self.thickness, size) if self.thickness else examples

    def prepare(self) -> Steps[Sequence[Parts]]:
        size = self.settings.size or estimate_size(self.examples)
        if not size:
            _require_objects(any(_has_objects(_annotation(entry)) for entry in self.examples))
            raise BoostvizError(
                "Set the size to the objects' length in pixels (--size on the command line): "
                "the size cannot be told, as the image is flat round the marks."
            )
        self.settings = self.settings.changed(size=size)
        self.method = self.new_method()
        if self.settings.outlines:
            self.examples = yield from with_fills_outlined(self.examples, size)
        marked = yield from self._mark(self.examples)
        _require_objects(any(len(entry.marks.centres) for entry in marked))
        if self.method.needs_background and not self._has_background(marked):
            raise BoostvizError(
                "No background is marked. Paint some, or say that everything is marked."
            )
        marked = yield from self.method.settle(marked, self.cache)
        self.settings, self.marked = self.method.settings, marked
        runs, held_out = yield from self._hold_out(marked)
        self.scorer, parts = yield from self.method.prepare(runs, self.cache)
        if held_out:
            yield Progress("Preparing the held-out labels")
            validator = Validator(self.method, self.scorer, held_out)
            self.validator = validator if validator.objects else None
        return parts

    def __iter__(self) -> Iterator[Progress | Round]:
        yield from super().__iter__()
        yield from self.outlining()

    def outlining(self) -> Iterator[Progress]:
        """Learns the outlines, once. They come last, so that the first detections do not wait."""
        while self.settings.outlines and not self._is_outlined:
            # An error ends a generator, so it is put back only after a step that worked.
            steps, self._outlining = self._outlining or self.learn_outlines(), None
            try:
                progress = next(steps)
            except StopIteration as end:
                self._outliner, self._is_outlined = end.value or self._outliner, True
            else:
                self._outlining = steps
                yield progress

    def finish(self, rounds: int | None = None) -> ObjectModel:
        self._finished_rounds()
        for _ in self.outlining():
            pass
        return super().finish(rounds)

    def new_method(self) -> ObjectMethod:
        return self.method_type(self.settings)

    def learn_outlines(self) -> Steps[BoostedOutliner | None]:
        effort, sized = min(1, self.planned / _FULL_ROUNDS), len(self.method.sizes) > 1
        return learn_outliner(self.examples, self.settings.seed, effort, sized, self._outliner)

    def build(self, rounds: Sequence[Round], readout: Readout, **more: Any) -> ObjectModel:
        return super().build(rounds, readout, outliner=self._outliner, **more)

    def assess(self, rounds: int, thorough: bool) -> tuple[Readout, HeldOut | None]:
        if self.validator:
            readout, held_out = self.validator.tune(self.scored_rounds(rounds), thorough)
            if self.thickness:  # an object is far surer than the sections at its tips
                least = self.method.first_readout(
                    self.marked, self.learned_rounds(rounds)
                ).threshold
                readout = readout.model_copy(update={"threshold": max(readout.threshold, least)})
            return readout, held_out
        readout = self.method.first_readout(self.marked, self.learned_rounds(rounds))
        if thorough:
            model = self.build(self.learned_rounds(rounds), readout)
            found = mark_confidences(replace(model, outliner=None), self.marked)
            readout = readout.model_copy(update={"mark_confidences": found})
        return readout, None

    def rounds_to_keep(self) -> int:
        scores = {r.number: r.validation for r in self.rounds if r.validation is not None}
        if scores and self.method.searches_whole_grid:
            return max(scores, key=scores.__getitem__)
        # Counting matches so loosely that stray peaks pass for hits, and flatter early rounds. So
        # does a volume, where faint sections at the objects' tips weigh as much as their middles.
        if not self.validator or self.settings.goal == "counting" or self.thickness:
            return len(self.rounds)
        if self._outliner:  # which takes most of the time that fewer rounds would save
            return len(self.rounds)
        # The score moves by about this much when three objects go another way.
        return self.best_round(noise=3 / self.validator.objects)

    def _mark(self, examples: Sequence[Example]) -> Steps[list[Marked]]:
        marked = []
        for index, example in enumerate(examples):
            yield Progress("Reading the marks", index / len(examples))
            ignore = self.settings.confusers == "ignore"
            marks = ImageLabels.of(_annotation(example), self.method.size, ignore)
            marked.append(Marked(index, example.image, marks))
        return marked

    def _hold_out(
        self, marked: list[Marked]
    ) -> Steps[tuple[list[list[Marked]], list[tuple[Marked, Window]]]]:
        """The labels of each run, and the windows to score on."""
        if self.validation:
            given = yield from self._mark(self.validation)
            judges = (entry for entry in given if entry.marks.cover_everything)
            return [marked], [(entry, Window.whole(entry.image.shape)) for entry in judges]
        # Held-out planes would show the very objects that their neighbours teach.
        held = {} if self.thickness else choose_held_out(marked, self.settings.seed)
        rest = [
            entry._replace(marks=entry.marks.without(held[index])) if index in held else entry
            for index, entry in enumerate(marked)
        ]
        windows = [(marked[index], window) for index, window in held.items()]
        return [marked, rest] if held else [marked], windows

    def _has_background(self, marked: Sequence[Marked]) -> bool:
        for _, image, marks in marked:
            grid = Grid(image.shape, self.method.scale)
            labels = (marks.label_image(grid, tile) for tile in marks.tiles(grid, 512))
            if any(part.max() >= Label.BACKGROUND for part in labels):
                return True
        return False


def _annotation(example: Example) -> ObjectAnnotation:
    return cast(ObjectAnnotation, example.annotation)


def _has_objects(annotation: ObjectAnnotation) -> bool:
    return len(ImageLabels.of(annotation, 10).centres) > 0


def _require_objects(present: bool) -> None:
    if not present:
        raise BoostvizError("No object is marked. Paint or click a few, then train again.")
