"""Pickles that are never stale, are rebuilt when damaged, and cannot run code when loaded."""

import hashlib
import io
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec

from qabot.storage import atomic, home

VERSION = 1  # raise it when the same input would be cached differently

T = TypeVar("T")
log = logging.getLogger(__name__)


class _PlainDataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"a cache holds plain data, not {module}.{name}")


def cache_path(name: str, key: Any) -> Path:
    """Where the value lives whose content and settings are `key`."""
    return home("cache") / f"{name}-{hashlib.sha256(msgspec.json.encode([VERSION, key])).hexdigest()[:20]}.pkl"


def cached(path: Path, kind: type[T], build: Callable[[], T]) -> T:
    """Load the value at `path`, or build and store it. The file is a pickle followed by its SHA-256."""
    if path.exists():
        try:
            return _load(path.read_bytes(), kind)
        except (pickle.UnpicklingError, EOFError, msgspec.ValidationError) as error:
            log.warning("Rebuilding the damaged cache %s (%s).", path, error)
    value = build()
    payload = pickle.dumps(msgspec.to_builtins(value, builtin_types=(bytes,)), protocol=5)
    with atomic(path) as scratch:
        scratch.write_bytes(payload + hashlib.sha256(payload).digest())
    return value


def _load(content: bytes, kind: type[T]) -> T:
    payload, checksum = content[:-32], content[-32:]
    if hashlib.sha256(payload).digest() != checksum:
        raise pickle.UnpicklingError("wrong checksum")
    return msgspec.convert(_PlainDataUnpickler(io.BytesIO(payload)).load(), kind)
