"""The Python script that repeats a run."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from boostviz.data.files.atomic import atomic_write
from boostviz.data.project_folder import is_project
from boostviz.errors import BoostvizError
from boostviz.learning.model import Model
from boostviz.settings import Settings

# The keywords of `load_dataset`.
READING = "labels", "splits", "classes", "mask_kind", "pages_as_channels", "stack", "partly_marked"


def write_script(
    path: str | Path,
    settings: Settings,
    data_path: str | Path,
    kept: Model | None = None,
    classes: Sequence[str] = (),
    **reading: object,
) -> None:
    """Write a script that trains on a project or a data folder and saves the model beside itself.

    With `kept`, it ends on that model's round, threshold and locator rather than tuning its own.
    `classes` picks some of a data folder's, and further keywords go to `load_dataset` too.
    """
    if kept is not None and kept.is_continued:
        raise BoostvizError(
            f"{path}: cannot be written, as the model went on from another, and a script would "
            "train afresh. Keep the model's file instead."
        )
    with atomic_write(path) as temporary:
        text = script_text(settings, data_path, kept, classes=list(classes), **reading)
        temporary.write_text(text, encoding="utf-8")


def script_text(
    settings: Settings,
    data_path: str | Path,
    kept: Model | None = None,
    **reading: object,
) -> str:
    # Every value goes in through repr, so that no name or path can become code.
    data = repr(str(Path(data_path).resolve()))
    imports = ["from pathlib import Path", "", "import boostviz"]
    if is_project(Path(data_path)):
        loading = [
            f"project = boostviz.load_project({data})",
            'examples, validation = project.examples("train"), project.examples("validate")',
        ]
    else:
        arguments = f"{data}, {settings.task!r}"
        arguments += "".join(f", {name}={reading[name]!r}" for name in READING if reading.get(name))
        loading = [f"examples, validation = boostviz.load_dataset({arguments}), None"]
    fields = settings.model_dump(mode="json")
    choosing = [
        "settings = boostviz.preset(",
        f"    {settings.task!r},",
        f"    {fields.pop('preset')!r},",
        *(f"    {name}={value!r}," for name, value in fields.items()),
        ")",
        "training = boostviz.start_training(examples, settings, validation)",
    ]
    finishing = ["model = training.finish()"]
    if kept is not None:
        choices = kept.readout.in_words()
        readout = ", ".join(f"{name}={_source(getattr(kept, name))}" for name in choices)
        setter = f"with_readout({readout})"
        if len(kept.class_names) > 1:
            setter = f"with_thresholds({kept.thresholds!r})"
        choosing.append(f"training.extend({len(kept.rounds)})")
        finishing = [
            f"model = training.finish({len(kept.rounds)})",
            "# The read-out that was kept. Leave it out to use the one just tuned.",
            f"model = model.{setter}",
        ]
    training = [
        "for step in training:",
        "    if isinstance(step, boostviz.Round) and step.number % 10 == 0:",
        '        print(f"Round {step.number}: training loss {step.loss:.4f}")',
    ]
    title = ['"""Repeat a boostviz run. The same labels and seed give the same model."""']
    saving = ['model.save(Path(__file__).with_suffix(".boostviz"))']
    parts = title, imports, loading, choosing, training, finishing + saving
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _source(value: object) -> str:
    return f"boostviz.{value!r}" if isinstance(value, BaseModel) else repr(value)
