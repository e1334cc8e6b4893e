"""The one writer of tables."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from boostviz.data.files.atomic import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@")
_PLAIN = {int, float, type(None)}  # nearly every cell, and so tested for first


def cell(value: object) -> object:
    """`value` as a table holds it. Text that a spreadsheet would run gets a leading apostrophe."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float | np.number):
        return value
    text = str(value)
    runs = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if runs else text


def unescaped(text: str) -> str:
    """The text that `cell` was given."""
    return text[1:] if text.startswith("'") and cell(text[1:]) == text else text


def write_table(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a UTF-8 CSV file, atomically. Pass numbers as numbers: text may be escaped."""
    _write(path, header, (map(cell, row) for row in rows))


def write_columns(
    path: str | Path, header: Sequence[str], blocks: Iterable[Sequence[np.ndarray]]
) -> None:
    """`write_table` for long tables. Each block has an array for every column, and NaN is blank."""
    rows = (zip(*map(_cells, columns), strict=True) for columns in blocks)
    _write(path, header, chain.from_iterable(rows))


def _cells(values: np.ndarray) -> Iterable[object]:
    if values.dtype.kind not in "fiu":
        return map(cell, values.tolist())
    cells = values.astype(object)
    cells[~np.isfinite(values)] = None
    return cells.tolist()


def _write(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with (
        atomic_write(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        csv.writer(file).writerows(chain([map(cell, header)], rows))
