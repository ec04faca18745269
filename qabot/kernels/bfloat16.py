"""The one piece of a bfloat16 matrix product that numba cannot write: AVX-512's instruction, in a tile of registers.

torch has such products, but a kernel cannot call them, and at one step of an LSTM they reach half this speed.
"""

import itertools
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

LANES, ROWS, COLUMNS = 16, 4, 64  # the numbers in a register, and a tile's size: its sums take half of the registers

_INT, _LONG = ir.IntType(32), ir.IntType(64)
_PAIRS, _SUMS = ir.VectorType(_INT, LANES), ir.VectorType(ir.FloatType(), LANES)


@cache
def native() -> bool:
    """Whether the processor that numba compiles for has bfloat16. numba keeps its cache apart for each processor."""
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512bf16" in features.split(",")


@intrinsic
def tile(typing: Any, left: Any, right: Any, out: Any, row: Any, column: Any, add: Any) -> Any:
    """Write `left @ right` to the tile of `out` from `row` and `column` on, or `add` it.

    Each item of the factors is a pair of bfloat16 numbers. The rows of `right` must have room for whole tiles.
    """
    return types.void(left, right, out, types.intp, types.intp, types.boolean), _tile if native() else lambda *_: None


def _tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kinds, (row, column, add) = signature.args, arguments[3:]
    arrays = [context.make_array(kinds[n])(context, builder, arguments[n]) for n in range(3)]
    (_, depth), _, (height, width) = (cgutils.unpack_tuple(builder, array.shape) for array in arrays)

    def address(array: int, *index: Any, to: Any) -> Any:
        item = cgutils.get_item_pointer(context, builder, kinds[array], arrays[array], index)
        return builder.bitcast(item, to.as_pointer())

    def spread(number: Any) -> Any:
        vector = builder.insert_element(_PAIRS(None), number, _INT(0))
        return builder.shuffle_vector(vector, vector, _PAIRS(None))

    def call(name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)

    last = builder.sub(height, _LONG(1))  # rows beyond it repeat it, and columns beyond the last are masked
    rows = [call("smin.i64", _LONG, builder.add(row, _LONG(n)), last) for n in range(ROWS)]
    columns = [builder.add(column, _LONG(n)) for n in range(0, COLUMNS, LANES)]
    left_over = [spread(builder.trunc(builder.sub(width, each), _INT)) for each in columns]
    masks = [builder.icmp_signed("<", _PAIRS([*range(LANES)]), each) for each in left_over]
    cells = [*itertools.product(range(ROWS), range(len(columns)))]
    places = {(r, c): address(2, rows[r], columns[c], to=_SUMS) for r, c in cells}

    sums = {cell: cgutils.alloca_once_value(builder, _SUMS(None)) for cell in cells}
    with builder.if_then(add):
        for r, c in cells:
            builder.store(
                call("masked.load.v16f32.p0", _SUMS, places[r, c], _INT(4), masks[c], _SUMS(None)), sums[r, c]
            )
    with cgutils.for_range(builder, depth) as loop:
        lefts = [spread(builder.load(address(0, each, loop.index, to=_INT))) for each in rows]
        rights = [builder.load(address(1, loop.index, each, to=_PAIRS), align=4) for each in columns]
        for r, c in cells:
            more = call("x86.avx512bf16.dpbf16ps.512", _SUMS, builder.load(sums[r, c]), rights[c], lefts[r])
            builder.store(more, sums[r, c])
    for r, c in cells:
        call("masked.store.v16f32.p0", ir.VoidType(), builder.load(sums[r, c]), places[r, c], _INT(4), masks[c])
