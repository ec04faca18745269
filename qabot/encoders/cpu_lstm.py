"""A bidirectional nn.LSTM and its pooling, computed by the CPU kernel."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qabot.encoders.cpu_linear import is_rounding, project
from qabot.kernels.lstm import Pass, Pooling


def cpu_lstm(lstm: nn.LSTM, vectors: Tensor, words: Tensor, lengths: Tensor, pooling: Pooling) -> tuple[Tensor, Tensor]:
    """The pooled states and the tokens' states for `vectors[words]`: texts of `lengths`, end to end."""
    w_input, w_hidden, b_input, b_hidden = (torch.stack(pair) for pair in zip(*lstm.all_weights, strict=True))
    projected = project(vectors, w_input.flatten(0, 1)).view(-1, *b_input.shape) + (b_input + b_hidden)
    return _Recurrence.apply(projected, w_hidden, words.numpy(), lengths.numpy(), pooling)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weights: Tensor, *texts: Any) -> tuple[Tensor, Tensor]:
        ctx.set_materialize_grads(False)  # without token matching, the states have none
        arrays = projected.detach().numpy(), weights.detach().numpy()
        ctx.done = Pass(*arrays, *texts, states=True, rounded=is_rounding(), for_backward=any(ctx.needs_input_grad))
        return torch.from_numpy(ctx.done.pooled), torch.from_numpy(ctx.done.states)

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor | None, d_states: Tensor | None) -> tuple[Tensor | None, ...]:
        gradients = ctx.done.backward(
            np.zeros_like(ctx.done.pooled) if d_pooled is None else d_pooled.contiguous().numpy(),
            ctx.done.states[:0] if d_states is None else d_states.contiguous().numpy(),
        )
        return *map(torch.from_numpy, gradients), None, None, None
