"""Nested tuples of arrays as one safetensors file, replaced in one step and read by memory map."""

import json
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import numpy as np
import safetensors.numpy

from qabot.storage import atomic

T = TypeVar("T", bound=tuple)
_DTYPES = {"F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I8": "i1", "U8": "u1"}


def save_arrays(path: Path, tree: tuple) -> None:
    def flatten(node: Any, prefix: str) -> Iterator[tuple[str, np.ndarray]]:
        for name, value in zip(getattr(node, "_fields", range(len(node))), node, strict=True):
            if isinstance(value, np.ndarray):
                yield f"{prefix}{name}", np.ascontiguousarray(value)
            else:
                yield from flatten(value, f"{prefix}{name}.")

    with atomic(path) as scratch:
        scratch.touch()
        usual_mode = scratch.stat().st_mode
        try:
            safetensors.numpy.save_file(dict(flatten(tree, "")), scratch)
            scratch.chmod(usual_mode)  # safetensors would leave it readable by its owner alone
        except safetensors.SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from None


def map_file(path: Path) -> dict[str, np.ndarray]:
    """The arrays stay valid when the file is replaced. (safetensors' own NumPy loader would copy them.)"""
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    header_end = 8 + int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8:header_end]), np.frombuffer(content, np.uint8, offset=header_end)
    return {
        name: data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }


def map_arrays(path: Path, kind: type[T]) -> T:
    arrays = map_file(path)

    def restore(node: Any, name: str) -> Any:
        if node is np.ndarray:
            return arrays[name]
        if get_origin(node) is tuple:
            count = len({key[len(name) :].split(".")[1] for key in arrays if key.startswith(f"{name}.")})
            return tuple(restore(get_args(node)[0], f"{name}.{number}") for number in range(count))
        return node(*(restore(child, f"{name}.{field}".lstrip(".")) for field, child in node.__annotations__.items()))

    return restore(kind, "")
