"""The arguments that several commands share, and what they stand for."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from boostviz.cli.terminal import say
from boostviz.errors import BoostvizError

if TYPE_CHECKING:
    from boostviz.data.dataset import Example
    from boostviz.data.project import Project
    from boostviz.learning.model import Model
    from boostviz.settings import Task

Data = Annotated[
    Path,
    typer.Argument(
        help="A project, or a folder with images/ beside masks/, points/ or groundTruth/."
    ),
]
ModelPath = Annotated[
    Path,
    typer.Argument(
        help="A model file, a project (its last run), or 'berkeley' for the boundary model that "
        "comes with boostviz.",
    ),
]
Splits = Annotated[
    list[str] | None,
    typer.Option("--split", metavar="NAME", help="A subfolder of images/ to use. Repeatable."),
]
Labels = Annotated[
    Literal["masks", "points"] | None, typer.Option(help="Use only these, where there are both.")
]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        "--class", metavar="NAME", help="A class name or mask value that is the object. Repeatable."
    ),
]
MaskKinds = Annotated[
    Literal["labels", "objects", "instances", "markup", "dots"] | None,
    typer.Option(help="What the masks' values mean, where that cannot be told."),
]


def open_project(path: Path) -> "Project | None":
    """The project at `path`, if it is one. Its missing images are named."""
    from boostviz.data.project_folder import is_project, load_project

    if not is_project(path):
        return None
    project = load_project(path)
    for entry in project.missing:
        say(f"Note: {entry.path} is missing and left out. See 'boostviz project relink'.")
    return project


def open_examples(
    path: Path, task: "Task | None", role: Any = "train", **choices: Any
) -> "list[Example]":
    """A data set's examples, or those with this role in a project."""
    from boostviz.data.dataset import load_dataset

    if project := open_project(path):
        return project_examples(project, path, task, role, **choices)
    return load_dataset(path, task, **{name: value for name, value in choices.items() if value})


def project_examples(
    project: "Project", path: Path, task: "Task | None", role: Any, **choices: Any
) -> "list[Example]":
    if any(choices.values()):
        raise BoostvizError(
            f"{path}: a project has its own roles and labels. "
            "Leave out --split, --labels, --class and --mask-kind."
        )
    if examples := project.examples(role, task):
        return examples
    raise BoostvizError(
        f"{path}: no image with the role {role} has {task or project.task} marked. "
        "Mark one, or change a role with 'boostviz project role'."
    )


def open_model(path: Path) -> "Model":
    from boostviz.api import load_model

    if str(path) == "berkeley" and not path.is_file():
        from boostviz.boundaries.shipped import SHIPPED_MODEL

        return load_model(SHIPPED_MODEL)
    if path.is_dir():
        from boostviz.data.project_folder import load_project

        if not (runs := load_project(path).runs):
            raise BoostvizError(f"{path}: has no trained run. Train one, or give a model file.")
        return load_model(str(runs[-1].model))
    return load_model(path)
