"""Drawing random programs from a grammar."""

import itertools
import random
from collections.abc import Iterator

import numpy as np

from boostviz.errors import BoostvizError, plural
from boostviz.features.grammar.operators import operator_named
from boostviz.features.grammar.planes import PlaneSet
from boostviz.features.grammar.program import MAX_DEPTH, MAX_NODES, MAX_REACH, Program
from boostviz.features.grammar.rules import INPUT, START, Grammar, names_in

_ATTEMPTS = 200
_MOST_EXPANSIONS = 200

# None stands for the image, whose plane is picked afresh for each operator that reads it.
_Inputs = tuple[Program | None, ...]


class _TooLarge(Exception):
    pass


def draw_program(grammar: Grammar, planes: PlaneSet, rng: np.random.Generator) -> Program:
    """Expand `Feature(I)` at random, until the result is a program within the limits."""
    picker = random.Random(int(rng.integers(2**63)))  # far quicker than numpy at one choice

    def expand(name: str, inputs: _Inputs, expansions: Iterator[int]) -> Program | None:
        if next(expansions) > _MOST_EXPANSIONS:
            raise _TooLarge
        if name == INPUT:
            return inputs[0]
        if choices := grammar.rules.get(name):
            head, *arguments = names_in(picker.choices([*choices], [*choices.values()])[0])
            inner = tuple(expand(argument, inputs[:1], expansions) for argument in arguments)
            return expand(head, inner or inputs, expansions)
        operator = operator_named(name)
        if len(inputs) != operator.arity:
            raise BoostvizError(
                f"The grammar gives {name} {plural(len(inputs), 'input')} and it takes "
                f"{operator.arity}. Move it to a symbol whose other operators take as many."
            )
        sources = tuple(source or planes.draw(rng) for source in inputs)
        return Program(name, sources, operator.random_parameters(rng))

    for _ in range(_ATTEMPTS):
        try:
            program = expand(START, (None,), itertools.count()) or planes.draw(rng)
        except _TooLarge:
            continue
        if program.within_limits:
            return program
    raise BoostvizError(
        f"The grammar hardly ever gives a program within {MAX_DEPTH} levels, {MAX_NODES} nodes and "
        f"{MAX_REACH} pixels of reach. Give its shorter productions more weight."
    )
