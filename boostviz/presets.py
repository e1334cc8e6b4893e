"""The presets of each task."""

from boostviz.boundaries import settings as boundaries
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.errors import BoostvizError
from boostviz.objects.beamer.settings import BeamerSettings
from boostviz.objects.settings import ObjectTreeSettings
from boostviz.settings import Settings, Task

PRESETS: dict[Task, dict[str, Settings]] = {
    "objects": {
        "default": ObjectTreeSettings(
            rounds=400, depth=6, learning_rate=0.1, draws=25_000, features_per_tree=160
        ),
        "fast": ObjectTreeSettings(
            preset="fast",
            rounds=80,
            depth=5,
            learning_rate=0.2,
            draws=10_000,
            features_per_tree=100,
            working_size=22,
        ),
        "beamer": BeamerSettings(),
    },
    "boundaries": {
        "default": boundaries.DEFAULT,
        "fast": boundaries.FAST,
        "f3boost": F3Settings(),
    },
}
"""The settings that training can start from, by task and then by name."""


def preset(task: Task, name: str = "default", **changes: object) -> Settings:
    """The settings of a preset for "objects" or "boundaries". Keywords change its fields.

    ```python
    settings = boostviz.preset("objects", "fast", size=12, rounds=50)
    ```
    """
    if name not in PRESETS.get(task, {}):
        known = "; ".join(f"{', '.join(names)} for {job}" for job, names in PRESETS.items())
        raise BoostvizError(f"There is no preset {name!r} for {task}. Choose from {known}.")
    return PRESETS[task][name].changed(**changes)
