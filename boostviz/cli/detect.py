"""`boostviz detect`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from boostviz.batch import Format
from boostviz.cli import inputs
from boostviz.cli.terminal import progress, say
from boostviz.errors import BoostvizError
from boostviz.settings import BrightnessRule

_FORMATS = ", ".join(get_args(Format))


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
    pages_as_channels: inputs.PagesAsChannels = False,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help=f"Also write {_FORMATS}. Repeatable."),
    ] = None,
    recursive: Annotated[bool, typer.Option("--recursive", help="Go into subfolders.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask cluster's address; by default local threads.")
    ] = None,
) -> None:
    """Apply a model to images. Run it again to resume."""
    from boostviz.batch.run import BatchOptions, BatchProgress, run_batch

    wanted: Any = tuple(dict.fromkeys(name.lower() for name in formats or ()))
    if unknown := set(wanted) - set(get_args(Format)):
        raise BoostvizError(f"There is no format {min(unknown)}. Choose from {_FORMATS}.")
    options = BatchOptions(threshold, size, wanted, scheduler, recursive)
    detector = inputs.open_model(model)
    detector = detector.with_brightness(brightness) if brightness else detector
    detector = replace(detector, pages_as_channels=True) if pages_as_channels else detector
    sources = [inputs.open_project(path) or path for path in images]
    done, resumed, failed, found = set(), set(), 0, 0
    with progress() as show, closing(run_batch(detector, sources, output, options)) as events:
        for event in events:
            if isinstance(event, BatchProgress):
                show(f"{int(event.done)} of {event.total} files", event.done / event.total)
            elif event.error:
                failed += 1
                say(f"Error: {event.error}")
            else:
                done.add(event.name)
                resumed |= {event.name} if event.resumed else set()
                found += event.count or 0
    if done:
        what = f"{found} found" if detector.task == "objects" else "boundaries"
        notes = f" ({len(resumed)} done earlier)" if resumed else ""
        notes += f"; {failed} failed" if failed else ""
        say(f"Wrote {output}: {what} in {len(done)} file(s){notes}.")
    if failed:
        raise typer.Exit(1)
