"""BM25, in Lucene's variant. Looking it up takes only NumPy, which keeps a cold start short."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from qabot.ragged import offsets_of
from qabot.text.words import UNSPACED, digest, numbered, stem, words

K1, B, PREFIX = 1.5, 0.75, 4
STOP_WORDS = frozenset(  # Lucene's English list, as in bm25s
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they "  # noqa: SIM905
    "this to was will with".split()
)
_UNSPACED = regex.compile(f"[{UNSPACED}]")


def keywords(text: str) -> list[str]:
    """The words that BM25 matches, before stemming."""
    return list(filter(_is_keyword, words(text)))


def pairs(text: str) -> list[str]:
    """In scripts without spaces, each pair of characters, as it may be a word."""
    if text.isascii() or not _UNSPACED.search(text):
        return []
    neighbours = (pair for chunk in text.split() for pair in itertools.pairwise(words(chunk)))
    return [a + b for a, b in neighbours if _UNSPACED.match(a) and _UNSPACED.match(b)]


@lru_cache(maxsize=1 << 18)
def _is_keyword(word: str) -> bool:
    return word[0].isalnum() and word not in STOP_WORDS and word not in ("i", "s", "t")  # I'm, it's, don't


def stems(text: str) -> list[str]:
    """The terms of plain BM25."""
    return [*map(stem, keywords(text)), *pairs(text)]


def stems_and_prefixes(text: str) -> list[str]:
    """An index's terms, beside `pairs`. A word's first letters also match its compounds and its other forms."""
    found = keywords(text)
    return [*map(stem, found), *(f"{word[:PREFIX]}*" for word in found)]


class BM25(NamedTuple):
    terms: np.ndarray  # hashes, sorted
    spans: np.ndarray  # [terms, 2]: where each term's postings start and end
    texts: np.ndarray  # postings: a text that holds the term...
    weights: np.ndarray  # ...and the term's score there
    lengths: np.ndarray  # [texts]

    @classmethod
    def build(cls, texts: Iterable[str], terms_of: Callable[[str], list[str]]) -> "BM25":
        """Index the terms of each text."""
        from scipy.sparse import csr_array

        ids: dict[str, int] = {}
        found, lengths = numbered(texts, lambda chunk: [ids.setdefault(term, len(ids)) for term in terms_of(chunk)])
        counts = csr_array(
            (np.ones(len(found), np.float32), found, offsets_of(lengths)), (len(lengths), len(ids))
        ).tocsc()
        counts.sum_duplicates()
        starts, holders, sizes = (
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32),
            lengths.astype(np.float32),
        )
        weights = idf(np.diff(starts), len(lengths)).astype(np.float32).repeat(np.diff(starts))
        weights *= _saturation(counts.data, sizes[holders] * (len(lengths) / max(len(found), 1)))
        terms = np.array([*map(digest, ids)], np.int64)
        order = terms.argsort()
        return cls(terms[order], np.stack([starts[order], starts[order + 1]], axis=1), holders, weights, sizes)

    def frequencies(self, terms: Sequence[str]) -> np.ndarray:
        """How many texts hold each term."""
        return np.diff(self._spans(terms))[:, 0]

    def similarity(self, question: list[str]) -> np.ndarray:
        """Each text's BM25 score, as a share of what a copy of the question would score.

        That makes it absolute: a question whose words are missing from all texts is similar to none of them.
        """
        scores = np.zeros(len(self.lengths), np.float32)
        if not (question and len(self.terms)):
            return scores
        terms = Counter(question)
        spans, counts = self._spans([*terms]), np.array([*terms.values()])
        saturation = _saturation(counts, counts.sum() / self.lengths.mean())
        perfect = (counts * idf(np.diff(spans)[:, 0], len(self.lengths)) * saturation).sum()
        for (start, end), share in zip(spans.tolist(), (counts / perfect).tolist(), strict=True):
            np.add.at(scores, self.texts[start:end], share * self.weights[start:end])
        return scores

    def _spans(self, terms: Sequence[str]) -> np.ndarray:
        if not len(self.terms):
            return np.zeros((len(terms), 2), np.int64)
        hashes = np.array([*map(digest, terms)], np.int64)
        at = self.terms.searchsorted(hashes).clip(max=len(self.terms) - 1)
        return self.spans[at] * (self.terms[at] == hashes)[:, None]


def idf(frequencies: np.ndarray, texts: int) -> np.ndarray:
    return np.log1p((texts - frequencies + 0.5) / (frequencies + 0.5))


def _saturation(counts: np.ndarray, relative_length: np.ndarray) -> np.ndarray:
    return counts / (counts + K1 * (1 - B + B * relative_length))
