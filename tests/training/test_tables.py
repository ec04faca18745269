import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import qabot
from qabot.config import Config
from qabot.encoders import Vocabulary, WordEmbedding
from qabot.training.tables import Tables


def test_sparse_adam_equals_dense_adam_on_rows_in_every_batch_and_leaves_the_others():
    torch.manual_seed(0)
    config, vectors = Config(dropout=0), torch.randn(20, 4)
    embedding, dense = WordEmbedding(config, Vocabulary(vectors, torch.ones(20))), vectors.clone().requires_grad_()
    tables, adam = Tables(embedding, config), torch.optim.Adam([dense], config.embedding_lr)
    for step in range(5):
        ids, target = torch.tensor([1, 2, 2, 10 + step]), torch.randn(4, 4)
        before = embedding.table.weight.detach().clone()
        (embedding(ids) - target).square().sum().backward()
        (dense[ids] - target).square().sum().backward()
        for optimizer in (*tables.optimizers, adam):
            optimizer.step()
            optimizer.zero_grad()
        assert (embedding.table.weight != before).any(dim=1).nonzero()[:, 0].tolist() == [1, 2, 10 + step]
    torch.testing.assert_close(embedding.table.weight[:10], dense[:10])


def test_max_norm_bounds_every_row(tmp_path):
    bot = qabot.train("sample", "bag", tmp_path / "run", epochs=2, max_norm=1.5)
    table = load_file(bot.folder / "model.safetensors")["towers.0.encoder.embedding.table.weight"]
    assert np.linalg.norm(table, axis=1).max() == pytest.approx(1.5, abs=1e-4)
