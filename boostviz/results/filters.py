"""Keeping only the objects whose values lie in a range."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from boostviz.data.annotations.classes import class_key
from boostviz.data.files.tables import cell
from boostviz.errors import BoostvizError
from boostviz.results.table import Detections

_DETECTED = "x", "y", "z", "confidence", "class", "size", "origin", "region"
_SHAPES = (
    *("id", "area", "volume", "axis_major_length", "axis_minor_length", "equivalent_diameter_area"),
    *("extent", "perimeter", "eccentricity", "solidity", "orientation", "touches_edge"),
)
_WORDS = {"touches_edge": ("yes", "no"), "origin": ("detected", "added", "moved", "drawn")}
_TRUTH_VALUES = {"true": "yes", "1": "yes", "false": "no", "0": "no"}
_MEASURED = re.compile("|".join([*_SHAPES, r"intensity_(mean|total|max)(-\d+)?"]))
_COMPARISON = re.compile(r"\s*([\w-]+)\s*(<=|>=|!=|==|<|>|=)\s*(\S.*?)\s*", re.DOTALL)
_RANGE = re.compile(r"\s*([^<>=]+?)\s*(<=?)\s*([\w-]+)\s*(<=?)\s*([^<>=]+?)\s*")


class Filter(NamedTuple):
    """Keeps the objects whose value in a column is from `low` to `high`, or is one of `values`.

    An object that has no value there, such as a point that the user added, passes a range.
    """

    column: str
    low: float = -math.inf
    high: float = math.inf
    values: tuple[str, ...] | None = None
    inverted: bool = False  # keeps the objects whose value is none of `values`

    @classmethod
    def parse(cls, text: str) -> Self:
        """From text such as `area>50`, `50<=area<=200`, `class=tumour,stroma` or `region!=3`."""
        try:
            if found := _RANGE.fullmatch(text):
                low, low_sign, column, high_sign, high = found.groups()
                return cls(column, _bound(low, low_sign, 1), _bound(high, high_sign, -1))
            if found := _COMPARISON.fullmatch(text):
                column, sign, value = found.groups()
                if sign[0] == ">":
                    return cls(column, low=_bound(value, sign, 1))
                if sign[0] == "<":
                    return cls(column, high=_bound(value, sign, -1))
                if column == "touches_edge":
                    value = _TRUTH_VALUES.get(value.lower(), value)
                return cls(column, values=tuple(value.split(",")), inverted=sign == "!=")
        except ValueError:
            pass
        raise BoostvizError(
            f"'{text}' is not a filter. Write one like 'area>50', '50<area<200' or 'class=tumour'."
        )

    def __str__(self) -> str:
        """Text that `parse` reads back."""
        if self.values is not None:
            text = ",".join(self.values)
            sign = "!=" if self.inverted else "==" if text.startswith("=") else "="
            return f"{self.column}{sign}{text}"
        (low, low_sign), (high, high_sign) = _shown(self.low, 1), _shown(self.high, -1)
        if self.high == math.inf:
            return f"{self.column}>{low_sign}{low}"
        return f"{low}<{low_sign}" * (self.low > -math.inf) + f"{self.column}<{high_sign}{high}"

    @property
    def needs_measuring(self) -> bool:
        """Whether its column is one that `measure` adds."""
        return bool(_MEASURED.fullmatch(self.column))

    def check(self, class_names: Sequence[str]) -> None:
        """Refuse a column or a value that no table of a batch has, before any work is done."""
        asked = self.values if self.column == "class" else None
        known = set(map(class_key, class_names))
        if asked and not ({*map(class_key, asked)} <= known or class_key(",".join(asked)) in known):
            listed = ", ".join(class_names) or "only one, so leave the filter out"
            raise BoostvizError(
                f"The filter '{self}' names no class of the model. It has {listed}."
            )
        if self.low > self.high:
            raise BoostvizError(f"The filter '{self}' can pass nothing. Give the lower end first.")
        words = _WORDS.get(self.column)
        if words and not {*map(class_key, self.values or ("",))} <= {*words}:
            raise BoostvizError(f"The filter '{self}' needs = and one of {', '.join(words)}.")
        if not (self.needs_measuring or self.column in _DETECTED):
            raise BoostvizError(
                f"The filter '{self}' names no column. Choose from "
                f"{', '.join((*_DETECTED, *_SHAPES))}, or intensity_mean, _total or _max."
            )

    def keeps(self, found: Detections) -> np.ndarray:
        """Bool (n,): which objects pass."""
        table = found.as_arrays() | {"origin": found.origin}
        table.pop("outline", None)
        if self.column not in table:
            raise BoostvizError(
                f"The filter '{self}' names no column of the table. Choose from {', '.join(table)}."
            )
        column = table[self.column]
        try:
            if self.values is None:
                numbers = column.astype(float)
                return ~((numbers < self.low) | (numbers > self.high))
            if column.dtype.kind in "iuf":
                return np.isin(column, np.array(self.values, float)) != self.inverted
        except ValueError:
            raise BoostvizError(
                f"The filter '{self}' compares text with a number. Write one like 'area>=50'."
            ) from None
        # The values are also taken as one, since a class may have a comma in its name.
        wanted = {class_key(value) for value in (*self.values, ",".join(self.values))}
        if self.column == "region" and "0" in wanted:  # outside regions that have names
            wanted.add("")
        texts = (
            str(cell(value) if isinstance(value, bool) else value) for value in column.tolist()
        )
        return np.array([class_key(text) in wanted for text in texts], bool) != self.inverted


AWAY_FROM_EDGE = Filter("touches_edge", values=("no",))


def as_filters(filters: Iterable[Filter | str]) -> tuple[Filter, ...]:
    rules = [filters] if isinstance(filters, str) else filters
    return tuple(Filter.parse(rule) if isinstance(rule, str) else rule for rule in rules)


def passing(found: Detections, filters: Iterable[Filter]) -> np.ndarray:
    """Bool (n,): which objects pass every filter."""
    verdicts = [rule.keeps(found) for rule in filters if len(found)]
    return np.all([np.ones(len(found), bool), *verdicts], axis=0)


def filter_objects(found: Detections, filters: Iterable[Filter | str]) -> Detections:
    """The objects that pass every filter, such as "area>50" or "class=tumour".

    To filter on measurements, `measure` the objects first.
    """
    return found.only(passing(found, as_filters(filters)))


def _bound(text: str, sign: str, inward: int) -> float:
    """Bounds are inclusive, so a strict one is the next number that lies inside it."""
    if math.isnan(value := float(text)):
        raise ValueError(text)
    return value if "=" in sign else math.nextafter(value, inward * math.inf)


def _shown(bound: float, inward: int) -> tuple[str, str]:
    """The shorter way to write a bound: its number, and "=" unless that is a strict one."""
    ways = (bound, "="), (math.nextafter(bound, -inward * math.inf), "")
    texts = [(repr(float(value) + 0.0).removesuffix(".0"), sign) for value, sign in ways]
    return min(texts, key=lambda way: len(way[0]))
