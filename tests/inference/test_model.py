import numpy as np
import pytest
import torch

import qabot
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.encoders import Encoder, WordEmbedding, real_tokens
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.inference.model import Model
from qabot.training.export import torch_forward
from qabot.training.matching import token_scores
from qabot.training.texts import Spans
from tests.gpu.toys import toy_trainer


@pytest.mark.parametrize("settings", [{"token_reach": 2}, {"model": "last", "separate_towers": True}])
def test_the_kernel_gives_the_token_vectors_of_the_graph(settings, sample_rows, tmp_path, monkeypatch, float32):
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
    for bad, message in (({"width": "wide"}, r"Expected `int`.*width"), ({"depth": 2}, r"settings are: .*, width\.$")):
        with pytest.raises(qabot.QabotError, match=message):
            qabot.train("sample", Projected, **bad)


def test_token_matching_in_an_index_is_that_of_training():
    trainer = toy_trainer("maxpool", "cpu", token_size=64)
    trainer.train_epoch(1)
    dataset, rows, encoded = load_dataset("sample", Layout()), np.arange(20), []
    for role in ("query", "document"):
        order, bounds = trainer.texts[role].arrange(rows)
        spans = Spans(*torch.from_numpy(bounds), bounds[1])
        encoded.append((order, trainer.texts[role].encode(trainer.model.eval().tower(role), spans)))
    (asked, questions), (answered, answers) = encoded
    expected = token_scores(questions, answers).detach().numpy()

    encoder = TextEncoder([Model.new(trainer.config, trainer.tokenizer, torch_forward(trainer.model), None, None)])
    passages = Index.build(dataset.entries, encoder).passages
    vectors = encoder.encode([dataset.train[row].text for row in asked], "query")
    found = np.array([passages.match_tokens(vectors.of(row), passages.offsets[answered]) for row in rows])
    assert np.abs(found - expected).max() < 0.04  # the index keeps 4 bits a number
    assert np.abs(found - expected).mean() < 0.1 * expected.std()
