import numpy as np
import pytest
import torch

import qabot
from qabot.encoders import Encoder, WordEmbedding, real_tokens


@pytest.mark.parametrize("settings", [{"token_reach": 2}, {"model": "last", "separate_towers": True}])
def test_the_kernel_gives_the_token_vectors_of_the_graph(settings, sample_rows, tmp_path, monkeypatch):
    encoder = qabot.train("sample", out=tmp_path / "run", epochs=2, **{"model": "maxpool", **settings}).run.encoder
    texts = ["", "zork " * 300, *(text for row in sample_rows for text in row)]
    usual = encoder.encode(texts, "document")
    monkeypatch.setattr("qabot.inference.model.BULK", 1)
    encoder.models[0].forward = None
    bulk = encoder.encode(texts, "document")
    for ours, theirs in zip((bulk.pooled, *bulk.tokens[0]), (usual.pooled, *usual.tokens[0]), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_class_can_be_the_model_and_declare_settings_of_its_own(tmp_path):
    class Projected(Encoder):
        defaults = {"epochs": 3, "width": 5}  # noqa: RUF012

        def __init__(self, config, vocabulary):
            super().__init__(config, vocabulary)
            self.embedding = WordEmbedding(config, vocabulary)
            self.output = torch.nn.Linear(self.embedding.size, config.width)

        def forward(self, tokens, lengths):
            return self.output((self.embedding(tokens) * real_tokens(tokens, lengths)[..., None]).sum(dim=1))

    bot = qabot.train("sample", Projected, tmp_path / "run", width=7)
    assert bot.encode_query(["my car"]).shape == (1, 7)
    assert (len(bot.record.trainings[0].history), bot.record.plan.config.width) == (3, 7)
    for bad in ({"width": "wide"}, {"depth": 2}):
        with pytest.raises(qabot.QabotError, match=r"Bad setting.*, width\.$"):
            qabot.train("sample", Projected, **bad)
