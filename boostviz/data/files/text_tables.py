"""Tables as people save them: any delimiter and decimal mark, with titles and blank rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from boostviz.data.files.reading import UnknownFormatError, read_text
from boostviz.errors import BoostvizError

_DELIMITERS = ",;\t| "
_HEADER_LINES = 100
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}
# These also name people and classes, so they are statistics only beneath another, as in ImageJ.
_FURTHER_SUMMARIES = _SUMMARIES | {"sd", "min", "max"}
_MISSING = {"", "na", "n/a", "nan", "none", "null"}
_PIXEL_UNIT = re.compile(r"[\W_]+(in )?(px|pix|pixels?)\W*$")
_UNITS_CELL = re.compile(r"\W*(px|pix|pixels?)?\W*", re.IGNORECASE)
_PADDING = re.compile(r"^'|(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


def column_key(title: str) -> str:
    """`Centroid X (px)` becomes `centroidx`."""
    return re.sub(r"[\W_]", "", _PIXEL_UNIT.sub("", title.casefold()))


@dataclass(frozen=True)
class TextTable:
    """The cells of a table as text. `blank_rows` have none of the columns that were needed."""

    path: Path
    delimiter: str
    titles: list[str]
    rows: list[list[str]]
    lines: list[int]  # of each row in the file
    blank_rows: list[list[str]] = field(default_factory=list)

    def column(self, *keys: str) -> int | None:
        """The index of the first of these columns that the table has."""
        own = [column_key(title) for title in self.titles]
        key = next((key for key in keys if key in own), None)
        if key and own.count(key) > 1:
            raise BoostvizError(f"{self.path}: has two columns named {key}. Remove one.")
        return own.index(key) if key else None

    def texts(self, column: int | None) -> list[str]:
        return [row[column] if column is not None else "" for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """(rows, columns). The columns share one decimal mark."""
        cells = [row[column] for row in self.rows for column in columns]
        try:
            values = np.array([float(cell) for cell in cells])
            plain = self.delimiter != ";" and np.isfinite(values).all()
        except ValueError:
            plain = False
        if not plain:
            cells = [_PADDING.sub("", cell).replace("\u2212", "-") for cell in cells]
            decimal = self._decimal_mark(cells)
            values = np.array([_number(cell, decimal) for cell in cells])
        for index in np.flatnonzero(~np.isfinite(values))[:1]:
            row, column = divmod(index, len(columns))
            raise BoostvizError(
                f"{self.path}, line {self.lines[row]}: {self.titles[columns[column]]} is "
                f"{cells[index][:40]!r}, which is not a number. Correct or remove the row."
            )
        return values.reshape(-1, len(columns))

    def optional_numbers(self, key: str) -> np.ndarray:
        """A column's numbers, with NaN in blank cells, and throughout if there is none."""
        column, values = self.column(key), np.full(len(self.rows), np.nan)
        given = [row for row, text in enumerate(self.texts(column)) if text]
        if column is not None and given:
            rows, lines = [self.rows[row] for row in given], [self.lines[row] for row in given]
            values[given] = replace(self, rows=rows, lines=lines).numbers([column])[:, 0]
        return values

    def _decimal_mark(self, cells: list[str]) -> str:
        doubtful = None
        for cell in cells:
            mark = max(".,", key=cell.rfind)
            if mark in cell and not _GROUPED[mark].fullmatch(cell):
                return mark
            doubtful = (cell, mark) if mark in cell else doubtful
        if doubtful is None:
            return "."
        cell, mark = doubtful
        # Thousands separators would leave the small numbers bare.
        if (mark == "." and self.delimiter != ";") or all(mark in cell for cell in cells):
            return mark
        raise BoostvizError(
            f"{self.path}: cannot tell whether {cell} has a decimal mark or a thousands separator. "
            "Save it without thousands separators, or with two decimals."
        )


def _number(cell: str, decimal: str) -> float:
    whole, _, fraction = cell.removesuffix("%").strip().partition(decimal)
    group = "," if decimal == "." else "."
    if group in whole and not _GROUPED[group].fullmatch(whole):
        return np.nan
    try:
        value = float(whole.replace(group, "") + (f".{fraction}" if fraction else ""))
    except ValueError:
        return np.nan
    return value / 100 if cell.endswith("%") else value


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO takes 4 times the room
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, list(map(str.strip, row))


def read_text_table(
    path: Path, needed: Callable[[list[str]], Sequence[int]], wanted: str
) -> TextTable:
    """The table under the first line in whose column keys `needed` finds its columns."""
    text = read_text(path)
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter)
        for _, titles in islice(rows, _HEADER_LINES):
            keys = [column_key(title) for title in titles]
            columns = needed(keys)
            # Split at spaces, a title such as "x and y of cars" would pass for the header.
            if columns and (delimiter != " " or not {"#", "and"} & set(titles)):
                return _body(TextTable(path, delimiter, titles, [], []), rows, columns)
    first = text.strip().partition("\n")[0].strip()[:60]
    raise UnknownFormatError(f"{path}: begins {first!r}, so {wanted}")


def _body(
    table: TextTable, rows: Iterator[tuple[int, list[str]]], columns: Sequence[int]
) -> TextTable:
    width, is_summary = len(table.titles), False
    for line, row in rows:
        filled = [cell for cell in row if cell]
        words = _FURTHER_SUMMARIES if is_summary else _SUMMARIES
        is_summary = any(cell.casefold().rstrip(":") in words for cell in row[:2])
        if not filled or row == table.titles or is_summary or filled[0].startswith("# "):
            continue
        if any(row[width:]):
            raise BoostvizError(
                f"{table.path}, line {line}: has more values than there are column names. "
                "With decimal commas, separate the columns by semicolons."
            )
        row += [""] * (width - len(row))
        is_note = len(filled) == 1 < width and re.match(r"[^\d\s]{2}", filled[0]) is not None
        if is_note or _MISSING.issuperset([row[column].casefold() for column in columns]):
            table.blank_rows.append(row)
        elif table.rows or not all(_UNITS_CELL.fullmatch(row[column]) for column in columns):
            table.rows.append(row)
            table.lines.append(line)
    return table
