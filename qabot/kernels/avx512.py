"""A bfloat16 matrix product with AVX-512's instruction, in a tile of vector registers."""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qabot.kernels import kernel
from qabot.kernels.lowlevel import LANES, Arrays, call, processor_has

ROWS, COLUMNS, DEPTH = 4, 4 * LANES, 1  # a tile's sums take half of the registers

_INT, _LONG = ir.IntType(32), ir.IntType(64)
_PAIRS, _SUMS = ir.VectorType(_INT, LANES), ir.VectorType(ir.FloatType(), LANES)


def permitted() -> bool:
    return processor_has("avx512bf16")


@kernel
def product(left: Any, right: Any, out: Any, add: bool) -> None:
    """Write `left @ right` to `out`, or `add` it."""
    for column in range(0, out.shape[1], COLUMNS):
        for row in range(0, len(out), ROWS):
            _tile(left, right, out, row, column, add)  # type: ignore[call-arg]


@intrinsic
def _tile(typing: Any, left: Any, right: Any, out: Any, row: Any, column: Any, add: Any) -> Any:
    """The tile of `out` from `row` and `column` on. Without the instruction it is empty, and is never run."""
    signature = types.void(left, right, out, types.intp, types.intp, types.boolean)
    return signature, _emit if permitted() else lambda *_: None


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    arrays, (row, column, add) = Arrays(context, builder, signature, arguments), arguments[3:]
    (depth, _), (height, width) = arrays.shape(1), arrays.shape(2)

    def spread(number: Any) -> Any:
        vector = builder.insert_element(_PAIRS(None), number, _INT(0))
        return builder.shuffle_vector(vector, vector, _PAIRS(None))

    last = builder.sub(height, _LONG(1))  # rows beyond it repeat it, and columns beyond the last are masked
    rows = [call(builder, "smin.i64", _LONG, builder.add(row, _LONG(n)), last) for n in range(ROWS)]
    columns = [builder.add(column, _LONG(n)) for n in range(0, COLUMNS, LANES)]
    left_over = [spread(builder.trunc(builder.sub(width, each), _INT)) for each in columns]
    masks = [builder.icmp_signed("<", _PAIRS([*range(LANES)]), each) for each in left_over]
    cells = [*itertools.product(range(ROWS), range(len(columns)))]
    places = {(r, c): (arrays.address(2, rows[r], columns[c], to=_SUMS), _INT(4), masks[c]) for r, c in cells}

    sums = {cell: cgutils.alloca_once_value(builder, _SUMS(None)) for cell in cells}
    with builder.if_then(add):
        for cell in cells:
            builder.store(call(builder, "masked.load.v16f32.p0", _SUMS, *places[cell], _SUMS(None)), sums[cell])
    with cgutils.for_range(builder, depth) as loop:
        lefts = [spread(builder.load(arrays.address(0, each, loop.index, to=_INT))) for each in rows]
        rights = [builder.load(arrays.address(1, loop.index, each, to=_PAIRS), align=4) for each in columns]
        for r, c in cells:
            more = call(builder, "x86.avx512bf16.dpbf16ps.512", _SUMS, builder.load(sums[r, c]), rights[c], lefts[r])
            builder.store(more, sums[r, c])
    for cell in cells:
        call(builder, "masked.store.v16f32.p0", ir.VoidType(), builder.load(sums[cell]), *places[cell])
