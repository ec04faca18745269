import sys
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import qabot
from qabot.config import Config
from qabot.encoders import ENCODERS, Vocabulary
from qabot.encoders.base import unpadded
from qabot.encoders.cpu_lstm import cpu_lstm
from qabot.encoders.tower import Tower

FROM_SCRATCH = [name for name in ENCODERS if name != "pretrained"]
LENGTHS = st.lists(st.integers(1, 12), min_size=1, max_size=6).map(torch.tensor)


def tower(model):
    torch.manual_seed(0)
    config = Config(model=model, hidden_size=8, token_size=4, question_tokens=12, answer_tokens=12)
    built = Tower(config, Vocabulary(torch.randn(30, 6), torch.rand(30) + 1)).eval()
    if built.head:
        built.head.window.weight.detach().normal_(std=0.3)  # a new one ignores the neighbours
    return built


@pytest.mark.parametrize("model", FROM_SCRATCH)
@given(lengths=LENGTHS)
def test_padding_and_neighbours_never_change_a_text(model, lengths):
    encoder = tower(model)
    tokens = torch.randint(30, (len(lengths), 12))  # so the padding is noise
    vectors, *per_token = encoder(tokens, lengths)
    for row, length in enumerate(lengths):
        vector, *alone = encoder(tokens[row, None, :length], length[None])
        torch.testing.assert_close(vectors[row], vector[0])
        for together, own in zip(per_token, alone, strict=True):
            torch.testing.assert_close(together.split(lengths.tolist())[row], own)


@given(LENGTHS)
def test_last_takes_the_true_final_state_of_each_direction(lengths):
    encoder = tower("last").encoder
    tokens = torch.randint(30, (len(lengths), 12))
    _, (final, _) = encoder.lstm(pack_padded_sequence(encoder.embedding(tokens), lengths, True, False))
    torch.testing.assert_close(encoder(tokens, lengths), torch.cat([final[0], final[1]], dim=1))


@pytest.mark.parametrize("model", ["maxpool", "mean", "last"])
@given(lengths=LENGTHS, scale=st.sampled_from([0.01, 1.0, 5.0]), shares=st.integers(1, 3), with_states=st.booleans())
def test_the_cpu_lstm_has_the_values_and_gradients_of_nn_lstm(model, lengths, scale, shares, with_states):
    encoder = tower(model).encoder
    lstm, vectors, index = (
        encoder.lstm,
        (scale * torch.randn(9, 6)).requires_grad_(),
        torch.randint(9, (len(lengths), 12)),
    )
    states = pad_packed_sequence(lstm(pack_padded_sequence(vectors[index], lengths, True, False))[0], True, 0, 12)[0]
    theirs = encoder.pool(states, lengths), unpadded(states, lengths)
    with patch("numba.get_num_threads", return_value=2 * shares), patch("qabot.kernels.lstm.MIN_SHARE", 1):
        ours = cpu_lstm(lstm, vectors, unpadded(index, lengths), lengths, encoder.pooling)
        with torch.no_grad():
            torch.testing.assert_close(
                cpu_lstm(lstm, vectors, unpadded(index, lengths), lengths, encoder.pooling), theirs
            )
    torch.testing.assert_close(ours, theirs)
    upstream, inputs = [torch.randn_like(output) for output in ours[: 1 + with_states]], [vectors, *lstm.parameters()]
    gradients = [torch.autograd.grad(outputs[: len(upstream)], inputs, upstream) for outputs in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=2e-5 + 5e-5 * scale, rtol=1e-4)  # inputs magnify the tanh's error


@pytest.mark.parametrize("settings", [{"model": "maxpool"}, {"model": "mean"}, {"model": "last"}, {"config": "seed"}])
def test_encoding_in_bulk_gives_the_same_vectors(settings, sample_rows, tmp_path, monkeypatch, float32):
    bot = qabot.train("sample", out=tmp_path / "run", epochs=1, **settings)
    texts = ["", "zork " * 300, *(text for row in sample_rows for text in row)]
    usual = bot.encode_query(texts), bot.encode_document(texts)
    monkeypatch.setattr("qabot.inference.model.BULK", 1)
    bot.run.encoder.models[0].forward = None
    np.testing.assert_allclose((bot.encode_query(texts), bot.encode_document(texts)), usual, atol=1e-5)


