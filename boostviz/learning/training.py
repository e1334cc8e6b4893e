"""A training run that can stop, resume, go further and go back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from boostviz.boosting.loop import Parts, Progress, Round, Steps, boost
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError
from boostviz.learning.cache import FeatureCache
from boostviz.learning.model import MAX_CHANNELS, Model
from boostviz.settings import MAX_ROUNDS, Settings
from boostviz.threads import parallel_map

_NEGLIGIBLE_SCORE = 0.005


@dataclass
class _Run:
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


class Training(ABC):
    """Iterate to train. Stop at any point, and iterate again to resume.

    The rounds that it yields learn from every label. Unless validation data is given, a twin run
    that leaves out part of the labels goes in step, and is scored on that part.
    """

    score_name: str
    # Whether the run and its twin each take a thread, rather than all threads in turn.
    side_by_side = False

    def __init__(
        self,
        examples: Sequence[Example],
        settings: Settings,
        validation: Sequence[Example] | None = None,
        cache: FeatureCache | None = None,
    ) -> None:
        self.examples, self.validation = list(examples), list(validation or ())
        self.settings, self.cache = settings, cache or FeatureCache()
        self.rounds: list[Round] = []
        self.planned = settings.rounds
        self._runs: list[_Run] = []
        self._preparation: Steps[None] | None = None

    @abstractmethod
    def prepare(self) -> Steps[Sequence[Parts]]:
        """The parts of the run on every label and then, if one is needed, of its twin."""

    @abstractmethod
    def validate(self, rounds: Sequence[Round]) -> float | None:
        """The held-out score of `scored_rounds` so far; None on rounds that skip measuring."""

    @abstractmethod
    def snapshot(self) -> Model:
        """The rounds so far, with a provisional read-out. Instant, and safe on any thread."""

    @abstractmethod
    def finish(self, rounds: int | None = None) -> Model:
        """The model with its read-out, and unless given its rounds, tuned on held-out data."""

    @property
    def channels(self) -> int:
        return self.examples[0].image.channels

    @property
    def scored_rounds(self) -> list[Round]:
        """The rounds that held-out ground may judge: the twin's, if there is one."""
        return self._runs[-1].rounds[: len(self.rounds)]

    def __iter__(self) -> Iterator[Progress | Round]:
        while not self._runs:
            preparation, self._preparation = self._preparation or self._start(), None
            if progress := next(preparation, None):
                self._preparation = preparation
                yield progress
        while len(self.rounds) < self.planned:
            behind = [run for run in self._runs if len(run.rounds) == len(self.rounds)]
            events = parallel_map(_Run.advance, behind if self.side_by_side else behind[:1])
            if not behind:
                score = self.validate(self._runs[-1].rounds)
                self.rounds.append(replace(self._runs[0].rounds[-1], validation=score))
                yield self.rounds[-1]
            elif isinstance(events[0], Progress):
                yield events[0]

    def run(self) -> Model:
        """Train to the end and return the finished model."""
        for _ in self:
            pass
        return self.finish()

    def extend(self, rounds: int) -> None:
        """Plan this many rounds beyond those that are done."""
        self.planned = min(MAX_ROUNDS, len(self.rounds) + rounds)

    def rewind(self, rounds: int) -> None:
        """Forget all but the first rounds, so that iterating continues from there."""
        self.rounds = self.rounds[:rounds]
        self._runs = [_Run(run.parts, run.seed, run.rounds[:rounds]) for run in self._runs]

    def best_round(self, noise: float) -> int:
        """The first round that is surely as good as the last, or else the last.

        More rounds seldom do harm, so only a score that `noise` cannot explain cuts them short.
        """
        scores = {r.number: r.validation for r in self.rounds if r.validation is not None}
        if not scores:
            return len(self.rounds)
        needed = max(*scores.values(), scores[max(scores)] + noise) - _NEGLIGIBLE_SCORE
        return next((n for n, score in scores.items() if score >= needed), len(self.rounds))

    def require_rounds(self) -> None:
        if not self.rounds:
            raise BoostvizError("No round has finished yet. Train for at least one round.")

    def _start(self) -> Steps[None]:
        if not self.examples:
            raise BoostvizError("There is nothing to train on. Open an image and mark it first.")
        self._match_channels()
        parts = yield from self.prepare()
        self._runs = [_Run(part, self.settings.seed) for part in parts]

    def _match_channels(self) -> None:
        everything = (*self.examples, *self.validation)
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
                    f"{image}: it has {image.channels} channel(s) but {widest} has "
                    f"{widest.channels}. Train on images of one kind."
                )
            return example if image is example.image else replace(example, image=image)

        self.examples = list(map(matched, self.examples))
        self.validation = list(map(matched, self.validation))
