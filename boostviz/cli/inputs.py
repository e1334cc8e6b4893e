"""The arguments that several commands share, and what they stand for."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from boostviz.cli.terminal import say
from boostviz.errors import BoostvizError

if TYPE_CHECKING:
    from boostviz.data.dataset import Dataset, Example
    from boostviz.data.project import Project
    from boostviz.learning.model import Model
    from boostviz.settings import Task

Data = Annotated[
    Path,
    typer.Argument(help="A project, or the top folder of a data set."),
]
ModelPath = Annotated[
    Path,
    typer.Argument(
        help="A model file, a project (its last run), or one that comes with boostviz: nuclei, "
        "trees, or berkeley for boundaries.",
    ),
]
Splits = Annotated[
    list[str] | None,
    typer.Option("--split", metavar="NAME", help="A split to use, such as train. Repeatable."),
]
Labels = Annotated[
    Literal["masks", "points"] | None, typer.Option(help="Use only these, where there are both.")
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="NAME", help="A class name or mask value to use. Repeatable."),
]
MaskKinds = Annotated[
    Literal["labels", "objects", "instances", "markup", "dots", "inverted", "outlined"] | None,
    typer.Option(help="What the masks' values mean, where that cannot be told."),
]
PartlyMarked = Annotated[
    bool, typer.Option("--partly-marked", help="The files mark only some of the objects.")
]
PagesAsChannels = Annotated[
    bool, typer.Option("--pages-as-channels", help="Each file's pages are one image's channels.")
]
Stack = Annotated[
    Literal["volume", "planes"] | None,
    typer.Option(help="An unnamed third axis is depth (volume), or each plane stands alone."),
]


def choices(
    labels: Any, classes: Any, mask_kind: Any, pages_as_channels: bool, stack: Any = None
) -> dict[str, Any]:
    """The options on how to read a data set, by their names in `load_dataset`."""
    kinds = {"labels": labels, "classes": classes, "mask_kind": mask_kind}
    return kinds | {"pages_as_channels": pages_as_channels, "stack": stack}


def open_project(path: Path) -> "Project | None":
    """The project at `path`, if it is one. Its missing images are named."""
    if os.path.isfile(path) and path.suffix != ".json":  # spares the import
        return None
    from boostviz.data.project_folder import is_project, load_project

    if not is_project(path):
        return None
    project = load_project(path)
    for entry in project.missing:
        say(f"Note: {entry.path} is missing and left out. See 'boostviz project relink'.")
    return project


def open_dataset(path: Path, task: "Task | None", role: Any = "train", **choices: Any) -> "Dataset":
    """What a data set or project has for this role, or for all if the role is None."""
    from boostviz.data.annotation_files.names import split_role
    from boostviz.data.dataset import read_dataset
    from boostviz.data.dataset.layouts import read_layout

    if project := open_project(path):
        return project_dataset(project, path, task, role, **choices)
    layout = read_layout(path)
    if role != "train" and not choices.get("splits"):
        choices["splits"] = [name for name in layout.splits if role in (None, split_role(name))]
    return read_dataset(layout, task, **{name: value for name, value in choices.items() if value})


def open_examples(
    path: Path, task: "Task | None", role: Any = "train", **choices: Any
) -> "list[Example]":
    """The examples of `open_dataset`. What is left out is named."""
    dataset = open_dataset(path, task, role, **choices)
    say_notes(dataset)
    return dataset.examples


def say_notes(dataset: "Dataset") -> None:
    for note in dataset.notes():
        say(f"Note: {dataset.path}: {note}")


def project_dataset(
    project: "Project", path: Path, task: "Task | None", role: Any, **choices: Any
) -> "Dataset":
    from boostviz.data.dataset import Dataset

    if any(choices.values()):
        raise BoostvizError(
            f"{path}: a project has its own roles and labels. "
            "Leave out --split, --labels, --class, --mask-kind, --partly-marked, --stack and "
            "--pages-as-channels."
        )
    roles: Any = [role] if role else ["train", "validate", "test"]
    if examples := [replace(e, split=own) for own in roles for e in project.examples(own, task)]:
        return Dataset(path, task or project.task, examples)
    raise BoostvizError(
        f"{path}: no {' or '.join(roles)} image has {task or project.task} marked. "
        "Mark one, or change a role with 'boostviz project role'."
    )


def open_model(path: Path) -> "Model":
    from boostviz.api import load_model
    from boostviz.ready_made import READY_MADE

    if not path.is_dir():
        return load_model(path)
    from boostviz.data.project_folder import is_project, load_project

    # A folder of images may well be called `nuclei` too.
    if is_project(path) or str(path) not in READY_MADE:
        if not (runs := load_project(path).runs):
            raise BoostvizError(f"{path}: has no trained run. Train one, or give a model file.")
        return load_model(str(runs[-1].model))
    return load_model(path)
