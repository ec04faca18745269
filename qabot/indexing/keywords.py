"""Keyword search over an index, or over a part of it. Its statistics know of nothing outside that part."""

from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from qabot.indexing.bm25 import idf, saturation
from qabot.indexing.collection import Collection

COMMON = 1 / 8  # of all places: from there on, adding a score for each is faster than picking those that have one
KEPT = 256 << 20  # bytes, of the terms that were asked for and found


class Term(NamedTuple):
    rarity: float  # its IDF among the answers: 1 if none holds it, and near 0 if all do
    entries: np.ndarray  # those that hold it, in rising order
    places: np.ndarray  # the passages, stored questions and whole entries that hold it, numbered end to end
    weights: np.ndarray  # its score in each of those; or for a common term, in all places

    def size(self) -> int:
        return self.entries.nbytes + self.places.nbytes + self.weights.nbytes


class KeywordScores(NamedTuple):
    passages: np.ndarray
    questions: np.ndarray
    entries: np.ndarray  # each answer joined with its stored questions


class KeywordSearch:
    def __init__(self, passages: Collection, questions: Collection, answers: np.ndarray, stored: np.ndarray) -> None:
        """Only the passages of `answers` count, and the `stored` questions. Both are masks."""
        self._passages, self._questions = passages, questions
        self._first_question, self._first_entry = len(passages), len(passages) + len(questions)
        self._owners = np.concatenate([passages.answers, questions.answers])
        self._usable = np.concatenate([answers[passages.answers], stored])
        texts = np.concatenate([passages.lengths, questions.lengths]) * self._usable
        entries = np.bincount(self._owners, texts, len(answers))
        kinds = texts[: len(passages)], texts[len(passages) :], entries
        relative = [lengths * (np.count_nonzero(lengths) / max(lengths.sum(), 1)) for lengths in kinds]
        self._lengths, self._entries = np.concatenate(relative, dtype=np.float32), int(np.count_nonzero(entries))
        self._terms: LRUCache[str, Term] = LRUCache(KEPT, Term.size)
        self._lock = Lock()

    def scores(self, terms: Sequence[str]) -> KeywordScores:
        """BM25 with IDF squared, which does in any language what a list of stop words does in one.

        It is divided by the root of the number of terms: a long question has more evidence, but not in proportion.
        """
        scores, distinct = np.zeros(len(self._lengths), np.float32), dict.fromkeys(terms)
        for term in map(self.term, distinct):
            if len(term.weights) == len(scores):
                scores += term.weights
            else:
                np.add.at(scores, term.places, term.weights)
        scores /= (2 * len(distinct) + 4) ** 0.5
        first, last = self._first_question, self._first_entry
        return KeywordScores(scores[:first], scores[first:last], scores[last:])

    def holds(self, answer: int, term: str) -> bool:
        """Whether an answer or any of its stored questions has a term."""
        entries = self.term(term).entries
        at = entries.searchsorted(np.int32(answer))
        return bool(at < len(entries) and entries[at] == answer)

    def term(self, term: str) -> Term:
        with self._lock:
            if known := self._terms.get(term):
                return known
        (passages, in_passages), (questions, in_questions) = self._passages.holders(term), self._questions.holders(term)
        texts = np.concatenate([passages, questions + self._first_question])
        if not (usable := self._usable[texts]).any():
            return _UNKNOWN
        texts, counts = texts[usable], np.concatenate([in_passages, in_questions])[usable]
        in_entries = np.bincount(self._owners[texts], counts)
        entries = (in_entries > 0).nonzero()[0]
        places = np.concatenate([texts, entries + self._first_entry])
        saturated = saturation(np.concatenate([counts, in_entries[entries]], dtype=np.float32), self._lengths[places])
        rarity = float(idf(len(entries), self._entries) / idf(0, self._entries))
        weights = rarity**2 * saturated
        if len(places) > COMMON * len(self._lengths):
            places, weights = places[:0], np.bincount(places, weights, len(self._lengths)).astype(np.float32)
        found = Term(rarity, entries.astype(np.int32), places.astype(np.int32), weights)
        if found.size() <= KEPT:
            with self._lock:
                self._terms[term] = found
        return found


_UNKNOWN = Term(1.0, np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32))
