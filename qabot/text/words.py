"""Splitting text into words, the same way for training, BM25 and asking."""

import hashlib
import html
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import numpy as np
import regex
import Stemmer

# Scripts written without spaces are split into characters; elsewhere a word is a run of letters, marks and digits.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+|[^\s\p{{C}}]", regex.V1)
_INVISIBLE = regex.compile("[\u00ad\u200c\u200d\u2060]")  # soft hyphens and joiners, which do not end a word

# Only HTML's own tags are markup: "<your name>" and "a < b" are text.
_INLINE = "a|abbr|b|big|code|em|font|i|kbd|mark|s|small|span|strong|sub|sup|tt|u|wbr"
_BLOCK = (
    "article|aside|blockquote|body|br|button|caption|center|col|colgroup|dd|details|div|dl|dt|figcaption|figure|"
    "footer|h[1-6]|head|header|hr|html|iframe|img|li|link|main|meta|nav|o:p|ol|p|path|pre|section|source|summary|"
    "svg|table|tbody|td|tfoot|th|thead|title|tr|ul|video"
)
_ATTRIBUTES = r"(?:\s[^<>=]*+=[^<>]*+|\s\w++)?\s*+/?>"
_INLINE_TAG = regex.compile(rf"</?(?:{_INLINE}){_ATTRIBUTES}", regex.I)
_BLOCK_TAG = regex.compile(
    rf"</?(?:{_BLOCK}){_ATTRIBUTES}|<!--.*?-->|<!doctype[^<>]*>|<(script|style)\b.*?</\1>", regex.I | regex.S
)
_LONG_REFERENCE = regex.compile(r"&(?=#[0-9]{100})")


def plain(text: str) -> str:
    """The text as it is matched: without HTML."""
    if "<" in text:
        text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", text))
    return unescape(text)


def unescape(text: str) -> str:
    """Resolve HTML's character references. A number too long to be a character stays text."""
    return html.unescape(_LONG_REFERENCE.sub("&amp;", text)) if "&" in text else text


def words(text: str) -> list[str]:
    """The text's words and punctuation marks, in lower case."""
    return [word for chunk in text.split() for word in _split(chunk)]


@lru_cache(maxsize=1 << 18)
def _split(chunk: str) -> list[str]:
    return _WORD.findall(_INVISIBLE.sub("", unicodedata.normalize("NFKC", chunk).casefold()))


@lru_cache(maxsize=1 << 18)
def stem(word: str) -> str:
    return Stemmer.Stemmer("english", 0).stemWord(word)  # a new one each time: threads may not share a stemmer


def numbered(
    texts: Iterable[str], number: Callable[[str], list[int]], limit: int | None = None, blank: Iterable[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """All texts' ids end to end, and how many each has: at most `limit`, and those of `blank` instead of none.

    `number` gives the ids of what stands between two spaces. It is called once for each distinct piece.
    """
    packed, nothing = cache(lambda chunk: array("i", number(chunk)).tobytes()), array("i", blank).tobytes()
    rows = [b"".join(map(packed, text.split()))[: limit and 4 * limit] or nothing for text in texts]
    return np.frombuffer(b"".join(rows), np.int32), np.fromiter(map(len, rows), np.int64, len(rows)) // 4


def word_spans(text: str, more_than: int) -> list[tuple[int, int]]:
    """Where each word starts and ends; nothing, and quickly, unless there are more than so many."""
    if len(text) <= more_than or sum(map(len, map(_split, text.split()))) <= more_than:
        return []
    return [match.span() for match in _WORD.finditer(text)]


def digest(text: str) -> int:
    """A 64-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
