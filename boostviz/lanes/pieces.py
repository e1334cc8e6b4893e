"""Between vectors that each hold one channel, and pieces that each hold 16 channels of a pixel."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple

from boostviz.lanes import BYTE, INDEX, LANES, concatenated, intrinsic, joined, pointer, shuffled

PIECE = 16  # bytes that every processor can shuffle in one step

_PIECE = ir.VectorType(BYTE, PIECE)


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Of 16 vectors of bytes: each of their four squares of 16×16, turned about its diagonal."""
    half = PIECE // 2
    low = [k - k % PIECE + k % PIECE // 2 + k % 2 * LANES for k in range(LANES)]
    for _ in range(4):
        rows = [
            shuffled(builder, rows[row], rows[row + half], [k + shift for k in low])
            for row in range(half)
            for shift in (0, half)
        ]
    return rows


@intrinsic
def load_pieces(
    _: Any, source: Any, shift: Any, starts: Any, stride: Any, rows: Any, row: Any
) -> Any:
    """Read 16 bytes for each lane, and write byte k of every lane into `rows[row + k]`.

    A lane's bytes begin at `source[shift + starts[lane * stride]]`. `rows` is (n, LANES).
    """

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        of_source, moved, of_starts, step, of_rows, first = values
        base = pointer(context, builder, source, of_source, moved, BYTE)

        def piece(lane: int) -> Any:
            at = builder.mul(step, step.type(lane))
            start = builder.load(pointer(context, builder, starts, of_starts, at, INDEX))
            place = builder.gep(base, [start])
            return builder.load(builder.bitcast(place, _PIECE.as_pointer()), align=1)

        columns = ([piece(lane) for lane in range(k, LANES, PIECE)] for k in range(PIECE))
        square = [concatenated(builder, column) for column in columns]
        top = builder.mul(first, first.type(LANES))
        out = pointer(context, builder, rows, of_rows, top, square[0].type)
        for index, vector in enumerate(_transposed(builder, square)):
            builder.store(vector, builder.gep(out, [INDEX(index)]), align=1)

    return types.none(source, types.intp, starts, types.intp, rows, types.intp), build


@intrinsic
def store_pieces(
    _: Any, source: Any, first: Any, apart: Any, target: Any, start: Any, stride: Any
) -> Any:
    """The reverse: of 16 vectors `apart` in `source`, each lane's bytes go to one place.

    The vectors begin at `source[first]`, and a lane's place is `target[start + lane * stride]`.
    """

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        of_source, top, gap, of_target, at, step = values
        starts = (builder.add(top, builder.mul(gap, gap.type(row))) for row in range(PIECE))
        vector = ir.VectorType(BYTE, LANES)
        rows = (pointer(context, builder, source, of_source, row, vector) for row in starts)
        square = _transposed(builder, [builder.load(row, align=1) for row in rows])
        base = pointer(context, builder, target, of_target, at, BYTE)
        for lane in range(LANES):
            own, vector = lane - lane % PIECE, square[lane % PIECE]
            piece = shuffled(builder, vector, vector, range(own, own + PIECE))
            place = builder.gep(base, [builder.mul(step, step.type(lane))])
            builder.store(piece, builder.bitcast(place, _PIECE.as_pointer()), align=1)

    return types.none(source, types.intp, types.intp, target, types.intp, types.intp), build


@intrinsic
def copy_scattered(_: Any, source: Any, shift: Any, starts: Any, target: Any, start: Any) -> Any:
    """Write `source[shift + starts]` from `target[start]` on, in one store. `starts` is a tuple."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        base = pointer(context, builder, source, values[0], values[1], BYTE)
        places = (builder.gep(base, [at]) for at in unpack_tuple(builder, values[2]))
        vector = joined(builder, [builder.load(place) for place in places])
        place = pointer(context, builder, target, values[3], values[4], vector.type)
        builder.store(vector, place, align=1)

    return types.none(source, types.intp, starts, target, types.intp), build
