"""A feature program: a graph of operators over an image's planes."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boostviz.features.grammar.operators import operator_named

MAX_DEPTH = 12
MAX_NODES = 48  # as printed, where a shared node counts at each use
MAX_REACH = 64

Planes = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Program:
    """An operator applied to other programs or, with no inputs, the name of a plane.

    Equal sub-programs are one node of the graph, and are computed and stored once.
    """

    name: str
    inputs: tuple["Program", ...] = ()
    parameters: tuple[float, ...] = ()

    @cached_property
    def nodes(self) -> tuple["Program", ...]:
        """Each distinct sub-program, after its inputs. The last is this program."""
        return (*dict.fromkeys(node for source in self.inputs for node in source.nodes), self)

    @cached_property
    def depth(self) -> int:
        return max((source.depth + 1 for source in self.inputs), default=0)

    @cached_property
    def size(self) -> int:
        return 1 + sum(source.size for source in self.inputs)

    @cached_property
    def own_reach(self) -> int:
        return math.ceil(operator_named(self.name).reach(*self.parameters)) if self.inputs else 0

    @cached_property
    def reach(self) -> int:
        """How many pixels away the program looks."""
        return self.own_reach + max((source.reach for source in self.inputs), default=0)

    @property
    def within_limits(self) -> bool:
        return self.depth <= MAX_DEPTH and self.size <= MAX_NODES and self.reach <= MAX_REACH

    @property
    def label(self) -> str:
        """This node alone, without its inputs."""
        return self._written([])

    def __str__(self) -> str:
        return self._written([str(source) for source in self.inputs])

    def evaluate(self, planes: Planes) -> np.ndarray:
        """The feature image: float32, and `reach` pixels smaller on every side than the planes."""
        return self.evaluate_nodes(planes)[self]

    def evaluate_nodes(self, planes: Planes) -> dict["Program", np.ndarray]:
        """`evaluate` for every node, over the same pixels."""
        rims = dict.fromkeys(self.nodes, 0)  # how far past those pixels a node's users look
        for node in reversed(self.nodes):
            for source in node.inputs:
                rims[source] = max(rims[source], rims[node] + node.own_reach)
        images: dict[Program, np.ndarray] = {}
        for node, rim in rims.items():
            if node.inputs:
                needed = rim + node.own_reach
                inputs = [_trim(images[source], rims[source] - needed) for source in node.inputs]
                images[node] = _trim(node._apply(inputs), node.own_reach)
            else:
                images[node] = _trim(planes[node.name], self.reach - rim)
        return {node: _trim(images[node], rim) for node, rim in rims.items()}

    def evaluate_roughly(self, planes: Planes) -> np.ndarray:
        """The feature image at the planes' own shape, unreliable within `reach` of the edge."""
        images: dict[Program, np.ndarray] = {}
        for node in self.nodes:
            inputs = [images[source] for source in node.inputs]
            images[node] = node._apply(inputs) if inputs else planes[node.name]
        return images[self]

    def store(self) -> list[Any]:
        """For each node: its name, the positions of its inputs in this list, its parameters."""
        return [
            [node.name, [self.nodes.index(source) for source in node.inputs], [*node.parameters]]
            for node in self.nodes
        ]

    @staticmethod
    def restore(stored: Any, planes: Collection[str]) -> "Program":
        """The inverse of `store`. Raises ValueError for anything that drawing could not give."""
        if not 0 < len(stored) <= MAX_NODES:
            raise ValueError(f"a program must have 1 to {MAX_NODES} nodes")
        nodes: list[Program] = []
        for name, inputs, parameters in stored:
            if inputs:
                operator = operator_named(name)
                limits = zip(parameters, operator.limits, strict=True)
                sound = (
                    len(inputs) == operator.arity
                    and all(0 <= source < len(nodes) for source in inputs)
                    and all(low <= value <= high for value, (low, high) in limits)
                )
            else:
                sound = name in planes and not parameters
            if not sound:
                raise ValueError(f"a program misuses {name!r}")
            sources = tuple(nodes[source] for source in inputs)
            nodes.append(Program(name, sources, tuple(map(float, parameters))))
            if not nodes[-1].within_limits:
                raise ValueError(
                    f"a program is over {MAX_DEPTH} levels, {MAX_NODES} nodes "
                    f"or {MAX_REACH} pixels of reach"
                )
        return nodes[-1]

    def _apply(self, inputs: list[np.ndarray]) -> np.ndarray:
        with np.errstate(over="ignore"):
            result = operator_named(self.name).apply(*inputs, *self.parameters)
        return np.asarray(result, np.float32)

    def _written(self, arguments: list[str]) -> str:
        if self.parameters:
            arguments = [*arguments, operator_named(self.name).show(*self.parameters)]
        return f"{self.name}({', '.join(arguments)})" if arguments else self.name


def _trim(image: np.ndarray, rim: int) -> np.ndarray:
    return image[rim : image.shape[0] - rim, rim : image.shape[1] - rim]
