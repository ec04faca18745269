import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from qabot import QabotError
from qabot.text import word2vec
from qabot.text.tokenizer import WordTokenizer
from qabot.text.vectors import read_vectors, whiten

WORDS = ["Car", "other", "car", "Über", "New_York"]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
TOKENIZER = WordTokenizer(["über", "missing", "car"], 0, False, {})


def save(path, **options):
    vectors = KeyedVectors(6)
    vectors.add_vectors(WORDS, VECTORS)
    vectors.save_word2vec_format(str(path), **options)
    return path


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("options", [{"binary": True}, {}, {"write_header": False}], ids=["binary", "text", "glove"])
def test_reads_only_the_rows_needed(tmp_path, options, zipped):
    path = save(tmp_path / "vectors", **options)
    if zipped:
        path.write_bytes(gzip.compress(path.read_bytes()))
    np.testing.assert_allclose(read_vectors(path, TOKENIZER), [VECTORS[3], np.zeros(6), VECTORS[2]], rtol=1e-6)


def test_reads_the_line_breaks_that_word2vec_itself_puts_between_binary_rows(tmp_path):
    rows = (word.encode() + b" " + vector.tobytes() + b"\n" for word, vector in zip(WORDS, VECTORS, strict=True))
    (tmp_path / "vectors").write_bytes(b"5 6\n" + b"".join(rows))
    np.testing.assert_array_equal(read_vectors(tmp_path / "vectors", TOKENIZER)[2], VECTORS[2])


def test_reads_short_text_rows_saved_on_windows(tmp_path):
    (tmp_path / "vectors").write_bytes(b"\xef\xbb\xbf2 3\r\ncar 1 2 3\r\nother 0 0 1\r\n")
    assert read_vectors(tmp_path / "vectors", TOKENIZER)[2].tolist() == [1, 2, 3]


@pytest.mark.parametrize("content", [b"", b"just some words\n", b"5 6\ncar \x01\x02", b"car 1 2\n\xc3\xbcber 1\n"])
def test_refuses_other_files(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(QabotError, match="Cannot read"):
        read_vectors(tmp_path / "vectors", TOKENIZER)


def test_whitened_vectors_are_uncorrelated():
    rng = np.random.default_rng(0)
    whitened = whiten(rng.normal(size=(200, 8)) @ rng.normal(size=(8, 8)) + 5, 4)
    np.testing.assert_allclose(np.cov(whitened.T, bias=True), 0.09 * np.eye(4), atol=1e-5)


def test_two_cores_learn_which_words_go_together_and_the_same_vectors_every_time(monkeypatch):
    monkeypatch.setattr(word2vec, "ROUND", 10_000)
    topics, rng = [[f"{topic}{n}" for n in range(1000)] for topic in "ab"], np.random.default_rng(0)
    sentences = [rng.choice(topics[n % 2], 20).tolist() for n in range(2000)]
    first, again = (word2vec.train_vectors(sentences, topics[0] + topics[1], 16, 6) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    sides = whiten(first, 1)[:, 0] > 0
    assert abs(sides[:1000].mean() - sides[1000:].mean()) > 0.95
