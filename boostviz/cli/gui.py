"""`boostviz gui`."""

from importlib.util import find_spec
from os import environ
from pathlib import Path
from sys import platform
from typing import Annotated

import typer

from boostviz.cli.fetch import SampleName
from boostviz.errors import BoostvizError


def gui(
    path: Annotated[
        Path | None, typer.Argument(help="An image, a folder, a data set or a project.")
    ] = None,
    sample: Annotated[SampleName | None, typer.Option(help="Open a sample instead.")] = None,
) -> None:
    """Open napari with the boostviz dock."""
    if path and sample:
        raise BoostvizError("Give a path or a sample, not both.")
    if path and not path.exists():
        raise BoostvizError(f"{path}: no such file or folder. Check the path.")
    if not all(map(find_spec, ("napari", "pyqtgraph"))):
        raise BoostvizError('The viewer is not installed. Run: pip install "boostviz[gui]"')
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if platform == "linux" and not any(map(environ.get, screens)):  # Qt would abort
        raise BoostvizError("There is no screen to open napari on. Use train and detect instead.")
    from napari_boostviz.launch import launch

    launch(path, sample)
