"""The baseline: all-MiniLM-L6-v2 in sentence-transformers. Searches go over random vectors, which take as long."""

from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.steps import FINE_TUNING, FINE_TUNING_STEPS, unmined
from benchmarks.task import Task, python
from benchmarks.workloads import Workload
from qabot.training.batches import Batches
from qabot.training.published import ENGLISH
from qabot.training.settings import with_defaults

SCRIPT = """
import sys, numpy
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu", local_files_only=True)
print((numpy.load(sys.argv[2], mmap_mode="r") @ model.encode(sys.argv[3])).argmax())
"""


def cold_ask(workload: Workload) -> Task:
    load()  # which downloads it
    np.save(workload.folder / "minilm.npy", np.random.default_rng(0).random((len(workload.answers()), 384), np.float32))
    return python("-c", SCRIPT, ENGLISH, workload.folder / "minilm.npy", workload.asked()[0])


def fine_tune(workload: Workload) -> Task:
    """On the very pairs that qabot gets."""
    config, dataset, model = with_defaults(FINE_TUNING), workload.dataset(), load()
    batches, model.max_seq_length = Batches(dataset.train, len(dataset.entries), config), config.answer_tokens
    pairs = [
        {"question": dataset.train[question].text, "answer": dataset.entries[answer].answer}
        for batch in unmined(batches, FINE_TUNING_STEPS)
        for question, answer in zip(batch.questions, batch.positives, strict=True)
    ]
    warming, timed = (
        trainer(model, rows, str(workload.folder / "minilm"), workload.device)
        for rows in (pairs[: config.batch_size], pairs)
    )
    return Task(timed.train, len(batches) / FINE_TUNING_STEPS, warm_up=warming.train)


def trainer(model: Any, rows: list[dict[str, str]], folder: str, device: str, **options: Any) -> Any:
    """The library's own trainer and in-batch loss, for one epoch."""
    from datasets import Dataset
    from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    config = with_defaults(FINE_TUNING)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = config.dropout
    model[0].auto_model.get_input_embeddings().requires_grad_(False)  # as qabot does
    arguments = SentenceTransformerTrainingArguments(
        folder,
        per_device_train_batch_size=config.batch_size,
        num_train_epochs=1,
        save_strategy="no",
        report_to="none",
        use_cpu=device == "cpu",
        bf16=device != "cpu" or torch.cpu._is_avx512_bf16_supported(),
        **options,
    )
    loss = MultipleNegativesRankingLoss(model)
    return SentenceTransformerTrainer(model, arguments, Dataset.from_list(rows), loss=loss)


def load() -> Any:
    return SentenceTransformer(ENGLISH, device="cpu")
