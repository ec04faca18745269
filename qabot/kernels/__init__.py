"""Compiled CPU kernels over NumPy arrays. Nothing here imports torch."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    try:
        return numba.njit(function, cache=True, **options, **_OPTIONS)
    except RuntimeError:  # numba found no folder to write to, so every process compiles anew
        return numba.njit(function, **options, **_OPTIONS)


parallel_kernel = partial(kernel, parallel=True)
# For one that allocates nothing. Otherwise each row that it takes counts as a reference, on a counter that cores share.
uncounted_kernel = partial(kernel, _nrt=False)

_controller = cache(ThreadpoolController)


def serial_blas() -> AbstractContextManager:
    """The kernels spread their work over the cores themselves, so each matrix product must stay on one."""
    return _controller().limit(limits=1, user_api="blas")
