"""Finding a question's candidates in an index, and gathering the evidence for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qabot.ragged import positions
from qabot.retrieval.embedder import Embedder
from qabot.retrieval.fusion import Evidence
from qabot.retrieval.index import Index
from qabot.retrieval.lexical import Terms, idf
from qabot.text.tokenizer import Tokenizer, WordTokenizer
from qabot.text.words import plain, question_key

ANSWERS_RERANKED, QUESTIONS_RERANKED = 100, 20
BM25_SHARE = 0.5  # beside the cosine, when candidates are chosen
MAX_COSINES = 1 << 23  # questions are scored against the index in chunks of about this many cosines


class Search(NamedTuple):
    cosines: np.ndarray  # [answers]: the encoder alone
    retrieved: np.ndarray  # [answers]: the score by which candidates were chosen
    candidates: np.ndarray  # the answers that `evidence` is about, in rising order
    stored: np.ndarray  # the stored questions that `evidence` is about
    evidence: Evidence
    familiarity: float  # how much of the question can be understood at all, from 0 to 1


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
    shelves = (index.passages, index.questions)
    step = max(1, MAX_COSINES // sum(len(shelf.answers) for shelf in shelves))
    for start in range(0, len(questions), step):
        chunk = questions[start : start + step]
        vectors = embedder.embed([plain(question) for question in chunk], "query")
        all_cosines = [vectors.pooled @ shelf.vectors.pooled.T for shelf in shelves]
        for row, (question, cosines, stored_cosines) in enumerate(zip(chunk, *all_cosines, strict=True)):
            terms, copies = Terms.of(plain(question)), index.question_keys == question_key(question)
            span = slice(*vectors.offsets[row : row + 2])
            tokens = (vectors.tokens[span], vectors.weights[span])
            bm25, stored_bm25 = (shelf.bm25.similarity(terms) for shelf in shelves)
            familiarity, novelty = _vocabulary_shares(index, embedder.tokenizer, terms)

            allowed = np.arange(index.size) if pools is None else pools[start + row]
            visible = usable if hidden is None else usable & ~copies
            if pools is not None:
                visible = visible & np.isin(index.questions.answers, allowed, kind="table")
            retrieved = np.full(index.size, -np.inf, np.float32)
            np.maximum.at(retrieved, index.passages.answers, cosines + (BM25_SHARE + novelty) * bm25)
            stored = _best(
                stored_cosines + (BM25_SHARE + novelty) * stored_bm25 + copies,
                np.flatnonzero(visible),
                QUESTIONS_RERANKED,
            )
            candidates = np.union1d(_best(retrieved, allowed, depth), index.questions.answers[stored])

            parts, offsets = positions(index.passages.offsets, candidates)
            evidence = Evidence(
                np.stack([cosines[parts], index.passages.match_tokens(*tokens, parts), bm25[parts]], axis=1),
                offsets[:-1],
                np.stack(
                    [stored_cosines[stored], index.questions.match_tokens(*tokens, stored), stored_bm25[stored]], axis=1
                ),
                candidates.searchsorted(index.questions.answers[stored]),
                copies[stored],
                np.full(len(parts), novelty, np.float32),
                np.full(len(stored), novelty, np.float32),
            )
            familiarity = 1.0 if evidence.copies.any() else familiarity
            yield Search(cosines[index.passages.offsets[:-1]], retrieved, candidates, stored, evidence, familiarity)


def _best(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    if len(among) <= count:
        return among
    return among[np.argpartition(scores[among], -count)[-count:]]


def _vocabulary_shares(index: Index, tokenizer: Tokenizer, terms: Terms) -> tuple[float, float]:
    """The shares of a question's words, by IDF, that can be understood; and that only BM25 can match."""
    if not terms.words:
        return 0.0, 0.0
    frequencies = index.passages.bm25.frequencies(terms) + index.questions.bm25.frequencies(terms)
    weights = idf(frequencies, len(index.passages.answers) + len(index.questions.answers))
    indexed, known = frequencies > 0, np.array([*map(tokenizer.knows, terms.words)])
    understood = indexed if isinstance(tokenizer, WordTokenizer) else indexed | known
    return float(weights @ understood / weights.sum()), float(weights @ (indexed & ~known) / weights.sum())
