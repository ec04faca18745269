"""Finding a question's candidates in an index, and gathering the evidence for each."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from qabot.ragged import positions
from qabot.retrieval.embedder import Embedder, Vectors
from qabot.retrieval.fusion import Evidence
from qabot.retrieval.index import Index, Shelf
from qabot.retrieval.lexical import idf, keywords, pairs, stems_and_prefixes
from qabot.text.tokenizer import Tokenizer, WordTokenizer
from qabot.text.words import gist_key, plain, question_key, stem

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
    """A question's two cheap similarities to every text on a shelf."""

    shelf: Shelf
    cosines: np.ndarray  # rough
    bm25: np.ndarray

    def rough(self, novelty: float) -> np.ndarray:
        return self.cosines + (BM25_SHARE + novelty) * self.bm25

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Each answer's best text."""
        best = np.full(len(self.shelf.offsets) - 1, -np.inf, np.float32)
        np.maximum.at(best, self.shelf.answers, scores)
        return best

    def in_full(self, question: Vectors, rows: np.ndarray) -> np.ndarray:
        """All three similarities in full, for a few of the texts."""
        cosines = self.shelf.vectors.pooled[rows] @ question.pooled[0]
        return np.stack([cosines, self.shelf.match_tokens(question, rows), self.bm25[rows]], axis=1)


def search(
    index: Index,
    embedder: Embedder,
    questions: Sequence[str],
    pools: Sequence[np.ndarray] | None = None,
    hidden: np.ndarray | None = None,
    depth: int = ANSWERS_RERANKED,
) -> Iterator[Search]:
    """Search for each question, within its pool if it has one.

    An evaluation passes `hidden`, the keys of stored questions not to use; a question's own copy is then hidden too.
    """
    usable = np.ones(len(index.question_keys), bool) if hidden is None else ~np.isin(index.question_keys, hidden)
    texts = [plain(question) for question in questions]
    for number, (vectors, cosines) in enumerate(_embed(index, embedder, texts)):
        question, terms = questions[number], _terms(index, texts[number])
        familiarity, novelty = _vocabulary_shares(index, embedder.tokenizer, keywords(texts[number]))
        passages = _Scan(index.passages, cosines[0], index.passages.bm25.similarity(terms))
        asked = _Scan(index.questions, cosines[1], index.questions.bm25.similarity(terms))
        exact = index.question_keys == question_key(question)
        copies = exact.astype(np.int8) + (index.gist_keys == gist_key(question))

        allowed, visible = np.full(index.size, pools is None), usable if hidden is None else usable & ~exact
        if pools is not None:
            allowed[pools[number]] = True
            visible = visible & allowed[index.questions.answers]
        retrieved, by_words = passages.best(passages.rough(novelty)), passages.best(passages.bm25)
        stored = _best(asked.rough(novelty) + copies, visible, QUESTIONS_RERANKED)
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


def encoder_cosines(index: Index, embedder: Embedder, questions: Sequence[str]) -> Iterator[np.ndarray]:
    """The encoder alone: each question's exact cosine with the first passage of every answer."""
    for vectors in _chunks(index, embedder, [*map(plain, questions)]):
        yield from (vectors.pooled @ index.passages.vectors.pooled.T).take(index.passages.offsets[:-1], axis=1)


def _embed(index: Index, embedder: Embedder, questions: Sequence[str]) -> Iterator[tuple[Vectors, list[np.ndarray]]]:
    """Each question's vectors, and its rough cosines with all passages and with all stored questions."""
    for vectors in _chunks(index, embedder, questions):
        cosines = [shelf.sketch.cosines(vectors.pooled) for shelf in (index.passages, index.questions)]
        for row in range(len(vectors.pooled)):
            yield vectors.part(row, row + 1), [each[row] for each in cosines]


def _chunks(index: Index, embedder: Embedder, questions: Sequence[str]) -> Iterator[Vectors]:
    step = max(1, MAX_COSINES // (len(index.passages.answers) + len(index.questions.answers)))
    return (embedder.embed(questions[start : start + step], "query") for start in range(0, len(questions), step))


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


def _vocabulary_shares(index: Index, tokenizer: Tokenizer, words: list[str]) -> tuple[float, float]:
    """The shares of a question's words, by IDF, that can be understood; and that only BM25 can match."""
    if not words:
        return 0.0, 0.0
    frequencies = index.frequencies([*map(stem, words)])
    weights = idf(frequencies, len(index.passages.answers) + len(index.questions.answers))
    indexed, known = frequencies > 0, np.array([*map(tokenizer.knows, words)])
    understood = indexed if isinstance(tokenizer, WordTokenizer) else indexed | known
    return float(weights @ understood / weights.sum()), float(weights @ (indexed & ~known) / weights.sum())
