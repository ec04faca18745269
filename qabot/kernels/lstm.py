"""A bidirectional LSTM with its pooling, forwards and backwards.

The caller projects each distinct word to the gates once. Padding is never computed, and the gates and the pooling are
one fused loop. Each core takes one direction of one share of the texts. Within a share the texts stand longest first,
so that those still running at a step are a prefix.
"""

from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numba
import numpy as np

from qabot.kernels import kernel, parallel_kernel, serial_blas, uncounted_kernel
from qabot.kernels.products import add_outer, factor, multiply
from qabot.ragged import offsets_of

F = np.float32
Pooling = Literal["max", "mean", "last"]
MAX, MEAN, LAST = range(3)
MIN_SHARE = 32  # texts; with fewer, the matrix product of a step is too thin to run well

_spare: list[np.ndarray] = []


class Schedule(NamedTuple):
    words: np.ndarray  # [tokens]: the row of `projected` for each token, all texts end to end
    offsets: np.ndarray  # [texts + 1], into the tokens
    order: np.ndarray  # [texts]: longest first; share s of n has order[s::n]
    running: np.ndarray  # [shares, steps]: how many of its texts reach each step
    starts: np.ndarray  # [shares, steps]: the step's first row in Memory
    pooling: int
    rounded: bool  # whether the products are in bfloat16


class Memory(NamedTuple):
    """What the backward pass needs. Each is [directions, rows, size]."""

    gates: np.ndarray
    cells: np.ndarray
    outputs: np.ndarray
    winners: np.ndarray  # for each text and unit, the token whose state was pooled


