"""qabot's training steps. An epoch is timed on a slice of its batches, which the baselines get too."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from benchmarks.task import Task
from benchmarks.workloads import Workload
from qabot.data.corpus import Corpus, load_corpus
from qabot.data.dataset import Dataset
from qabot.kernels import serial_blas
from qabot.text.tokenizer import WordTokenizer
from qabot.training import published
from qabot.training.batches import Batch, Batches
from qabot.training.settings import with_defaults
from qabot.training.trainer import Trainer

STEPS, FINE_TUNING_STEPS = 16, 5
FINE_TUNING: dict[str, Any] = {"model": "pretrained", "pretrained": published.ENGLISH, "crop": 0}

Loop = Callable[[Sequence[Batch]], torch.Tensor]  # trains on the batches, and returns a loss


def maxpool(workload: Workload) -> Trainer:
    return trainer_for({"model": "maxpool"}, workload.dataset(), workload.device)


def trainer_for(settings: dict[str, Any], dataset: Dataset, device: str) -> Trainer:
    config = with_defaults(settings)
    return Trainer(config, dataset, load_corpus(dataset, config)[0], torch.device(device))


def epoch(workload: Workload) -> Task:
    trainer = maxpool(workload)
    return timed_steps(qabot_loop(trainer), mined(trainer)[:STEPS], len(trainer.batches))


def fine_tune(workload: Workload) -> Task:
    config, dataset = with_defaults(FINE_TUNING), workload.dataset()
    trainer = Trainer(config, dataset, published.corpus(config, dataset), torch.device(workload.device))
    return timed_steps(qabot_loop(trainer), unmined(trainer.batches, FINE_TUNING_STEPS), len(trainer.batches))


def small_table(workload: Workload) -> Task:
    return _table(workload, 2**14)


def large_table(workload: Workload) -> Task:
    return _table(workload, 2**22)


def mined(trainer: Trainer) -> list[Batch]:
    return list(trainer.batches.epoch(np.random.default_rng(0), trainer.vectors))


def unmined(batches: Batches, steps: int) -> list[Batch]:
    """Random batches, which are the same whatever the model."""
    rng = np.random.default_rng(0)
    return list(batches.epoch(rng, lambda _, rows: rng.normal(size=(len(rows), 8))))[:steps]


def timed_steps(loop: Loop, batches: Sequence[Batch], steps: int) -> Task:
    """Reading the loss waits for a GPU to finish."""
    return Task(lambda: loop(batches).item(), steps / len(batches), warm_up=lambda: loop(batches[:1]).item())


def qabot_loop(trainer: Trainer) -> Loop:
    def loop(batches: Sequence[Batch]) -> torch.Tensor:
        with serial_blas():
            return trainer.train_steps(trainer.upload(batches))

    return loop


def _table(workload: Workload, rows: int) -> Task:
    """One step at 32 dimensions, with every word hashed, so that a batch's rows lie all over the table."""
    config, dataset = with_defaults({"model": "maxpool", "vector_size": 32}), workload.dataset()
    tokenizer = WordTokenizer([], rows - 1, True, {"query": config.question_tokens, "document": config.answer_tokens})
    corpus = Corpus.build(dataset, tokenizer, np.zeros((0, 32), np.float32))
    trainer = Trainer(config, dataset, corpus, torch.device(workload.device))
    return timed_steps(qabot_loop(trainer), unmined(trainer.batches, STEPS), 1)
