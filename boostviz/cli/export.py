"""`boostviz export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from boostviz.cli import inputs
from boostviz.cli.terminal import follow, say
from boostviz.data.files.outputs import protected_output
from boostviz.errors import BoostvizError

app = typer.Typer(help="Write a model's needles, report, animation or script.")

Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]


@app.command()
def needles(model: inputs.ModelPath, output: Output) -> None:
    """Draw where the model looks, as .png, .svg or .pdf."""
    from boostviz.inspection.figures import save_figure
    from boostviz.inspection.needle_figure import needle_figure

    with _writing(output, "needles", model):
        save_figure(needle_figure(inputs.open_model(model)), output)


@app.command()
def report(
    model: inputs.ModelPath, data: inputs.Data, output: Output, split: inputs.Splits = None
) -> None:
    """Write one HTML page of the data, settings, curves, needles, results and counts."""
    from boostviz.audit.check import project_checks
    from boostviz.data.dataset import Example
    from boostviz.inspection.report import report_steps

    detector, project = inputs.open_model(model), inputs.open_project(data)
    examples = [] if project else inputs.open_examples(data, detector.task, splits=split)
    corrections, others = {}, []
    for entry in project.entries if project else ():
        if not entry.missing:
            image, marks = entry.load_image(), entry.load_marks()
            marks.check_fit(image)
            corrections[image] = marks.corrections
            if annotation := marks.annotation(detector.task):
                examples.append(Example(image, annotation))
            else:
                others.append(image)
    with _writing(output, "report", model, data):
        checks, filters = (project_checks(project), project.filters) if project else ((), ())
        follow(report_steps(output, detector, examples, corrections, others, checks, filters))


@app.command()
def animation(
    model: inputs.ModelPath,
    data: inputs.Data,
    output: Output,
    split: inputs.Splits = None,
    image: Annotated[str | None, typer.Option(help="Its name; by default the first.")] = None,
) -> None:
    """Write a GIF of the weights and the result on one image, round by round."""
    from boostviz.inspection.animation import animation_steps

    detector = inputs.open_model(model)
    examples = inputs.open_examples(data, detector.task, splits=split)
    chosen = [example for example in examples if image in (None, example.image.name)]
    if not chosen:
        raise BoostvizError(f"{data}: has no image {image}. Try {examples[0].image.name}.")
    with _writing(output, "animation", model, data):
        follow(animation_steps(output, detector, chosen[0]))


@app.command()
def script(model: inputs.ModelPath, data: inputs.Data, output: Output) -> None:
    """Write the Python script that trains this model again."""
    from boostviz.inspection.script import write_script
    from boostviz.learning.model_file import read_model_file

    detector = inputs.open_model(model)
    if not data.exists():
        raise BoostvizError(f"{data}: no such folder. Give the data that the model learned from.")
    options = read_model_file(model, _train_options) if model.is_file() else {}
    with _writing(output, "script", model, data):
        options = options or {"classes": _picked_classes(detector, data)}
        write_script(output, detector.settings, data, detector, **options)


def _train_options(stored: dict[str, Any]) -> dict[str, Any]:
    """How `boostviz train` read its data. A model that was saved in another way does not say."""
    from boostviz.inspection.script import READING

    given = stored.get("train_options", {})
    return {name: given[name] for name in READING if name in given}


def _picked_classes(model: Any, data: Path) -> list[str]:
    """The classes to read from a data folder, so that the script learns no others."""
    from boostviz.data.annotations.classes import class_key, marked_classes
    from boostviz.objects.classes.grouping import annotation_of

    names = model.class_names
    if len(names) > 1:
        return list(names)
    if names in ([], ["object"]) or inputs.open_project(data):
        return []
    # One name is a class of the data, or only what the user calls the objects.
    marked = marked_classes(map(annotation_of, inputs.open_dataset(data, "objects").examples))
    return [name for name in marked if class_key(name) == class_key(names[0])]


@contextmanager
def _writing(output: Path, kind: str, *sources: Path) -> Iterator[None]:
    with protected_output(output, f"export {kind}", *sources):
        yield
    say(f"Wrote {output}.")
