"""Comparing a question with its candidates by their letters, words and numbers, which takes no model."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qabot.ranking.candidates import Candidates
from qabot.ranking.scope import Scope
from qabot.text.keywords import NGRAM, index_terms, ngrams, pieces
from qabot.text.words import plain

MAX_READ = 4000  # characters of a text; keywords and vectors cover the rest of a longer one
OPENING = 400  # characters into an answer, at which a match counts half
STOP_WORD_RARITY, LEAST_RARITY = 0.1, 0.02
FRAME_FROM, FRAME_TO = 0.3, 0.8  # shares of their words, over which two questions come to count as one pattern


class Text(NamedTuple):
    ngrams: np.ndarray  # distinct and sorted
    places: np.ndarray  # where each first occurs
    source: str

    @property
    def words(self) -> "Words":
        return _words(self.source)


class Words(NamedTuple):
    pieces: frozenset[str]
    keywords: frozenset[str]  # as their first letters, so that a word's forms are one
    numbers: frozenset[str]


class Wording:
    """Which of a question's character n-grams each of its candidates' texts holds."""

    def __init__(self, scope: Scope, question: str, found: Candidates) -> None:
        self.scope, self.found, self.question = scope, found, _read(question[:MAX_READ], markup=False)
        index, count = scope.index, len(found.answers)
        stored = [index.texts(answer) for answer in found.answers.tolist()]
        numbers = found.questions - index.questions.offsets[found.answers[found.owners[count:]]]
        asked = zip(found.owners[count:].tolist(), numbers.tolist(), strict=True)
        texts = [answer[:MAX_READ] for answer, _ in stored] + [stored[owner][1][n][:MAX_READ] for owner, n in asked]
        self.texts = [_stored(texts[source]) for source in found.sources.tolist()]

        theirs, ours = np.concatenate([text.ngrams for text in self.texts]), self.question.ngrams
        at = np.minimum(ours.searchsorted(theirs), len(ours) - 1)
        shared, self.sizes = (ours[at] == theirs).nonzero()[0], np.array([len(text.ngrams) for text in self.texts])
        self.places = np.full((len(texts), len(ours)), np.inf, np.float32)
        places = np.concatenate([text.places for text in self.texts])
        self.places[self.sizes.cumsum().searchsorted(shared, side="right"), at[shared]] = places[shared]
        self.held, self.weights = (self.places < np.inf).astype(np.float32), self._weights()
        self.overlaps = 2 * self.held.sum(axis=1) / (self.sizes + len(ours))  # Dice's coefficient

    def mean_cosines(self) -> np.ndarray:
        cosines = self.held @ self.weights / np.sqrt(self.weights @ self.weights * self.sizes)
        return self.found.members @ cosines / self.found.members.sum(axis=1)

    def answer_coverage(self) -> np.ndarray:
        nearness = OPENING / (OPENING + self.places[: len(self.found.answers)])
        return nearness @ self.weights / self.weights.sum()

    def shortfalls(self) -> np.ndarray:
        """How much more of the question another candidate holds, as a share of what the two do not both hold.

        So one word decides between twins that hold all the rest, and says little about any other pair.
        """
        held = np.minimum(self.found.members @ self.held, 1)
        totals = held.sum(axis=1)
        return ((totals - totals[:, None]) / (held.shape[1] + NGRAM - held @ held.T)).max(axis=1)

    def conflicts(self) -> tuple[np.ndarray, np.ndarray]:
        """For each candidate, whether it is about another number, and how far it seems to be about another subject.

        Either way its stored questions insist on something that the question lacks, and the question has something
        in its place that the entry lacks.
        """
        count, asked = len(self.found.answers), self.question.words
        numbers, subjects, own = np.zeros(count), np.zeros(count), self.found.members[:, count:]
        alike = own * self.overlaps[count:]
        suspects = alike.max(axis=1, initial=0) > FRAME_FROM
        for candidate in np.flatnonzero(own.any(axis=1) if asked.numbers else suspects).tolist():
            answer = self.texts[candidate].words
            stored = [self.texts[count + row].words for row in own[candidate].nonzero()[0].tolist()]
            if asked.numbers.difference(answer.numbers, *(each.numbers for each in stored)):
                numbers[candidate] = all(each.numbers - asked.numbers for each in stored)
            insisted = frozenset.intersection(*(each.keywords for each in stored)) - asked.keywords
            if insisted and asked.keywords.difference(answer.keywords, *(each.keywords for each in stored)):
                theirs = self.texts[count + alike[candidate].argmax()].words.pieces
                frame = len(theirs & asked.pieces) / max(len(theirs), len(asked.pieces))
                frame = min(max(frame - FRAME_FROM, 0) / (FRAME_TO - FRAME_FROM), 1)
                subjects[candidate] = frame * max(map(self.scope.rarity, insisted)) ** 2
        return numbers, subjects * suspects

    def _weights(self) -> np.ndarray:
        """Each n-gram counts as much as the words that it is part of are rare."""
        words = pieces(self.question.source)
        rarities = [self.scope.rarity(terms[0]) if (terms := index_terms(word)) else STOP_WORD_RARITY for word in words]
        letters = np.array(rarities[:1] + rarities).repeat([1] * bool(words) + [len(word) + 1 for word in words])
        windows = np.convolve(letters if words else [0], np.full(NGRAM, 1 / NGRAM), "valid")
        return (windows[self.question.places] + LEAST_RARITY).astype(np.float32)


def _read(text: str, markup: bool = True) -> Text:
    hashes = ngrams(text := plain(text) if markup else text)
    order = hashes.argsort(kind="stable")
    ordered, first = hashes[order], np.ones(len(order), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return Text(ordered[first], order[first].astype(np.int32), text)


_stored = lru_cache(maxsize=1 << 14)(_read)


@lru_cache(maxsize=1 << 12)
def _words(text: str) -> Words:
    found = frozenset(pieces(text))
    keywords = frozenset(term for term in index_terms(text) if term[-1] == "*" or len(term) == 1)
    return Words(found, keywords, frozenset(filter(str.isdigit, found)))
