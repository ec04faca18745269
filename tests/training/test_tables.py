import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import qabot
from qabot.config import Config
from qabot.encoders import Vocabulary, WordEmbedding
from qabot.training.tables import Tables


def test_the_update_is_torchs_sparse_adam():
    torch.manual_seed(0)
    config, vectors = Config(dropout=0), torch.randn(20, 4)
    embedding, reference = (WordEmbedding(config, Vocabulary(vectors, torch.ones(20))) for _ in range(2))
    tables, adam = Tables(embedding, config), torch.optim.SparseAdam(reference.parameters(), config.embedding_lr)
    for step in range(5):
        ids, target = torch.tensor([1, 2, 2, 10 + step]), torch.randn(4, 4)
        with tables.epoch():
            sum((embedding(ids[part]) - target[part]).square().sum() for part in (slice(2), slice(2, 4))).backward()
        (reference(ids) - target).square().sum().backward()
        tables.update(1.0)
        adam.step()
        adam.zero_grad()
        torch.testing.assert_close(embedding.table.weight, reference.table.weight)
    assert (embedding.table.weight != vectors).any(dim=1).nonzero()[:, 0].tolist() == [1, 2, *range(10, 15)]


def test_max_norm_bounds_every_row(tmp_path):
    bot = qabot.train("sample", "bag", tmp_path / "run", epochs=2, max_norm=1.5)
    table = load_file(next(bot.folder.glob("*/model.safetensors")))["towers.0.encoder.embedding.table.weight"]
    assert np.linalg.norm(table, axis=1).max() == pytest.approx(1.5, abs=1e-4)
