"""The one writer of tables."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from boostviz.data.files.atomic import atomic_write

_FORMULA_STARTS = ("=", "+", "-", "@")
_PLAIN = {int, float, type(None)}  # nearly every cell, and so tested for first
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
# A cell's parts. The sign's has room to spare, so that the longest float fits in a cell.
_NUMBER = np.dtype(
    {
        "names": ["sign", "tens", "units", "point", "tenths", "rest"],
        "formats": ["S3", "S9", "S1", "S1", "S1", "S9"],
    }
)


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
    _write(path, header, map(_line, rows))


def write_columns(
    path: str | Path, header: Sequence[str], blocks: Iterable[Sequence[np.ndarray]]
) -> None:
    """`write_table` for long tables. Each block has an array for every column, and NaN is blank."""
    _write(path, header, map(_lines, blocks))


def _write(path: str | Path, header: Sequence[str], lines: Iterable[bytes]) -> None:
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        file.writelines(chain([_line(header)], lines))


def _line(row: Sequence[object]) -> bytes:
    return b",".join(map(_encoded, row)) + b"\r\n"


def _encoded(value: object) -> bytes:
    text = "" if value is None else str(cell(value))
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="backslashreplace")


def _lines(columns: Sequence[np.ndarray]) -> bytes:
    """The cells are set side by side at fixed widths, and then their padding is taken out."""
    count, parts = len(columns[0]), []
    for values in columns:
        parts += [_cells(values), np.full(count, b",")]
    parts[-1] = np.full(count, b"\r\n")
    padded = np.hstack([part.view(np.uint8).reshape(count, -1) for part in parts])
    return padded.tobytes().translate(None, b"\0")


def _cells(values: np.ndarray) -> np.ndarray:
    """Each value as bytes, with zero bytes anywhere for padding."""
    if values.dtype.kind not in "fiu":
        encode = _encoded if values.dtype == object else cache(_encoded)
        return np.array(list(map(encode, values.tolist())))
    size, is_whole = np.abs(values.astype(float)), values.dtype.kind != "f"
    whole = np.floor(np.where(size < 1e10, size, 0))
    fraction = np.rint((np.where(size < 1e10, size, 0) - whole) * 1e10)
    # Python spells the rest: those that take an exponent, or many digits.
    is_short = ((whole * 1e10 + fraction) / 1e10 == size) & ((size >= 1e-4) | (size == 0))
    is_short &= (size < 1e5) | (fraction == 0)
    groups = np.column_stack(
        [part for n in (whole, fraction) for part in divmod(n.astype(int), 10**5)]
    )
    digits = _five_digits().take(groups, mode="clip").view("S9, S1, S1, S9")[:, 0]
    cells = np.zeros(len(values), _NUMBER)
    cells["sign"][np.signbit(values)] = b"-"
    cells["tens"], cells["units"] = np.strings.lstrip(digits["f0"], b"0"), digits["f1"]
    if not is_whole:
        cells["point"], cells["tenths"] = b".", digits["f2"]
        cells["rest"] = np.strings.rstrip(digits["f3"], b"0")
    spelled = cells.view(f"S{_NUMBER.itemsize}")
    spelled[~is_short] = b""
    others = np.flatnonzero(~is_short & np.isfinite(size))
    spelled[others] = list(map(str, values[others].tolist()))
    return spelled


@cache
def _five_digits() -> np.ndarray:
    """The numbers from b"00000" to b"99999"."""
    return (np.indices([10] * 5, np.uint8).reshape(5, -1).T + ord("0")).copy().view("S5").ravel()
