"""`boostviz project`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from boostviz.cli import inputs
from boostviz.cli.terminal import say
from boostviz.errors import BoostvizError, plural

if TYPE_CHECKING:
    from boostviz.data.project import Entry, Project
    from boostviz.data.project.classes import ClassChange, ClassList

app = typer.Typer(help="Make a project, set its roles, change its classes, or relink its images.")

Folder = Annotated[Path, typer.Argument(help="The project's folder.")]
ClassName = Annotated[str, typer.Argument(help="The class's name.")]


@app.command()
def create(
    project: Folder,
    data: Annotated[Path, typer.Argument(help="The data set to train on.")],
    val: Annotated[Path | None, typer.Option(help="A data set to tune on.")] = None,
    test: Annotated[Path | None, typer.Option(help="A data set to score on.")] = None,
    split: inputs.Splits = None,
    labels: inputs.Labels = None,
    classes: inputs.Classes = None,
    mask_kind: inputs.MaskKinds = None,
    partly_marked: inputs.PartlyMarked = False,
    pages_as_channels: inputs.PagesAsChannels = False,
    stack: inputs.Stack = None,
) -> None:
    """Copy a data set's annotations into a new project. The images stay where they are."""
    from boostviz.data.annotations import BoundaryAnnotation
    from boostviz.data.project import Entry, Marks, Project, Role
    from boostviz.data.project.classes import ClassChange
    from boostviz.data.project_folder import ProjectFolder

    sources: dict[Role, Path | None] = {"train": data, "validate": val, "test": test}
    choices = inputs.choices(labels, classes, mask_kind, pages_as_channels, stack)
    made = Project()
    for role, source in sources.items():
        of_training = {"splits": split, "partly_marked": partly_marked}
        task, own = (None, of_training) if role == "train" else (made.task, {})
        examples = inputs.open_examples(source, task, role, **choices, **own) if source else []
        for example in examples:
            known = example.annotation
            if isinstance(known, BoundaryAnnotation):
                marks, made = Marks(boundaries=known), replace(made, task="boundaries")
            else:
                marks = Marks(objects=known)
            made = replace(made, entries=(*made.entries, Entry(example.image, None, role, marks)))
    marked = [entry.load_marks().objects for entry in made.entries]
    named = made.classes.including(filter(None, marked))
    if len(named) > 1:
        made = made.with_class_change(ClassChange(named, named))
    ProjectFolder(project).save(made)
    say(f"Wrote {project}: {plural(len(made.entries), 'image')}, marked for {made.task}.")


@app.command()
def role(
    project: Folder,
    role: Annotated[Literal["train", "validate", "test"], typer.Argument(help="The new role.")],
    names: Annotated[list[str], typer.Argument(help="The images' names or paths.")],
) -> None:
    """Say what images are used for."""
    from boostviz.data.project_folder import ProjectFolder

    folder = ProjectFolder(project)
    opened = folder.open()
    chosen = {entry for name in names for entry in _named(opened, name)}
    entries = (replace(entry, role=role) if entry in chosen else entry for entry in opened.entries)
    folder.save(replace(opened, entries=tuple(entries)))
    say(f"{plural(len(chosen), 'image', 'now has', 'now have')} the role {role}.")


@app.command()
def relink(
    project: Folder,
    name: Annotated[str, typer.Argument(help="The image's name or old path.")],
    image: Annotated[Path, typer.Argument(help="Where its file is now.")],
) -> None:
    """Point at an image that has moved. Others that moved with it are found too."""
    from boostviz.data.project_folder import ProjectFolder

    folder = ProjectFolder(project)
    opened = folder.open()
    relinked = opened.relink(_named(opened, name)[0], image)
    folder.save(relinked)
    say(f"Relinked {name}. {plural(len(relinked.missing), 'image', 'is', 'are')} still missing.")


@app.command()
def rename_class(project: Folder, name: ClassName, new_name: str) -> None:
    """Give a class another name."""
    _change_classes(project, lambda classes: classes.rename(name, new_name))


@app.command()
def merge_classes(
    project: Folder,
    name: ClassName,
    into: Annotated[str, typer.Argument(help="The class that takes its marks.")],
) -> None:
    """Give one class's marks to another."""
    _change_classes(project, lambda classes: classes.merge(name, into))


@app.command()
def delete_class(
    project: Folder,
    name: ClassName,
    with_marks: Annotated[
        bool, typer.Option("--with-marks", help="Delete its marks too. This cannot be undone.")
    ] = False,
) -> None:
    """Delete a class. One that has marks is refused without --with-marks."""
    from boostviz.data.annotations.classes import of_classes
    from boostviz.data.project_folder import load_project
    from boostviz.objects.centres import object_centres

    opened = load_project(project)
    marks = (opened.classes.adopt(entry.load_marks()).objects for entry in opened.entries)
    size = opened.settings.get("size") or 20
    count = sum(len(object_centres(of_classes(own, [name]), size)) for own in marks if own)
    if count and not with_marks:
        raise BoostvizError(
            f"{project}: class {name} has {plural(count, 'marked object')}. Merge it into another, "
            "or add --with-marks to delete them."
        )
    _change_classes(project, lambda classes: classes.delete(name))


def _change_classes(project: Path, choose: "Callable[[ClassList], ClassChange]") -> None:
    from boostviz.audit.check import project_checks
    from boostviz.data.project_folder import ProjectFolder

    folder = ProjectFolder(project)
    opened = folder.open()
    change = choose(opened.classes)
    checks = (check.with_class_names(change.new_name) for check in project_checks(opened))
    stored = tuple(check.model_dump(mode="json") for check in checks)
    folder.save(replace(opened.with_class_change(change), checks=stored))
    say(f"{project} now has the classes {', '.join(change.after.names) or '(none)'}.")


def _named(project: "Project", name: str) -> "list[Entry]":
    """The planes of one file."""
    path = Path(name).resolve()
    found = [
        entry
        for entry in project.entries
        if entry.path and (name in (entry.name, entry.path.name) or entry.path.resolve() == path)
    ]
    if not found:
        raise BoostvizError(f"{name}: the project has no such image. Give its file's name.")
    if len({entry.path for entry in found}) > 1:
        raise BoostvizError(f"{name}: several images have this name. Give the path of one.")
    return found
