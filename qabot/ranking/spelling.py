"""Spelling a question as the index does: typos corrected, accents put back, and codes in their stored form."""

from collections.abc import Callable

import regex

from qabot.ranking.scope import Scope
from qabot.text.keywords import CODE, index_terms, pieces
from qabot.text.words import UNSPACED

MIN_LETTERS, TWO_EDITS_FROM = 5, 9  # a shorter word is one edit away from too many others
MAX_TRIED = 20  # words, so that a page of nonsense takes no longer than a question
_LETTERS = regex.compile(r"\b[A-Za-z]+\b")
_WORD = regex.compile(rf"\b[\p{{L}}--[{UNSPACED}]]{{{MIN_LETTERS - 1},30}}\b", regex.V1)


def respelled(question: str, scope: Scope, is_word: Callable[[str], bool]) -> str:
    """`is_word` says whether the model knows a word, in which case it is no typo even if the index lacks it."""
    unknown = [word for word in dict.fromkeys(_WORD.findall(question)) if _lacks(scope, word) and not is_word(word)]
    if corrections := {word: _nearest(word, scope) for word in unknown[:MAX_TRIED]}:
        question = _WORD.sub(lambda word: corrections.get(word[0], word[0]), question)
    if question.isascii() and scope.index.has_accents:
        question = _LETTERS.sub(lambda word: _accented(word[0], scope), question)
    return CODE.sub(lambda code: _as_stored(code[0], scope), question)


def _lacks(scope: Scope, word: str) -> bool:
    return any(scope.rarity(stem) == 1 for stem in index_terms(word)[:1])


def _as_stored(code: str, scope: Scope) -> str:
    typed = "".join(pieces(code))
    return scope.index.spellings.get(typed[:1], {}).get(typed, code)


def _accented(word: str, scope: Scope) -> str:
    stored = _as_stored(word, scope)
    return word if stored.isascii() or _lacks(scope, word) else stored


def _nearest(word: str, scope: Scope) -> str:
    """Of the words that are fewest edits away, the one that most answers hold. A first letter is seldom wrong."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    typed, slips = "".join(pieces(word)), 1 + (len(word) >= TWO_EDITS_FROM)
    spellings, found = scope.index.spellings.get(typed[:1], {}), []
    for key, edits, _ in extract(typed, [*spellings], scorer=OSA.distance, score_cutoff=slips, limit=None):
        known = spellings[key]
        if len(known) >= MIN_LETTERS and known.isalpha() and (terms := index_terms(known)) and not _lacks(scope, known):
            found.append((edits, scope.rarity(terms[0]), known))
    return min(found)[2] if found else word
