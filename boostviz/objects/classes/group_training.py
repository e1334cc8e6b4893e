"""Training one group of classes: its finder and its naming trees go in step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from boostviz.boosting.loop import Progress, Round, Steps
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import class_key, with_class_names
from boostviz.data.dataset import Example
from boostviz.learning.model import HeldOut, latest_readout
from boostviz.learning.rescaling import rescaled
from boostviz.learning.training import Loop
from boostviz.objects.classes.centres import classes_at
from boostviz.objects.classes.group import WEAKEST_LENIENT_PEAK, WEAKEST_PEAK, ClassGroup
from boostviz.objects.classes.grouping import annotation_of
from boostviz.objects.classes.method import NamingMethod, naming_scale
from boostviz.objects.classes.samples import UNNAMED, draw_samples
from boostviz.objects.classes.tuning import ClassTuner
from boostviz.objects.method import Marked
from boostviz.objects.model import ObjectModel
from boostviz.objects.training import ObjectTraining
from boostviz.threads import parallel_map

# A finder of this many rounds still errs on its training images as a later one will on others.
_MINING_ROUNDS = 30
# Among sparse objects the naming trees know best what is a false alarm. In a crowd it is a second
# peak on an object or a peak between two, of which the finder knows more.
_TRUST_IN_LENIENT = 0.25


class GroupTraining:
    """`sizes` has the group's classes, and `given` the training and validation examples with the
    marks of every class."""

    def __init__(
        self,
        finder: ObjectTraining,
        sizes: Mapping[str, float],
        given: tuple[list[Example], list[Example]],
        is_lenient: bool,
    ) -> None:
        self._weakest = WEAKEST_LENIENT_PEAK if is_lenient else WEAKEST_PEAK
        self._trust = _TRUST_IN_LENIENT if is_lenient else 1.0
        self.finder, self._sizes, self._given = finder, sizes, given
        self.is_size_rough = False
        self._methods: list[NamingMethod] = []
        self._loops: list[list[Loop]] = []  # for each class, the main and any validation run
        self._rounds: list[list[Round]] = []  # for each class, with their read-outs
        self._tuner: ClassTuner | None = None
        self._votings: dict[int, float] = {}  # by the round that chose it

    def prepare(self) -> Steps[None]:
        finder = self.finder
        yield from self._advance_finder(1)
        validator, settings = finder.validator, finder.settings
        if len(self._sizes) == 1 and not validator:
            return
        miner, (taught, judged) = None, map(self._as_learned, self._given)
        if validator:
            early = min(_MINING_ROUNDS, settings.rounds)
            yield from self._advance_finder(early)
            miner = replace(finder.snapshot().prefix(early), outliner=None, rivals_stay=True)
            miner = miner.with_readout(threshold=2 * self._weakest)
            known = judged or taught
            entries = {entry.example: entry for entry, _ in validator.windows}
            held = {index: self._labels(entry, known[index]) for index, entry in entries.items()}
            self._tuner = ClassTuner(validator, held, finder.cache)
        scale, locator = naming_scale(finder.method.size), finder.method.locators[0]
        methods = [
            NamingMethod(settings.changed(class_name=name, size=size), scale, locator)
            for name, size in self._sizes.items()
        ]
        self._scorer = methods[0].scorer(finder.channels)
        labels = [self._labels(e, taught[e.example]) for e in finder.marked]
        samples = yield from draw_samples(
            finder.marked, labels, miner, self._scorer, scale, settings.seed
        )
        runs = [samples]
        if validator and not finder.validation:
            runs.append(samples.without(validator.windows))
        loops = []
        for number, method in enumerate(methods):
            _, parts = yield from method.prepare([(run, number) for run in runs], finder.cache)
            loops.append([Loop(part, settings.seed + number) for part in parts])
        self._methods, self._loops, self._rounds = methods, loops, [[] for _ in methods]

    def advance(self, number: int, is_last: bool) -> Steps[list[float | None]]:
        """Finish this round of every part. Returns the classes' held-out scores, if it has any."""
        yield from self._advance_finder(number)
        if not self._methods:
            return [self.finder.rounds[number - 1].validation]
        loops = [loop for runs in self._loops for loop in runs]
        while behind := [loop for loop in loops if len(loop.rounds) < number]:
            events = parallel_map(Loop.advance, behind)
            if isinstance(events[0], Progress):
                yield events[0]
        entries = [runs[0].rounds[number - 1] for runs in self._loops]
        if is_last or self._methods[0].assesses_at(number):
            finder = self.finder.snapshot().prefix(number)
            self._votings[number], thresholds, held_out = self._tune(finder)
            entries = [
                replace(e, readout=method.readout_at(t), validation=own.score if own else None)
                for e, method, t, own in zip(
                    entries, self._methods, thresholds, held_out, strict=True
                )
            ]
        pairs = zip(self._rounds, entries, strict=True)
        self._rounds = [[*earlier[: number - 1], entry] for earlier, entry in pairs]
        return [entry.validation for entry in entries]

    def rewind(self, rounds: int) -> None:
        self.finder.rewind(rounds)
        self._loops = [[loop.rewound(rounds) for loop in runs] for runs in self._loops]
        self._votings = {n: voting for n, voting in self._votings.items() if n <= rounds}

    def snapshot(self, rounds: int) -> ClassGroup:
        finder = self.finder.snapshot().prefix(rounds)
        kept = [own[:rounds] for own in self._rounds]
        thresholds = [
            latest_readout(*pair).threshold for pair in zip(self._methods, kept, strict=True)
        ]
        votings = dict(self._votings)
        voting = votings.get(max((n for n in votings if n <= rounds), default=0), 0.0)
        return self._build(finder, kept, voting, thresholds, [None] * len(kept))

    def finish(self, rounds: int) -> ClassGroup:
        finder = self.finder.finish(rounds)
        if not self._methods:
            return ClassGroup(finder, is_size_rough=self.is_size_rough)
        return self._build(finder, [own[:rounds] for own in self._rounds], *self._tune(finder))

    def _advance_finder(self, rounds: int) -> Steps[None]:
        self.finder.planned = max(self.finder.planned, rounds)
        events = iter(self.finder)
        while len(self.finder.rounds) < rounds:
            event = next(events)
            if isinstance(event, Progress):
                yield event
            elif event.number < rounds:
                yield Progress("Finding objects to name", event.number / rounds)

    def _tune(self, finder: ObjectModel) -> tuple[float, list[float], list[HeldOut | None]]:
        count, classes = len(finder.rounds), len(self._methods)
        if not self._tuner:
            return 0.0, [finder.threshold] * classes, [None] * classes
        scored = [runs[-1].rounds[:count] for runs in self._loops]
        judged = self._build(finder, scored, 0.0, [0.0] * classes, [None] * classes)
        return self._tuner.tune(judged, self.finder.scored_rounds(count), finder.locator)

    def _build(
        self,
        finder: ObjectModel,
        rounds: Sequence[Sequence[Round]],
        voting: float,
        thresholds: Sequence[float],
        held_out: Sequence[HeldOut | None],
    ) -> ClassGroup:
        namers = tuple(
            replace(
                finder,
                settings=method.settings,
                method=method,
                scorer=self._scorer,
                rounds=tuple(own),
                threshold=threshold,
                held_out=accuracy,
                outliner=None,
                mark_confidences=(),
            )
            for method, own, threshold, accuracy in zip(
                self._methods, rounds, thresholds, held_out, strict=True
            )
        )
        tuned = (True, voting, self._weakest, self._trust) if self._tuner else ()
        return replace(ClassGroup(finder, namers, *tuned), is_size_rough=self.is_size_rough)

    def _as_learned(self, examples: list[Example]) -> list[ObjectAnnotation]:
        """Their marks in the planes and the pixels that the finder has its own in."""
        pixel_size = self.finder.snapshot().pixel_size
        return [annotation_of(rescaled(e, pixel_size)) for e in self.finder.in_volumes(examples)]

    def _labels(self, entry: Marked, annotation: ObjectAnnotation) -> np.ndarray:
        """The number of the class of each centre that the finder took from the marks."""
        numbers = {class_key(name): number for number, name in enumerate(self._sizes)}
        own = with_class_names(
            annotation, lambda n: n if not n or class_key(n) in numbers else None
        )
        classes = classes_at(own, entry.marks.centres)
        return np.array([numbers.get(class_key(name), UNNAMED) for name in classes], int)
