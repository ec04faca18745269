"""What the ranks exchange in a step.

Every rank draws the same batches and encodes its share of each. The shares are gathered, so every rank computes the
whole loss, with all negatives. Its gradient flows through that rank's own share alone, so the gradients add up.
"""

from collections.abc import Iterable, Sequence

import torch
import torch.distributed as dist
from torch import Tensor

from qabot.training.ranks import count, rank


def gather(own: Tensor, sizes: Sequence[int]) -> Tensor:
    """All ranks' rows, rank after rank. Each gives the first `sizes[rank]` of its own, and they keep their gradient."""
    if count() == 1:
        return own
    own = own[: sizes[rank()]]
    parts = list(own.new_zeros(count(), max(sizes), *own.shape[1:]))
    dist.all_gather(parts, torch.cat([own.detach(), parts[0][len(own) :]]))
    parts[rank()] = own
    return torch.cat([part[:size] for part, size in zip(parts, sizes, strict=True)])


def concatenate(own: Tensor) -> Tensor:
    """The same, if a rank does not know the others' sizes. The hosts exchange those, so no GPU is waited for."""
    sizes = torch.zeros(count(), dtype=torch.int64)
    sizes[rank()] = len(own)
    dist.all_reduce(sizes)
    return gather(own, sizes.tolist())


def add_gradients(weights: Iterable[Tensor]) -> None:
    for weight in weights if count() > 1 else ():
        if weight.grad is not None:
            dist.all_reduce(weight.grad)
