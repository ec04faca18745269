"""The benchmark must compare like with like. Nothing here is timed."""

import numpy as np
import torch

from benchmarks.plain import Plain
from qabot.config import Config
from qabot.data.corpus import load_corpus
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.training.trainer import Trainer


def test_the_plain_loop_has_the_loss_and_gradients_of_the_trainer(float32):
    config, dataset = Config(dropout=0, crop=20, hidden_size=16), load_dataset("sample", Layout())
    trainer = Trainer(config, dataset, load_corpus(dataset, config)[0], torch.device("cpu"))
    trainer.train_epoch(1)
    batch, plain = next(trainer.batches.epoch(np.random.default_rng(0), trainer.vectors)), Plain(trainer)
    shared = [plain.embedding.weight, plain.projection.weight, plain.context.weight]
    expected = torch.autograd.grad(loss := plain.loss(batch), shared)
    torch.testing.assert_close(trainer.backward(trainer.upload([batch])[0]), loss)
    torch.testing.assert_close([each.grad.to_dense() for each in shared], [each.to_dense() for each in expected])
