"""The index: every answer and stored question, with all that is needed to match them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from qabot.data.dataset import Entry
from qabot.ragged import offsets_of, owners_of
from qabot.retrieval.arrays import map_arrays, save_arrays
from qabot.retrieval.embedder import Embedder, Vectors
from qabot.retrieval.lexical import BM25, pairs, stems_and_prefixes
from qabot.retrieval.sketch import Sketch
from qabot.text.tokenizer import Role
from qabot.text.words import digest, gist_key, passages, plain, question_key


class Shelf(NamedTuple):
    """Texts that lead to answers, in the answers' order: their passages, or their stored questions."""

    digests: np.ndarray
    answers: np.ndarray  # the answer that each text leads to
    offsets: np.ndarray  # where each answer's texts start
    vectors: Vectors
    sketch: Sketch
    bm25: BM25

    @classmethod
    def build(cls, groups: Sequence[list[str]], role: Role, embedder: Embedder, previous: "Shelf | None") -> "Shelf":
        """Shelve a group of texts for each answer. Only texts that `previous` lacks are encoded."""
        texts = [text for group in groups for text in group]
        digests, sizes = np.array([*map(digest, texts)], np.int64), np.array([*map(len, groups)], np.int64)
        # BM25 goes first, so that its scratch memory is free again before the vectors take theirs.
        bm25 = BM25.build(texts, lambda text: stems_and_prefixes(text) + pairs(text))
        vectors = previous.reuse(texts, digests, role, embedder) if previous else embedder.embed(texts, role)
        return cls(digests, owners_of(sizes), offsets_of(sizes), vectors, Sketch.of(vectors.pooled), bm25)

    def reuse(self, texts: list[str], digests: np.ndarray, role: Role, embedder: Embedder) -> Vectors:
        """The vectors of `texts`: copied from this shelf, a stretch at a time, and encoded where it lacks them."""
        rows = {key: row for row, key in enumerate(self.digests.tolist())}
        new = np.flatnonzero(~np.isin(digests, self.digests))
        fresh, first_fresh = embedder.embed([texts[row] for row in new], role), len(self.digests) + 1
        sources = np.array([rows.get(key, 0) for key in digests.tolist()], int)
        sources[new] = first_fresh + np.arange(len(new))  # after a gap, so that no stretch spans both
        parts = [fresh.part(0, 0)]
        for stretch in filter(len, np.split(sources, np.flatnonzero(np.diff(sources) != 1) + 1)):
            vectors, start = (
                (fresh, stretch[0] - first_fresh) if stretch[0] >= first_fresh else (self.vectors, stretch[0])
            )
            parts.append(vectors.part(start, start + len(stretch)))
        return Vectors.join(*parts)

    def match_tokens(self, question: Vectors, rows: np.ndarray) -> np.ndarray:
        """A question's token matching score with each of `rows`, averaged over the models."""
        scores = np.zeros(len(rows), np.float32)
        for asked, shelved in zip(question.tokens, self.vectors.tokens, strict=True) if len(rows) else ():
            scores += shelved.match(asked, rows) / len(question.tokens)
        return scores


class Index(NamedTuple):
    records: np.ndarray  # each Entry as JSON, end to end
    record_offsets: np.ndarray
    answer_keys: np.ndarray
    question_keys: np.ndarray
    gist_keys: np.ndarray
    passages: Shelf
    questions: Shelf

    @classmethod
    def build(cls, entries: Sequence[Entry], embedder: Embedder, previous: "Index | None" = None) -> "Index":
        records = [msgspec.json.encode(entry) for entry in entries]
        parts = [passages(plain(entry.answer), embedder.passage_size) for entry in entries]
        asked = [[plain(wording.question) for wording in entry.wordings] for entry in entries]
        questions = [wording.question for entry in entries for wording in entry.wordings]
        return cls(
            np.frombuffer(b"".join(records), np.uint8),
            offsets_of(np.array([*map(len, records)])),
            np.array([digest(entry.answer) for entry in entries], np.int64),
            np.array([*map(question_key, questions)], np.int64),
            np.array([*map(gist_key, questions)], np.int64),
            Shelf.build(parts, "document", embedder, previous.passages if previous else None),
            Shelf.build(asked, "query", embedder, previous.questions if previous else None),
        )

    @classmethod
    def load(cls, path: Path) -> "Index":
        return map_arrays(path, cls)

    def save(self, path: Path) -> None:
        save_arrays(path, self)

    @property
    def size(self) -> int:
        return len(self.answer_keys)

    def frequencies(self, terms: Sequence[str]) -> np.ndarray:
        """How many passages and stored questions hold each term."""
        return self.passages.bm25.frequencies(terms) + self.questions.bm25.frequencies(terms)

    def entry(self, answer: int) -> Entry:
        start, end = self.record_offsets[answer : answer + 2]
        return msgspec.json.decode(self.records[start:end].tobytes(), type=Entry)

    def entries(self) -> list[Entry]:
        return [self.entry(answer) for answer in range(self.size)]
