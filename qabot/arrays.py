"""Nested tuples of arrays as safetensors files, each named after its content and so never rewritten."""

import hashlib
import json
import mmap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np

from qabot.paging import chunks
from qabot.storage import atomic, reading


class ArrayFile[T: tuple]:
    def __init__(self, content: T) -> None:
        self.content = content

    @cached_property
    def name(self) -> str:
        return self._checksum_name()

    def check(self, folder: Path) -> None:
        with reading(folder / self.name):
            if self._checksum_name() != self.name:
                raise ValueError("wrong checksum")

    def _checksum_name(self) -> str:
        checksum: Any = hashlib.sha256()
        for name, array in _flatten(self.content):
            checksum.update(f"{name} {array.dtype} {array.shape}".encode())
            for chunk in chunks(array):
                checksum.update(chunk)
        return f"{type(self.content).__name__.lower()}-{checksum.hexdigest()[:16]}.safetensors"

    @classmethod
    def open(cls, path: Path, kind: type[T], mapped: bool) -> "ArrayFile[T]":
        """Map the file into memory; or else read it whole, and check it against its name."""
        with reading(path):
            file = cls(_restore(kind, "", read_arrays(path, mapped)))
        file.name = path.name
        if not mapped:
            file.check(path.parent)
        return file

    def save(self, folder: Path) -> None:
        if (path := folder / self.name).exists():
            return
        with atomic(path) as scratch:
            try:
                _write_arrays(scratch, dict(_flatten(self.content)))
            except OSError as error:
                raise OSError(f"Cannot write {path}: {error}") from None


def _write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """As a safetensors file, whose own writer would bring a mapped array into memory whole."""
    arrays, entries, end = dict(sorted(arrays.items(), key=lambda item: -item[1].itemsize)), {}, 0  # so all are aligned
    for name, array in arrays.items():
        span = end, (end := end + array.nbytes)
        entries[name] = {
            "dtype": f"{array.dtype.kind.upper()}{8 * array.itemsize}",
            "shape": array.shape,
            "data_offsets": span,
        }
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for array in arrays.values():
            file.writelines(chunks(array))


def read_arrays(path: Path, mapped: bool = True) -> dict[str, np.ndarray]:
    """The arrays of a safetensors file, whose own NumPy loader would copy them."""
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read()
    header_end = 8 + int.from_bytes(content[:8], "little")
    data, arrays = np.frombuffer(content, np.uint8, offset=header_end), {}
    for name, entry in json.loads(content[8:header_end]).items():
        dtype = f"<{entry['dtype'][0].lower()}{int(entry['dtype'][1:]) // 8}"  # F32 is <f4
        arrays[name] = data[slice(*entry["data_offsets"])].view(dtype).reshape(entry["shape"])
    return arrays


def _flatten(node: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in zip(getattr(node, "_fields", range(len(node))), node, strict=True):
        if isinstance(value, np.ndarray):
            yield f"{prefix}{name}", np.ascontiguousarray(value)
        else:
            yield from _flatten(value, f"{prefix}{name}.")


def _restore(kind: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if kind is np.ndarray:
        return arrays[name]
    if get_origin(kind) is tuple:
        count = len({key[len(name) :].split(".")[1] for key in arrays if key.startswith(f"{name}.")})
        return tuple(_restore(get_args(kind)[0], f"{name}.{number}", arrays) for number in range(count))
    fields = kind.__annotations__.items()
    return kind(*(_restore(child, f"{name}.{field}".lstrip("."), arrays) for field, child in fields))
