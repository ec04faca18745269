"""Which of `torchrun`'s processes this is. A single process is the first rank of one, and needs no torch to know it."""

import os
from collections.abc import Callable
from typing import Any


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if count() > 1 else 0


def on_first_rank[T](work: Callable[[], T]) -> T:
    """The first rank does the work, and all get its result. They must have met, in `find_device`."""
    result: list[Any] = [work() if rank() == 0 else None]
    if count() > 1:
        from torch.distributed import broadcast_object_list

        broadcast_object_list(result)
    return result[0]
