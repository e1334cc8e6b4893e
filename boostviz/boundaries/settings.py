"""Settings of the boundary presets."""

from pydantic import Field

from boostviz.settings import Settings, TreeSettings

MAX_FIRST_STAGE_ROUNDS = 1_000


class BoundarySettings(Settings):
    """The settings that every boundary preset has. Subclass it for a learner of your own."""

    task = "boundaries"


class RidgeSettings(BoundarySettings, TreeSettings):
    """The `default` and `fast` boundary presets, which score only ridge pixels."""

    first_stage_rounds: int = Field(
        150,
        ge=0,
        le=MAX_FIRST_STAGE_ROUNDS,
        description="Rounds of a first model whose boundaries the shown rounds can read. It is "
        "left out at 0, and with less than about eight fully marked photographs.",
    )
    points: int = Field(
        1_500_000,
        ge=1_000,
        le=10_000_000,
        description="The most ridge pixels kept for training. Each needs about 1 kB of memory.",
    )


DEFAULT = RidgeSettings.model_validate(
    {"rounds": 600, "learning_rate": 0.04, "draws": 30_000, "features_per_tree": 70}
)
FAST = DEFAULT.changed(
    preset="fast",
    rounds=120,
    learning_rate=0.16,
    draws=60_000,
    features_per_tree=160,
    first_stage_rounds=0,
)
