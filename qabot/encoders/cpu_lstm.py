"""A bidirectional nn.LSTM, computed faster on a CPU.

Each distinct word is projected to the gates once, padding is skipped, the gates are one fused loop, and each
direction has its own core. Texts are taken longest first, so that those still running at a step are a prefix.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from qabot.encoders.kernels import kernel, parallel_kernel, serial_blas
from qabot.ragged import offsets_of

F = np.float32


def cpu_lstm(lstm: nn.LSTM, vectors: Tensor, index: Tensor, lengths: Tensor) -> Tensor:
    """The states that `lstm` gives for the packed `vectors[index]`, as [texts, steps, 2 * hidden], zero at padding."""
    w_input, w_hidden, b_input, b_hidden = (torch.stack(pair) for pair in zip(*lstm.all_weights, strict=True))
    projected = torch.baddbmm((b_input + b_hidden)[:, None], vectors.expand(2, -1, -1), w_input.mT)
    return _Recurrence.apply(projected, w_hidden, index, lengths)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weights: Tensor, index: Tensor, lengths: Tensor) -> Tensor:
        sizes = lengths.numpy()
        running = (sizes > np.arange(sizes.max())[:, None]).sum(axis=1)
        plan = (index.contiguous().numpy(), sizes, np.argsort(-sizes, kind="stable"), offsets_of(running))
        hidden = weights.shape[2]
        gates, cells, outputs = (np.empty((2, sizes.sum(), n * hidden), F) for n in (4, 1, 1))
        states = torch.zeros(*index.shape, 2 * hidden)
        inputs = (projected.detach().numpy(), weights.detach().mT.contiguous().numpy())
        with serial_blas():
            _forward(*inputs, *plan, gates, cells, outputs, states.numpy())
        ctx.saved = (weights.detach().numpy(), *plan, gates, cells, outputs)
        ctx.shapes = (projected.shape, weights.shape)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, None, None]:
        d_projected, d_weights = map(torch.zeros, ctx.shapes)
        with serial_blas():
            _backward(*ctx.saved, d_states.contiguous().numpy(), d_projected.numpy(), d_weights.numpy())
        del ctx.saved  # the kernel overwrote it
        return d_projected, d_weights, None, None


@kernel
def _tanh(x: Any) -> Any:
    """A Padé approximant, good to 4e-6. Unlike the C library's tanh, it can be vectorised."""
    x = min(max(x, F(-9)), F(9))
    s = x * x
    above = F(1) + s * (
        F(1 / 7) + s * (F(4 / 855) + s * (F(1 / 20349) + s * (F(1 / 6409935) + s * F(1 / 13749310575))))
    )
    below = F(1) + s * (F(10 / 21) + s * (F(4 / 133) + s * (F(8 / 14535) + s * (F(1 / 305235) + s * F(2 / 416645775)))))
    return x * above / below


@kernel
def _sigmoid(x: Any) -> Any:
    return F(0.5) + F(0.5) * _tanh(F(0.5) * x)


@kernel
def _cell(gates: Any, projected: Any, previous: Any, cell: Any, output: Any, state: Any) -> None:
    """One token. `gates` comes in as the recurrent product, and leaves as the four activations."""
    n = len(cell)
    for j in range(4 * n):
        gates[j] += projected[j]
    i, f, g, o = gates[:n], gates[n : 2 * n], gates[2 * n : 3 * n], gates[3 * n :]
    for j in range(2 * n):
        gates[j] = _sigmoid(gates[j])
    for j in range(n):
        g[j] = _tanh(g[j])
    for j in range(n):
        o[j] = _sigmoid(o[j])
    for j in range(n):
        cell[j] = f[j] * previous[j] + i[j] * g[j]
    for j in range(n):
        state[j] = output[j] = o[j] * _tanh(cell[j])


@kernel
def _cell_backward(gates: Any, previous: Any, cell: Any, d_state: Any, d_output: Any, d_cell: Any, d_word: Any) -> None:
    """One token. `gates` comes in as the four activations, and leaves as the gradient before them."""
    n = len(cell)
    i, f, g, o = gates[:n], gates[n : 2 * n], gates[2 * n : 3 * n], gates[3 * n :]
    for j in range(n):
        d, squashed = d_state[j] + d_output[j], _tanh(cell[j])
        d_cell[j] += d * o[j] * (F(1) - squashed * squashed)
        o[j] = d * squashed * o[j] * (F(1) - o[j])
    for j in range(n):
        i[j], g[j] = d_cell[j] * g[j] * i[j] * (F(1) - i[j]), d_cell[j] * i[j] * (F(1) - g[j] * g[j])
    for j in range(n):
        f[j], d_cell[j] = d_cell[j] * previous[j] * f[j] * (F(1) - f[j]), d_cell[j] * f[j]
    for j in range(4 * n):
        d_word[j] += gates[j]


@parallel_kernel
def _forward(projected, weights, index, lengths, order, offsets, gates, cells, outputs, states):  # type: ignore[no-untyped-def]
    n = cells.shape[2]
    for way in numba.prange(2):
        zero = np.zeros(n, F)
        for step in range(len(offsets) - 1):
            start, count, before = offsets[step], offsets[step + 1] - offsets[step], offsets[step - 1]
            if step:
                np.dot(outputs[way, before : before + count], weights[way], gates[way, start : start + count])
            else:
                gates[way, :count] = 0
            for k in range(count):
                text, row = order[k], start + k
                at = lengths[text] - 1 - step if way else step
                previous = cells[way, before + k] if step else zero
                state = states[text, at, way * n : (way + 1) * n]
                _cell(
                    gates[way, row],
                    projected[way, index[text, at]],
                    previous,
                    cells[way, row],
                    outputs[way, row],
                    state,
                )


@parallel_kernel
def _backward(weights, index, lengths, order, offsets, gates, cells, outputs, d_states, d_projected, d_weights):  # type: ignore[no-untyped-def]
    n = cells.shape[2]
    for way in numba.prange(2):
        zero, d_output, d_cell = np.zeros(n, F), np.zeros((len(order), n), F), np.zeros((len(order), n), F)
        for step in range(len(offsets) - 2, -1, -1):
            start, count, before = offsets[step], offsets[step + 1] - offsets[step], offsets[step - 1]
            for k in range(count):
                text, row = order[k], start + k
                at = lengths[text] - 1 - step if way else step
                previous = cells[way, before + k] if step else zero
                d_state, d_word = d_states[text, at, way * n : (way + 1) * n], d_projected[way, index[text, at]]
                _cell_backward(gates[way, row], previous, cells[way, row], d_state, d_output[k], d_cell[k], d_word)
                for j in range(n):  # line each token up with the output before it, for the one product below
                    outputs[way, row, j] = outputs[way, before + k, j] if step else F(0)
            np.dot(gates[way, start : start + count], weights[way], d_output[:count])
        np.dot(gates[way].T, outputs[way], d_weights[way])
