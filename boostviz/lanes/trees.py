"""Running one tree on 64 instances by asking every node of all of them."""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types

from boostviz.lanes import (
    BYTE,
    INDEX,
    LANES,
    Lanes,
    concatenated,
    intrinsic,
    joined,
    pointer,
    repeated,
    shuffled,
)

_FLOAT, _BYTES = ir.FloatType(), ir.VectorType(BYTE, LANES)


class PackedTrees(NamedTuple):
    """Complete trees of one depth, as `leaf_values` takes them."""

    starts: np.ndarray  # int64 (trees, nodes): of the row of features that each node asks about
    thresholds: np.ndarray  # uint32 (trees, nodes), in each of the four bytes
    leaves: np.ndarray  # float32 (trees, nodes + 1)
    levels: tuple[int, ...]  # as long as the trees are deep, so each depth has code of its own

    @classmethod
    def of(cls, starts: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray) -> Self:
        levels = tuple(range(starts.shape[1].bit_length()))
        return cls(starts.astype(np.int64), thresholds * np.uint32(0x01010101), leaves, levels)


@intrinsic
def leaf_values(_: Any, trees: Any, tree: Any, features: Any, first: Any) -> Any:
    """What one of some `PackedTrees` gives the instances from column `first` of `features` on."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        nodes, number = 2 ** len(trees[3]) - 1, values[1]

        def row(part: int, length: int, kind: Any) -> Any:
            array, start = builder.extract_value(values[0], part), number.type(length)
            return pointer(context, builder, trees[part], array, builder.mul(number, start), kind)

        starts, thresholds = row(0, nodes, number.type), row(1, nodes, INDEX)
        base = pointer(context, builder, features, values[2], values[3], BYTE)

        def leaf_under(node: int) -> Any:
            if node >= nodes:
                return repeated(builder, BYTE(node - nodes))
            left, right = leaf_under(2 * node + 1), leaf_under(2 * node + 2)
            place = builder.gep(base, [_item(builder, starts, INDEX(node))])
            asked = builder.load(builder.bitcast(place, _BYTES.as_pointer()), align=1)
            limit = repeated(builder, _item(builder, thresholds, INDEX(node)), LANES // 4)
            is_above = builder.icmp_unsigned(">", asked, builder.bitcast(limit, _BYTES))
            return builder.select(is_above, right, left)

        return _looked_up(context, builder, row(2, nodes + 1, _FLOAT), nodes + 1, leaf_under(0))

    return Lanes(types.float32)(trees, types.intp, features, types.intp), build


def _item(builder: Any, start: Any, index: Any) -> Any:
    return builder.load(builder.gep(start, [index]))


def _looked_up(context: Any, builder: Any, table: Any, size: int, indices: Any) -> Any:
    """`table[indices]`, by permuting registers on processors that can, or else one by one."""
    abilities = context.codegen().magic_tuple()[2].split(",")
    width = 16 if "+avx512f" in abilities else 8
    permutes = "+avx2" in abilities and width <= size <= 4 * width
    parts = []
    for lane in range(0, LANES, width):
        some = shuffled(builder, indices, indices, range(lane, lane + width))
        some = builder.zext(some, ir.VectorType(INDEX, width))
        if permutes:
            parts.append(_permuted(builder, table, size, some))
        else:
            parts.append(joined(builder, [_item(builder, table, k) for k in _each(builder, some)]))
    return concatenated(builder, parts)


def _permuted(builder: Any, table: Any, size: int, indices: Any) -> Any:
    """LLVM sees that picking every lane out of one vector is a permutation."""
    width, found = indices.type.count, None
    within = _each(builder, builder.and_(indices, repeated(builder, INDEX(width - 1), width)))
    for start in range(0, size, width):
        place = builder.gep(table, [INDEX(start)])
        part = builder.load(
            builder.bitcast(place, ir.VectorType(_FLOAT, width).as_pointer()), align=1
        )
        own = joined(builder, [builder.extract_element(part, index) for index in within])
        is_here = builder.icmp_signed(">=", indices, repeated(builder, INDEX(start), width))
        found = builder.select(is_here, own, found) if start else own
    return found


def _each(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, INDEX(lane)) for lane in range(vector.type.count)]
