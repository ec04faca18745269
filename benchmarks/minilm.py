"""The baseline: all-MiniLM-L6-v2 in sentence-transformers. Searches go over random vectors, which take as long."""

from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.steps import FINE_TUNING, FINE_TUNING_STEPS, unmined
from benchmarks.task import Task, python
from benchmarks.workloads import QUESTIONS, Workload
from qabot.training.batches import Batches
from qabot.training.published import ENGLISH
from qabot.training.settings import with_defaults

ENCODED = 300  # answers, spread over the data
SCRIPT = """
import sys, numpy
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cpu", local_files_only=True)
print((numpy.load(sys.argv[2], mmap_mode="r") @ model.encode(sys.argv[3])).argmax())
"""


def encode(workload: Workload) -> Task:
    model, answers = _model(), workload.answers()
    if torch.cpu._is_avx512_bf16_supported():
        model.bfloat16()
    some = answers[:: max(len(answers) // ENCODED, 1)]
    batch_size = 8  # so that a slice pads about as little as the whole would
    return Task(
        lambda: model.encode(some, batch_size=batch_size), len(answers) / len(some), lambda: model.encode(some[:8])
    )


def ask(workload: Workload) -> Task:
    model, index, questions = _model(), _index(workload), workload.asked()

    def answer(question: str) -> object:
        return (index @ model.encode(question, convert_to_tensor=True)).topk(3)

    return Task(lambda: [*map(answer, questions)], 1 / QUESTIONS, warm_up=lambda: answer("warm"))


def ask_many(workload: Workload) -> Task:
    model, index, questions = _model(), _index(workload), workload.asked()

    def answer() -> object:
        return (model.encode(questions, convert_to_tensor=True) @ index.T).topk(3)

    return Task(answer, warm_up=answer)


def cold_ask(workload: Workload) -> Task:
    _model()  # which downloads it
    np.save(workload.folder / "minilm.npy", _index(workload).numpy())
    return python("-c", SCRIPT, ENGLISH, workload.folder / "minilm.npy", workload.asked()[0])


def fine_tune(workload: Workload) -> Task:
    """The library's own trainer and in-batch loss, on the very pairs that qabot gets."""
    from datasets import Dataset
    from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    config, dataset, model = with_defaults(FINE_TUNING), workload.dataset(), _model()
    batches, model.max_seq_length = Batches(dataset.train, len(dataset.entries), config), config.answer_tokens
    pairs = [
        {"question": dataset.train[question].text, "answer": dataset.entries[answer].answer}
        for batch in unmined(batches, FINE_TUNING_STEPS)
        for question, answer in zip(batch.questions, batch.positives, strict=True)
    ]
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = config.dropout
    model[0].auto_model.get_input_embeddings().requires_grad_(False)  # as qabot does
    arguments = SentenceTransformerTrainingArguments(
        str(workload.folder / "minilm"),
        per_device_train_batch_size=config.batch_size,
        num_train_epochs=1,
        save_strategy="no",
        report_to="none",
        use_cpu=workload.device == "cpu",
        bf16=workload.device != "cpu" or torch.cpu._is_avx512_bf16_supported(),
    )
    loss = MultipleNegativesRankingLoss(model)
    trainer = SentenceTransformerTrainer(model, arguments, Dataset.from_list(pairs), loss=loss)
    return Task(trainer.train, len(batches) / FINE_TUNING_STEPS)


def _model() -> Any:
    return SentenceTransformer(ENGLISH, device="cpu")


def _index(workload: Workload) -> torch.Tensor:
    return torch.randn(len(workload.answers()), 384)
