"""Settings that every preset has. The dock's form, the options and the docs follow the fields."""

from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from boostviz.errors import BoostvizError

Task = Literal["objects", "boundaries"]
BrightnessRule = Literal["auto", "shared", "own"]

MAX_ROUNDS = 10_000
MAX_THICKNESS = 500  # of an object, in the planes of a volume


class Settings(BaseModel):
    """The settings of one training run, as `preset` gives them. `changed` makes an altered copy."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
    )

    task: ClassVar[Task]

    preset: str = Field("default", description="The preset that these settings start from.")
    rounds: int = Field(300, ge=1, le=MAX_ROUNDS, description="The most rounds of boosting.")
    seed: int = Field(0, ge=0, le=2**31 - 1, description="The same seed gives the same model.")
    brightness: BrightnessRule = Field(
        "auto",
        description="What sets an image's black and white: the training images (shared), the "
        "image itself (own), or the training images if all are of one kind (auto).",
    )
    channels: tuple[str, ...] = Field(
        (),
        max_length=256,
        description="The channels to learn from, by name or by number from 1. None means all.",
    )

    def changed(self, **changes: object) -> Self:
        """A checked copy with some fields replaced."""
        try:
            return self.model_validate({**dict(self), **changes})
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            raise BoostvizError(
                f"Setting {name}={problem['input']!r} does not suit preset {self.preset}: "
                f"{problem['msg']}."
            ) from None


class TreeSettings(Settings):
    """Settings of the presets whose weak learner is a histogram tree."""

    depth: int = Field(5, ge=1, le=8, description="Levels of questions in each tree.")
    learning_rate: float = Field(
        0.1, gt=0, le=1, description="The share of each round's full step that is taken."
    )
    draws: int = Field(
        8_000, ge=100, le=5_000_000, description="Points that filtering draws for each round."
    )
    features_per_tree: int = Field(
        160, ge=1, le=10_000, description="Features, picked at random, that a tree may ask about."
    )
