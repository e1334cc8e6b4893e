"""Tables as people save them: any delimiter and decimal mark, with titles and blank rows."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.files.reading import UnknownFormatError, read_text
from boostviz.errors import BoostvizError

_DELIMITERS = ",;\t| "
_HEADER_LINES = 100
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}
# These also name people and classes, so they are statistics only beneath another, as in ImageJ.
_FURTHER_SUMMARIES = _SUMMARIES | {"sd", "min", "max"}
# A row that begins otherwise, in its first two cells, is no summary, comment or note.
_MAY_BE_REMARK = re.compile(rf"\s*($|#|{'|'.join(_FURTHER_SUMMARIES)})", re.IGNORECASE)
_BLOCK = 1024  # rows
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
    # For each block of rows, a string for each column. It has the cells between carriage returns,
    # which reading has made into newlines. A string for each cell takes ten times the memory.
    blocks: list[list[str]] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("q"))  # of each row in the file
    blank_rows: list[list[str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, *keys: str) -> int | None:
        """The index of the first of these columns that the table has."""
        own = [column_key(title) for title in self.titles]
        key = next((key for key in keys if key in own), None)
        if key and own.count(key) > 1:
            raise BoostvizError(f"{self.path}: has two columns named {key}. Remove one.")
        return own.index(key) if key else None

    def texts(self, column: int | None, most: int | None = None) -> list[str]:
        """A column's cells, or only the first `most`, up to a thousand."""
        if column is None or not self.blocks:
            return [""] * len(self)
        joined = "\r".join(block[column] for block in self.blocks[: most and 1])
        return list(map(str.strip, joined.split("\r")[:most]))

    def numbers(self, columns: Sequence[int], rows: Sequence[int] | None = None) -> np.ndarray:
        """(rows, columns), of all the rows unless some are given. They share one decimal mark."""
        lines = self.lines if rows is None else [self.lines[row] for row in rows]
        cells = [""] * (len(lines) * len(columns))
        for place, texts in enumerate(map(self.texts, columns)):
            cells[place :: len(columns)] = texts if rows is None else [texts[row] for row in rows]
        try:
            values = np.fromiter(map(float, cells), float)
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
                f"{self.path}, line {lines[row]}: {self.titles[columns[column]]} is "
                f"{cells[index][:40]!r}, which is not a number. Correct or remove the row."
            )
        return values.reshape(-1, len(columns))

    def optional_numbers(self, key: str) -> np.ndarray:
        """A column's numbers, with NaN in blank cells, and throughout if there is none."""
        column, values = self.column(key), np.full(len(self), np.nan)
        given = [row for row, text in enumerate(self.texts(column)) if text]
        if column is not None and given:
            values[given] = self.numbers([column], given)[:, 0]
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


def read_text_table(
    path: Path, needed: Callable[[list[str]], Sequence[int]], wanted: str
) -> TextTable:
    """The table under the first line in whose column keys `needed` finds its columns."""
    data = read_text(path).encode()  # a StringIO would take four times the room
    for delimiter in _DELIMITERS:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row in islice(reader, _HEADER_LINES):
            titles = list(map(str.strip, row))
            columns = needed([column_key(title) for title in titles])
            # Split at spaces, a title such as "x and y of cars" would pass for the header.
            if columns and (delimiter != " " or not {"#", "and"} & set(titles)):
                table = TextTable(path, delimiter, titles)
                rows = _body(table, reader, columns)
                while block := list(islice(rows, _BLOCK)):
                    table.blocks.append(list(map("\r".join, zip(*block, strict=True))))
                return table
    first = data.decode().strip().partition("\n")[0].strip()[:60]
    raise UnknownFormatError(f"{path}: begins {first!r}, so {wanted}")


def _body(table: TextTable, reader: Any, columns: Sequence[int]) -> Iterator[list[str]]:
    """The rows that have data, whose lines are noted in the table, as are the blank rows."""
    width, is_summary = len(table.titles), False
    needed, second, may_be_remark = columns[0], min(1, width - 1), _MAY_BE_REMARK.match
    for row in reader:
        is_plain = len(row) == width and row[needed][:1].isdigit()
        if is_plain and not (may_be_remark(row[0]) or may_be_remark(row[second])):
            is_summary = False
            table.lines.append(reader.line_num)
            yield row
            continue
        row = list(map(str.strip, row))
        filled = [cell for cell in row if cell]
        words = _FURTHER_SUMMARIES if is_summary else _SUMMARIES
        is_summary = any(cell.casefold().rstrip(":") in words for cell in row[:2])
        if not filled or row == table.titles or is_summary or filled[0].startswith("# "):
            continue
        if any(row[width:]):
            raise BoostvizError(
                f"{table.path}, line {reader.line_num}: has more values than there are column "
                "names. With decimal commas, separate the columns by semicolons."
            )
        row += [""] * (width - len(row))
        is_note = len(filled) == 1 < width and re.match(r"[^\d\s]{2}", filled[0]) is not None
        if is_note or _MISSING.issuperset([row[column].casefold() for column in columns]):
            table.blank_rows.append(row)
        elif table.lines or not all(_UNITS_CELL.fullmatch(row[column]) for column in columns):
            table.lines.append(reader.line_num)
            yield row[:width]
