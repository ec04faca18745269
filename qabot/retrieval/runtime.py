"""Opening a graph in onnxruntime."""

import os
from pathlib import Path
from typing import Any


def open_session(graph: Path | bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use to Microsoft
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the calling program imported it first
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls, the cores are NumPy's
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
