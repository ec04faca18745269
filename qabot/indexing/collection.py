"""Texts that lead to answers, with their vectors and keywords: an index's passages, or its stored questions.

They lie in segments, which never change: a large one, and a small one for recent edits. An edit writes the small one
anew, and leaves unused rows in the large one. Once either is much of the whole, the two are merged.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qabot.arrays import ArrayFile
from qabot.indexing.bm25 import Postings
from qabot.indexing.quantized import QuantizedTokens, QuantizedVectors, quantize_tokens
from qabot.inference.encoder import TextEncoder
from qabot.inference.vectors import Vectors
from qabot.ragged import offsets_of, owners_of, positions
from qabot.text.keywords import index_terms
from qabot.text.tokenizer import Role
from qabot.text.words import digest

MERGE_AT = 1 / 32  # of the large segment: its unused rows and the recent ones together
MAX_RESTORED = 4096  # texts whose vectors are kept in floats too, which is faster while they are few


class Segment(NamedTuple):
    """Distinct texts, known by their hashes alone."""

    digests: np.ndarray
    vectors: QuantizedVectors
    tokens: tuple[QuantizedTokens, ...]  # for each model that matches tokens
    postings: Postings

    @classmethod
    def build(cls, texts: dict[int, str], role: Role, encoder: TextEncoder) -> "Segment":
        with ThreadPoolExecutor(1) as beside:  # encoding leaves Python idle
            postings = beside.submit(Postings.build, texts.values(), index_terms)
            pooled, tokens = encoder.encode([*texts.values()], role, quantize_tokens)
        quantized = tuple(QuantizedTokens(*each) for each in tokens)
        return cls(np.array([*texts], np.int64), QuantizedVectors.of(pooled), quantized, postings.result())

    @classmethod
    def join(cls, parts: Sequence["Segment"], wanted: np.ndarray) -> "Segment":
        """One segment of those texts whose hashes are `wanted`."""
        rows = [np.flatnonzero(np.isin(part.digests, wanted)) for part in parts]
        _, vectors, tokens, postings = zip(*parts, strict=True)
        return cls(
            np.concatenate([part.digests[some] for part, some in zip(parts, rows, strict=True)]),
            QuantizedVectors.join(vectors, rows),
            tuple(QuantizedTokens.join(of_model, rows) for of_model in zip(*tokens, strict=True)),
            Postings.join(postings, rows),
        )

    def token_matches(self, question: Vectors, rows: np.ndarray) -> np.ndarray:
        """[rows, the question's tokens]"""
        models = zip(question.tokens, self.tokens, strict=True)
        return np.concatenate([stored.matches(asked, rows) for asked, stored in models]).T


class Placement(NamedTuple):
    rows: np.ndarray  # [texts], in the answers' order: where each lies in the segments, taken end to end
    offsets: np.ndarray  # [answers + 1]: where each answer's texts start


class Collection:
    def __init__(self, files: list[ArrayFile[Segment]], placement: Placement) -> None:
        self.files, self.placement, self.segments = files, placement, [file.content for file in files]
        self.rows, self.offsets = placement.rows.astype(np.intp), placement.offsets
        self.answers = owners_of(np.diff(self.offsets))  # the answer that each text leads to

    @classmethod
    def build(
        cls, groups: Sequence[Sequence[str | int]], role: Role, encoder: TextEncoder, previous: "Collection | None"
    ) -> "Collection":
        """From each answer's texts, of which only the new are encoded. One that `previous` has may come as its hash."""
        texts = [text for group in groups for text in group]
        digests = np.array([digest(text) if isinstance(text, str) else text for text in texts], np.int64)
        files = previous.files if previous else []
        lacking = np.flatnonzero(~np.isin(digests, _digests(files)))
        if len(lacking) or not files:
            new = {key: str(texts[row]) for key, row in zip(digests[lacking].tolist(), lacking, strict=True)}
            files = [*files, ArrayFile(Segment.build(new, role, encoder))]
        files = _merged(files, digests)
        order = (stored := _digests(files)).argsort()
        rows = order[stored[order].searchsorted(digests)].astype(np.int32)
        return cls(files, Placement(rows, offsets_of(np.array([*map(len, groups)]))))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def digests(self) -> np.ndarray:
        return _digests(self.files)[self.rows]

    def cosines(self, questions: np.ndarray) -> np.ndarray:
        """[questions, texts]"""
        if len(self) <= MAX_RESTORED:  # a question at a time, so that its batch makes no difference
            return (self._all_vectors @ questions[:, :, None])[:, :, 0]
        large, *recent = (segment.vectors.cosines(questions) for segment in self.segments)
        return (np.hstack([large, *recent]) if recent else large).take(self.rows, axis=1)

    def vectors(self, texts: np.ndarray) -> np.ndarray:
        return self._all_vectors[texts] if len(self) <= MAX_RESTORED else self._restore(texts)

    @cached_property
    def _all_vectors(self) -> np.ndarray:
        return np.ascontiguousarray(self._restore(np.arange(len(self))))

    def _restore(self, texts: np.ndarray) -> np.ndarray:
        return self._gather(texts, lambda segment, rows: segment.vectors.restore(rows))

    def match_tokens(self, question: Vectors, texts: np.ndarray) -> np.ndarray:
        """For each of `texts`, the weighted mean of `token_matches`."""
        return question.token_weights() @ self.token_matches(question, texts)

    def token_matches(self, question: Vectors, texts: np.ndarray) -> np.ndarray:
        """[the question's tokens, texts]: each token's best cosine with any token of each text."""
        return self._gather(texts, lambda segment, rows: segment.token_matches(question, rows)).T

    @cached_property
    def lengths(self) -> np.ndarray:
        """How many terms each text has."""
        return np.concatenate([segment.postings.lengths for segment in self.segments])[self.rows]

    def holders(self, term: str) -> tuple[np.ndarray, np.ndarray]:
        """The texts that hold a term, and how often each does."""
        key, (users, offsets), starts = digest(term), self._users, (0, len(self.segments[0].digests))
        found, counts = zip(*(segment.postings.find(key) for segment in self.segments), strict=True)
        rows = np.concatenate([some.astype(np.intp) + start for some, start in zip(found, starts, strict=False)])
        at, gathered = positions(offsets, rows)
        return users[at], np.concatenate(counts).repeat(gathered[1:] - gathered[:-1])

    @cached_property
    def _users(self) -> tuple[np.ndarray, np.ndarray]:
        """The texts that lie at each row of the segments, as there may be several or none."""
        uses = np.bincount(self.rows, minlength=sum(len(segment.digests) for segment in self.segments))
        return self.rows.argsort(kind="stable"), offsets_of(uses)

    def _gather(self, texts: np.ndarray, get: Callable[[Segment, np.ndarray], np.ndarray]) -> np.ndarray:
        rows, large = self.rows[texts], self.segments[0]
        if not (recent := rows >= len(large.digests)).any():
            return get(large, rows)
        found = [get(large, rows[~recent]), get(self.segments[1], rows[recent] - len(large.digests))]
        return np.concatenate(found)[recent.argsort(kind="stable").argsort()]


def _merged(files: list[ArrayFile[Segment]], wanted: np.ndarray) -> list[ArrayFile[Segment]]:
    """One or two segments that hold all the `wanted` texts."""
    large, *recent = (file.content for file in files)
    unused, added = (~np.isin(large.digests, wanted)).sum(), np.isin(_digests(files[1:]), wanted).sum()
    if unused + added > MERGE_AT * len(large.digests):
        return [ArrayFile(Segment.join([large, *recent], wanted))]
    return [files[0], ArrayFile(Segment.join(recent, wanted))] if added else files[:1]


def _digests(files: list[ArrayFile[Segment]]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *(file.content.digests for file in files)])
