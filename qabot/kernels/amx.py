"""A bfloat16 matrix product in Intel's matrix registers (AMX). Each holds 16 rows of 16 sums, or of 16 pairs."""

import ctypes
import itertools
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qabot.kernels import kernel, uncounted_kernel
from qabot.kernels.lowlevel import LANES, Arrays, aligned, call

ROWS = COLUMNS = 2 * LANES  # a tile's sums take four of the eight registers
DEPTH = LANES

_BYTE, _LONG, _VOID = ir.IntType(8), ir.IntType(64), ir.VoidType()
_SHAPES = np.zeros(64, np.uint8)  # palette 1, then each register's bytes in a row, and its rows
_SHAPES[0], _SHAPES[16:32:2], _SHAPES[48:56] = 1, 4 * LANES, LANES


def permitted() -> bool:
    """Linux lets a process use the registers once it has asked: arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA)."""
    return sys.platform != "linux" or ctypes.CDLL(None).syscall(158, 0x1023, 18) == 0


@kernel
def product(left: Any, right: Any, out: Any, add: bool) -> None:
    """Write `left @ right` to `out`, or `add` it."""
    panel, sums = aligned(ROWS, len(right), np.uint32), aligned(ROWS, COLUMNS, np.float32)
    panel[:] = 0
    _configure(_SHAPES)  # type: ignore[call-arg]
    for row in range(0, len(out), ROWS):
        height = min(ROWS, len(out) - row)
        _gather(left[row : row + height], panel)
        for column in range(0, out.shape[1], COLUMNS):
            _tile(panel, right, sums, column)
            _scatter(sums, out[row : row + height], column, add)
    _release()


@uncounted_kernel
def _gather(rows: Any, panel: Any) -> None:
    for r in range(len(rows)):
        for j in range(rows.shape[1]):
            panel[r, j] = rows[r, j]


@uncounted_kernel
def _scatter(sums: Any, rows: Any, column: int, add: bool) -> None:
    for r in range(len(rows)):
        into = rows[r, column : column + COLUMNS]
        for j in range(len(into)):
            into[j] = into[j] + sums[r, j] if add else sums[r, j]


@intrinsic
def _configure(typing: Any, shapes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call(builder, "x86.ldtilecfg", _VOID, Arrays(context, builder, signature, arguments).address(0, _LONG(0)))

    return types.void(shapes), emit


@intrinsic
def _release(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call(builder, "x86.tilerelease", _VOID)

    return types.void(), emit


@intrinsic
def _tile(typing: Any, left: Any, right: Any, sums: Any, column: Any) -> Any:
    """sums = left @ right[:, column : column + COLUMNS]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays, halves = Arrays(context, builder, signature, arguments), (_LONG(0), _LONG(LANES))
        quarters = [*enumerate(itertools.product(range(2), repeat=2))]

        def move(instruction: str, register: int, array: int, *index: Any) -> None:
            place, stride = arrays.address(array, *index), arrays.strides(array)[0]
            call(builder, f"x86.{instruction}", _VOID, _BYTE(register), place, stride)

        for register, _ in quarters:
            call(builder, "x86.tilezero", _VOID, _BYTE(register))
        with cgutils.for_range_slice(builder, _LONG(0), arrays.shape(1)[0], _LONG(DEPTH)) as (depth, _):
            for n, half in enumerate(halves):
                move("tileloadd64", 4 + n, 0, half, depth)
                move("tileloadd64", 6 + n, 1, depth, builder.add(arguments[3], half))
            for register, (r, c) in quarters:
                call(builder, "x86.tdpbf16ps", _VOID, _BYTE(register), _BYTE(4 + r), _BYTE(6 + c))
        for register, (r, c) in quarters:
            move("tilestored64", register, 2, halves[r], halves[c])

    return types.void(left, right, sums, types.intp), emit