@pytest.mark.parametrize("model", FROM_SCRATCH)
def test_every_encoder_learns_what_words_alone_cannot_tell(model, table, tmp_path):
    """A question names a topic in one word, and its answer in another."""
    rows = [
        (f"{start} ask{topic} {end}", f"about reply{topic}") for topic in range(10) for start in "uvwx" for end in "yz"
    ]
    bot = qabot.train(table(rows), model, tmp_path / "run", epochs=12, batch_size=16, hidden_size=16, vector_size=16)
    systems = qabot.evaluate(bot.folder).systems
    assert systems["encoder"]["accuracy@1"] >= 0.85
    assert systems["bm25"]["accuracy@1"] == 0
    texts = ["ask1 " * 300, "", "ask2"]
    vectors = bot.encode_document(texts)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors, np.concatenate([bot.encode_document([text]) for text in texts]), atol=1e-5)


OWN = """
from torch import nn
from qabot.encoders import Encoder, TokenEncoder, WordEmbedding, real_tokens

class Sum(Encoder):
    def __init__(self, config, vocabulary):
        super().__init__(config, vocabulary)
        self.embedding = WordEmbedding(config, vocabulary)

    def forward(self, tokens, lengths):
        return (self.embedding(tokens) * real_tokens(tokens, lengths)[..., None]).sum(dim=1)

class Attention(TokenEncoder):
    defaults = {"lr": 1e-3}

    def __init__(self, config, vocabulary):
        super().__init__(config, vocabulary)
        self.embedding = WordEmbedding(config, vocabulary)
        self.state_size = self.embedding.size
        self.layers = nn.TransformerEncoderLayer(self.state_size, 2, 32, batch_first=True)

    def encode(self, tokens, lengths):
        real = real_tokens(tokens, lengths)
        states = self.layers(self.embedding(tokens), src_key_padding_mask=~real)
        return (states * real[..., None]).sum(dim=1), states

class FrozenStack(Attention):
    def __init__(self, config, vocabulary):
        super().__init__(config, vocabulary)
        self.layers = nn.TransformerEncoder(self.layers, 2)
        self.requires_grad_(False)

class ReadsPadding(Sum):
    def forward(self, tokens, lengths):
        return self.embedding(tokens).sum(dim=1)

class Constant(Sum):
    def forward(self, tokens, lengths):
        return super().forward(tokens, lengths) * 0 + 1
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_encoders.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_users_encoder_trains_and_is_not_imported_to_ask(own_module, cli, tmp_path, monkeypatch, sample_rows):
    cli("train", "--data", "sample", "--model", "own_encoders:Sum", "--epochs", 1, "--out", tmp_path / "run")
    monkeypatch.setitem(sys.modules, "own_encoders", None)
    assert qabot.load(tmp_path / "run").ask(sample_rows[0][0]).results[0].answer == sample_rows[0][1]


@pytest.mark.parametrize("name", ["Attention", "FrozenStack"])
def test_an_encoder_of_torchs_transformer_layers_learns_and_answers(name, own_module, tmp_path, sample_rows):
    bot = qabot.train("sample", f"own_encoders:{name}", tmp_path / "run", epochs=2)
    first, second = bot.record.trainings[0].history
    assert second.loss < first.loss
    assert bot.ask(sample_rows[0][0]).results[0].answer == sample_rows[0][1]


def test_an_encoder_that_cannot_be_served_is_refused_before_the_first_epoch(own_module, cli):
    assert "epoch" not in cli("train", "--data", "sample", "--model", "own_encoders:ReadsPadding", error="padding").err


def test_collapsed_vectors_stop_training(own_module, cli):
    cli("train", "--data", "sample", "--model", "own_encoders:Constant", error="collapsed")