class Pass:
    """One forward pass: `pooled` is [texts, 2 * hidden], and `states` is [tokens, 2 * hidden] if asked for."""

    def __init__(
        self,
        projected: np.ndarray,  # [distinct words, directions, 4 * hidden], biases included
        weights: np.ndarray,  # [directions, 4 * hidden, hidden]
        words: np.ndarray,
        lengths: np.ndarray,
        pooling: Pooling,
        *,
        states: bool,
        rounded: bool,
        for_backward: bool = False,
        one_core: bool = False,  # for a caller that runs several passes at once, under `serial_blas`
    ) -> None:
        shares = 1 if one_core else max(1, min(numba.get_num_threads() // 2, len(lengths) // MIN_SHARE))
        order, steps = np.argsort(-lengths, kind="stable"), np.arange(lengths.max())
        running = np.stack([(-lengths[order[share::shares]]).searchsorted(-steps) for share in range(shares)])
        if for_backward:
            starts, rows = offsets_of(running.ravel())[:-1].reshape(running.shape), len(words)
        else:  # two steps' worth of rows are used in turn, and stay in the cache
            starts, rows = 2 * offsets_of(running[:, 0])[:-1, None] + steps % 2 * running[:, :1], 2 * len(lengths)
        kind = {"max": MAX, "mean": MEAN, "last": LAST}[pooling]
        self._schedule = Schedule(words.astype(np.int64), offsets_of(lengths), order, running, starts, kind, rounded)

        hidden = weights.shape[2]
        self._room = _borrow(12 * rows * hidden) if for_backward else np.empty(12 * rows * hidden, F)
        parts = np.split(self._room, np.array([8, 10, 12]) * rows * hidden)[:3]
        gates, cells, outputs = (part.reshape(2, rows, -1) for part in parts)
        self._memory = Memory(gates, cells, outputs, np.zeros((2, len(lengths), hidden), np.int32))
        self._weights, self._distinct = weights, len(projected)
        self.pooled = np.zeros((len(lengths), 2 * hidden), F)
        self.states = np.empty((len(words) * states, 2 * hidden), F)
        work = projected, np.ascontiguousarray(weights.mT), self._schedule, self._memory, self.pooled, self.states
        if one_core:
            for way in range(2):
                _forward_lane(0, way, *work)
        else:
            with serial_blas():
                _forward(*work)

    def backward(self, d_pooled: np.ndarray, d_states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradients of `projected` and `weights`. This uses up the pass. `d_states` may have no rows."""
        shares, (_, gates, hidden) = len(self._schedule.running), self._weights.shape
        d_projected = np.zeros((shares, self._distinct, 2, gates), F)
        d_weights = np.zeros((shares, 2, hidden, gates), F)
        with serial_blas():
            _backward(self._weights, self._schedule, self._memory, d_pooled, d_states, d_projected, d_weights)
        _spare.append(self._room)
        del self._memory, self._room
        return sum(d_projected[1:], d_projected[0]), sum(d_weights[1:], d_weights[0]).mT


def _borrow(size: int) -> np.ndarray:
    """Room that an earlier pass is done with, if it will do. Fresh pages take about as long as the pass itself."""
    with suppress(IndexError):
        if len(room := _spare.pop()) >= size:
            return room
    return np.empty(size * 5 // 4, F)


@uncounted_kernel
def _tanh(x: Any) -> Any:
    """A Padé approximant, good to 4e-6. Unlike the C library's tanh, it can be vectorised."""
    x = min(max(x, F(-9)), F(9))
    s = x * x
    above = F(1) + s * (
        F(1 / 7) + s * (F(4 / 855) + s * (F(1 / 20349) + s * (F(1 / 6409935) + s * F(1 / 13749310575))))
    )
    below = F(1) + s * (F(10 / 21) + s * (F(4 / 133) + s * (F(8 / 14535) + s * (F(1 / 305235) + s * F(2 / 416645775)))))
    return x * above / below


@uncounted_kernel
def _sigmoid(x: Any) -> Any:
    return F(0.5) + F(0.5) * _tanh(F(0.5) * x)


@uncounted_kernel
def _cell(gates: Any, projected: Any, previous: Any, cell: Any, output: Any) -> None:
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
        output[j] = o[j] * _tanh(cell[j])


@uncounted_kernel
def _cell_backward(gates: Any, previous: Any, cell: Any, d_output: Any, d_cell: Any, d_word: Any) -> None:
    """One token. `gates` comes in as the four activations, and leaves as the gradient before them."""
    n = len(cell)
    i, f, g, o = gates[:n], gates[n : 2 * n], gates[2 * n : 3 * n], gates[3 * n :]
    for j in range(n):
        squashed = _tanh(cell[j])
        d_cell[j] += d_output[j] * o[j] * (F(1) - squashed * squashed)
        o[j] = d_output[j] * squashed * o[j] * (F(1) - o[j])
    for j in range(n):
        i[j], g[j] = d_cell[j] * g[j] * i[j] * (F(1) - i[j]), d_cell[j] * i[j] * (F(1) - g[j] * g[j])
    for j in range(n):
        f[j], d_cell[j] = d_cell[j] * previous[j] * f[j] * (F(1) - f[j]), d_cell[j] * f[j]
    for j in range(4 * n):
        d_word[j] += gates[j]


@uncounted_kernel
def _pool(pooling: int, output: Any, pooled: Any, winners: Any, token: Any, first: bool, share: Any) -> None:
    if pooling == MEAN:
        for j in range(len(output)):
            pooled[j] += share * output[j]
    else:
        always = first or pooling == LAST
        for j in range(len(output)):
            wins = always | (output[j] > pooled[j])
            winners[j] = token if wins else winners[j]
            pooled[j] = output[j] if wins else pooled[j]


@uncounted_kernel
def _pool_backward(pooling: int, d_output: Any, d_pooled: Any, winners: Any, token: Any, share: Any) -> None:
    for j in range(len(d_output)):
        d_output[j] += d_pooled[j] * (share if pooling == MEAN else F(winners[j] == token))


@uncounted_kernel
def _locate(offsets: Any, text: int, step: int, way: int) -> tuple[Any, Any]:
    """The token that a direction reads at a step, and one token's share of its text."""
    start, end = offsets[text], offsets[text + 1]
    return np.int32(end - 1 - step if way else start + step), F(1) / F(end - start)


@uncounted_kernel
def _step(
    share: int, way: int, step: int, projected: Any, schedule: Any, memory: Any, zero: Any, pooled: Any, states: Any
) -> None:
    words, offsets, order, running, starts, pooling, _ = schedule
    gates, cells, outputs, n = memory.gates[way], memory.cells[way], memory.outputs[way], len(zero)
    for k in range(running[share, step]):
        text, row = order[share + k * len(running)], starts[share, step] + k
        token, part = _locate(offsets, text, step, way)
        output, previous = outputs[row], cells[starts[share, step - 1] + k] if step else zero
        _cell(gates[row], projected[words[token], way], previous, cells[row], output)
        _pool(pooling, output, pooled[text, way * n :], memory.winners[way, text], token, step == 0, part)
        if len(states):
            state = states[token, way * n :]
            for j in range(n):
                state[j] = output[j]


@uncounted_kernel
def _step_backward(share: int, way: int, step: int, schedule: Any, memory: Any, zero: Any, gradients: Any) -> None:
    words, offsets, order, running, starts, pooling, _ = schedule
    d_pooled, d_states, d_outputs, d_cells, d_projected = gradients
    gates, cells, n = memory.gates[way], memory.cells[way], len(zero)
    for k in range(running[share, step]):
        text, row = order[share + k * len(running)], starts[share, step] + k
        token, part = _locate(offsets, text, step, way)
        d_output, previous = d_outputs[k], cells[starts[share, step - 1] + k] if step else zero
        if len(d_states):
            d_state = d_states[token, way * n :]
            for j in range(n):
                d_output[j] += d_state[j]
        _pool_backward(pooling, d_output, d_pooled[text, way * n :], memory.winners[way, text], token, part)
        _cell_backward(gates[row], previous, cells[row], d_output, d_cells[k], d_projected[words[token], way])


@parallel_kernel
def _forward(projected: Any, weights: Any, schedule: Any, memory: Any, pooled: Any, states: Any) -> None:
    for lane in numba.prange(2 * len(schedule.running)):
        share, way = divmod(np.int64(lane), 2)
        _forward_lane(share, way, projected, weights, schedule, memory, pooled, states)


@kernel
def _forward_lane(
    share: int, way: int, projected: Any, weights: Any, schedule: Any, memory: Any, pooled: Any, states: Any
) -> None:
    running, starts = schedule.running[share], schedule.starts[share]
    gates, outputs = memory.gates[way], memory.outputs[way]
    recurrent, zero = factor(weights[way], schedule.rounded), np.zeros(weights.shape[1], F)
    for step in range(np.count_nonzero(running)):
        count, start, before = running[step], starts[step], starts[step - 1]
        if step:
            multiply(outputs[before : before + count], recurrent, gates[start : start + count])
        else:
            gates[start : start + count] = 0
        _step(share, way, step, projected, schedule, memory, zero, pooled, states)


@parallel_kernel
def _backward(
    weights: Any, schedule: Any, memory: Any, d_pooled: Any, d_states: Any, d_projected: Any, d_weights: Any
) -> None:
    for lane in numba.prange(2 * len(schedule.running)):
        share, way = divmod(np.int64(lane), 2)
        _backward_lane(
            share, way, weights, schedule, memory, d_pooled, d_states, d_projected[share], d_weights[share, way]
        )


@kernel
def _backward_lane(
    share: int,
    way: int,
    weights: Any,
    schedule: Any,
    memory: Any,
    d_pooled: Any,
    d_states: Any,
    d_projected: Any,
    d_weights: Any,
) -> None:
    running, starts = schedule.running[share], schedule.starts[share]
    gates, outputs = memory.gates[way], memory.outputs[way]
    n, recurrent = weights.shape[2], factor(weights[way], schedule.rounded)
    d_outputs, d_cells, zero = np.zeros((running[0], n), F), np.zeros((running[0], n), F), np.zeros(n, F)
    for step in range(np.count_nonzero(running) - 1, -1, -1):
        _step_backward(share, way, step, schedule, memory, zero, (d_pooled, d_states, d_outputs, d_cells, d_projected))
        if step:
            count, start, before = running[step], starts[step], starts[step - 1]
            multiply(gates[start : start + count], recurrent, d_outputs[:count])
            add_outer(outputs[before : before + count], gates[start : start + count], d_weights, schedule.rounded)
