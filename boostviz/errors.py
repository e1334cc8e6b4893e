"""The one error that boostviz raises on purpose, and how its messages word names and numbers."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any


class BoostvizError(Exception):
    """Raised for any mistake that you can mend. Its one line names the file, cause and remedy."""


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    first = ", ".join(names[:most])
    return f"{first} and {len(names) - most:,} more" if len(names) > most else first


def plural(count: int, noun: str, one: str = "", several: str = "") -> str:
    """Such as "1 image" or "1,200 images", and then the verb that suits, if both are given."""
    words = f"1 {noun} {one}" if count == 1 else f"{count:,} {noun}s {several}"
    return words.rstrip()


def import_extra(module: str, extra: str, needed_for: object) -> Any:
    """Import a library that only an optional extra of boostviz installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise BoostvizError(
            f'{needed_for}: needs the {extra} extra. Run: pip install "boostviz[{extra}]"'
        ) from error
