"""These use a tiny model made on the spot, so they need no network."""

import sys

import numpy as np
import pytest

import qabot
from qabot.data.dataset import Entry, Wording
from qabot.encoders import pretrained
from qabot.text.words import words

sentence_transformers = pytest.importorskip("sentence_transformers")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sample_rows):
    import torch
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("tiny")
    found = {word for row in sample_rows for word in words(" ".join(row))} | {"query", "passage"}
    vocabulary = {word: id for id, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(found)])}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder / "bert")
    torch.manual_seed(0)
    BertModel(
        BertConfig(
            vocab_size=len(vocabulary), hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
        )
    ).save_pretrained(folder / "bert")
    modules = [Transformer(str(folder / "bert"), max_seq_length=40), Pooling(32, "max")]
    prompts = {"query": "query: ", "document": "passage: "}
    sentence_transformers.SentenceTransformer(modules=modules, prompts=prompts).save(str(folder / "model"))
    return str(folder / "model")


def test_it_is_chosen_for_small_data_and_keeps_its_pooling_and_prefixes(folder, cli, monkeypatch, sample_rows):
    monkeypatch.setattr(pretrained, "ENGLISH", folder)
    trained = cli("train", "--data", "sample")
    assert "Choosing pretrained" in trained.err
    assert "untuned" in trained.err
    bot, reference = qabot.load(trained.out.strip()), sentence_transformers.SentenceTransformer(folder)
    texts = [*sample_rows[0], "car " * 100]
    for ours, theirs in [(bot.encode_query, reference.encode_query), (bot.encode_document, reference.encode_document)]:
        np.testing.assert_allclose(ours(texts), theirs(texts, normalize_embeddings=True), atol=1e-5)


def test_a_model_that_finds_all_texts_alike_still_refuses_unrelated_questions(folder, tmp_path):
    bot = qabot.train("sample", out=tmp_path / "run", pretrained=folder)
    assert bot.record.fusion.background[0] > 0.5
    assert not bot.ask("xqzt vlorp").answered


def test_fine_tuning_learns(folder, tmp_path):
    history = (
        qabot.train("sample", out=tmp_path / "run", pretrained=folder, epochs=3, lr=1e-2).record.trainings[0].history
    )
    assert [epoch.number for epoch in history] == [0, 1, 2, 3]
    assert history[3].loss < history[1].loss


def test_the_best_recipe_combines_it_with_a_bilstm(folder, home, cli, sample_rows):
    cli("preprocess", "--data", "sample", "--config", "best")
    trained = cli("train", "--data", "sample", "--config", "best", "--pretrained", folder)
    assert "Preprocessing" not in trained.err
    bot = qabot.load(trained.out.strip())
    assert bot.encode_query(["my car"]).shape == (1, 32 + 256)
    assert bot.ask(sample_rows[0][0]).results[0].answer == sample_rows[0][1]


def test_the_untrained_model_is_kept_when_fine_tuning_harms(folder, tmp_path, monkeypatch):
    merits = iter([0.9, 0.5])
    monkeypatch.setattr("qabot.evaluation.fitting.Trial.mrr", lambda *_: next(merits))
    bot = qabot.train("sample", out=tmp_path / "run", pretrained=folder, epochs=1, lr=1e-2)
    untuned = sentence_transformers.SentenceTransformer(folder).encode_query(["my car"], normalize_embeddings=True)
    assert bot.record.trainings[0].best_epoch == 0
    np.testing.assert_allclose(bot.encode_query(["my car"]), untuned, atol=1e-5)


def test_without_the_model_or_the_extra_it_falls_back_and_says_why(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(pretrained, "ENGLISH", str(tmp_path / "missing"))
    assert "Choosing maxpool" in (err := cli("train", "--data", "sample", "--epochs", 0).err)
    assert "cannot be loaded" in err
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert "extra is not installed" in cli("train", "--data", "sample", "--epochs", 0).err
    cli("train", "--data", "sample", "--model", "pretrained", error="extra is not installed")


@pytest.mark.parametrize(
    ("question", "answer", "model"),
    [
        ("How do I cancel?", "Write to us.", pretrained.ENGLISH),
        ("Was kostet das in der App?", "Es ist an Werktagen gratis.", pretrained.MULTILINGUAL),
        ("如何退款？", "请联系客服。", pretrained.MULTILINGUAL),
    ],
)
def test_other_languages_get_the_multilingual_model(question, answer, model):
    assert pretrained.choose_pretrained([Entry(answer, {}, [Wording(question, {})])]) == model
