"""`boostviz train`."""

import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boostviz.cli import inputs
from boostviz.cli.info import summary
from boostviz.cli.setting_options import setting_parameters
from boostviz.cli.terminal import follow, say
from boostviz.data.files.atomic import unwritable
from boostviz.data.files.outputs import protected_output
from boostviz.errors import BoostvizError, plural
from boostviz.objects.beamer.settings import BeamerSettings
from boostviz.objects.settings import ObjectSettings
from boostviz.presets import preset
from boostviz.settings import Settings, Task

if TYPE_CHECKING:
    from boostviz.boosting.loop import Steps
    from boostviz.data.dataset import Dataset, Example
    from boostviz.learning.model import Model
    from boostviz.learning.training import Training

Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
Validation = Annotated[
    Path | None,
    typer.Option(help="Data to tune on. By default a part of DATA is held out for that."),
]


def objects(
    data: inputs.Data,
    output: Output,
    val: Validation = None,
    split: inputs.Splits = None,
    labels: inputs.Labels = None,
    classes: inputs.Classes = None,
    mask_kind: inputs.MaskKinds = None,
    partly_marked: inputs.PartlyMarked = False,
    pages_as_channels: inputs.PagesAsChannels = False,
    stack: inputs.Stack = None,
    start: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Go on from this model, such as nuclei or trees."),
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="beamer: also try other grammars and post-filters.")
    ] = False,
    **given: Any,
) -> None:
    """Train a detector that puts a point on each object."""
    choices = inputs.choices(labels, classes, mask_kind, pages_as_channels, stack)
    choices["partly_marked"] = partly_marked
    _train("objects", data, output, val, split, choices, given, search, start)


def boundaries(
    data: inputs.Data,
    output: Output,
    val: Validation = None,
    split: inputs.Splits = None,
    pages_as_channels: inputs.PagesAsChannels = False,
    **given: Any,
) -> None:
    """Train a detector of boundaries."""
    choices = {"pages_as_channels": pages_as_channels}
    _train("boundaries", data, output, val, split, choices, given)


def add_commands(group: typer.Typer) -> None:
    commands: dict[Task, Callable[..., None]] = {"objects": objects, "boundaries": boundaries}
    for task, command in commands.items():
        group.command(task)(_with_settings(command, task))


