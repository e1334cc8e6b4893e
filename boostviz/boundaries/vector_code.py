"""The innermost steps of running trees, written as vector code that numba would not find.

They use only LLVM's general instructions, which it fits to any processor. Kernels call them as
functions. They check no bounds, and take arrays in C order as if they were flat.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import for_range_slice, unpack_tuple
from numba.extending import intrinsic

LANES = 128  # instances that go down a tree together
GROUP = 8  # pixels that are read together; their addresses stay in registers

_CACHE_LINE = 64
_BYTE, _WORD, _INDEX = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def aligned_bytes(shape: tuple[int, ...]) -> np.ndarray:
    """An empty uint8 array that starts on a cache line, so that no vector lies across two."""
    size = math.prod(shape)
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    return spare[-spare.ctypes.data % _CACHE_LINE :][:size].reshape(shape)


class _Code:
    """LLVM's builder, with short words for work on vectors."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def __getattr__(self, instruction: str) -> Any:
        return getattr(self.builder, instruction)

    def at(self, pointer: Any, index: Any) -> Any:
        return self.gep(pointer, [_INDEX(index) if isinstance(index, int) else index])

    def item(self, pointer: Any, index: Any) -> Any:
        return self.load(self.at(pointer, index))

    def read(self, pointer: Any, lanes: int, kind: Any = _BYTE) -> Any:
        return self.load(self.bitcast(pointer, ir.VectorType(kind, lanes).as_pointer()), align=1)

    def write(self, pointer: Any, vector: Any) -> None:
        self.store(vector, self.bitcast(pointer, vector.type.as_pointer()), align=1)

    def joined(self, values: Sequence[Any]) -> Any:
        vector = ir.VectorType(values[0].type, len(values))(None)
        for lane, value in enumerate(values):
            vector = self.insert_element(vector, value, _WORD(lane))
        return vector

    def picked(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(lanes))(list(lanes)))

    def repeated(self, value: Any, lanes: int) -> Any:
        return self.picked(self.joined([value]), [0] * lanes)


def _step(emit: Callable[..., None]) -> Any:
    """Make a function for kernels of one that emits code.

    `emit` is given a `_Code`, and then the arguments: arrays as pointers, and tuples as lists.
    """

    def typed(_: Any, *kinds: Any) -> tuple[Any, Any]:
        def generate(context: Any, builder: Any, _: Any, packed: Sequence[Any]) -> None:
            def plain(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                return unpack_tuple(builder, value) if isinstance(kind, types.BaseTuple) else value

            emit(_Code(context, builder), *map(plain, kinds, unpack_tuple(builder, packed[0])))

        return types.void(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(typed)


@_step
def add_tree(
    code: _Code,
    starts: Any,
    thresholds: Any,
    leaves: Any,
    levels: Any,
    tree: Any,
    features: Any,
    margins: Any,
    first: Any,
) -> None:
    """Add one of `TreeArrays` to the margins of `LANES` instances, from the `first` on."""
    nodes = 2 ** len(levels) - 1
    starts, thresholds = (code.at(p, code.mul(tree, _INDEX(nodes))) for p in (starts, thresholds))
    leaves = code.at(leaves, code.mul(tree, _INDEX(nodes + 1)))
    # Wider steps than the processor's registers suit would spill into memory.
    known = code.context.codegen().magic_tuple()[2].split(",")
    floats = 16 if "+avx512f" in known else 8 if "+avx2" in known else 4
    lanes = LANES if floats == 16 else LANES // 2

    def leaf_under(node: int, row: Any) -> Any:
        if node >= nodes:
            return code.repeated(_BYTE(node - nodes), lanes)
        left, right = leaf_under(2 * node + 1, row), leaf_under(2 * node + 2, row)
        values = code.read(code.at(row, code.item(starts, node)), lanes)
        limit = code.bitcast(code.repeated(code.item(thresholds, node), lanes // 4), values.type)
        return code.select(code.icmp_unsigned(">", values, limit), right, left)

    with for_range_slice(code.builder, first, code.add(first, _INDEX(LANES)), _INDEX(lanes)) as (
        start,
        _,
    ):
        reached = leaf_under(0, code.at(features, start))
        for lane in range(0, lanes, floats):
            values = _looked_up(
                code, leaves, nodes + 1, code.picked(reached, range(lane, lane + floats))
            )
            sums = code.at(code.at(margins, start), lane)
            code.write(sums, code.fadd(code.read(sums, floats, ir.FloatType()), values))


def _looked_up(code: _Code, table: Any, size: int, indices: Any) -> Any:
    """`table[indices]`. LLVM knows picking every lane out of one vector as a permutation."""
    width = indices.type.count
    lanes = [_WORD(lane) for lane in range(width)]
    indices = code.zext(indices, ir.VectorType(_WORD, len(lanes)))
    if width < 8 or not width <= size <= 4 * width:
        return code.joined([code.item(table, code.extract_element(indices, k)) for k in lanes])
    within = code.and_(indices, code.repeated(_WORD(width - 1), width))
    found = None
    for start in range(0, size, width):
        part = code.read(code.at(table, start), width, ir.FloatType())
        own = code.joined(
            [code.extract_element(part, code.extract_element(within, k)) for k in lanes]
        )
        is_here = code.icmp_signed(">=", indices, code.repeated(_WORD(start), width))
        found = code.select(is_here, own, found) if start else own
    return found


@_step
def read_group(code: _Code, planes: Any, positions: Any, offset: Any, out: Any, first: Any) -> None:
    """Set `GROUP` bytes of `out`, from the `first` on, to `planes[positions + offset]`."""
    moved = code.at(planes, offset)
    code.write(code.at(out, first), code.joined([code.item(moved, at) for at in positions]))
