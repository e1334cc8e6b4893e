"""What object and boundary models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.losses import Loss
from boostviz.data.image import Image, as_image
from boostviz.data.image.volume import StackKind, Volume, gather_volumes
from boostviz.data.image_files import load_image, load_planes
from boostviz.errors import BoostvizError, plural
from boostviz.features.resample import Grid
from boostviz.learning.brightness import Brightness
from boostviz.learning.channel_choice import ChannelChoice
from boostviz.learning.explainer import Explainer
from boostviz.learning.likeness import TrainingLooks
from boostviz.learning.method import Method, Readout
from boostviz.learning.model_file import (
    Stored,
    require,
    stored_array,
    stored_number,
    write_model_file,
)
from boostviz.learning.rescaling import zoom_to
from boostviz.learning.scene import Scene, Scorer
from boostviz.settings import MAX_ROUNDS, BrightnessRule, Settings, Task
from boostviz.volumes.thickness import Thickness
from boostviz.window import Window

MAX_CHANNELS = 256


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Accuracy on labels that the scored rounds never learned from."""

    name: str  # of the score: "AP", "AROC" or "F"
    score: float
    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    false_per_image: np.ndarray | None = None

    def store(self) -> Stored:
        curves = {name: value for name, value in vars(self).items() if np.ndim(value)}
        floats = {name: np.asarray(value, float) for name, value in curves.items()}
        return {"name": self.name, "score": float(self.score), **floats}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        shape = (len(stored["thresholds"]),)
        names = stored.keys() - {"name", "score"}
        curves = {name: stored_array(stored[name], np.float64, shape) for name in names}
        return cls(str(stored["name"]), stored_number(stored["score"]), **curves)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model(ABC):
    """A trained detector, from `train` or `load_model`: an `ObjectModel` or a `BoundaryModel`.

    `threshold` is the confidence from which a result counts. `held_out` has its accuracy on labels
    that it did not learn from, or is None if there were too few. It never changes: methods such
    as `with_readout` return a new model.
    """

    settings: Settings
    method: Method
    channels: int  # of the images it learned from
    channel_choice: ChannelChoice | None = None  # if it learned from only some of theirs
    brightness: Brightness | None = None  # their scale; None if saved in format 1
    pixel_size: float | None = None  # metres, if they were calibrated
    looks: TrainingLooks | None = None  # None if saved before format 3
    pages_as_channels: bool = False  # whether their channels were stored as pages
    thickness: Thickness | None = None  # of the objects, if they were planes of volumes
    is_continued: bool = False  # whether its first rounds are another model's
    scorer: Scorer
    rounds: tuple[Round, ...]
    threshold: float
    held_out: HeldOut | None = None

    @property
    def task(self) -> Task:
        return self.settings.task

    @property
    def subject(self) -> str:
        """What its rounds decide, which sets how the inspector shows them."""
        return self.task

    @property
    def thresholds(self) -> dict[str, float]:
        """Each class's threshold, by its name. Boundaries have no classes."""
        return {}

    @property
    def class_names(self) -> list[str]:
        """The names of the classes that it finds."""
        return list(self.thresholds)

    @property
    def marks_found(self) -> tuple[int, int]:
        """How many of the marked objects it finds, and of how many; (0, 0) if that is unknown."""
        return 0, 0

    @property
    def loss(self) -> Loss:
        return self.method.loss

    @property
    def explainer(self) -> Explainer:
        return self.method.explainer(self.scorer)

    @property
    def readout(self) -> Readout:
        usual = self.method.readout
        return usual.model_validate({name: getattr(self, name) for name, _ in usual})

    @abstractmethod
    def targets(self, scene: Scene, annotation: Any) -> tuple[np.ndarray, np.ndarray]:
        """Float32 (h, w) weights of each pixel as a positive and as a negative."""

    @abstractmethod
    def detect(
        self, image: Any, *, threshold: float | None = None, window: Window | None = None
    ) -> Any:
        """The result for an image, or exactly the part of it that lies in `window`."""

    def confidence(self, scene: Scene, margins: np.ndarray) -> np.ndarray:
        """Float32 (h, w), from 0 to 1."""
        return self.method.confidence(scene, margins)

    def margins(self, scene: Scene, rounds: Sequence[Round] | None = None) -> np.ndarray:
        """Float32 (h, w, bag), after the model's own rounds unless others are given."""
        rounds = self.rounds if rounds is None else rounds
        return np.float32(self.scorer.bias) + scene.respond(rounds)

    def grid(self, image: Image) -> Grid:
        """The working grid on which this model sees the image."""
        return Grid(image.shape, self.method.scale * zoom_to(self.pixel_size, image))

    def load_planes(self, path: str | Path, stack: StackKind | None = None) -> list[Image]:
        """A file's planes. They are joined as channels if the training images' were."""
        planes = load_planes(path, stack=stack)
        stored = len(self.channel_choice.among) if self.channel_choice else self.channels
        if self.pages_as_channels and planes[0].pixels.shape[2] < stored:
            return load_planes(path, pages_as_channels=True)
        return planes

    def as_image(self, source: Any) -> Image:
        """An `Image` from one, from an array, or from a file that is opened as in training."""
        if not isinstance(source, str | Path):
            return as_image(source)
        return load_image(source, pages_as_channels=len(self.load_planes(source)) == 1)

    def as_subject(self, source: Any) -> Image | Volume:
        """As `as_image`, but a volume, or a file that holds one, gives that `Volume`."""
        if isinstance(source, str | Path):
            first, *others = gather_volumes(self.load_planes(source))
            source = source if others else first
        return source if isinstance(source, Volume) else self.as_image(source)

    def takes(self, channels: int) -> bool:
        return channels == self.channels

    def matched(self, image: Image) -> Image:
        """The image with the channels and the brightness that the model expects, or an error."""
        image = self.channel_choice.apply(image) if self.channel_choice else image
        image = image.with_channels(self.channels)
        if not self.takes(image.channels):
            raise BoostvizError(
                f"{image}: it has {plural(image.channels, 'channel')} and the model learned from "
                f"{self.channels}. Train on images like this one."
            )
        image = self.brightness.apply(image, self.settings.brightness) if self.brightness else image
        return self.thickness.blended(image) if self.thickness else image

    def scene(self, image: Image, window: Window | None = None) -> Scene:
        """The features of a window, given in the image's own pixels."""
        image = self.matched(image)
        grid = self.grid(image)
        return self.scorer.scene(image, grid, grid.cover(window))

    def shares_scenes_with(self, other: "Model") -> bool:
        """Whether a scene that one has made serves the other, as within one training run."""
        return self.scorer is other.scorer and self.settings.brightness == other.settings.brightness

    def prefix(self, rounds: int) -> Self:
        """The model of only its first rounds, with the threshold that training chose back then."""
        if rounds < 0:
            raise BoostvizError(f"There is no round {rounds}. Choose 0 to {len(self.rounds)}.")
        if rounds >= len(self.rounds):
            return self
        kept = self.rounds[:rounds]
        return replace(self, rounds=kept, held_out=None, **dict(latest_readout(self.method, kept)))

    def with_readout(self, *, threshold: float | None = None) -> Self:
        """The same classifier with another threshold."""
        return self if threshold is None else replace(self, threshold=checked_threshold(threshold))

    def with_brightness(self, rule: BrightnessRule) -> Self:
        """The same classifier with another value of the setting `brightness`."""
        if rule == "shared" and not self.brightness:
            raise BoostvizError(
                "This model is too old to know its training images' brightness. Train it again."
            )
        return replace(self, settings=self.settings.changed(brightness=rule))

    def on_channel(self, channel: str | int) -> Self:
        """A model of one channel, reading the one of this name, or of this number from 1."""
        if self.channels != 1:
            raise BoostvizError(
                f"This model learned from {self.channels} channels, and needs them all. "
                "Choose a channel only for a model that learned from one."
            )
        return replace(self, channel_choice=ChannelChoice.seeking(str(channel)))

    def describe(self, round: Round) -> str:
        """One of its `rounds` in words."""
        return self.scorer.describe(round.weak)

    def save(self, path: str | Path) -> None:
        """Write the model as one file, such as `cars.boostviz`, which `load_model` opens."""
        write_model_file(path, self.store())

    def store(self) -> Stored:
        return {
            "task": self.task,
            "settings": self.settings.model_dump(mode="json"),
            "channels": self.channels,
            "channel_choice": self.channel_choice and self.channel_choice.model_dump(),
            "brightness": self.brightness and self.brightness.model_dump(),
            "pixel_size": self.pixel_size,
            "looks": self.looks and self.looks.model_dump(),
            "pages_as_channels": self.pages_as_channels,
            "thickness": self.thickness and self.thickness.model_dump(),
            "is_continued": self.is_continued,
            **self.readout.model_dump(),
            "held_out": self.held_out and self.held_out.store(),
            **store_rounds(self.scorer, self.rounds),
            "readouts": {str(r.number): r.readout.model_dump() for r in self.rounds if r.readout},
        }

    @classmethod
    def restore(cls, stored: Stored, method: Method) -> Self:
        """The model that `store` wrote, checked."""
        channels = int(stored_number(stored["channels"], 1, MAX_CHANNELS))
        scorer, weaks = method.restore(stored["scorer"], channels)
        rounds, checked = list(restore_rounds(stored, weaks)), method.readout.model_validate
        readouts = stored["readouts"]
        for index, entry in enumerate(rounds):
            if str(entry.number) in readouts:
                rounds[index] = replace(entry, readout=checked(readouts[str(entry.number)]))
        scale, pixel_size, looks = stored["brightness"], stored["pixel_size"], stored["looks"]
        choice, thickness = stored["channel_choice"], stored["thickness"]
        return cls(
            settings=method.settings,
            method=method,
            channels=channels,
            channel_choice=ChannelChoice.model_validate(choice) if choice else None,
            brightness=Brightness.model_validate(scale) if scale else None,
            pixel_size=stored_number(pixel_size, 0) if pixel_size else None,
            looks=TrainingLooks.model_validate(looks) if looks else None,
            pages_as_channels=bool(stored["pages_as_channels"]),
            thickness=Thickness.model_validate(thickness) if thickness else None,
            is_continued=bool(stored["is_continued"]),
            scorer=scorer,
            rounds=tuple(rounds),
            held_out=HeldOut.restore(stored["held_out"]) if stored["held_out"] else None,
            **dict(checked({name: stored[name] for name, _ in method.readout})),
        )

    def __getstate__(self) -> Stored:
        # Leaves cached predictors behind when Dask sends a model to a worker.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.settings.preset}, {len(self.rounds)} rounds>"


def checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise BoostvizError(f"The threshold is {threshold}. Give a confidence from 0 to 1.")
    return threshold


def latest_readout(method: Method, rounds: Sequence[Round]) -> Readout:
    """The read-out of the last of these rounds that chose one, or else the learner's usual one."""
    return next((entry.readout for entry in reversed(rounds) if entry.readout), method.readout)


def store_rounds(scorer: Scorer, rounds: Sequence[Round]) -> Stored:
    return {
        "scorer": scorer.store([entry.weak for entry in rounds]),
        "rounds": [[float(entry.step), float(entry.loss), entry.validation] for entry in rounds],
    }


def restore_rounds(stored: Stored, weaks: Sequence[Any]) -> tuple[Round, ...]:
    require(len(weaks) <= MAX_ROUNDS, "the number of rounds is out of range")
    records = zip(weaks, stored["rounds"], strict=True)
    return tuple(
        Round(number, weak, stored_number(step), float(loss), score and stored_number(score))
        for number, (weak, (step, loss, score)) in enumerate(records, 1)
    )