def _with_settings(command: Callable[..., None], task: Task) -> Callable[..., None]:
    """The command with the task's settings in place of its `**given`."""

    def run(**arguments: Any) -> None:
        command(**arguments)

    *own, _ = inspect.signature(command).parameters.values()
    parameters = [*own, *setting_parameters(task)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run


def choose_settings(task: Task, saved: dict[str, Any], given: dict[str, Any]) -> Settings:
    """The preset, changed by a project's settings and then by the options."""
    given = _stated(given)
    saved_preset = str(saved.get("preset", "default"))
    start = preset(task, given.pop("preset", saved_preset))
    fields = type(start).model_fields
    if unknown := [name for name in given if name not in fields]:
        option = f"--{unknown[0].replace('_', '-')}"
        raise BoostvizError(f"Preset {start.preset} has no {option}. See --help for those that do.")
    if start.preset != saved_preset:  # only what describes the objects suits another preset
        described = ObjectSettings.model_fields.keys() - Settings.model_fields.keys()
        saved = {name: value for name, value in saved.items() if name in described}
    return start.changed(**{name: saved[name] for name in saved.keys() & fields.keys()} | given)


def _stated(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value not in (None, [], ())}


def _train(
    task: Task,
    data: Path,
    output: Path,
    val: Path | None,
    splits: list[str] | None,
    choices: dict[str, Any],
    given: dict[str, Any],
    search: bool = False,
    start: Path | None = None,
) -> None:
    from boostviz.api import continue_training, start_training
    from boostviz.data.annotations import ObjectAnnotation
    from boostviz.inspection.comparison import class_facts, class_models
    from boostviz.learning.model_file import write_model_file

    project = inputs.open_project(data)
    saved = project.settings if project and project.task == task else {}
    settings = choose_settings(task, saved, given)
    if search and not isinstance(settings, BeamerSettings):
        raise BoostvizError("--search compares BEAMER's variants. Add --preset beamer.")
    if project:
        dataset = inputs.project_dataset(project, data, task, "train", splits=splits, **choices)
    else:
        dataset = inputs.open_dataset(data, task, splits=splits, **choices)
    examples = dataset.examples
    if given.get("class_sizes"):
        _check_classes_sized(settings, dataset)
    if val:
        validation = _validation(val, task, choices | {"partly_marked": False}, examples)
    else:
        validation = project.examples("validate", task) if project else []
    _check_writable(output)
    model: Model
    with protected_output(output, "train", data):
        if start:
            first = inputs.open_model(start)
            changes = _stated(given)
            if len(changes.get("channels", ())) == 1:
                first = first.on_channel(*changes.pop("channels"))
            training = continue_training(first, examples, validation=validation, **changes)
            model = follow(_steps(training, dataset))
        elif search and isinstance(settings, BeamerSettings):
            from boostviz.objects.beamer.search import search_steps

            _introduce(dataset)
            model = follow(search_steps(examples, settings, validation or None))[0]
        else:
            model = follow(_steps(start_training(examples, settings, validation or None), dataset))
        # So that `export script` reads the data as it was read here.
        options = _stated({**choices, "splits": splits})
        write_model_file(output, model.store() | {"train_options": options})
    say(f"Wrote {output}: {summary(model)}.")
    for name, facts in class_facts(model).items():
        say(f"{name}: {facts}.")
    # Too few objects to hold any out are more often a few clicks than a whole image's.
    marks = (example.annotation for example in examples)
    is_clicked = all(
        isinstance(own, ObjectAnnotation) and own.complete and not own.outlines.any()
        for own in marks
    )
    is_tuned = any(part.held_out for part in (model, *class_models(model).values()))
    if is_clicked and not (project or is_tuned):
        say(
            "Note: everything that your files do not mark was learned as background. "
            "If they mark only some of the objects, train again with --partly-marked."
        )


def _check_classes_sized(settings: Any, dataset: "Dataset") -> None:
    from boostviz.data.annotation_files.object_files import check_classes
    from boostviz.data.annotations.classes import class_key, marked_classes

    marked = marked_classes(e.annotation for e in dataset.examples)  # type: ignore[misc]
    found = [name for name in settings.class_sizes if class_key(name) in map(class_key, marked)]
    check_classes(dataset.path, list(settings.class_sizes), found, filter(None, marked))


def _introduce(dataset: "Dataset") -> None:
    from boostviz.inspection.dataset_summary import summary_line

    say(f"{dataset.path}: {summary_line(dataset)}")
    inputs.say_notes(dataset)


def _validation(
    path: Path, task: Task, choices: dict[str, Any], learned: "list[Example]"
) -> "list[Example]":
    """The examples of `--val` that are not learned from. Without any, training holds out a part."""
    from boostviz.data.dataset.layouts import read_layout
    from boostviz.data.dataset.selection import kind_of_labels
    from boostviz.data.project.index import is_project

    if is_project(path):
        choices = {}
    elif choices.get("labels"):
        files = (file for pairing in read_layout(path).pairings for file in pairing.annotations)
        if choices["labels"] not in map(kind_of_labels, files):
            choices = {**choices, "labels": None}

    def plane(example: "Example") -> object:
        return example.image.path and example.image.path.resolve(), example.image.frame

    given, seen = inputs.open_examples(path, task, "validate", **choices), set(map(plane, learned))
    unseen = [example for example in given if plane(example) not in seen]
    if both := len(given) - len(unseen):
        images = plural(both, "image", f"of {path} is", f"of {path} are")
        say(f"Note: {images} learned from, and so not used to validate.")
    return unseen


def _check_writable(output: Path) -> None:
    """Fail now, and not after the training."""
    if output.is_dir():
        raise BoostvizError(f"{output}: is a folder. Name a file, such as model.boostviz.")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise unwritable(output, error) from error


def _steps(training: "Training", dataset: "Dataset") -> "Steps[Model]":
    from boostviz.boosting.loop import Progress

    score = ""
    for event in training:
        done = len(training.rounds)
        if isinstance(event, Progress):
            if done in (0, training.planned):
                yield Progress(event.message)
            continue
        # Not sooner, so that a refusal to train is the only line.
        if done == len(training.earlier) + 1:
            _introduce(dataset)
        if event.validation is not None:
            score = f", held-out {training.score_name} {event.validation:.3f}"
        yield Progress(f"Round {done} of {training.planned}{score}", done / training.planned)
    yield Progress("Tuning the read-out", 1)
    return training.finish()
