"""What it takes to use an instruction that numba has no word for: LLVM's calls, and arrays as memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from qabot.kernels import kernel

LANES = 16  # the 32-bit numbers in a vector register, and in a line of the cache


def processor_has(feature: str) -> bool:
    """Of the processor that numba compiles for. numba keeps its cache apart for each."""
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return f"+{feature}" in features.split(",")


@kernel
def aligned(height: int, width: int, dtype: Any) -> Any:
    """An empty matrix of 32-bit items that starts on a line of the cache, so that no register is read from two."""
    room = np.empty(height * width + LANES, dtype)
    start = -np.int64(room.ctypes.data) // 4 % LANES
    return room[start : start + height * width].reshape(height, width)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


class Arrays:
    """The arrays among an intrinsic's arguments, by position."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self._context, self._builder, self._kinds, self._arguments = context, builder, signature.args, arguments

    def shape(self, n: int) -> list[Any]:
        return cgutils.unpack_tuple(self._builder, self._array(n).shape)

    def strides(self, n: int) -> list[Any]:
        return cgutils.unpack_tuple(self._builder, self._array(n).strides)

    def address(self, n: int, *index: Any, to: Any = cgutils.int8_t) -> Any:
        item = cgutils.get_item_pointer(self._context, self._builder, self._kinds[n], self._array(n), index)
        return self._builder.bitcast(item, to.as_pointer())

    def _array(self, n: int) -> Any:
        return self._context.make_array(self._kinds[n])(self._context, self._builder, self._arguments[n])
