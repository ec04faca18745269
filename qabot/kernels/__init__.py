"""Compiled CPU kernels over NumPy arrays. Nothing here imports torch."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}
kernel = numba.njit(**_OPTIONS)
parallel_kernel = numba.njit(parallel=True, **_OPTIONS)

_controller = cache(ThreadpoolController)


def serial_blas() -> AbstractContextManager:
    """The kernels spread their work over the cores themselves, so each matrix product must stay on one."""
    return _controller().limit(limits=1, user_api="blas")
