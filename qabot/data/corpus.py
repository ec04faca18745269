"""Preprocessing: a dataset as token ids, with its vocabulary and word vectors, in a cached pickle."""

import functools
import hashlib
import itertools
import logging
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec import Struct, structs

from qabot.config import Config
from qabot.data.cache import cache_path, cached, data_folder
from qabot.data.dataset import Dataset
from qabot.data.download import VECTORS, fetch_vectors
from qabot.errors import QabotError
from qabot.ragged import offsets_of, owners_of
from qabot.text.tokenizer import Role, Tokenizer, WordTokenizer
from qabot.text.vectors import read_vectors, whiten
from qabot.text.word2vec import train_vectors
from qabot.text.words import plain

LARGE_CORPUS = 1_000_000  # characters; beyond this, words seen once are left to the hash buckets
BLOCK = 1 << 14  # texts that are counted at a time, which bounds the memory

log = logging.getLogger(__name__)


class Corpus(Struct):
    """What training reads: the training questions and all answers as ids, and a vector for each word."""

    tokenizer: Tokenizer
    packed: bytes  # safetensors, so that the pickle holds plain data only

    @classmethod
    def build(cls, dataset: Dataset, tokenizer: Tokenizer, vectors: np.ndarray | None = None) -> "Corpus":
        arrays = {} if vectors is None else {"vectors": vectors}
        for role, texts in _texts(dataset).items():
            arrays[f"{role}.ids"], arrays[f"{role}.lengths"] = tokenizer.encode(texts, role)
        return cls(tokenizer, safetensors.numpy.save(arrays))

    def arrays(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.packed)


def token_idf(arrays: dict[str, np.ndarray], size: int) -> np.ndarray:
    """The inverse document frequency of each of `size` token ids, from a corpus's arrays."""
    lengths = np.concatenate([arrays["query.lengths"], arrays["document.lengths"]])
    ids = np.concatenate([arrays["query.ids"], arrays["document.ids"]])
    texts, offsets = np.zeros(size, np.int64), offsets_of(lengths)
    for start in range(0, len(lengths), BLOCK):
        some = lengths[start : start + BLOCK]
        occurrences = np.sort(owners_of(some) * size + ids[offsets[start] : offsets[start + len(some)]])
        texts += np.bincount(occurrences[np.diff(occurrences, prepend=-1) > 0] % size, minlength=size)
    return np.log1p(len(lengths) / (texts + 1)).astype(np.float32)


def _corpus_path(dataset: Dataset, config: Config) -> Path:
    source = VECTORS.get(config.vectors, config.vectors)
    if config.vectors not in (*VECTORS, "corpus"):
        if not Path(config.vectors).is_file():
            raise QabotError(
                f"No word vectors {config.vectors!r}: give a file, corpus, or one of {', '.join(VECTORS)}."
            )
        with Path(config.vectors).open("rb") as file:
            source = hashlib.file_digest(file, "sha256").hexdigest()
    settings = ("question_tokens", "answer_tokens", "stems", "buckets", "vector_size", "vector_epochs", "whiten")
    return cache_path(data_folder(dataset.fingerprint()), [source, [getattr(config, name) for name in settings]])


def load_corpus(dataset: Dataset, config: Config) -> tuple[Corpus, Path]:
    """The corpus, and where it is cached."""
    path = _corpus_path(dataset, config)
    return cached(path, Corpus, lambda: _preprocess(dataset, config)), path


def _preprocess(dataset: Dataset, config: Config) -> Corpus:
    log.info("Preprocessing %d answers and %d training questions.", len(dataset.entries), len(dataset.train))
    texts = [text for group in _texts(dataset).values() for text in group]
    min_count = 2 if sum(map(len, texts)) > LARGE_CORPUS else 1
    limits: dict[Role, int] = {"query": config.question_tokens, "document": config.answer_tokens}
    tokenizer = WordTokenizer.fit(texts, min_count, config.buckets, config.stems, limits)
    if not tokenizer.vocabulary:
        raise QabotError("The data holds no words to learn from.")

    if config.vectors == "corpus":
        split = functools.cache(tokenizer.split)
        sentences = [[*itertools.chain.from_iterable(map(split, text.split()))] for text in texts]
        vectors = train_vectors(sentences, tokenizer.vocabulary, config.vector_size, config.vector_epochs)
    else:
        path = fetch_vectors(config.vectors) if config.vectors in VECTORS else Path(config.vectors)
        vectors = read_vectors(path, tokenizer)
        known = np.flatnonzero(vectors.any(axis=1))
        log.info("%s has vectors for %d of %d words.", config.vectors, len(known), len(vectors))
        if not config.buckets:  # unknown words are dropped, and a word without a vector is unknown
            vocabulary = [tokenizer.vocabulary[row] for row in known]
            tokenizer, vectors = structs.replace(tokenizer, vocabulary=vocabulary), vectors[known]
    return Corpus.build(dataset, tokenizer, whiten(vectors, config.vector_size) if config.whiten else vectors)


def _texts(dataset: Dataset) -> dict[Role, list[str]]:
    return {
        "query": [plain(question.text) for question in dataset.train],
        "document": [plain(entry.answer) for entry in dataset.entries],
    }
