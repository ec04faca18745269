"""Where qabot keeps its files, and how it writes them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import platformdirs


def home(kind: Literal["downloads", "cache", "runs"]) -> Path:
    """The folder for one kind of file: under QABOT_HOME, else in the platform's user folders."""
    if root := os.environ.get("QABOT_HOME"):
        return Path(root).expanduser() / kind
    base = platformdirs.user_data_path if kind == "runs" else platformdirs.user_cache_path
    return base("qabot") / kind


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write to. It replaces `path` in one step, and only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
