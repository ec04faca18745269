"""Run by test_ranks.py, alone and under torchrun: save the gradients of a few steps, and a later epoch's loss."""

import copy
import sys

import numpy as np
import torch
from msgspec.structs import replace

from qabot.config import Config
from qabot.data.corpus import load_corpus
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.training import collectives, ranks
from qabot.training.devices import find_device
from qabot.training.trainer import Trainer


def trace(model, shard_tables):
    dataset = load_dataset("sample", Layout())
    # 288 pairs leave a last batch of one, so that a rank has no question. An odd table splits unevenly.
    config = Config(model, dropout=0, batch_size=41, hidden_size=8, vector_size=8, token_size=8, crop=10, buckets=100)
    corpus = ranks.on_first_rank(lambda: load_corpus(dataset, config)[0])
    corpus.tokenizer.buckets += 1 - corpus.tokenizer.size % 2

    def trainer():
        return Trainer(replace(config, shard_tables=shard_tables, max_norm=0.9), dataset, corpus, torch.device("cpu"))

    first, gradients = trainer(), []
    for weight in first.dense:  # or a word that stands twice in an answer would tie with itself
        weight.detach().add_(torch.randn_like(weight), alpha=0.1)
    batches = list(first.batches.epoch(np.random.default_rng(0), first.vectors))
    assert len(batches[-1].questions) == 1
    with first.tables.epoch():
        for step in first.upload([batches[0], batches[-1]]):
            first.backward(step)
            held = first.tables.held
            tables = [torch.zeros_like(held[table]).index_add_(0, *rows) for table, rows in first.tables.gradients()]
            if shard_tables:
                assert all(len(rows) <= corpus.tokenizer.size // 2 + 1 for rows in tables)
                sizes = [corpus.tokenizer.size // 2 + 1, corpus.tokenizer.size // 2]
                tables = [collectives.gather(rows, sizes) for rows in tables]
            gradients += [*tables, *(weight.grad for weight in first.dense)]
            first.update(0.0)

    second = trainer()
    first.train_epoch(1)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    losses = [each.train_epoch(2) for each in (first, second)]
    assert losses[0] == losses[1], "a checkpoint must hold everything"
    return gradients, losses[0]


if __name__ == "__main__":
    find_device("cpu")
    traces = {(model, shard): trace(model, shard) for model in ("maxpool", "bag") for shard in (False, True)}
    torch.save(traces, f"{sys.argv[1]}-{ranks.rank()}.pt")
