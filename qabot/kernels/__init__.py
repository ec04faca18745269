"""Compiled CPU kernels over NumPy arrays. Nothing here imports torch."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def kernel(function: Callable[..., Any], parallel: bool = False) -> Any:
    try:
        return numba.njit(function, cache=True, parallel=parallel, **_OPTIONS)
    except RuntimeError:  # numba found no folder to write to, so every process compiles anew
        return numba.njit(function, parallel=parallel, **_OPTIONS)


parallel_kernel = partial(kernel, parallel=True)

_controller = cache(ThreadpoolController)


def serial_blas() -> AbstractContextManager:
    """The kernels spread their work over the cores themselves, so each matrix product must stay on one."""
    return _controller().limit(limits=1, user_api="blas")
