"""Models that begin as a published sentence encoder. Once one is converted, using it untuned needs no torch."""

import hashlib
import logging
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from qabot.config import Config
from qabot.data.cache import cache_path
from qabot.data.corpus import Corpus, token_idf
from qabot.data.dataset import Dataset, Entry
from qabot.errors import QabotError
from qabot.evaluation.validation import valid_judges_stored_questions
from qabot.inference.manifest import IDF, MANIFEST, Manifest, graph_names
from qabot.inference.model import Model, onnx_forward, open_tokenizer
from qabot.ranking.fitting import ENOUGH
from qabot.storage import read, unique_name, write
from qabot.text.tokenizer import Tokenizer
from qabot.text.words import words

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "ibm-granite/granite-embedding-97m-multilingual-r2"
REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "d0638e6c9b1f30388df3fd3187951b547c422883",
}
DEFAULTS = {
    "lr": 1e-4,
    "embedding_lr": 0.01,
    "dropout": 0.0,
    "epochs": 2,
    "batch_size": 64,
    "answer_tokens": 256,
    "token_size": 384,
}
_ENGLISH_WORDS = frozenset(  # common in English, and in no other language
    "the and what how you your with can does this that why when where who which have from it not".split()  # noqa: SIM905
)

log = logging.getLogger(__name__)


class _Conversion(Struct):
    folder: str
    sizes: dict[str, int]  # of its files, to notice one that was cut short or deleted


def defaults(model: str) -> dict[str, Any]:
    return DEFAULTS


def adapt(config: Config, stated: set[str], dataset: Dataset) -> Config:
    """Settle which model, which revision of it and which prefixes, so that the run records them."""
    if config.shard_tables:
        raise QabotError("shard_tables needs a model other than pretrained.")
    name = choose(dataset.entries) if config.pretrained == "auto" else config.pretrained
    revision = config.revision or (_folder_hash(Path(name)) if Path(name).is_dir() else REVISIONS.get(name))
    config = replace(config, pretrained=name, revision=revision)
    manifest = read(_converted(config) / MANIFEST, Manifest)
    query, document = manifest.prefixes["query"], manifest.prefixes["document"]
    if not (query or document) and re.search(r"\be5-(small|base|large)", name):
        query, document = "query: ", "passage: "  # the E5 models state theirs on their model cards alone
    query = query if config.query_prefix is None else config.query_prefix
    document = document if config.document_prefix is None else config.document_prefix
    prefixes = f"the prefixes {query!r} and {document!r}" if query or document else "no query or document prefix"
    log.info("Using %s (revision %.7s), with %s.", name, manifest.revision, prefixes)
    if "epochs" not in stated and not (len(dataset.valid) >= ENOUGH and valid_judges_stored_questions(dataset)):
        log.info("Leaving its weights untuned: too few held-out questions could show harm to question matching.")
        config = replace(config, epochs=0)
    return replace(config, revision=manifest.revision, query_prefix=query, document_prefix=document)


def source(config: Config) -> str | None:
    return config.pretrained


def preprocess(config: Config, dataset: Dataset) -> Path | None:
    return None  # it brings its own vocabulary and word vectors


def corpus(config: Config, dataset: Dataset) -> Corpus:
    return Corpus.build(dataset, _tokenizer(config))


def ready_made(config: Config, dataset: Dataset, folder: Path) -> Model | None:
    """The converted graph, with the data's own token weights beside it."""
    if config.epochs:
        return None
    folder.mkdir(parents=True)
    for graph in set(graph_names(config).values()):
        shutil.copyfile(_converted(config) / graph_names(Config())["query"], folder / graph)
    texts = corpus(config, dataset)
    np.save(folder / IDF, token_idf(texts.arrays(), texts.tokenizer.size))
    return Model.new(config, texts.tokenizer, onnx_forward(folder, graph_names(config)), folder, config.pretrained)


def choose(entries: Sequence[Entry]) -> str:
    """The small English model if nearly all entries are in English, else the multilingual one."""
    sample = entries[:: 1 + len(entries) // 1000]
    texts = (" ".join([entry.answer, *(row.question for row in entry.questions[:5])]) for entry in sample)
    english = sum(not _ENGLISH_WORDS.isdisjoint(words(text)) for text in texts)
    return ENGLISH if english >= 0.85 * len(sample) else MULTILINGUAL


def _tokenizer(config: Config) -> Tokenizer:
    manifest = read((folder := _converted(config)) / MANIFEST, Manifest)
    longest = manifest.limits["document"]
    limits = {"query": min(config.question_tokens, longest), "document": min(config.answer_tokens, longest)}
    prefixes = {"query": config.query_prefix or "", "document": config.document_prefix or ""}
    return open_tokenizer(folder, replace(manifest, limits=limits, prefixes=prefixes))


def _converted(config: Config) -> Path:
    """The model's folder in the cache. It is made once for each revision, and again if it is damaged."""

    def note(revision: str | None) -> Path:
        return cache_path("models", [config.pretrained, revision, config.token_size], ".json")

    with suppress(QabotError):
        known = read(note(config.revision), _Conversion)
        if _sizes(folder := note(None).with_name(known.folder)) == known.sizes:
            return folder
    from qabot.training.conversion import convert

    log.info("Converting %s, which is done once on each machine.", config.pretrained)
    manifest = convert(config, folder := note(None).with_name(unique_name("model")))
    for revision in {config.revision, manifest.revision}:
        write(note(revision), _Conversion(folder.name, _sizes(folder)))
    return folder


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.glob("*")}


def _folder_hash(folder: Path) -> str:
    """What stands for the revision of a model in a folder."""
    checksum = hashlib.sha256()
    for path in sorted(filter(Path.is_file, [*folder.glob("*"), *folder.glob("[0-9]_*/*")])):  # with its modules
        with path.open("rb") as file:
            checksum.update(hashlib.file_digest(file, "sha256").digest())
    return checksum.hexdigest()[:40]
