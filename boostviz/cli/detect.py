"""`boostviz detect`."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from boostviz.batch import Format
from boostviz.cli import inputs
from boostviz.cli.terminal import progress, say
from boostviz.errors import BoostvizError, plural
from boostviz.settings import BrightnessRule

if TYPE_CHECKING:
    from boostviz.batch.run import Outcome

_FORMATS = ", ".join(get_args(Format))
_FLAGS_SHOWN = 10


def detect(
    model: inputs.ModelPath,
    images: Annotated[list[Path], typer.Argument(help="Images, folders of them, or a project.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    threshold: Annotated[
        float | None, typer.Option(help="From 0 to 1, in place of the model's own.")
    ] = None,
    size: Annotated[
        float | None,
        typer.Option(help="The object's length in pixels, for images of another resolution."),
    ] = None,
    brightness: Annotated[
        BrightnessRule | None,
        typer.Option(help="What sets black and white, in place of the model's own rule."),
    ] = None,
    channel: Annotated[
        str | None,
        typer.Option(help="For a model of one channel: which to read, by name or number from 1."),
    ] = None,
    pages_as_channels: inputs.PagesAsChannels = False,
    stack: inputs.Stack = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help=f"Also write {_FORMATS}. Repeatable."),
    ] = None,
    outlines: Annotated[
        bool,
        typer.Option(
            "--outlines", help="Outline and measure, even if the model learned no outlines."
        ),
    ] = False,
    filters: Annotated[
        list[str] | None,
        typer.Option(
            "--filter", metavar="RULE", help="Count only such objects, as in 'area>50'. Repeatable."
        ),
    ] = None,
    exclude_edges: Annotated[
        bool, typer.Option("--exclude-edges", help="Leave out objects that touch the image's edge.")
    ] = False,
    regions: Annotated[
        Path | None,
        typer.Option(
            help="Also count by region: a label image, GeoJSON, folder of them or project."
        ),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(help="Boundaries: close them into regions at this level, from 0 to 1."),
    ] = None,
    recursive: Annotated[bool, typer.Option("--recursive", help="Go into subfolders.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask cluster's address; by default local threads.")
    ] = None,
) -> None:
    """Apply a model to images. Run it again to resume."""
    from boostviz.batch.run import BatchOptions, BatchProgress, run_batch
    from boostviz.results.filters import AWAY_FROM_EDGE, as_filters

    wanted: Any = tuple(dict.fromkeys(name.lower() for name in formats or ()))
    if unknown := set(wanted) - set(get_args(Format)):
        raise BoostvizError(f"There is no format {min(unknown)}. Choose from {_FORMATS}.")
    rules = as_filters([*(filters or ()), *[AWAY_FROM_EDGE] * exclude_edges])
    options = BatchOptions(
        threshold,
        size,
        wanted,
        scheduler,
        recursive,
        filters=rules,
        regions=regions and (inputs.open_project(regions) or regions),
        outlines=outlines or any(rule.needs_measuring for rule in rules),
        level=level,
        stack=stack,
    )
    detector = inputs.open_model(model)
    detector = detector.with_brightness(brightness) if brightness else detector
    detector = detector.on_channel(channel) if channel else detector
    detector = replace(detector, pages_as_channels=True) if pages_as_channels else detector
    sources = [inputs.open_project(path) or path for path in images]
    outcomes = []
    with progress() as show, closing(run_batch(detector, sources, output, options)) as events:
        for event in events:
            if isinstance(event, BatchProgress):
                show(
                    f"{int(event.done)} of {plural(event.total, 'file')}", event.done / event.total
                )
                continue
            outcomes.append(event)
            for problem in filter(None, (event.error, *event.unwritten)):
                say(f"Error: {problem}")
    _say_flags(outcomes, output)
    _say_totals(outcomes, output)
    if any(outcome.error or outcome.unwritten for outcome in outcomes):
        raise typer.Exit(1)


def _say_flags(outcomes: "list[Outcome]", output: Path) -> None:
    from boostviz.results.record import FLAGS

    flagged = sorted((one for one in outcomes if one.flags), key=lambda one: -len(one.flags))
    if flagged:
        images = plural(len(flagged), "image")
        say(f"Check {images}, unlike the training ones (all in {output / FLAGS}):")
    for one in flagged[:_FLAGS_SHOWN]:
        frame = "" if one.frame is None else f", frame {one.frame}"
        say(f"- {one.name}{frame}: {' '.join(one.flags)}")


def _say_totals(outcomes: "list[Outcome]", output: Path) -> None:
    if not (done := [one for one in outcomes if not one.error]):
        return
    counts, classes = [one.count for one in done if one.count is not None], Counter[str]()
    for one in done:
        classes.update(one.classes)
    what = f"{sum(counts)} found" if counts else "boundaries"
    what += f" ({', '.join(f'{n} {name}' for name, n in classes.items())})" if classes else ""
    resumed, failed = len({one.name for one in done if one.resumed}), len(outcomes) - len(done)
    partial = sum(bool(one.unwritten) for one in done)
    notes = f" ({resumed} done earlier)" if resumed else ""
    notes += f"; {failed} failed" if failed else ""
    notes += f"; {partial} not written in full" if partial else ""
    files = plural(len({one.name for one in done}), "file")
    say(f"Wrote {output}: {what} in {files}{notes}.")
