"""Pickles that only their user can read, are never stale, are rebuilt when damaged, and cannot run code when loaded."""

import hashlib
import io
import logging
import pickle
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from qabot.storage import atomic, home

VERSION = 3  # raise it when the same input would be cached differently

log = logging.getLogger(__name__)


class _PlainDataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"a cache holds plain data, not {module}.{name}")


def cache_path(folder: str, key: Any, suffix: str = ".pkl") -> Path:
    """Where the value lives whose content and settings are `key`."""
    return home("cache") / folder / f"{hashlib.sha256(msgspec.json.encode([VERSION, key])).hexdigest()[:20]}{suffix}"


def data_folder(fingerprint: str) -> str:
    """All that is cached of one version of some data lies in one folder."""
    return f"data-{fingerprint[:20]}"


def forget_other_versions(source: str, fingerprint: str, earlier: Iterable[str] = ()) -> None:
    """Delete what is cached of the `earlier` versions of a file, and of the one last seen at its path.

    A corpus can be read back as text, so it must not outlive a row that its owner removed.
    """
    last_seen = cache_path("sources", source, ".txt")
    stale = {*earlier, last_seen.read_text() if last_seen.exists() else fingerprint} - {fingerprint}
    for version in stale:
        shutil.rmtree(home("cache") / data_folder(version), ignore_errors=True)
    for unowned in home("cache").glob("corpus-*.pkl"):  # where 0.1.0 kept them, with no word of their source
        unowned.unlink(missing_ok=True)
    with atomic(last_seen, private=True) as scratch:
        scratch.write_text(fingerprint)


def cached[T](path: Path, kind: type[T], build: Callable[[], T]) -> T:
    """Load the value at `path`, or build and store it. The file is a pickle followed by its SHA-256."""
    if path.exists():
        try:
            return _load(path.read_bytes(), kind)
        except (pickle.UnpicklingError, EOFError, msgspec.ValidationError) as error:
            log.warning("Rebuilding the damaged cache %s (%s).", path, error)
    value = build()
    payload = pickle.dumps(msgspec.to_builtins(value, builtin_types=(bytes,)), protocol=5)
    with atomic(path, private=True) as scratch:
        scratch.write_bytes(payload + hashlib.sha256(payload).digest())
    return value


def _load[T](content: bytes, kind: type[T]) -> T:
    payload, checksum = content[:-32], content[-32:]
    if hashlib.sha256(payload).digest() != checksum:
        raise pickle.UnpicklingError("wrong checksum")
    return msgspec.convert(_PlainDataUnpickler(io.BytesIO(payload)).load(), kind)
