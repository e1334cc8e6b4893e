"""Settings of the object presets."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from boostviz.settings import MAX_THICKNESS, Settings, TreeSettings

Goal = Literal["tracking", "counting", "cueing"]
Rejection = Literal["early", "late", "rare"]

MIN_SIZE, MAX_SIZE = 3.0, 2_000.0


class ObjectSettings(Settings):
    """The settings that every object preset has. Subclass it for a learner of your own."""

    task = "objects"

    size: float | None = Field(
        None,
        ge=MIN_SIZE,
        le=MAX_SIZE,
        description="The object's length in pixels. Estimated from the marks if not given.",
    )
    thickness: float | None = Field(
        None,
        ge=1,
        le=MAX_THICKNESS,
        description="How many planes of a volume an object spans. Measured if not given.",
    )
    goal: Goal = Field(
        "tracking",
        description="What the points are tuned for: one accurate point per object (tracking), "
        "the right total (counting), or any point on each object (cueing).",
    )
    confusers: Literal["negative", "ignore"] = Field(
        "negative",
        description="Learn confusers as weighty negatives, or leave them out of training and "
        "scoring.",
    )
    outlines: bool = Field(
        True, description="Learn outlines too, if the marks give those of five objects or more."
    )
    class_name: str = Field("object", max_length=200, description="What the objects are called.")
    class_sizes: dict[str, Annotated[float, Field(ge=MIN_SIZE, le=MAX_SIZE)]] = Field(
        {}, description="The length in pixels of some classes' objects, each as NAME=PIXELS."
    )
    merge_classes: bool = Field(False, description="Learn all the marked classes as one.")

    @field_validator("class_sizes", mode="before")
    @classmethod
    def _from_options(cls, given: object) -> object:
        if isinstance(given, list | tuple):
            return dict(str(option).rpartition("=")[::2] for option in given)
        return given

    def for_finder(self, is_lenient: bool) -> Self:
        """For a finder whose peaks are judged again by class. A lenient one should miss nothing."""
        return self


class ObjectTreeSettings(ObjectSettings, TreeSettings):
    """The `default` and `fast` object presets."""

    working_size: float = Field(
        28,
        ge=8,
        le=32,
        description="Images are shrunk until objects are at most this many pixels long.",
    )
    smallest: float | None = Field(
        None,
        ge=MIN_SIZE,
        le=MAX_SIZE,
        description="The length of the smallest objects to look for. By default the marks tell.",
    )
    largest: float | None = Field(
        None,
        ge=MIN_SIZE,
        le=MAX_SIZE,
        description="The length of the largest objects to look for. By default the marks tell.",
    )
    rejection: Rejection = Field(
        "early",
        description="How soon detection gives up a pixel that looks like background: early, late "
        "(a fifth slower, and finds a few more faint objects), or rare (slower still, and keeps "
        "even the weakest peaks). A model of several classes chooses for itself.",
    )
    random_views: bool = Field(
        False,
        description="With over 600 marked objects, learn from images that are a little resized "
        "and recoloured at random. It helps on stained tissue, and is always done for several "
        "classes or sizes.",
    )
    extra_channels: tuple[str, ...] = Field(
        (), max_length=32, description="Names of channels added with `register_channel`."
    )

    def for_finder(self, is_lenient: bool) -> Self:
        return self.changed(rejection="rare" if is_lenient else "late", random_views=True)
