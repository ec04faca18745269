"""Comparing a question with its candidates by their letters, words and numbers, which takes no model."""

import itertools
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from qabot.indexing.bm25 import idf, saturation
from qabot.ragged import offsets_of
from qabot.ranking.candidates import CANDIDATES, Candidates
from qabot.ranking.scope import Scope
from qabot.text.keywords import NGRAM, index_terms, ngrams, pieces, spaced
from qabot.text.words import plain

MAX_READ = 4000  # characters of a text; keywords and vectors cover the rest of a longer one
OPENING = 400  # characters into an answer, at which a match counts half
STOP_WORD_RARITY, LEAST_RARITY = 0.1, 0.02
FRAME_FROM, FRAME_TO = 0.3, 0.8  # shares of their words, over which two questions come to count as one pattern
MAX_TWINS = 8  # the nearest stored questions, among which twins are looked for


class Words(NamedTuple):
    pieces: frozenset[str]
    keywords: frozenset[str]  # as their first letters, so that a word's forms are one
    numbers: frozenset[str]


class Wording:
    """Which of a question's character n-grams each of its candidates' texts holds."""

    def __init__(self, scope: Scope, question: str, found: Candidates) -> None:
        self.scope, self.found, self.question = scope, found, question[:MAX_READ]
        self.ngrams, places = _distinct(ngrams(spaced(self.question)))
        self.weights = self._weights()[places]
        self.entries = [*map(scope.index.texts, found.answers.tolist())]

    def mean_cosines(self) -> np.ndarray:
        held, sizes = self._held
        cosines = held @ self.weights / np.sqrt(self.weights @ self.weights * sizes)
        return self.found.members @ cosines / self.found.members.sum(axis=1)

    def bm25_among_candidates(self) -> np.ndarray:
        (held, sizes), entries = self._held, max(len(self.entries), CANDIDATES)
        counts, lengths = self.found.members @ held, self.found.members @ sizes
        rarities = idf((counts > 0).sum(axis=0), entries) / idf(0, entries)
        return saturation(counts, (lengths / lengths.mean())[:, None]) @ rarities / (4 * (len(rarities) + NGRAM)) ** 0.5

    def answer_coverage(self) -> np.ndarray:
        """The answers are hashed as one text. A run that spans two has two spaces in a row, and matches nothing."""
        texts, nearness = [*map(_spaced, self._answers)], np.zeros((len(self.entries), len(self.ngrams)), np.float32)
        rows, columns, places = self._shared(ngrams("".join(texts)), np.array([*map(len, texts)]))
        np.maximum.at(nearness, (rows, columns), OPENING / (OPENING + places.astype(np.float32)))
        return nearness @ self.weights / self.weights.sum()

    def shortfalls(self) -> np.ndarray:
        """How much more of the question another candidate holds, as a share of what the two do not both hold.

        So one word decides between twins that hold all the rest, and says little about any other pair.
        """
        held = np.minimum(self.found.members @ self._held[0], 1)
        totals = held.sum(axis=1)
        return ((totals - totals[:, None]) / (held.shape[1] + NGRAM - held @ held.T)).max(axis=1)

    @cached_property
    def numbers(self) -> np.ndarray:
        """1 where each stored question has just the question's numbers.

        -1 where each has a number that the question lacks, and the question has one that the entry lacks.
        """
        found, asked = np.zeros(len(self.entries)), _words(self.question).numbers
        for candidate, stored in enumerate(self._stored if asked else ()):
            if stored and all(_words(text).numbers - asked for text in stored):
                found[candidate] = -float(self._lacks_any(candidate, asked))
            elif stored:
                found[candidate] = all(_words(text).numbers == asked for text in stored)
        return found

    def other_subjects(self) -> np.ndarray:
        """A like conflict of words, as far as the rest is alike and the word that the entry insists on is rare."""
        count, asked = len(self.entries), _words(self.question)
        found, alike = np.zeros(count), self.found.members[:, count:] * self._overlaps
        for candidate in (alike.max(axis=1, initial=0) > FRAME_FROM).nonzero()[0].tolist():
            insisted = frozenset.intersection(*(_words(text).keywords for text in self._stored[candidate]))
            if (insisted := insisted - asked.keywords) and self._lacks_any(candidate, asked.keywords):
                theirs = _words(self._questions[alike[candidate].argmax()]).pieces
                frame = len(theirs & asked.pieces) / max(len(theirs), len(asked.pieces))
                frame = min(max(frame - FRAME_FROM, 0) / (FRAME_TO - FRAME_FROM), 1)
                found[candidate] = frame * max(map(self.scope.rarity, insisted)) ** 2
        return found

    def outdone_twins(self) -> np.ndarray:
        """1 where the FAQ itself shows that one word decides against a candidate, as "off" does against "turn on"."""
        found, asked = np.zeros(len(self.entries)), _words(self.question).pieces
        nearest = (-self._overlaps).argsort(kind="stable")[:MAX_TWINS]
        rows = nearest[self._overlaps[nearest] > FRAME_FROM].tolist()
        stored = [(self.found.owners[len(found) + row], _words(self._questions[row]).pieces) for row in rows]
        for (candidate, ours), (rival, theirs) in itertools.permutations(stored, 2):
            if candidate != rival and len(word := theirs - ours) == 1 and word <= asked:
                ours_alone, known = ours - theirs, (_words(text).pieces for text in self._stored[candidate])
                if len(ours_alone) <= 1 and ours_alone.isdisjoint(asked) and word.difference(*known):
                    found[candidate] = 1
        return found

    @cached_property
    def _overlaps(self) -> np.ndarray:
        """Dice's coefficient of the question with each stored one."""
        count, (held, sizes) = len(self.entries), self._held
        return 2 * held[count:].sum(axis=1) / (sizes[count:] + len(self.ngrams))

    @cached_property
    def _questions(self) -> list[str]:
        found, count = self.found, len(self.entries)
        numbers = found.questions - self.scope.index.questions.offsets[found.answers[found.owners[count:]]]
        return [
            self.entries[owner][1][n] for owner, n in zip(found.owners[count:].tolist(), numbers.tolist(), strict=True)
        ]

    @cached_property
    def _stored(self) -> list[list[str]]:
        """`_questions` by candidate."""
        groups: list[list[str]] = [[] for _ in self.entries]
        for owner, question in zip(self.found.owners[len(groups) :].tolist(), self._questions, strict=True):
            groups[owner].append(question)
        return groups

    @property
    def _answers(self) -> list[str]:
        count, sources = len(self.entries), self.found.sources[: len(self.entries)].tolist()
        return [self.entries[n][0] if n < count else self._questions[n - count] for n in sources]

    @cached_property
    def _held(self) -> tuple[np.ndarray, np.ndarray]:
        """[texts, the question's n-grams]: 1 where a text has one. And how many distinct ones each text has."""
        hashes = [*map(_read, self._answers + self._questions)]
        sizes, table = np.array([*map(len, hashes)]), np.zeros((len(hashes), len(self.ngrams)), np.float32)
        table[self._shared(np.concatenate(hashes), sizes)[:2]] = 1
        return table, sizes

    def _shared(self, theirs: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of some texts' n-grams, end to end, those that the question has: their text, number and place."""
        sieve, offsets = np.zeros(1 << 16, bool), offsets_of(sizes)
        sieve[self.ngrams >> 16] = True
        likely = sieve.take(theirs >> 16).nonzero()[0]
        at = np.minimum(self.ngrams.searchsorted(theirs[likely]), len(self.ngrams) - 1)
        found = likely[shared := self.ngrams[at] == theirs[likely]]
        rows = offsets.searchsorted(found, side="right") - 1
        return rows, at[shared], found - offsets[rows]

    def _lacks_any(self, candidate: int, terms: frozenset[str]) -> bool:
        answer = int(self.found.answers[candidate])
        if self.scope.index.refusals[answer]:  # only its nearest question speaks for it
            return bool(terms.difference(*map(index_terms, self._stored[candidate])))
        return not all(self.scope.keywords.holds(answer, term) for term in terms)

    def _weights(self) -> np.ndarray:
        """The n-gram at each place counts as much as the words that it is part of are rare."""
        words = pieces(self.question)
        rarities = [self.scope.rarity(terms[0]) if (terms := index_terms(word)) else STOP_WORD_RARITY for word in words]
        letters = np.array(rarities[:1] + rarities).repeat([1] * bool(words) + [len(word) + 1 for word in words])
        windows = np.convolve(letters if words else [0], np.full(NGRAM, 1 / NGRAM), "valid")
        return (windows + LEAST_RARITY).astype(np.float32)


@lru_cache(maxsize=1 << 14)
def _spaced(stored: str) -> str:
    return spaced(plain(stored)[:MAX_READ])


@lru_cache(maxsize=1 << 14)
def _read(stored: str) -> np.ndarray:
    return _distinct(ngrams(_spaced(stored)))[0]


def _distinct(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In rising order, and with where each first occurs."""
    keys = np.sort(hashes.astype(np.int64) << 31 | np.arange(len(hashes)))
    ordered, first = (keys >> 31).astype(np.uint32), np.ones(len(keys), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first], (keys[first] & 0x7FFFFFFF).astype(np.int32)


@lru_cache(maxsize=1 << 14)
def _words(text: str) -> Words:
    found = frozenset(pieces(text := plain(text)))
    keywords = frozenset(term for term in index_terms(text) if term[-1] == "*" or len(term) == 1)
    return Words(found, keywords, frozenset(filter(str.isdigit, found)))
