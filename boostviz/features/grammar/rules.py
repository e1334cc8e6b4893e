"""A stochastic grammar as plain data, and the two grammars that the paper compares."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from boostviz.errors import BoostvizError

START = "Feature"
INPUT = "I"

_PRODUCTION = re.compile(r"\w+(\(\w+(, ?\w+){0,3}\))?")
_Name = Annotated[str, Field(max_length=200)]
_Choices = Annotated[dict[_Name, Annotated[float, Field(ge=0, le=1e9)]], Field(max_length=200)]


def names_in(production: str) -> list[str]:
    """The head of a production, then its arguments."""
    return re.findall(r"\w+", production)


class Grammar(BaseModel):
    """The rules from which the `beamer` preset draws its image-processing programs.

    `rules` gives each symbol's productions with their weights, and drawing starts from `Feature`.
    A symbol stands for a function of images. The production `Unary` hands the symbol's inputs on
    to `Unary`. `Binary(I, Unary)` applies `Binary` to the first input and to `Unary` of it. A name
    that is not a symbol is an operator.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    rules: dict[_Name, _Choices] = Field(max_length=200)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if START not in self.rules:
            raise ValueError(f"it needs a rule for {START}")
        for symbol, choices in self.rules.items():
            if not any(choices.values()):
                raise ValueError(f"{symbol} needs a production of positive weight")
            for production in choices:
                if not _PRODUCTION.fullmatch(production):
                    raise ValueError(f"{production!r} must read like Name or Name(Name, Name)")
        return self

    def extended(self, symbol: str, production: str, weight: float = 1.0) -> "Grammar":
        """With one more production. The symbol may be a new one."""
        return _checked({**self.rules, symbol: {**self.rules.get(symbol, {}), production: weight}})

    def reweighted(self, symbol: str, weights: Mapping[str, float]) -> "Grammar":
        """With new weights for some of a symbol's productions."""
        if unknown := sorted(weights.keys() - self.rules.get(symbol, {}).keys()):
            raise BoostvizError(f"{symbol} has no production {unknown[0]!r}. Print the grammar.")
        return _checked({**self.rules, symbol: {**self.rules.get(symbol, {}), **weights}})

    def without(self, *names: str) -> "Grammar":
        """With no use of these operators or symbols, nor of the symbols that this leaves empty."""
        used = {name for each in self.rules.values() for rule in each for name in names_in(rule)}
        if unknown := sorted(set(names) - used):
            raise BoostvizError(f"The grammar does not use {unknown[0]!r}. Print the grammar.")
        rules, banned = self.rules, set(names)
        while banned:
            rules = {
                symbol: {rule: w for rule, w in each.items() if banned.isdisjoint(names_in(rule))}
                for symbol, each in rules.items()
                if symbol not in banned
            }
            banned = {symbol for symbol, each in rules.items() if not any(each.values())}
        return _checked(rules)

    def __str__(self) -> str:
        return "\n".join(
            f"{symbol} -> "
            + " | ".join(rule if w == 1 else f"{rule} [{w:g}]" for rule, w in choices.items())
            for symbol, choices in self.rules.items()
        )

    def __hash__(self) -> int:
        return hash(frozenset(self.rules))


def _checked(rules: dict[str, dict[str, float]]) -> Grammar:
    try:
        return Grammar(rules=rules)
    except ValidationError as error:
        raise BoostvizError(f"That is not a grammar: {error.errors()[0]['msg']}.") from None


def _evenly(**rules: str) -> Grammar:
    even = {symbol: dict.fromkeys(choices.split(" | "), 1.0) for symbol, choices in rules.items()}
    return Grammar(rules=even)


FULL = _evenly(
    Feature="Binary(Unary, Unary) | NLUnary(Unary) | NLBinary(Unary, Unary) | Compound",
    Compound="Unary | Binary(I, Compound)",
    Unary="LUnary | NLUnary",
    Binary="mult | normDiff | scaledSub | blend",
    NLBinary="mult | normDiff",
    NLUnary="sigmoid | ptile | ggm | Morph",
    Morph="erode | dilate | open | close",
    LUnary="laws | laplace | gabor | violaJones",
)
"""The whole grammar of the BEAMER paper, from which the `beamer` preset draws its programs."""
HAAR = _evenly(Feature="violaJones")
