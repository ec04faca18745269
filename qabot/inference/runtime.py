"""Opening a graph in onnxruntime, on the cores that this process may use."""

import ctypes
import math
import os
import threading
import weakref
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_sessions: weakref.WeakSet = weakref.WeakSet()


def usable_cores() -> int:
    """Fewer than the machine has, under `taskset` or a container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def open_session(graph: Path | bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use to Microsoft
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the calling program imported it first
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, usable_cores()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls, the cores are NumPy's
    _sessions.add(session := onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]))
    return session


def _keep_sessions() -> None:
    """Closing a session waits for its threads, and a forked process has none of them. So there it is never closed."""
    for session in _sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session._sess))


class _OneBlasThread:
    """Entered around NumPy's small products. Its other threads would spin on afterwards, and starve onnxruntime's.

    The limit holds for the whole process, so the last thread to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._entries = threading.Lock(), 0, 0
        self._blas: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._entries >= 20 and not self._blas:  # looking for the libraries would slow a cold `qabot ask`
                from threadpoolctl import ThreadpoolController

                self._blas = ThreadpoolController().select(user_api="blas")
            if self._blas and not self._limit:
                self._limit = self._blas.limit(limits=1)
            self._inside, self._entries = self._inside + 1, self._entries + 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._limit and not self._inside:
                self._limit.restore_original_limits()
                self._limit = None


one_blas_thread = _OneBlasThread()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_sessions)
    os.register_at_fork(after_in_child=partial(_OneBlasThread.__init__, one_blas_thread))
