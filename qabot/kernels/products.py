"""Matrix products for the kernels, in float32. Their factors may first be `rounded` to bfloat16.

torch has such products, but a kernel cannot call them. A rounded factor's items are pairs of bfloat16 numbers, and a
right-hand one has room for whole tiles.
"""

from typing import Any, NamedTuple

import numpy as np

from qabot.kernels import amx, avx512, kernel
from qabot.kernels.lowlevel import LANES, aligned, processor_has

U = np.uint32
_tiles: Any = amx if processor_has("amx-bf16") else avx512
CAN_ROUND: bool = _tiles.permitted()


class Factor(NamedTuple):
    """A right-hand factor, laid out once for many products."""

    floats: np.ndarray
    pairs: np.ndarray  # no rows, unless it is rounded


@kernel
def factor(matrix: Any, rounded: bool) -> Any:
    return Factor(matrix, _paired_rows(matrix if rounded else matrix[:0]))


@kernel
def multiply(left: Any, right: Any, out: Any) -> None:
    """out = left @ right. When rounded, a row of `out` depends on no other row of `left`, to the last bit."""
    if len(right.pairs):
        _tiles.product(_paired_columns(left), right.pairs, out, False)
    else:
        np.dot(left, right.floats, out)


@kernel
def add_outer(left: Any, right: Any, out: Any, rounded: bool) -> None:
    """out += left.T @ right"""
    if rounded:
        _tiles.product(_paired_rows(left).T, _paired_rows(right), out, True)
    else:
        out += left.T @ right


@kernel
def _pair(low: Any, high: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return U(U(low + U(0x8000)) >> U(16)) | U(U(high + U(0x8000)) & U(0xFFFF0000))


@kernel
def _paired_rows(matrix: Any) -> Any:
    """Each row of the first half, with the row of the second half that corresponds to it."""
    bits, (height, width), half = matrix.view(U), matrix.shape, (len(matrix) + 1) // 2
    depth, size = -(-half // _tiles.DEPTH) * _tiles.DEPTH, -(-width // _tiles.COLUMNS) * _tiles.COLUMNS
    pairs = aligned(depth, size + LANES, U)  # a power of two would crowd all rows into a few sets of the cache
    pairs[half:] = 0
    for row in range(half):
        into, low, high, there = pairs[row], bits[row], bits[min(row + half, height - 1)], row + half < height
        for j in range(width):
            into[j] = _pair(low[j], high[j] if there else U(0))
    return pairs


@kernel
def _paired_columns(matrix: Any) -> Any:
    bits, half = matrix.view(U), (matrix.shape[1] + 1) // 2
    pairs = np.empty((len(matrix), half), U)
    for row in range(len(matrix)):
        into, low, high = pairs[row], bits[row], bits[row, half:]
        into[-1] = _pair(low[half - 1], U(0))
        for j in range(len(high)):
            into[j] = _pair(low[j], high[j])
    return pairs
