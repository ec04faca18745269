"""These use a tiny model made on the spot, so they need no network."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import sentence_transformers

import qabot
from qabot.data.dataset import Entry, EntryRow
from qabot.text.tokenizer import SubwordTokenizer
from qabot.text.words import words
from qabot.training import published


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
    sentence_transformers.SentenceTransformer(modules=modules, prompts=prompts, device="cpu").save(
        str(folder / "model")
    )
    return str(folder / "model")


def test_it_is_chosen_for_small_data_and_keeps_its_pooling_and_prefixes(folder, cli, monkeypatch, sample_rows):
    monkeypatch.setattr(published, "ENGLISH", folder)
    trained = cli("train", "--data", "sample")
    assert "Choosing pretrained" in trained.err
    assert "untuned" in trained.err
    bot, reference = qabot.load(trained.out.strip()), sentence_transformers.SentenceTransformer(folder)
    texts = [*sample_rows[0], "car " * 100]
    for ours, theirs in [(bot.encode_query, reference.encode_query), (bot.encode_document, reference.encode_document)]:
        np.testing.assert_allclose(ours(texts), theirs(texts, normalize_embeddings=True), atol=3e-4)


def test_a_model_that_finds_all_texts_alike_still_refuses_unrelated_questions(folder, tmp_path):
    bot = qabot.train("sample", out=tmp_path / "run", pretrained=folder)
    assert bot.record.ranker.background.cosine > 0.5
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
    merits = [0.9, 0.5]
    systems = ({"hybrid": {"accuracy@1": merit, "mrr": merit}} for merit in merits)
    monkeypatch.setattr("qabot.evaluation.validation.Validation.judge", lambda *_: next(systems))
    bot = qabot.train("sample", out=tmp_path / "run", pretrained=folder, epochs=1, lr=1e-2)
    untuned = sentence_transformers.SentenceTransformer(folder).encode_query(["my car"], normalize_embeddings=True)
    assert bot.record.trainings[0].best_epoch == 0
    np.testing.assert_allclose(bot.encode_query(["my car"]), untuned, atol=3e-4)


def test_without_the_model_it_falls_back_and_says_why(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(published, "ENGLISH", str(tmp_path / "missing"))
    assert "Choosing maxpool" in (err := cli("train", "--data", "sample", "--epochs", 0).err)
    assert "cannot be loaded" in err
    err = cli("train", "--data", "sample", "--model", "pretrained", error="--pretrained FOLDER").err
    assert "--model maxpool" in err


@pytest.mark.parametrize(
    ("question", "answer", "model"),
    [
        ("How do I cancel?", "Write to us.", published.ENGLISH),
        ("Was kostet das in der App?", "Es ist an Werktagen gratis.", published.MULTILINGUAL),
        ("如何退款？", "请联系客服。", published.MULTILINGUAL),
    ],
)
def test_other_languages_get_the_multilingual_model(question, answer, model):
    assert published.choose([Entry(answer, [EntryRow(question)])]) == model


def test_once_converted_it_makes_a_run_without_torch_or_weights(folder, home, tmp_path):
    first = qabot.train("sample", pretrained=folder)
    program = f"""
import sys, qabot
print(qabot.train("sample", out={str(tmp_path / "run")!r}, pretrained={folder!r}).ask("Is theft covered?"))
assert "torch" not in sys.modules
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{first.ask('Is theft covered?')}\n"
    assert not list((tmp_path / "run").glob("model-*/*.safetensors"))
    next(home.glob("cache/models/*/encoder.onnx")).write_bytes(b"cut short")
    assert qabot.train("sample", pretrained=folder).ask("Is theft covered?") == first.ask("Is theft covered?")
    shutil.rmtree(home)
    assert qabot.load(tmp_path / "run").ask("Is theft covered?").results


def test_a_recipe_states_prefixes_which_are_printed_and_recorded_with_the_revision(folder, cli, tmp_path):
    (tmp_path / "mine.toml").write_text('query_prefix = "car "\ndocument_prefix = ""\n')
    trained = cli("train", "--data", "sample", "--pretrained", folder, "--config", tmp_path / "mine.toml")
    assert "the prefixes 'car ' and ''" in trained.err
    bot = qabot.load(trained.out.strip())
    np.testing.assert_allclose(bot.encode_query(["theft"]), bot.encode_document(["car theft"]), atol=1e-6)
    manifest, config = bot.run.encoder.models[0].manifest, bot.record.plan.config
    assert (manifest.source, manifest.prefixes["query"], config.query_prefix) == (folder, "car ", "car ")
    assert len(manifest.revision) == 40
    assert manifest.revision == config.revision


def test_every_subword_of_a_long_answer_is_encoded():
    from tokenizers import BertWordPieceTokenizer

    letters = "abcdefghij"
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters)]
    definition = BertWordPieceTokenizer({piece: id for id, piece in enumerate(vocabulary)}).to_str()
    tokenizer, whole = (SubwordTokenizer(definition, {"document": "ab "}, {"document": n}) for n in (40, 1000))
    text = " ".join("abc" + "".join(letters[int(digit)] for digit in str(number)) for number in range(100, 130))
    parts = tokenizer.passages(text)
    assert {word for part in parts for word in part.split()} >= {*text.split()}
    np.testing.assert_array_equal(tokenizer.encode(parts, "document")[0], whole.encode(parts, "document")[0])


def test_a_static_model_is_refused_in_plain_words(folder, cli, tmp_path):
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    static = StaticEmbedding(sentence_transformers.SentenceTransformer(folder).tokenizer, embedding_dim=4)
    sentence_transformers.SentenceTransformer(modules=[static]).save(str(tmp_path / "static"))
    cli("train", "--data", "sample", "--pretrained", tmp_path / "static", error="StaticEmbedding model, which is not")


@pytest.mark.parametrize("epochs", [0, 2])
def test_the_export_gives_the_runs_vectors_in_sentence_transformers(folder, cli, tmp_path, sample_rows, epochs):
    settings = {"epochs": epochs, "lr": 1e-2, "query_prefix": "car ", "question_tokens": 9, "answer_tokens": 20}
    bot = qabot.train("sample", out=tmp_path / "run", pretrained=folder, **settings)
    assert bool(bot.record.trainings[0].best_epoch) == bool(epochs)
    command = "export", tmp_path / "model", "--run", bot.folder, "--format", "sentence-transformers"
    exported, texts = sentence_transformers.SentenceTransformer(cli(*command).out.strip()), [*sample_rows[0], "a " * 99]
    np.testing.assert_allclose(exported.encode_query(texts), bot.encode_query(texts), atol=3e-4)
    np.testing.assert_allclose(exported.encode_document(texts), bot.encode_document(texts), atol=3e-4)
    cli(*command, error="not an empty folder")


def test_a_model_that_has_changed_since_is_not_exported(folder, tmp_path):
    own = shutil.copytree(folder, tmp_path / "own")
    bot = qabot.train("sample", out=tmp_path / "run", pretrained=own)
    changed = sentence_transformers.SentenceTransformer(folder)
    next(changed.parameters()).data.normal_()
    changed.save(str(own))
    with pytest.raises(qabot.QabotError, match="has changed"):
        qabot.export(tmp_path / "model", bot.folder, format="sentence-transformers")
    assert not (tmp_path / "model").exists()
