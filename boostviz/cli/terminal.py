"""Messages and progress, which go to standard error, and results, which do not."""

import sys
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")
Show = Callable[[str, float | None], None]

_SECONDS_BETWEEN_LINES = 10


def printable(text: object) -> str:
    """One line, in which a file's or a class's name cannot steer the terminal."""
    words = " ".join(part.strip() for part in str(text).splitlines())
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in words)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_facts(facts: Mapping[str, object]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        shown = f"{value:.4g}" if isinstance(value, float) else value
        shown = ", ".join(map(str, value)) if isinstance(value, list) else shown
        print(printable(f"{name:{width}}  {'unset' if value in (None, [], {}) else shown}"))


@contextmanager
def progress() -> Iterator[Show]:
    """Yield `show(message, fraction)`: a bar on a terminal, and in a log a line now and then."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich import progress as bars
    from rich.console import Console

    words = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(24), bars.TimeElapsedColumn(), words
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def show(message: str, fraction: float | None) -> None:
            # Short of the total, as a bar that reaches it stops its clock.
            total = None if fraction is None else 1.001
            bar.update(task, description=printable(message), total=total, completed=fraction)

        yield show


def _log_lines() -> Show:
    last = time.monotonic()

    def show(message: str, fraction: float | None) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(message if fraction is None else f"{message} ({fraction:.0%})")

    return show


def follow(steps: Generator[Any, None, Result]) -> Result:
    """Run a generator of `Progress` to its result."""
    with progress() as show:
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                return end.value
            show(step.message, step.fraction)
