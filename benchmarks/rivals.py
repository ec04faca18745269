"""The accuracy of other tools on InsuranceQA's test split: python -m benchmarks.rivals NAME"""

import argparse
import tempfile
import time
from collections.abc import Callable

import numpy as np

from benchmarks import dense, keywords
from qabot.data.dataset import Dataset
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.evaluation.metrics import interval, right_ranks

HARD_RANKS = 10, 50  # as in sentence-transformers' guide to mining: nearer answers are often right ones without a label
TRAINING_TOKENS, LEARNING_RATE = 80, 1e-4  # the rate is that of qabot's own fine-tuning


def fine_tuned(dataset: Dataset) -> dense.Encode:
    """One epoch over all training pairs, each with a hard negative that BM25 finds among the training answers."""
    from benchmarks import minilm

    trained, rng = np.unique([answer for each in dataset.train for answer in each.answers]), np.random.default_rng(0)
    texts = [entry.answer for entry in dataset.entries]
    found = keywords.search([texts[answer] for answer in trained], [each.text for each in dataset.train], HARD_RANKS[1])
    triples = [
        {"question": question.text, "answer": texts[answer], "negative": texts[rng.choice(wrong)]}
        for question, nearest in zip(dataset.train, trained[found[:, HARD_RANKS[0] :]], strict=True)
        for wrong in [np.setdiff1d(nearest, question.answers)]
        for answer in question.answers
    ]
    longest = (model := minilm.load()).max_seq_length
    model.max_seq_length = TRAINING_TOKENS
    with tempfile.TemporaryDirectory() as scratch:
        options = {"learning_rate": LEARNING_RATE, "warmup_steps": 0.05, "batch_sampler": "no_duplicates"}
        minilm.trainer(model, triples, scratch, "cpu", **options).train()
    model.max_seq_length = longest
    return model.encode


RIVALS: dict[str, Callable[[Dataset], dense.Encode]] = {
    "model2vec": lambda _: dense.MODEL2VEC.load(),
    "minilm": lambda _: dense.MINILM.load(),
    "minilm-tuned": fine_tuned,
}


def measure(name: str, dataset: Dataset) -> str:
    started = time.perf_counter(), time.process_time()
    encode = RIVALS[name](dataset)
    answers = encode([entry.answer for entry in dataset.entries])
    minutes, core_minutes = (time.perf_counter() - started[0]) / 60, (time.process_time() - started[1]) / 60

    firsts: dict[str, list[bool]] = {"pool 500": [], "all": []}
    for question, vector in zip(dataset.test, encode([each.text for each in dataset.test]), strict=True):
        scores, right = answers @ vector, np.isin(np.arange(len(answers)), question.answers)
        for pool, rows in (("pool 500", np.unique(question.pool("500"))), ("all", np.arange(len(answers)))):
            if right[rows].any():
                firsts[pool].append(right_ranks(scores[rows], right[rows])[0] == 1)
    figures = (f"{pool}: {_accuracy(hits)}" for pool, hits in firsts.items())
    return f"{name}  {'  '.join(figures)}  {minutes:.1f} minutes, {core_minutes:.1f} core minutes"


def _accuracy(hits: list[bool]) -> str:
    low, high = interval(share := sum(hits) / len(hits), len(hits))
    return f"{share:.1%} ({low:.1%} to {high:.1%}) of {len(hits)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RIVALS)
    print(measure(parser.parse_args().name, load_dataset("insuranceqa", Layout())))
