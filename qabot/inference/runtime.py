"""Opening a graph in onnxruntime, on the cores that this process may use."""

import ctypes
import math
import os
import weakref
from contextlib import suppress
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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_sessions)
