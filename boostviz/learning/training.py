"""A training run that can stop, resume, go further and go back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from boostviz.boosting.loop import Parts, Progress, Round, Steps, boost
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError, plural
from boostviz.learning.brightness import Brightness
from boostviz.learning.cache import FeatureCache
from boostviz.learning.channel_choice import ChannelChoice
from boostviz.learning.likeness import TrainingLooks
from boostviz.learning.method import Method, Readout
from boostviz.learning.model import MAX_CHANNELS, HeldOut, Model, latest_readout
from boostviz.learning.rescaling import rescaled, usual_pixel_size
from boostviz.learning.scene import Scorer
from boostviz.settings import MAX_ROUNDS, Settings
from boostviz.threads import parallel_map
from boostviz.volumes.thickness import Thickness

Trained = TypeVar("Trained", bound=Model)

_NEGLIGIBLE_SCORE = 0.005


@dataclass
class Loop:
    """One run of the boosting loop, taken a step at a time."""

    parts: Parts
    seed: int
    rounds: list[Round] = field(default_factory=list)
    events: Iterator[Progress | Round] | None = None

    def advance(self) -> Progress | Round:
        # An error ends a generator, so it is put back only after a step that worked.
        events, self.events = self.events or boost(self.parts, self.seed, self.rounds), None
        event = next(events)
        self.events = events
        if isinstance(event, Round):
            self.rounds.append(event)
        return event

    def rewound(self, rounds: int) -> "Loop":
        return Loop(self.parts, self.seed, self.rounds[:rounds])


class Training(ABC, Generic[Trained]):
    """A training run. Iterate over it to train; stop at any point, and iterate again to resume.

    It yields each finished `Round`, and `Progress` in between. `finish` then gives the model.
    The rounds learn from every label. Unless validation data is given, a validation run that
    leaves out part of the labels goes in step, and is scored on that part.
    """

    model_type: type[Trained]
    method: Method  # this and the scorer are set by `prepare`
    scorer: Scorer
    thickness: Thickness | None = None  # set by `in_volumes`

    def __init__(
        self,
        method_type: type[Method],
        examples: Sequence[Example],
        settings: Settings,
        validation: Sequence[Example] | None = None,
        cache: FeatureCache | None = None,
    ) -> None:
        self.method_type, self.score_name = method_type, method_type.score_name
        self.given = list(examples), list(validation or ())
        # Once it has started, these are at the model's brightness and pixel size.
        self.examples, self.validation = self.given
        self.settings, self.cache = settings, cache or FeatureCache()
        self.rounds: list[Round] = []
        self.earlier: list[Round] = []  # of a model that this run goes on from
        self.planned = settings.rounds
        self._loops: list[Loop] = []
        self._preparation: Steps[None] | None = None

    @abstractmethod
    def prepare(self) -> Steps[Sequence[Parts]]:
        """Read the labels, and return the loop's parts for the main and any validation run."""

    @abstractmethod
    def assess(self, rounds: int, thorough: bool) -> tuple[Readout, HeldOut | None]:
        """The read-out that suits the first rounds, and their accuracy if any labels are held out.

        Training asks often and wants a quick answer; `finish` asks once for a `thorough` one.
        """

    @abstractmethod
    def rounds_to_keep(self) -> int:
        """How many rounds `finish` keeps unless it is told."""

    def in_volumes(self, examples: list[Example]) -> list[Example]:
        """A chance to measure the objects' `thickness`, and to carry marks to the planes nearby."""
        return examples

    @property
    def channels(self) -> int:
        return self.examples[0].image.channels

    def learned_rounds(self, count: int) -> list[Round]:
        """The first rounds of the run on every label."""
        return self._loops[0].rounds[:count]

    def scored_rounds(self, count: int) -> list[Round]:
        """The first rounds that held-out labels may judge: the validation run's, if any."""
        return self._loops[-1].rounds[:count]

    def __iter__(self) -> Iterator[Progress | Round]:
        while not self._loops:
            preparation, self._preparation = self._preparation or self._start(), None
            if progress := next(preparation, None):
                self._preparation = preparation
                yield progress
        while len(self.rounds) < self.planned:
            behind = [run for run in self._loops if len(run.rounds) == len(self.rounds)]
            events = parallel_map(Loop.advance, behind if self.method.side_by_side else behind[:1])
            if not behind:
                self.rounds.append(self._assessed(self._loops[0].rounds[-1]))
                yield self.rounds[-1]
            elif isinstance(events[0], Progress):
                yield events[0]

    def run(self) -> Trained:
        """Train to the end and return the finished model."""
        for _ in self:
            pass
        return self.finish()

    def snapshot(self) -> Trained:
        """The model so far, with a provisional threshold. It is instant, and safe on any thread."""
        rounds = self._finished_rounds()
        return self.build(rounds, latest_readout(self.method, rounds))

    def finish(self, rounds: int | None = None) -> Trained:
        """The model with its threshold tuned, and with its best number of rounds unless given."""
        kept = self._finished_rounds()[: self.rounds_to_keep() if rounds is None else rounds]
        readout, held_out = self.assess(len(kept), thorough=True)
        return self.build(kept, readout, held_out=held_out)

    def build(self, rounds: Sequence[Round], readout: Readout, **more: Any) -> Trained:
        """The model of these rounds. `more` holds further fields of `model_type`."""
        return self.model_type(
            settings=self.settings,
            method=self.method,
            channels=self.channels,
            channel_choice=self._channel_choice,
            brightness=self._brightness,
            pixel_size=self._pixel_size,
            looks=self._looks,
            pages_as_channels=any(example.image.pages_as_channels for example in self.given[0]),
            thickness=self.thickness,
            is_continued=bool(self.earlier),
            scorer=self.scorer,
            rounds=tuple(rounds),
            **dict(readout),
            **more,
        )

    def extend(self, rounds: int) -> None:
        """Plan this many rounds beyond those that are done."""
        self.planned = min(MAX_ROUNDS, len(self.rounds) + rounds)

    def rewind(self, rounds: int) -> None:
        """Forget all but the first rounds, so that iterating continues from there."""
        self.rounds = self.rounds[:rounds]
        self._loops = [run.rewound(rounds) for run in self._loops]

    def best_round(self, noise: float) -> int:
        """The first round with the best held-out score, if that is clearly above the last round's.

        More rounds seldom do harm, so all are kept unless the gain exceeds `noise`.
        """
        scores = {r.number: r.validation for r in self.rounds if r.validation is not None}
        if not scores:
            return len(self.rounds)
        needed = max(*scores.values(), scores[max(scores)] + noise) - _NEGLIGIBLE_SCORE
        return next((n for n, score in scores.items() if score >= needed), len(self.rounds))

    def _finished_rounds(self) -> tuple[Round, ...]:
        if not self.rounds:
            raise BoostvizError("No round has finished yet. Train for at least one round.")
        return tuple(self.rounds)

    def _assessed(self, entry: Round) -> Round:
        if entry.number != self.planned and not self.method.assesses_at(entry.number):
            return entry
        readout, held_out = self.assess(entry.number, thorough=False)
        return replace(entry, readout=readout, validation=held_out.score if held_out else None)

    def _start(self) -> Steps[None]:
        if not self.examples:
            raise BoostvizError("There is nothing to train on. Open an image and mark it first.")
        self._match_images()
        parts = yield from self.prepare()
        self.rounds = list(self.earlier)
        self._loops = [Loop(part, self.settings.seed, list(self.earlier)) for part in parts]

    def _match_images(self) -> None:
        """Give every image the same channels, brightness and pixel size, for any learner."""
        examples, validation = self.given
        self._channel_choice = choice = ChannelChoice.for_examples(examples, self.settings.channels)
        if choice:
            examples, validation = (
                [replace(example, image=choice.apply(example.image)) for example in part]
                for part in self.given
            )
        self._brightness = Brightness.of(examples)
        examples, validation = self.in_volumes(examples), self.in_volumes(validation)
        self._pixel_size = usual_pixel_size([example.image for example in examples])
        everything = (*examples, *validation)
        widest = max((example.image for example in everything), key=lambda image: image.channels)
        if widest.channels > MAX_CHANNELS:
            raise BoostvizError(
                f"{widest}: {widest.channels} channels is over the limit of {MAX_CHANNELS}. "
                "Keep only the bands that matter."
            )

        def matched(example: Example) -> Example:
            image = example.image.with_channels(widest.channels)
            if image.channels != widest.channels:
                raise BoostvizError(
                    f"{image}: it has {plural(image.channels, 'channel')} but {widest} has "
                    f"{widest.channels}. Train on images of one kind."
                )
            image = self._brightness.apply(image, self.settings.brightness)
            image = self.thickness.blended(image) if self.thickness else image
            return rescaled(replace(example, image=image), self._pixel_size)

        self.examples = list(map(matched, examples))
        self.validation = list(map(matched, validation))
        self._looks = TrainingLooks.of([example.image for example in self.examples])
