"""Where qabot keeps its files, and how it reads and writes them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
import platformdirs

from qabot.errors import QabotError

SCRATCH = ".*.[0-9]*.partial"  # what a killed `atomic` leaves


def home(kind: Literal["downloads", "cache", "runs", "logs"]) -> Path:
    """The folder for one kind of file: under QABOT_HOME, else in the platform's user folders."""
    if root := os.environ.get("QABOT_HOME"):
        return Path(root).expanduser() / kind
    base = platformdirs.user_data_path if kind in ("runs", "logs") else platformdirs.user_cache_path
    return base("qabot") / kind


def unique_name(kind: str) -> str:
    """A name that nothing has had before, so that a new version never lands on a file that is in use."""
    return f"{kind}-{os.urandom(8).hex()}"


@contextmanager
def atomic(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a scratch path to write to. It replaces `path` in one step, and only if the block succeeds."""
    path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        scratch.touch(0o600 if private else 0o666)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def read[T](path: Path, kind: type[T]) -> T:
    """A JSON or MessagePack file, by its suffix."""
    with reading(path):
        return (msgspec.json.decode if path.suffix == ".json" else msgspec.msgpack.decode)(path.read_bytes(), type=kind)


def write(path: Path, value: object, private: bool = False) -> None:
    as_json = path.suffix == ".json"
    with atomic(path, private) as scratch:
        scratch.write_bytes(
            msgspec.json.format(msgspec.json.encode(value)) if as_json else msgspec.msgpack.encode(value)
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each format's library fails in its own way on a damaged file; users get one message."""
    try:
        yield
    except (QabotError, ImportError):
        raise
    except Exception as error:
        advice = "Restore it, or train again with --overwrite."
        raise QabotError(f"{path} is missing or damaged ({error}). {advice}") from error
