"""The terms that keyword search matches."""

import itertools
from functools import lru_cache

import regex

from qabot.text.words import UNSPACED, stem, words

PREFIX = 4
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


def index_terms(text: str) -> list[str]:
    return stems_and_prefixes(text) + pairs(text)
