"""BM25, in Lucene's variant. Postings hold plain counts, so that editing one text changes no other's."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qabot.ragged import offsets_of, owners_of, positions
from qabot.text.words import digest, numbered

K1, B = 1.5, 0.75
BLOCK = 1 << 15  # texts that are counted at a time, which bounds the memory


class Postings(NamedTuple):
    terms: np.ndarray  # hashes, sorted
    offsets: np.ndarray  # [terms + 1]: where each term's postings start
    texts: np.ndarray  # a text that holds the term...
    counts: np.ndarray  # ...and how often
    lengths: np.ndarray  # [texts]

    @classmethod
    def build(cls, texts: Iterable[str], terms_of: Callable[[str], list[str]]) -> "Postings":
        rest = iter(texts)
        parts = [cls._count(itertools.islice(rest, BLOCK), terms_of)]
        while len(parts[-1].lengths) == BLOCK:
            parts.append(cls._count(itertools.islice(rest, BLOCK), terms_of))
        return cls._concatenate(parts) if parts[1:] else parts[0]

    @classmethod
    def join(cls, parts: Sequence["Postings"], rows: Sequence[np.ndarray]) -> "Postings":
        """The postings of some `rows` of each part, in rising order and numbered anew."""
        return cls._concatenate([part._only(some) for part, some in zip(parts, rows, strict=True)])

    @classmethod
    def _concatenate(cls, parts: Sequence["Postings"]) -> "Postings":
        terms, lengths = np.unique(np.concatenate([p.terms for p in parts])), np.concatenate([p.lengths for p in parts])
        sizes = np.zeros((len(parts), len(terms)), np.int64)
        for part, own in zip(parts, sizes, strict=True):
            own[terms.searchsorted(part.terms)] = np.diff(part.offsets)
        slots, first = offsets_of(sizes.T.ravel()), 0  # for each term, one for each part
        texts = np.empty(slots[-1], np.min_scalar_type(max(len(lengths) - 1, 0)))
        counts = np.empty(slots[-1], np.result_type(*(part.counts for part in parts)))
        for number, part in enumerate(parts):
            at = positions(slots, np.arange(number, sizes.size, len(parts)))[0]
            texts[at], counts[at], first = part.texts.astype(np.int64) + first, part.counts, first + len(part.lengths)
        return cls(terms, slots[:: len(parts)].copy(), texts, counts, lengths)

    @classmethod
    def _count(cls, texts: Iterable[str], terms_of: Callable[[str], list[str]]) -> "Postings":
        ids: dict[str, int] = {}
        found, lengths = numbered(texts, lambda chunk: [ids.setdefault(term, len(ids)) for term in terms_of(chunk)])
        terms, ranks = np.unique(np.array([*map(digest, ids)], np.int64), return_inverse=True)
        occurrences = np.sort(ranks[found] << 32 | owners_of(lengths))
        starts = np.flatnonzero(np.diff(occurrences, prepend=-1))
        distinct, counts = occurrences[starts], np.diff(starts, append=len(occurrences))
        offsets = offsets_of(np.bincount(distinct >> 32, minlength=len(terms)))
        return cls(terms, offsets, _narrow(distinct & 0xFFFFFFFF), _narrow(counts), lengths.astype(np.int32))

    def _only(self, rows: np.ndarray) -> "Postings":
        numbers = np.full(len(self.lengths), -1, np.int32)
        numbers[rows] = np.arange(len(rows))
        kept = (texts := numbers[self.texts]) >= 0
        sizes = np.add.reduceat(kept, self.offsets[:-1], dtype=np.int64)
        left = sizes > 0
        return Postings(self.terms[left], offsets_of(sizes[left]), texts[kept], self.counts[kept], self.lengths[rows])

    def find(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        """The texts that hold a term, and how often each does."""
        at = self.terms.searchsorted(term)
        span = slice(*self.offsets[at : at + 2]) if at < len(self.terms) and self.terms[at] == term else slice(0)
        return self.texts[span], self.counts[span]


class _Term(NamedTuple):
    frequency: int  # how many texts hold it
    rows: np.ndarray
    weights: np.ndarray  # its score in each of those


class BM25:
    """Scores the texts at `rows` of some postings laid end to end. A row may be used twice, or not at all."""

    def __init__(self, parts: Sequence[Postings], rows: np.ndarray) -> None:
        self.parts, self.rows = parts, rows
        self.starts = offsets_of(np.array([len(part.lengths) for part in parts]))[:-1]
        lengths = np.concatenate([part.lengths for part in parts])
        self.uses = np.bincount(rows, minlength=len(lengths))
        self.mean_length = max(int(lengths @ self.uses), 1) / max(len(rows), 1)
        self.relative_lengths = (lengths / self.mean_length).astype(np.float32)
        self._terms: dict[str, _Term] = {}  # those that were asked for and found

    @classmethod
    def build(cls, texts: Iterable[str], terms_of: Callable[[str], list[str]]) -> "BM25":
        postings = Postings.build(texts, terms_of)
        return cls([postings], np.arange(len(postings.lengths)))

    def similarity(self, question: list[str]) -> np.ndarray:
        """Each text's BM25 score, as a share of what a copy of the question would score.

        That makes it absolute: a question whose words are missing from all texts is similar to none of them.
        """
        scores, asked = np.zeros(len(self.uses), np.float32), Counter(question)
        counts, terms = np.array([*asked.values()]), [*map(self._term, asked)]
        weights = idf(np.array([term.frequency for term in terms]), len(self.rows))
        perfect = counts * weights @ saturation(counts, len(question) / self.mean_length)
        for term, share in zip(terms, (counts / perfect).tolist(), strict=True):
            np.add.at(scores, term.rows, share * term.weights)
        return scores.take(self.rows)

    def _term(self, term: str) -> _Term:
        if known := self._terms.get(term):
            return known
        texts, counts = zip(*(part.find(digest(term)) for part in self.parts), strict=True)
        rows = np.concatenate([some + start for some, start in zip(texts, self.starts, strict=True)])
        frequency = int(self.uses.take(rows).sum())
        saturated = saturation(np.concatenate(counts, dtype=np.float32), self.relative_lengths.take(rows))
        found = _Term(frequency, rows.astype(np.int32), float(idf(frequency, len(self.rows))) * saturated)
        if frequency:
            self._terms[term] = found
        return found


def idf(frequencies: np.ndarray | int, texts: int) -> np.ndarray:
    return np.log1p((texts - frequencies + 0.5) / (frequencies + 0.5))


def saturation(counts: np.ndarray, relative_length: np.ndarray | float) -> np.ndarray:
    return counts / (counts + K1 * (1 - B + B * relative_length))


def _narrow(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
