"""From questions to their candidates, each with its features."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.inference.runtime import one_blas_thread
from qabot.ranking.candidates import Query, find_candidates
from qabot.ranking.features import NAMES, READ_QUESTIONS, Features
from qabot.ranking.meaning import Background
from qabot.ranking.scope import Scope
from qabot.ranking.spelling import respelled
from qabot.text.copies import copy_keys, question_key
from qabot.text.keywords import pieces
from qabot.text.words import plain

MAX_COSINES, MAX_BATCH = 1 << 23, 256  # texts meet the index in batches of at most so many cosines, and so many texts
LONG_MESSAGE, MIN_SENTENCE, MAX_SENTENCES = 25, 3, 8  # words, words and sentences
_SENTENCE_END = regex.compile(r"(?<=\p{Sentence_Terminal})\s+|(?<=[。！？])|\n")
_QUESTION_MARKS = tuple("?？؟")


class Search(NamedTuple):
    """A row for each candidate of the whole message, and for each candidate of each sentence of a long one."""

    answers: np.ndarray
    features: np.ndarray
    matched: np.ndarray  # its nearest stored question, or -1
    copies: np.ndarray  # how exact a copy of the question that is, from 0 to 3
    retrieved: np.ndarray  # [all answers]: a rough score, or -inf for those that may not be given
    readable: bool  # whether the question has a letter or digit, or is a stored one


def search(
    scope: Scope,
    encoder: TextEncoder,
    background: Background,
    questions: Sequence[str],
    pools: Iterable[np.ndarray] | None = None,
    hide_copies: bool = False,
    wanted: Collection[str] = NAMES,
) -> Iterator[Search]:
    """Search for each question, among the answers of its pool if it has one. An evaluation hides its stored copies."""
    index, step, pools = scope.index, _batch_size(scope.index), iter(pools or ())
    for start in range(0, len(questions), step):
        batch = questions[start : start + step]
        scopes = [scope.hiding(question_key(question)) if hide_copies else scope for question in batch]
        texts = [_readings(respelled(plain(q), own, encoder.is_word)) for q, own in zip(batch, scopes, strict=True)]
        queries = _queries(index, encoder, [text for readings in texts for text in readings], wanted)
        for question, own, readings in zip(batch, scopes, texts, strict=True):
            allowed = own.answers
            if (pool := next(pools, None)) is not None:
                allowed = np.zeros(len(index), bool)
                allowed[pool] = own.answers[pool]
            asked = [next(queries) for _ in readings]
            with one_blas_thread:
                found = _search(own, question, asked, allowed, background, wanted)
            yield found


def encoder_cosines(index: Index, encoder: TextEncoder, questions: Sequence[str]) -> Iterator[np.ndarray]:
    """The encoder alone: each question's cosine with the first passage of every answer."""
    answers, step = index.passages.vectors(index.passages.offsets[:-1]), _batch_size(index)
    for start in range(0, len(questions), step):
        yield from encoder.encode([*map(plain, questions[start : start + step])], "query", None).pooled @ answers.T


def _search(
    scope: Scope,
    question: str,
    queries: list[Query],
    allowed: np.ndarray,
    background: Background,
    wanted: Collection[str],
) -> Search:
    copies = _copies(scope, question, allowed)
    best_copies = (copies == max(copies.max(initial=0), 1)).nonzero()[0]
    found = [find_candidates(scope, query, allowed, best_copies) for query in queries]
    rows = [(np.empty(0, np.intp), np.empty((0, len(NAMES))), np.empty(0, np.intp))]
    for query, each in zip(queries, found, strict=True):
        if count := len(each.answers):
            aside = query is not queries[0] and not query.text.endswith(_QUESTION_MARKS)
            matched = np.concatenate([np.full(count, -1), each.questions])[each.nearest]
            rows.append((each.answers, Features(scope, query, each, background, aside).table(wanted), matched))
    answers, values, matched = map(np.concatenate, zip(*rows, strict=True))
    exactness = np.append(copies, np.int8(0))[matched]
    readable = bool(pieces(queries[0].text) or len(best_copies))
    return Search(answers, values, matched, exactness, np.where(allowed, found[0].retrieved, -np.inf), readable)


def _readings(message: str) -> list[str]:
    """The whole, and each sentence of a long one, since one question may be all that matters in a long story."""
    if len(pieces(message)) < LONG_MESSAGE:
        return [message]
    sentences = [each.strip() for each in _SENTENCE_END.split(message) if len(pieces(each)) >= MIN_SENTENCE]
    sentences.sort(key=lambda sentence: not sentence.endswith(_QUESTION_MARKS))
    return [message, *sentences[:MAX_SENTENCES]] if len(sentences) > 1 else [message]


def _queries(index: Index, encoder: TextEncoder, texts: list[str], wanted: Collection[str]) -> Iterator[Query]:
    """If no feature reads the stored questions, keywords alone choose among them."""
    for start in range(0, len(texts), step := _batch_size(index)):
        vectors = encoder.encode(batch := texts[start : start + step], "query")
        with one_blas_thread:
            passages, questions = index.passages.cosines(vectors.pooled), np.zeros((len(batch), 1), np.float32)
            if not READ_QUESTIONS.isdisjoint(wanted):
                questions = index.questions.cosines(vectors.pooled)
        for row, text in enumerate(batch):
            yield Query(text, vectors.of(row), (passages[row], questions[row]))


def _batch_size(index: Index) -> int:
    return max(1, min(MAX_COSINES // (len(index.passages) + len(index.questions)), MAX_BATCH))


def _copies(scope: Scope, question: str, allowed: np.ndarray) -> np.ndarray:
    """How exact a copy of the question each stored one is, from 0 to 3."""
    index, copies = scope.index, np.zeros(len(scope.questions), np.int8)
    for stored, key in zip(index.copy_keys, copy_keys(question), strict=True):
        if key and len(rows := (stored == key).nonzero()[0]):
            copies[rows] += scope.questions[rows] & allowed[index.questions.answers[rows]]
    return copies
