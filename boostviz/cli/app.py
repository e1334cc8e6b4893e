"""The commands, and the one place where an error becomes a line and an exit code."""

import atexit
import gc
import logging
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from boostviz.cli import audit, check, detect, evaluate, export, fetch, gui, info, project
from boostviz.cli.terminal import say
from boostviz.errors import BoostvizError


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("boostviz"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Count objects and find boundaries with boosted detectors that show their work."""


def build_app(with_training: bool = True) -> typer.Typer:
    """Training's options are made from the presets, which take a moment to import."""
    app = typer.Typer(rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for command in (gui.gui, check.check, detect.detect, info.info, fetch.sample, fetch.download):
        app.command()(command)
    training = typer.Typer(help="Train a detector of objects or of boundaries.")
    if with_training:
        from boostviz.cli.train import add_commands

        add_commands(training)
    groups = {"evaluate": evaluate.app, "export": export.app, "project": project.app}
    for name, group in {"train": training, "audit": audit.app, **groups}.items():
        app.add_typer(group, name=name)
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Note: {record.getMessage()}")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    gc.set_threshold(50_000)  # the usual 700 costs a tenth of the time of imports and compiling
    atexit.register(gc.freeze)  # or Python ends by searching all of numba for garbage
    logger, notes = logging.getLogger("boostviz"), _Notes(logging.WARNING)
    logger.addHandler(notes)
    # Its remarks on a damaged file would come on top of the one line that reports it.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    try:
        app = build_app(with_training="train" in words)
        return app(words, prog_name="boostviz", standalone_mode=False) or 0
    except BoostvizError as error:
        say(f"Error: {error}")
        return 1
    except OSError as error:  # such as a folder that may not be entered
        place = f"{error.filename}: " if error.filename else ""
        say(f"Error: {place}{error.strerror or error}. Check the path and its permissions.")
        return 1
    except MemoryError:
        say("Error: the memory is full. Close other programs, or set BOOSTVIZ_THREADS=1.")
        return 1
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "boostviz")
        say(f"Error: {error.format_message()} See '{command} --help'.")
        return 2
    finally:
        logger.removeHandler(notes)
