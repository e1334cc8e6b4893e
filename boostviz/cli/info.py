"""`boostviz info`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boostviz.cli.inputs import open_model, open_project
from boostviz.cli.terminal import print_facts, printable
from boostviz.errors import plural

if TYPE_CHECKING:
    from boostviz.learning.model import Model


def summary(model: "Model") -> str:
    from boostviz.inspection.comparison import class_models
    from boostviz.inspection.dataset_summary import pixel_sizes_in_words

    if classes := class_models(model):
        listed = ", ".join(classes)
        return f"{model.settings.preset}, {plural(len(model.rounds), 'round')}, classes {listed}"
    size = f", size {size:g} px" if (size := getattr(model, "size", None)) else ""
    size += f", {model.thickness.planes:g} planes thick" if model.thickness else ""
    size += f", pixels of {pixel_sizes_in_words([model.pixel_size])}" if model.pixel_size else ""
    return (
        f"{model.settings.preset}, {plural(len(model.rounds), 'round')}{size}, "
        f"threshold {model.threshold:.3g}, {_accuracy(model)}"
    )


def _accuracy(model: "Model") -> str:
    from boostviz.inspection.comparison import marks_found_in_words

    if held_out := model.held_out:
        return f"held-out {held_out.name} {held_out.score:.3f}"
    if found := marks_found_in_words(model):
        return f"{found} (see 'boostviz audit')"
    return "accuracy not measured"


def info(
    path: Annotated[Path, typer.Argument(help="A model file or a project.")],
    rounds: Annotated[bool, typer.Option("--rounds", help="List a model's rounds too.")] = False,
) -> None:
    """Describe a model or a project."""
    from boostviz.inspection.comparison import class_facts, class_models

    if project := open_project(path):
        roles = Counter(entry.role for entry in project.entries)
        images = ", ".join(f"{count} {role}" for role, count in roles.items()) or "none"
        runs = ", ".join(run.name for run in project.runs) or "none"
        named = ", ".join(f"{entry.name} ({entry.colour})" for entry in project.classes)
        own = {"task": project.task, "images": images, "runs": runs}
        return print_facts(project.settings | own | ({"classes": named} if named else {}))
    model = open_model(path)
    facts: dict[str, Any] = {"task": model.task, **model.settings.model_dump(mode="json")}
    tuned = {
        name: getattr(model, name) for name in ("size", "locator", "level") if hasattr(model, name)
    }
    facts |= {"rounds": len(model.rounds), "channel_count": model.channels, **tuned}
    if by_class := class_facts(model):
        of_one = "size", "locator", "class_name", "class_sizes"
        print_facts({name: fact for name, fact in facts.items() if name not in of_one} | by_class)
    else:
        print_facts({**facts, "threshold": model.threshold, "accuracy": _accuracy(model)})
    for name, part in (class_models(model).items() or [("", model)]) if rounds else ():
        for entry in part.rounds:
            words = f"{entry.number:<5} loss {entry.loss:<9.4g} {part.describe(entry)}"
            print(printable(f"{name}: {words}" if name else words))
    return None
