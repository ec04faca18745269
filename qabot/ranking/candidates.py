"""Finding a question's candidates in an index, and gathering the evidence for each."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from qabot.indexing.bm25 import idf
from qabot.indexing.collection import Collection
from qabot.indexing.filters import Selection
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.inference.vectors import Vectors
from qabot.ragged import positions
from qabot.ranking.fusion import Evidence
from qabot.text.copies import copy_keys, question_key
from qabot.text.keywords import keywords, pairs, stems_and_prefixes
from qabot.text.words import plain, stem

ANSWERS_RERANKED, QUESTIONS_RERANKED = 100, 20
BY_WORDS_ALONE = 10  # BM25's own favourites are candidates too, whatever the encoder makes of them
BM25_SHARE = 0.5  # beside the cosine, when candidates are chosen
MAX_COSINES = 1 << 23  # questions are scored against the index in chunks of about this many cosines


class Search(NamedTuple):
    retrieved: np.ndarray  # [answers]: the score by which candidates were chosen
    candidates: np.ndarray  # the answers that `evidence` is about, in rising order
    stored: np.ndarray  # the stored questions that `evidence` is about
    evidence: Evidence
    familiarity: float  # how much of the question can be understood at all, from 0 to 1


class _Scan(NamedTuple):
    """A question's two cheap similarities to every text of a collection."""

    texts: Collection
    cosines: np.ndarray  # rough
    bm25: np.ndarray

    def rough(self, novelty: float) -> np.ndarray:
        return self.cosines + (BM25_SHARE + novelty) * self.bm25

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Each answer's best text."""
        best = np.full(len(self.texts.offsets) - 1, -np.inf, np.float32)
        np.maximum.at(best, self.texts.answers, scores)
        return best

    def in_full(self, question: Vectors, rows: np.ndarray) -> np.ndarray:
        """All three similarities in full, for a few of the texts."""
        cosines = self.texts.vectors(rows) @ question.pooled[0]
        return np.stack([cosines, self.texts.match_tokens(question, rows), self.bm25[rows]], axis=1)


def search(
    index: Index,
    encoder: TextEncoder,
    questions: Sequence[str],
    pools: Sequence[np.ndarray] | None = None,
    hidden: np.ndarray | None = None,
    selection: Selection | None = None,
    depth: int = ANSWERS_RERANKED,
) -> Iterator[Search]:
    """Search for each question, within its pool if it has one, and among the rows of `selection` if given.

    An evaluation passes `hidden`, the keys of stored questions not to use; a question's own copy is then hidden too.
    """
    usable = np.ones(len(index.question_keys), bool) if hidden is None else ~np.isin(index.question_keys, hidden)
    usable, selected = (usable & selection.questions, selection.answers) if selection else (usable, True)
    texts = [plain(question) for question in questions]
    for number, (vectors, cosines) in enumerate(_embed(index, encoder, texts)):
        question, terms = questions[number], _terms(index, texts[number])
        familiarity, novelty = _vocabulary_shares(index, encoder, keywords(texts[number]))
        passages = _Scan(index.passages, cosines[0], index.passages.bm25.similarity(terms))
        asked = _Scan(index.questions, cosines[1], index.questions.bm25.similarity(terms))
        copies = _copies(index, question)

        allowed, visible = np.full(len(index), pools is None) & selected, usable
        if hidden is not None:
            visible = visible & (index.question_keys != question_key(question))
        if pools is not None:
            allowed[pools[number]] = True
            visible = visible & allowed[index.questions.answers]
        retrieved, by_words = passages.best(passages.rough(novelty)), passages.best(passages.bm25)
        stored = _best(asked.rough(novelty) + 2 * copies, visible, QUESTIONS_RERANKED)
        chosen = [_best(retrieved, allowed, depth), _best(by_words, allowed & (by_words > 0), BY_WORDS_ALONE)]
        candidates = np.union1d(np.concatenate(chosen), index.questions.answers[stored])

        parts, offsets = positions(index.passages.offsets, candidates)
        evidence = Evidence(
            passages=passages.in_full(vectors, parts),
            starts=offsets[:-1],
            questions=asked.in_full(vectors, stored),
            owners=candidates.searchsorted(index.questions.answers[stored]),
            copies=copies[stored],
            passage_novelty=np.full(len(parts), novelty, np.float32),
            question_novelty=np.full(len(stored), novelty, np.float32),
        )
        yield Search(retrieved, candidates, stored, evidence, 1.0 if evidence.copies.any() else familiarity)


def encoder_cosines(index: Index, encoder: TextEncoder, questions: Sequence[str]) -> Iterator[np.ndarray]:
    """The encoder alone: each question's cosine with the first passage of every answer."""
    answers = index.passages.vectors(index.passages.offsets[:-1])
    for vectors in _chunks(index, encoder, [*map(plain, questions)]):
        yield from vectors.pooled @ answers.T


def _embed(index: Index, encoder: TextEncoder, questions: Sequence[str]) -> Iterator[tuple[Vectors, list[np.ndarray]]]:
    """Each question's vectors, and its rough cosines with all passages and with all stored questions."""
    for vectors in _chunks(index, encoder, questions):
        cosines = [texts.cosines(vectors.pooled) for texts in (index.passages, index.questions)]
        for row in range(len(vectors.pooled)):
            yield vectors.of(row), [each[row] for each in cosines]


def _chunks(index: Index, encoder: TextEncoder, questions: Sequence[str]) -> Iterator[Vectors]:
    step = max(1, min(MAX_COSINES // (len(index.passages) + len(index.questions)), 256))
    return (encoder.encode(questions[start : start + step], "query") for start in range(0, len(questions), step))


def _copies(index: Index, question: str) -> np.ndarray:
    """How exact a copy each stored question is, from 0 to 3."""
    copies = np.zeros(len(index.questions), np.int8)
    for stored, key in zip(index.copy_keys, copy_keys(question), strict=True):
        copies += stored == key if key else 0
    return copies


def _terms(index: Index, question: str) -> list[str]:
    """A pair of characters that the index lacks is seldom a word, so it does not count against any text."""
    found = pairs(question)
    return stems_and_prefixes(question) + (list(compress(found, index.frequencies(found))) if found else [])


def _best(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The `count` best of those that are `allowed`; of equals, the first."""
    if np.count_nonzero(allowed) <= count:
        return np.flatnonzero(allowed)
    scores = np.where(allowed, scores, -np.inf)
    found = np.flatnonzero(scores >= np.partition(scores, -count)[-count])  # much faster than argpartition
    return found[np.argsort(-scores[found], kind="stable")[:count]]


def _vocabulary_shares(index: Index, encoder: TextEncoder, words: list[str]) -> tuple[float, float]:
    """The shares of a question's words, by IDF, that can be understood; and that only BM25 can match."""
    if not words:
        return 0.0, 0.0
    frequencies = index.frequencies([*map(stem, words)])
    weights = idf(frequencies, len(index.passages) + len(index.questions))
    model = encoder.models[0]
    indexed, known = frequencies > 0, np.array([*map(model.tokenizer.knows, words)])
    understood = indexed | known if model.manifest.source else indexed
    return float(weights @ understood / weights.sum()), float(weights @ (indexed & ~known) / weights.sum())
