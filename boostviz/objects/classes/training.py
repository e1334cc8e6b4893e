"""Training a model of several classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from boostviz.boosting.loop import Progress, Round, Steps
from boostviz.data.annotations.classes import (
    check_class_limits,
    marked_classes,
    merged_classes,
    of_classes,
)
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError
from boostviz.learning.cache import FeatureCache
from boostviz.learning.channel_choice import ChannelChoice
from boostviz.learning.method import Method
from boostviz.learning.rescaling import rescaled, usual_pixel_size, zoom_to
from boostviz.objects.classes.group_training import GroupTraining
from boostviz.objects.classes.grouping import WIDEST_GROUP, annotation_of, finder_marks, is_sparse
from boostviz.objects.classes.model import ClassModel
from boostviz.objects.classes.sizes import class_sizes, group_by_size, size_set_for
from boostviz.objects.settings import ObjectSettings
from boostviz.objects.training import ObjectTraining


def start_object_training(
    method_type: type[Method],
    examples: Sequence[Example],
    settings: ObjectSettings,
    validation: Sequence[Example] | None = None,
    cache: FeatureCache | None = None,
) -> ObjectTraining:
    """A run that learns every class that the marks name."""
    names = [] if settings.merge_classes else marked_classes(map(annotation_of, examples))
    if len(named := list(filter(None, names))) > 1:
        check_class_limits(named, "The marks")
        return ClassTraining(named, method_type, examples, settings, validation, cache)
    examples, validation = (list(map(as_one_class, part)) for part in (examples, validation or ()))
    if named and named == names:
        settings = settings.changed(size=size_set_for(named[0], settings) or settings.size)
        if settings.class_name == "object" and not named[0].isdecimal():
            settings = settings.changed(class_name=named[0][:200])
    return ObjectTraining(method_type, examples, settings, validation, cache)


def as_one_class(example: Example) -> Example:
    marks = merged_classes(annotation_of(example))
    return example if marks is example.annotation else replace(example, annotation=marks)


class ClassTraining(ObjectTraining):
    """Each of its rounds adds one to every finder, and one to every class's naming trees.

    It yields the first finder's rounds, with the mean of the classes' held-out scores.
    """

    def __init__(
        self,
        names: Sequence[str],
        method_type: type[Method],
        examples: Sequence[Example],
        settings: ObjectSettings,
        validation: Sequence[Example] | None,
        cache: FeatureCache | None,
    ) -> None:
        super().__init__(method_type, examples, settings, validation, cache)
        self._names = names
        self._groups: list[GroupTraining] = []
        self._work: Iterator[Progress | Round] | None = None

    def __iter__(self) -> Iterator[Progress | Round]:
        while not self._groups or len(self.rounds) < self.planned:
            # An error ends a generator, so it is put back only after a step that worked.
            work, self._work = self._work or self._next_round(), None
            event = next(work)
            if isinstance(event, Round):
                self.rounds.append(event)
            else:
                self._work = work
            yield event
        for group in self._groups:
            yield from group.finder.outlining()

    def snapshot(self) -> ClassModel:
        count = len(self._finished_rounds())
        return ClassModel.of([group.snapshot(count) for group in self._groups], self.settings)

    def finish(self, rounds: int | None = None) -> ClassModel:
        count = len(self._finished_rounds()[:rounds])
        return ClassModel.of([group.finish(count) for group in self._groups], self.settings)

    def rewind(self, rounds: int) -> None:
        if self._groups:
            self.rounds, self._work = self.rounds[:rounds], None
            for group in self._groups:
                group.rewind(len(self.rounds))

    def _next_round(self) -> Iterator[Progress | Round]:
        self._groups = self._groups or (yield from self._prepare_groups())
        number, scores = len(self.rounds) + 1, []
        for group in self._groups:
            group.finder.planned = self.planned
            scores.append((yield from group.advance(number, number == self.planned)))
        known = [[score for score in own if score is not None] for own in scores]
        judged = (
            own for own, group in zip(known, self._groups, strict=True) if group.finder.validator
        )
        validation = float(np.mean(sum(known, []))) if any(known) and all(judged) else None
        yield replace(self._groups[0].finder.rounds[number - 1], validation=validation)

    def _prepare_groups(self) -> Steps[list[GroupTraining]]:
        pixel_size = usual_pixel_size([example.image for example in self.given[0]])
        choice = ChannelChoice.for_examples(self.given[0], self.settings.channels)
        examples = [replace(e, image=choice.apply(e.image)) if choice else e for e in self.given[0]]
        # Sizes are in the pixels that the model learns from, and marks go on in their own.
        examples = [rescaled(example, pixel_size) for example in examples]
        marks = {}
        for index, name in enumerate(self._names):
            yield Progress("Reading the classes", index / len(self._names))
            marks[name] = [
                replace(example, annotation=of_classes(annotation_of(example), [name]))
                for example in examples
            ]
        sizes, rough = class_sizes(marks, self.settings)
        if not sizes:
            raise BoostvizError(
                "The classes' sizes cannot be told, as the image is flat round their marks. Set "
                "the lengths in pixels (--size, or --class-sizes NAME=PIXELS, on the command line)."
            )
        groups = []
        for index, names in enumerate(group_by_size(sizes, WIDEST_GROUP)):
            # Objects that were given no class teach the first finder, but no name.
            groups.append(self._group([*names, ""] if index == 0 else names, sizes, pixel_size))
            groups[-1].is_size_rough = rough.issuperset(names)
            yield from groups[-1].prepare()
        return groups

    def _group(
        self, names: Sequence[str], sizes: dict[str, float], pixel_size: float | None
    ) -> GroupTraining:
        def own(example: Example) -> Example:
            zoom = zoom_to(pixel_size, example.image)
            here = {name: size / zoom for name, size in sizes.items()}
            return replace(example, annotation=finder_marks(annotation_of(example), names, here))

        named = list(filter(None, names))
        size = round(float(np.exp(np.mean(np.log([sizes[name] for name in named])))), 1)
        settings = self.settings.changed(
            size=size, class_sizes={}, class_name=", ".join(named)[:200]
        )
        examples, validation = (list(map(own, part)) for part in self.given)
        is_lenient = is_sparse([*examples, *validation], size)
        settings = settings.for_finder(is_lenient)
        finder = ObjectTraining(self.method_type, examples, settings, validation, self.cache)
        return GroupTraining(finder, {name: sizes[name] for name in named}, self.given, is_lenient)
