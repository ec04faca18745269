"""A linear layer over many rows, a block at a time."""

from typing import Any

import numba
import numpy as np

from qabot.kernels import kernel, parallel_kernel
from qabot.kernels.products import add_outer, factor, multiply

BLOCK = 128  # rows, which stay in the cache


@kernel
def linear_lane(inputs: Any, columns: Any, out: Any, rounded: bool, lane: int, lanes: int) -> None:
    """One lane's blocks of out = inputs @ columns."""
    right = factor(columns, rounded)
    for start in range(lane * BLOCK, len(inputs), lanes * BLOCK):
        multiply(inputs[start : start + BLOCK], right, out[start : start + BLOCK])


@parallel_kernel
def linear(inputs: Any, columns: Any, out: Any, rounded: bool, lanes: int) -> None:
    for lane in numba.prange(lanes):
        linear_lane(inputs, columns, out, rounded, np.int64(lane), lanes)


@parallel_kernel
def outer(left: Any, right: Any, rounded: bool, lanes: int) -> Any:
    """left.T @ right"""
    sums = np.zeros((lanes, left.shape[1], right.shape[1]), np.float32)
    for lane in numba.prange(lanes):
        for start in range(np.int64(lane) * BLOCK, len(left), lanes * BLOCK):
            add_outer(left[start : start + BLOCK], right[start : start + BLOCK], sums[lane], rounded)
    return sums.sum(axis=0)
