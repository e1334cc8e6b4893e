"""`boostviz sample` and `boostviz download`: data to start from."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from boostviz.cli.terminal import progress
from boostviz.errors import BoostvizError

SampleName = Literal["cars", "trees", "nuclei", "embryo", "boundaries"]


def sample(
    name: Annotated[SampleName | None, typer.Argument(help="The sample; by default all.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Copy it to this new folder.")
    ] = None,
) -> None:
    """Print the folder of a sample data set, or of a copy of it."""
    from boostviz.data.samples import sample_folder

    folder = sample_folder(name) if name else sample_folder("cars").parent
    if output and output.exists():
        raise BoostvizError(f"{output}: is there already. Use it, or name a new folder.")
    print(shutil.copytree(folder, output) if output else folder)


def download(
    name: Annotated[Literal["bsds500"], typer.Argument(help="The data set.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to; by default your cache.")
    ] = None,
    mirror: Annotated[str | None, typer.Option(help="Another address of the same files.")] = None,
) -> None:
    """Download the Berkeley data set, and print its folder."""
    from boostviz.data.bsds500 import MIRROR, download_bsds500

    with progress() as show:

        def report(done: int, total: int) -> None:
            show(f"{name}: file {done} of {total}", done / total)

        folder = download_bsds500(output, report, mirror=mirror or MIRROR)
    print(folder)
