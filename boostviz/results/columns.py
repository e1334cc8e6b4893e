"""A table of objects as the writers take it: an array for each column, by name."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.image import Image, as_image
from boostviz.data.image.volume import Volume, gather_volumes
from boostviz.data.image_files import load_image, load_planes

Columns = dict[str, np.ndarray]  # as `Detections.as_arrays` gives them
Subject = Image | Volume  # what a table's objects were found in
Tables = Sequence[tuple[Subject, Columns]]  # of one file, with an entry for each frame

_DIGITS = 7
_ROWS_AT_ONCE = 2**13
_PLACES = ("x", "y", "z")


def as_subject(source: Any) -> Subject:
    """From one, from an array, or from a file that has one plane or one volume."""
    if isinstance(source, str | Path):
        first, *others = gather_volumes(load_planes(source))
        return load_image(source) if others else first  # which refuses, and says why
    return source if isinstance(source, Volume) else as_image(source)


def planes_of(image: Subject) -> Sequence[Image]:
    return image.planes if isinstance(image, Volume) else [image]


def outlines_in(table: Columns) -> list[Any]:
    """Each object's `Outline`, or None."""
    return list(table.get("outline", [None] * len(table["x"])))


def outlined_rows(table: Columns) -> np.ndarray:
    """Bool (n,): which objects have an outline."""
    return np.array([outline is not None for outline in outlines_in(table)], bool)


def ids_in(table: Columns) -> np.ndarray:
    return table.get("id", np.arange(1, len(table["x"]) + 1)).astype(int)


def sizes_in(table: Columns, usual: float) -> np.ndarray:
    """Each object's length in pixels: its own, or else the usual one."""
    sizes = table.get("size", np.full(len(table["x"]), usual)).astype(float)
    return np.where(np.isnan(sizes), usual, sizes)


def classes_in(table: Columns, class_names: Sequence[str]) -> list[str]:
    """Each object's class. One that has none is of the only class there is, or an "object"."""
    usual = class_names[0] if len(class_names) == 1 else "object"
    return [str(name or usual) for name in table.get("class", [None] * len(table["x"]))]


def pixels_in(table: Columns) -> np.ndarray:
    """(n, 3): the plane, row and column that each point lies on."""
    planes = np.nan_to_num(table.get("z", np.zeros(len(table["x"]))).astype(float))
    return np.floor(np.column_stack([planes, table["y"], table["x"]]) + 0.5).astype(int)


def rounded(table: Columns) -> Columns:
    """The columns with the digits that files have, and without the outlines."""
    columns = {name: values for name, values in table.items() if name != "outline"}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            exact = values.astype(float)
            columns[name] = exact.round(3) if name in _PLACES else _significant(exact)
    return columns


def as_lists(table: Columns) -> dict[str, list[Any]]:
    """The `rounded` columns, with None for no value."""
    lists = {}
    for name, values in rounded(table).items():
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, None)  # type: ignore[call-overload]
        lists[name] = values.tolist()
    return lists


def rows_of(table: Columns) -> Iterator[dict[str, Any]]:
    """Each row of `as_lists`, by column."""
    for lists in map(as_lists, chunks_of(table)):
        yield from (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))


def chunks_of(table: Columns) -> Iterator[Columns]:
    """A few rows at a time, since as Python objects they take many times the memory."""
    for start in range(0, len(next(iter(table.values()))), _ROWS_AT_ONCE):
        yield {name: values[start : start + _ROWS_AT_ONCE] for name, values in table.items()}


def _significant(values: np.ndarray) -> np.ndarray:
    """Rounded to a few digits, though never to less than the whole number."""
    with np.errstate(divide="ignore", invalid="ignore"):
        decimals = _DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0 ** np.nan_to_num(decimals, posinf=0).clip(0, 300)
        return np.rint(values * scale) / scale
