"""A model's tables, which have a row for each token id. A step updates only the rows in its batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qabot.config import Config
from qabot.encoders.base import WordEmbedding
from qabot.training import collectives


class Tables:
    """Every rank holds all rows."""

    def __init__(self, model: nn.Module, config: Config) -> None:
        self.tables = [each for each in model.modules() if isinstance(each, nn.Embedding)]
        self.trained = [table for table in self.tables if table.sparse and table.weight.requires_grad]
        words = [each.table for each in model.modules() if isinstance(each, WordEmbedding)]
        self.max_norm, self.bounded = config.max_norm, words if config.max_norm else []
        for table in self.bounded:
            table.weight.detach().renorm_(2, 0, self.max_norm)
        self.held = {table: self._hold(table) for table in self.tables}
        weights = [self.held[table] for table in self.trained if config.embedding_lr]
        self.optimizers = [torch.optim.SparseAdam(weights, config.embedding_lr)] if weights else []

    @contextmanager
    def epoch(self) -> Iterator[None]:
        """Steps happen within this. Outside it, the model has its whole tables."""
        yield

    def fetch(self, ids: np.ndarray) -> None:
        """Before a step: have the rows of `ids` at hand."""

    def collect(self) -> None:
        """After the backward pass: add up the ranks' gradients."""
        collectives.add_gradients(table.weight for table in self.trained)

    @torch.no_grad()
    def finish(self) -> None:
        """After the update: pull its rows back within `max_norm`, and drop the gradients."""
        for table in self.trained:
            weight = self.held[table]
            if table in self.bounded and weight.grad is not None:
                rows = weight.grad.coalesce().indices()[0]
                weight[rows] = weight[rows].renorm(2, 0, self.max_norm)
            weight.grad = None

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self.optimizers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(state)

    def _hold(self, table: nn.Embedding) -> Tensor:
        return table.weight
