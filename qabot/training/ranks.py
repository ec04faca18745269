"""Training in several processes, as `torchrun` starts them. In a single process all of this does nothing.

Every rank draws the same batches and encodes its share of each. The shares are gathered, so every rank computes the
whole loss, with all negatives. Its gradient flows through that rank's own share alone, so the gradients add up.
"""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

T = TypeVar("T")
PATIENCE = timedelta(days=1)  # the others wait while the first rank preprocesses, validates and indexes


def join() -> None:
    """Meet the other ranks, if there are any."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=PATIENCE)
        atexit.register(dist.destroy_process_group)  # or its threads may abort the process as Python ends


def count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def by_first(work: Callable[[], T]) -> T:
    """The first rank does the work, and all get its result."""
    result: list[Any] = [work() if rank() == 0 else None]
    if count() > 1:
        dist.broadcast_object_list(result)
    return result[0]


def gather(own: Tensor, sizes: Sequence[int]) -> Tensor:
    """All ranks' rows, rank after rank. Each gives the first `sizes[rank]` of its own, and they keep their gradient."""
    if count() == 1:
        return own
    own = own[: sizes[rank()]]
    parts = list(own.new_zeros(count(), max(sizes), *own.shape[1:]))
    dist.all_gather(parts, torch.cat([own.detach(), parts[0][len(own) :]]))
    parts[rank()] = own
    return torch.cat([part[:size] for part, size in zip(parts, sizes, strict=True)])


def add_gradients(weights: Iterable[Tensor]) -> None:
    if count() == 1:
        return
    for weight in weights:
        if weight.grad is not None:
            total = weight.grad.coalesce().cpu() if weight.grad.is_sparse else weight.grad  # only gloo adds sparse ones
            dist.all_reduce(total)
            weight.grad = total.to(weight.device)
