"""Tiny models on the sample, which need neither word2vec nor a network."""

from functools import cache

import numpy as np
import torch

from qabot.config import Config
from qabot.data.corpus import Corpus
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.text.tokenizer import WordTokenizer
from qabot.training.trainer import Trainer

FROM_SCRATCH = ["last", "mean", "maxpool", "mlp", "bag"]
SMALL = {"hidden_size": 8, "token_size": 8, "answer_tokens": 30, "question_tokens": 30, "batch_size": 100}


@cache
def _sample():
    dataset = load_dataset("sample", Layout())
    tokenizer = WordTokenizer.fit([each.answer for each in dataset.entries], 1, 16, True, {"query": 30, "document": 30})
    tokenizer.buckets += 1 - tokenizer.size % 2  # so that two ranks split a table unevenly
    vectors = np.random.default_rng(0).normal(size=(len(tokenizer.vocabulary), 8)).astype(np.float32)
    return dataset, Corpus.build(dataset, tokenizer, vectors)


def toy_trainer(model, device, **settings):
    config = Config(model, **{**SMALL, "crop": 12, "teaching": 0.5, **settings})
    return Trainer(config, *_sample(), torch.device(device))


def shaken(trainer):
    """With noise on its weights, or a word that stands twice in an answer would tie with itself."""
    torch.manual_seed(0)
    for weight in trainer.dense:
        weight.detach().add_(torch.randn(weight.shape).to(weight.device), alpha=0.1)
    return trainer


def toy_steps(trainer):
    return trainer.upload(list(trainer.batches.epoch(np.random.default_rng(0), trainer.vectors)))


def gradients(trainer):
    """After `backward`: the dense weights' gradients, then the tables'."""
    tables = [
        torch.zeros_like(trainer.tables.held[table]).index_add_(0, *rows) for table, rows in trainer.tables.gradients()
    ]
    return [*(weight.grad for weight in trainer.dense if weight.grad is not None), *tables]
