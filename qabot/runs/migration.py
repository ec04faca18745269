"""Runs of format 1, converted in memory. Nothing here writes, and no other module knows their layout."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from qabot.arrays import read_arrays
from qabot.config import Config
from qabot.data.dataset import Entry, Question, entries_of, keys_of
from qabot.data.rows import Row
from qabot.errors import QabotError
from qabot.indexing.identity import assign_ids
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.inference.manifest import TOKENIZER, WEIGHTS, graph_names
from qabot.inference.model import Keep, Model, onnx_forward
from qabot.inference.vectors import Tokens, Vectors
from qabot.ragged import offsets_of, positions
from qabot.ranking.fitting import fit_ranker
from qabot.ranking.ranker import Ranker
from qabot.ranking.scope import Scope
from qabot.runs.record import FORMAT, HeldOut, Record
from qabot.storage import read, reading
from qabot.text.tokenizer import Role, Tokenizer
from qabot.text.words import digest

INDEX, HELD_OUT = "index.safetensors", "held-out.msgpack"
TOKEN_SCALE = 127  # its token vectors are int8


def old_files(folder: Path) -> list[Path]:
    """In the order to remove them. The index comes last, since it shows that the others are the run's."""
    record = folder / "run.json"
    if not ((folder / INDEX).exists() or (record.is_file() and record.read_bytes().startswith(b'{\n  "format": 1,'))):
        return []
    others = (folder / f"model-{number}" for number in itertools.count(2))
    models = itertools.takewhile(lambda it: (it / WEIGHTS).exists() and not (it / "run.json").exists(), others)
    names = (TOKENIZER, WEIGHTS, "encoder.onnx", "query.onnx", "document.onnx", INDEX)
    return [*reversed([*models]), *(folder / name for name in names if (folder / name).exists())]


def convert(folder: Path) -> tuple[Record, TextEncoder, Index]:
    with reading(folder / "run.json"):
        old = read(folder / "run.json", dict)
        record = msgspec.convert({**old, "format": FORMAT, "held_out": HELD_OUT, "ranker": {"weights": {}}}, Record)
    configs = enumerate(record.plan.config.models, start=1)
    encoder = TextEncoder([_model(folder / f"model-{n}" if n > 1 else folder, config) for n, config in configs])
    with reading(folder / INDEX):
        index = Index.build(read_entries(folder), _Indexed(encoder, read_arrays(folder / INDEX)))
    return msgspec.structs.replace(record, ranker=_ranker(folder, encoder, index)), encoder, index


def _ranker(folder: Path, encoder: TextEncoder, index: Index) -> Ranker:
    """Fitted as a new run's is, on the validation questions whose answers no edit has removed since."""
    try:
        held_out = read(folder / HELD_OUT, HeldOut)
    except QabotError:  # asking has never needed that file
        return Ranker.general(encoder)
    places, valid = {key: n for n, key in enumerate(index.answer_keys.tolist())}, []
    for question in held_out.valid:
        if answers := [places[key] for n in question.answers if (key := held_out.answer_keys[n]) in places]:
            valid.append(Question(question.text, answers))
    return fit_ranker(Scope(index).hiding(np.array(keys_of(held_out.valid + held_out.test), np.int64)), encoder, valid)


def read_entries(folder: Path) -> list[Entry]:
    """Its fields may hold the answers' ids, which it did not know as such."""
    from qabot.data.files.ids import take_ids

    with reading(folder / INDEX):
        arrays, rows = read_arrays(folder / INDEX), []
        for start, end in itertools.pairwise(arrays["record_offsets"].tolist()):
            answer, first_fields, asked = msgspec.json.decode(arrays["records"][start:end].data)
            if not asked or asked[0][1] != first_fields:  # its first row had no question
                asked.insert(0, ("", first_fields))
            rows += [Row(question, answer, fields) for question, fields in asked]
    take_ids(rows)
    return assign_ids(entries_of(rows), {}, version=0)


def _model(folder: Path, config: Config) -> Model:
    tokenizer = read(folder / TOKENIZER, cast(Any, Tokenizer))
    source = config.pretrained if config.model == "pretrained" else None
    return Model.new(config, tokenizer, onnx_forward(folder, graph_names(config)), folder, source)


class _Indexed(TextEncoder):
    """An encoder that takes a text's vectors from the old index, if they are there."""

    def __init__(self, encoder: TextEncoder, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(encoder.models)
        self.arrays = arrays

    def encode(self, texts: Sequence[str], role: Role, keep: Keep | None = None) -> Vectors:
        assert keep
        prefix = "questions." if role == "query" else "passages."
        old = {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}
        row_of = {key: row for row, key in enumerate(old["digests"].tolist())}
        rows = np.array([row_of.get(digest(text), -1) for text in texts], int)
        known, lacking = rows[rows >= 0], np.flatnonzero(rows < 0)  # long answers are now cut elsewhere
        pooled, fresh = super().encode([texts[row] for row in lacking.tolist()], role, keep)
        order, tokens = (rows < 0).argsort(kind="stable").argsort(), []
        for number, new in enumerate(fresh):
            stored = Tokens(*(old[f"vectors.tokens.{number}.{name}"] for name in Tokens._fields))
            at, offsets = positions(stored.offsets, known)
            slices = np.array_split(at, 1 + len(at) // 16384)
            parts = [keep(stored.vectors[some] / np.float32(TOKEN_SCALE), stored.weights[some]) for some in slices]
            at, offsets = positions(offsets_of(np.concatenate([np.diff(offsets), np.diff(new.offsets)])), order)
            vectors, weights = (np.concatenate(arrays)[at] for arrays in zip(*parts, new[:2], strict=True))
            tokens.append(Tokens(vectors, weights, offsets))
        return Vectors(np.concatenate([old["vectors.pooled"][known], pooled])[order], tuple(tokens))
