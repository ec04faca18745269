"""A model with its data and optimizers: one epoch of training, read top to bottom."""

import math
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from qabot.config import Config
from qabot.data.corpus import Corpus
from qabot.data.dataset import Dataset
from qabot.encoders.tower import Model
from qabot.errors import QabotError
from qabot.kernels import serial_blas
from qabot.text.tokenizer import Role
from qabot.training import collectives, ranks
from qabot.training.batches import Batch, Batches
from qabot.training.loss import distillation_loss, margin_loss
from qabot.training.matching import token_scores
from qabot.training.tables import Tables
from qabot.training.texts import Texts
from qabot.training.vocabulary import make_vocabulary

WARM_UP = 0.05  # of all steps


class Trainer:
    def __init__(self, config: Config, dataset: Dataset, corpus: Corpus, device: torch.device) -> None:
        self.config, self.device, self.tokenizer = config, device, corpus.tokenizer
        arrays = corpus.arrays()
        self.texts = {
            role: Texts(arrays[f"{role}.ids"], arrays[f"{role}.lengths"], device) for role in ("query", "document")
        }
        self.batches = Batches(dataset.train, len(dataset.entries), config)
        torch.manual_seed(config.seed)
        self.model = Model(config, make_vocabulary(arrays, corpus.tokenizer.size)).to(device)
        self.tables = _tables(self.model, config, corpus.tokenizer.size, device)
        in_tables = {table.weight for table in self.tables.trained}
        self.dense = [weight for weight in self.model.parameters() if weight.requires_grad and weight not in in_tables]
        self.optimizers = [_optimizer(self.dense, config)] if self.dense else []
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.get_num_threads()))
        torch.set_num_threads(threads)  # as numba starts, it resets the OpenMP count that the two share

    def train_epoch(self, epoch: int) -> float:
        """Train epoch 1, 2, ... and return its mean loss. Its randomness depends on the seed and `epoch` alone."""
        rng = np.random.default_rng([self.config.seed, epoch])
        torch.manual_seed(rng.integers(2**62) + ranks.rank())
        with serial_blas():  # or NumPy's idle threads would spin on the cores that torch needs
            batches = list(self.batches.epoch(rng, self.vectors))
            shown = tqdm(batches, f"epoch {epoch}", leave=False, disable=ranks.rank() > 0 or None)
            total = torch.zeros((), device=self.device)
            with self.tables.epoch():
                for step, batch in enumerate(shown, start=(epoch - 1) * len(batches)):
                    total += self.backward(batch) * len(batch.questions)
                    self.update(self._rate(step))
        loss = total.item() / sum(len(batch.questions) for batch in batches)
        self._check(loss)
        return loss

    def backward(self, batch: Batch) -> Tensor:
        """Compute a batch's gradients, and return its loss."""
        asked, answered = self.texts["query"].ids_of(batch.questions), self.texts["document"].ids_of(batch.answers)
        self.tables.fetch(np.append(asked, answered))
        loss = self._loss(batch)
        loss.backward()
        collectives.add_gradients(self.dense)
        self.tables.collect()
        return loss.detach()

    def update(self, rate: float) -> None:
        """Apply the gradients, at a share of the full learning rates."""
        for optimizer in (*self.optimizers, *self.tables.optimizers):
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * rate
            optimizer.step()
        self.tables.finish()
        self.model.zero_grad()

    def vectors(self, role: Role, rows: np.ndarray) -> np.ndarray:
        return self.texts[role].vectors(self.model.eval().tower(role), rows)

    def _loss(self, batch: Batch) -> Tensor:
        config, model = self.config, self.model.train()
        questions = self.texts["query"].encode(model.tower("query"), np.unique(batch.questions))
        answers = self.texts["document"].encode(model.tower("document"), batch.answers, batch.crops)
        # Encoding reorders texts by length: rows and columns put the scores back in the batch's order.
        order = (questions.find(batch.questions), answers.find(batch.answers))
        rows, columns, positives, negatives = (
            torch.from_numpy(array).to(self.device)
            for array in (*order, batch.answers.searchsorted(batch.positives), batch.negatives)
        )

        def ranking_loss(scores: Tensor, margin: float, temperature: float) -> Tensor:
            scores = scores.index_select(0, rows).index_select(1, columns)
            return margin_loss(scores, positives, negatives, margin, temperature)

        cosines = questions.vectors @ answers.vectors.T
        loss = ranking_loss(cosines, config.margin, config.temperature)
        if questions.tokens is not None:
            matches = token_scores(questions, answers)
            loss = loss + ranking_loss(matches, config.token_margin, config.token_temperature)
            if config.teaching:
                loss = loss + config.teaching * distillation_loss(cosines, matches)
        return loss

    def _rate(self, step: int) -> float:
        if self.config.schedule == "constant":
            return 1.0
        steps = self.config.epochs * len(self.batches)
        return min((step + 1) / (WARM_UP * steps), 1 - step / steps)

    def _check(self, loss: float) -> None:
        rows = np.linspace(0, len(self.texts["document"].lengths) - 1, 64).astype(int)
        vectors = np.concatenate([self.vectors("document", rows), self.vectors("query", np.array([0]))])
        if not (math.isfinite(loss) and np.isfinite(vectors).all()):
            raise QabotError("Training diverged: the loss or the vectors are no longer numbers. Try a lower --lr.")
        if np.ptp(vectors, axis=0).max() < 1e-4:
            raise QabotError("Training collapsed: every text now has the same vector. Try a lower --lr.")

    def state_dict(self) -> dict[str, Any]:
        optimizers = [each.state_dict() for each in self.optimizers]
        return {"model": self.model.state_dict(), "optimizers": optimizers, "tables": self.tables.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.tables.load_state_dict(state["tables"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)


def _tables(model: Model, config: Config, rows: int, device: torch.device) -> Tables:
    if config.shard_tables:
        from qabot.training.shards import ShardedTables  # DTensor is slow to import

        return ShardedTables(model, config, rows, device)
    return Tables(model, config)


def _optimizer(weights: list[nn.Parameter], config: Config) -> torch.optim.Optimizer:
    if config.optimizer == "sgd":
        return torch.optim.SGD(weights, config.lr, momentum=0.9)
    return torch.optim.AdamW(weights, config.lr, fused=True)
