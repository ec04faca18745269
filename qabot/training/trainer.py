"""A model with its data and optimizers: one epoch of training, read top to bottom."""

import math
from collections.abc import Iterable, Sequence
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
from qabot.training.loss import distillation_loss, find_loss
from qabot.training.matching import token_scores
from qabot.training.steps import Step, upload
from qabot.training.tables import Tables
from qabot.training.texts import Encoded, Texts
from qabot.training.vocabulary import make_vocabulary

WARM_UP = 0.05  # of all steps


class Trainer:
    def __init__(self, config: Config, dataset: Dataset, corpus: Corpus, device: torch.device) -> None:
        self.config, self.device, self.tokenizer = config, device, corpus.tokenizer
        self.loss, arrays = find_loss(config.loss), corpus.arrays()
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
            steps = tqdm(self.upload(batches), f"epoch {epoch}", leave=False, disable=ranks.rank() > 0 or None)
            try:
                total = self.train_steps(steps, first=(epoch - 1) * len(batches))
            except torch.OutOfMemoryError:
                raise QabotError(
                    f"{self.device} is out of memory. Try a lower --batch-size, or --device cpu."
                ) from None
        loss = total.item() / sum(len(batch.questions) for batch in batches)
        self._check(loss)
        return loss

    def upload(self, batches: Sequence[Batch]) -> list[Step]:
        return upload(batches, self.texts["query"], self.texts["document"])

    def train_steps(self, steps: Iterable[Step], first: int = 0) -> Tensor:
        """The sum of the pairs' losses. Nothing in here may make the host wait for a GPU."""
        total = torch.zeros((), device=self.device)
        self.model.train()
        with self.tables.epoch():
            for number, step in enumerate(steps, start=first):
                total += self.backward(step) * len(step.asked)
                self.update(self._rate(number))
        return total

    def backward(self, step: Step) -> Tensor:
        """Compute a step's gradients, and return its loss."""
        questions, answers = self.texts["query"], self.texts["document"]
        self.tables.fetch(lambda: (questions.padded(step.questions)[0], answers.padded(step.answers)[0]))
        asked = questions.encode(self.model.tower("query"), step.questions)
        loss = self._loss(step, asked, answers.encode(self.model.tower("document"), step.answers))
        loss.backward()
        collectives.add_gradients(self.dense)
        return loss.detach()

    def update(self, rate: float) -> None:
        """Apply the gradients, at a share of the full learning rates."""
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * rate
            optimizer.step()
            optimizer.zero_grad()
        self.tables.update(rate)

    def vectors(self, role: Role, rows: np.ndarray) -> np.ndarray:
        return self.texts[role].vectors(self.model.eval().tower(role), rows)

    def _loss(self, step: Step, questions: Encoded, answers: Encoded) -> Tensor:
        def ranking_loss(scores: Tensor, margin: float, temperature: float) -> Tensor:
            return self.loss(scores.index_select(0, step.asked), step.positives, step.negatives, margin, temperature)

        config, cosines = self.config, questions.vectors @ answers.vectors.T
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
