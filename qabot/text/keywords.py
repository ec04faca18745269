"""The terms that keyword search matches."""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import regex

from qabot.text.words import UNSPACED, stem, words

PREFIX, NGRAM = 4, 4
STOP_WORDS = frozenset(  # Lucene's English list, as in bm25s
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they "  # noqa: SIM905
    "this to was will with".split()
)
CODE = regex.compile(r"\b[A-Za-z]{1,10}-?[0-9][A-Za-z0-9]{0,20}\b")  # such as E-1042
ACCENTED = regex.compile(r"[\p{Latin}--A-Za-z]", regex.V1)
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
# The marks that people leave out. Those of Indic scripts, Thai and kana are parts of letters, and stay.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{M}+|[\p{Cf}--\u200b]", regex.V1)
_STROKES = str.maketrans("đðıłøħ", "ddiloh")
_PIECE = regex.compile(rf"\p{{Han}}|[{UNSPACED}--\p{{Han}}]+|[\p{{L}}\p{{M}}--[{UNSPACED}]]+[+#]*|\p{{N}}+", regex.V1)


@lru_cache(maxsize=1 << 18)
def _pieces(chunk: str) -> list[str]:
    return _PIECE.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", chunk).casefold()).translate(_STROKES))


def pieces(text: str) -> list[str]:
    """A text's runs of letters and of digits, less case and accents: E1042 reads as e-1042, but C# is not C."""
    return [piece for chunk in text.split() for piece in _pieces(chunk)]


def index_terms(text: str) -> list[str]:
    return [term for chunk in text.split() for term in _terms(chunk)]


@lru_cache(maxsize=1 << 16)
def _terms(chunk: str) -> list[str]:
    """A word's stem, and its first letters, which also match its compounds and its forms in other languages."""
    terms = []
    for piece in filter(_is_keyword, _pieces(chunk)):
        if not _UNSPACED.match(piece):
            terms += [stem(piece), f"{piece[:PREFIX] if piece.isalpha() else piece}*"]
        elif len(piece) == 1:
            terms.append(piece)
    return terms + pairs(chunk)


def spellings(texts: Iterable[str]) -> dict[str, dict[str, str]]:
    """The texts' words and codes: by their first letter, and then by their pieces run together."""
    chunks, found = " ".join({*" ".join(texts).split()}), defaultdict[str, dict[str, str]](dict)
    for word in sorted({*_LETTERS.findall(chunks.lower()), *CODE.findall(chunks)}):
        key = word if word.isascii() and word.isalpha() else "".join(pieces(word))
        found[key[:1]].setdefault(key, word)
    return dict(found)


def spaced(text: str) -> str:
    """A text's pieces, with a space on either side of each."""
    return f" {' '.join(itertools.chain.from_iterable(map(_pieces, text.split())))} ".ljust(NGRAM)


def ngrams(letters: str) -> np.ndarray:
    """The hash of every run of NGRAM characters of a `spaced` text. Runs cross spaces, so word order counts."""
    codes = np.frombuffer(letters.encode("utf-32-le"), np.uint32)
    hashes = np.zeros(len(codes) - NGRAM + 1, np.uint32)
    for start in range(NGRAM):
        hashes = (hashes + codes[start : start + len(hashes)]) * np.uint32(2654435761)
    return hashes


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
    return [*map(stem, filter(_is_keyword, words(text))), *pairs(text)]
