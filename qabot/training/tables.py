"""A model's tables, which have a row for each token id. A step updates only the rows in its batch.

Adding or coalescing sparse tensors makes the host wait for a GPU. So each lookup's gradient is taken as it arises,
and torch's SparseAdam is done here with dense tensors of known shape.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from qabot.config import Config
from qabot.encoders.base import WordEmbedding, distinct
from qabot.training import collectives, ranks

BETAS, EPSILON = (0.9, 0.999), 1e-8


class Rows(NamedTuple):
    """A table's gradient. The values of equal ids add up."""

    ids: Tensor
    values: Tensor

    def summed(self) -> "Rows":
        """In rising order, with each id's whole sum in its first place."""
        ids, places = distinct(self.ids)
        return Rows(ids, self.values.new_zeros(len(ids), self.values.shape[1]).index_add_(0, places, self.values))


class RowAdam(torch.optim.Optimizer):
    """Adam for the rows that have a gradient. The others, and their moments, stay as they are."""

    def step_rows(self, weight: Tensor, gradient: Rows, rate: float, max_norm: float) -> None:
        state = self.state[weight]
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight))
        state["step"] += 1
        size = rate * self.defaults["lr"] * (1 - BETAS[1] ** state["step"]) ** 0.5 / (1 - BETAS[0] ** state["step"])

        ids, sums = gradient.summed()
        sums = sums.index_select(0, torch.searchsorted(ids, ids))  # a GPU's repeats must all write the same
        moves = sums.abs().amax(dim=1, keepdim=True).sign()
        wholes = weight.detach(), state["exp_avg"], state["exp_avg_sq"]
        rows, mean, square = (whole.index_select(0, ids) for whole in wholes)
        mean.lerp_(sums, moves * (1 - BETAS[0]))
        square.lerp_(sums * sums, moves * (1 - BETAS[1]))
        rows.addcdiv_(mean * moves, square.sqrt().add_(EPSILON), value=-size)
        for whole, part in zip(wholes, (rows.renorm(2, 0, max_norm) if max_norm else rows, mean, square), strict=True):
            whole.index_copy_(0, ids, part)


class Tables:
    """Every rank holds all rows."""

    def __init__(self, model: nn.Module, config: Config) -> None:
        self.tables = [each for each in model.modules() if isinstance(each, nn.Embedding)]
        self.trained = [table for table in self.tables if table.sparse and table.weight.requires_grad]
        words = [each.table for each in model.modules() if isinstance(each, WordEmbedding)]
        self.max_norms = dict.fromkeys(words if config.max_norm else [], config.max_norm)
        for table, max_norm in self.max_norms.items():
            table.weight.detach().renorm_(2, 0, max_norm)
        self.held = {table: self._hold(table) for table in self.tables}
        weights = [self.held[table] for table in self.trained if config.embedding_lr]
        self.optimizers = [RowAdam(weights, {"lr": config.embedding_lr})] if weights else []
        self._lookups: dict[nn.Module, list[Rows]] = defaultdict(list)

    @contextmanager
    def epoch(self) -> Iterator[None]:
        """Steps happen within this. Outside it, the model has its whole tables."""
        with ExitStack() as hooks:
            for table in self.trained:
                hooks.enter_context(table.register_forward_hook(self._watch))
            yield

    def fetch(self, ids: Callable[[], Sequence[Tensor]]) -> None:
        """Before a step: have the rows of `ids()` at hand."""

    def gradients(self) -> Iterator[tuple[nn.Embedding, Rows]]:
        """After the backward pass: all ranks' gradients, for the rows that this one holds. They are given once."""
        for table in self.trained:
            if lookups := self._lookups.pop(table, None):
                rows = Rows(*map(torch.cat, zip(*lookups, strict=True)))
                yield table, Rows(*map(collectives.concatenate, rows.summed())) if ranks.count() > 1 else rows

    def update(self, rate: float) -> None:
        for table, gradient in self.gradients():
            for optimizer in self.optimizers:
                optimizer.step_rows(self.held[table], gradient, rate, self.max_norms.get(table, 0))

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self.optimizers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(state)

    def _hold(self, table: nn.Embedding) -> Tensor:
        return table.weight

    def _watch(self, table: nn.Module, _: object, looked_up: Tensor) -> None:
        def take(gradients: tuple[Tensor | None], _: object) -> tuple[None]:
            if (sparse := gradients[0]) is not None:
                self._lookups[table].append(Rows(sparse._indices()[0], sparse._values()))
            return (None,)

        if looked_up.grad_fn:
            looked_up.grad_fn.register_hook(take)
