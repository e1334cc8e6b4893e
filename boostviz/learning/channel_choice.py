"""The channels that a model learns from, and how to find them in another image."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from boostviz.data.dataset import Example
from boostviz.data.image import Image
from boostviz.data.image.channel_tags import numbered_name
from boostviz.errors import BoostvizError
from boostviz.learning.nuclear_stain import NUCLEI, nuclear_channel


class ChannelChoice(BaseModel):
    """Some channels of the training images."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    among: tuple[str, ...]  # the names of all their channels
    places: tuple[int, ...]  # of the chosen ones
    named: bool  # whether the files gave those names
    # In place of those: the one channel to take from any image, by name, by number or as `NUCLEI`.
    sought: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.places or not set(self.places) <= set(range(len(self.among))):
            raise ValueError("the choice of channels is out of range")
        return self

    @classmethod
    def of(cls, image: Image, wanted: Sequence[str]) -> Self | None:
        """From names, or numbers that count from 1. None if nothing is asked for."""
        if not wanted:
            return None
        if [name.casefold() for name in wanted] == [NUCLEI]:
            return cls.seeking(NUCLEI)
        places = sorted({_place_of(image, name) for name in wanted})
        return cls(among=image.channel_names, places=tuple(places), named=_is_named(image))

    @classmethod
    def for_examples(cls, examples: Sequence[Example], wanted: Sequence[str]) -> Self | None:
        """Among the channels of the image that has most."""
        return cls.of(max((e.image for e in examples), key=lambda image: image.channels), wanted)

    @classmethod
    def seeking(cls, channel: str) -> Self:
        return cls(among=(channel,), places=(0,), named=False, sought=channel)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.among[place] for place in self.places)

    def apply(self, image: Image) -> Image:
        """The image with only these channels.

        They are found by name, in any order. Where names are lacking they are found by place.
        """
        if self.sought == NUCLEI:
            return nuclear_channel(image)
        if self.sought:
            if image.channel_names == self.among:  # it has been picked already
                return image
            return image.only_channels([_place_of(image, self.sought)], self.among)
        image = image.with_channels(len(self.among))
        own = [name.casefold() for name in image.channel_names]
        if all(name.casefold() in own for name in self.names):
            return image.only_channels([own.index(name.casefold()) for name in self.names])
        if len(own) == len(self.among) and not (self.named and _is_named(image)):
            return image.only_channels(self.places, self.names)
        if len(own) == len(self.places) == 1 and not _is_named(image):
            return image  # the one channel, saved by itself
        raise BoostvizError(
            f"{image}: its channels are {', '.join(image.channel_names)}, and the model learns "
            f"from {', '.join(self.names)}. Name its channels alike, or train on images like it."
        )


def _is_named(image: Image) -> bool:
    return any(tag.name for tag in image.tags)


def _place_of(image: Image, wanted: str) -> int:
    numbers = {form: k for k in range(image.channels) for form in (str(k + 1), numbered_name(k))}
    places = numbers | {name.casefold(): place for place, name in enumerate(image.channel_names)}
    if wanted.casefold() not in places:
        raise BoostvizError(
            f"{image}: has no channel {wanted!r}. Choose among {', '.join(image.channel_names)}, "
            "by name or by number."
        )
    return places[wanted.casefold()]
