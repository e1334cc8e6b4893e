"""Vectors of 64 numbers, for the kernels whose loops numba does not vectorise well by itself.

They are LLVM's own vectors, which it maps to the registers of any processor. `+`, `-`, `>`,
`==`, `>>`, `min` and `max` work lane by lane, and a plain number on the right stands for 64 copies.
Integers are unsigned and wrap round. Indices are flat, into C-order arrays, and are not checked.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 64

INDEX, BYTE = ir.IntType(32), ir.IntType(8)

intrinsic: Any = extending.intrinsic  # its own annotations count an argument that no caller passes


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, LANES))


def pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(order))(list(order)))


def joined(builder: Any, numbers: Sequence[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, len(numbers))(None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, INDEX(lane))
    return vector


def concatenated(builder: Any, vectors: Sequence[Any]) -> Any:
    if len(vectors) == 1:
        return vectors[0]
    half = len(vectors) // 2
    first, second = concatenated(builder, vectors[:half]), concatenated(builder, vectors[half:])
    return shuffled(builder, first, second, range(2 * first.type.count))


def repeated(builder: Any, number: Any, count: int = LANES) -> Any:
    lone = joined(builder, [number])
    return shuffled(builder, lone, lone, [0] * count)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    is_vector = isinstance(kind, Lanes)
    return value if is_vector else repeated(builder, context.cast(builder, value, kind, dtype))


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], number, number)

    return Lanes(number)(number), build


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(pointer(context, builder, array, values[0], values[1], vector), align=1)

    return Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = pointer(context, builder, array, values[0], values[1], values[2].type)
        builder.store(values[2], place, align=1)

    return types.none(array, types.intp, Lanes(array.dtype)), build


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        other = _as_lanes(context, builder, values[2], otherwise, chosen.dtype)
        return builder.select(values[0], values[1], other)

    return chosen(condition, chosen, otherwise), build


def _define(symbol: Any, emit: Callable[..., Any], dtype: Any = None) -> None:
    """`emit` takes the builder, whether the numbers are floats, and the two vectors."""

    @type_callable(symbol)
    def result(_: Any) -> Any:
        return lambda left, right: Lanes(dtype or left.dtype) if type(left) is Lanes else None

    @lower_builtin(symbol, Lanes, types.Any)
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        other = _as_lanes(context, builder, values[1], right, left.dtype)
        return emit(builder, isinstance(left.dtype, types.Float), values[0], other)


def _compare(relation: str, builder: Any, are_floats: bool, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if are_floats else builder.icmp_unsigned)(relation, left, right)


def _extreme(relation: str, builder: Any, are_floats: bool, left: Any, right: Any) -> Any:
    return builder.select(_compare(relation, builder, are_floats, left, right), left, right)


def _arithmetic(name: str, builder: Any, are_floats: bool, left: Any, right: Any) -> Any:
    return getattr(builder, "f" * are_floats + name)(left, right)


_define(operator.add, partial(_arithmetic, "add"))
_define(operator.sub, partial(_arithmetic, "sub"))
_define(operator.rshift, partial(_arithmetic, "lshr"))
_define(operator.gt, partial(_compare, ">"), types.boolean)
_define(operator.eq, partial(_compare, "=="), types.boolean)
_define(min, partial(_extreme, "<"))
_define(max, partial(_extreme, ">"))


def aligned_bytes(shape: tuple[int, ...]) -> np.ndarray:
    """An empty array that begins on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room = np.empty(size + LANES, np.uint8)
    return room[-room.ctypes.data % LANES :][:size].reshape(shape)
