"""Arrays too large to hold: they lie in a mapped file, and only the part in use is in memory. This takes Linux."""

import math
import mmap
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

LARGE, CHUNK = 256 << 20, 32 << 20  # bytes


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Like np.empty. A large one lies in a temporary file, if there is room for that."""
    if (size := math.prod(shape) * dtype.itemsize) >= LARGE and sys.platform == "linux":
        with suppress(OSError), tempfile.TemporaryFile() as file:
            os.posix_fallocate(file.fileno(), 0, size)  # or a full disk would kill the process later
            return np.frombuffer(mmap.mmap(file.fileno(), size), dtype).reshape(shape)
    return np.empty(shape, dtype)


def release(array: np.ndarray) -> None:
    """Leave a large mapped array's pages to the system's file cache, from which they come back when they are read."""
    if array.nbytes < LARGE or sys.platform != "linux":
        return
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(mapping := getattr(owner, "obj", None), mmap.mmap):
        start = array.ctypes.data - np.frombuffer(mapping, np.uint8).ctypes.data
        mapping.madvise(mmap.MADV_DONTNEED, start - start % mmap.PAGESIZE, array.nbytes)


def chunks(array: np.ndarray) -> Iterator[memoryview]:
    """A contiguous array's bytes, a part at a time."""
    content = array.reshape(-1).view(np.uint8)
    for start in range(0, len(content), CHUNK):
        yield content[start : start + CHUNK].data
        release(array)
