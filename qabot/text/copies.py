"""When two questions count as the same one."""

import unicodedata

import regex

from qabot.text.words import digest, plain, unescape, words

_PUNCTUATION = frozenset("?!.,;:'\"`‘’“”„«»¿¡。、،؟-–—_()")
_ELEMENT = regex.compile(r"<(\w++)[^<>]{0,500}+>(?=.{0,2000}?</\1>)|</\w++>", regex.S)  # a lone <br> may be the subject
_SENTENCE_MARKS = regex.compile(
    r"""(?<!\S)["'`‘“„«¿¡(]+(?=[\w-])"""  # before a word
    r"""|(?<=[\w+#%$€-])[?!.,;:"'`’”»)。、،؟]++(?!\S)"""  # after one
    r"""|(?<=\p{L}\p{M}*)[-'’,。、](?=\p{L})"""  # within one
    r"""|(?<!\S)[?!.؟]++\s*+$"""  # at the very end
)
_PADDING_WORDS = regex.compile(
    r"\b(?:a(?= )|an|the|please|hi|hello|hey|thanks|thank you|exactly|actually|really|quick question|do you know"
    r"|(?:(?:can|could) you (?:please )?)?(?:tell me|explain)"
    r"|i (?:want|need|would like|d like) to know|i was wondering)\b"
)
_FLAG = regex.compile(r"-\p{L}\b")


def question_key(question: str) -> int:
    """For splits and for hiding copies in an evaluation, where it is safer to count too much as a copy than too little.

    Runs store these keys, so they may never change.
    """
    return digest(" ".join(word for word in words(plain(question)) if word not in _PUNCTUATION))


def normalized(question: str) -> str:
    """For answering: a question less its case, spacing, markup and sentence punctuation.

    Signs and symbols stay, and so does the case of a flag such as -V. An empty result is a copy of nothing.
    """
    if "</" in question:
        question = _ELEMENT.sub(lambda tag: plain(tag[0]), question)
    text = _SENTENCE_MARKS.sub(" ", unicodedata.normalize("NFKC", unescape(question)))
    return " ".join(word if _FLAG.match(word) else word.casefold() for word in text.split())


def spelling_key(question: str) -> str:
    """For grouping questions: those that differ in a sign stay apart, and so do those that are only punctuation."""
    return normalized(question) or question


def copy_keys(question: str) -> tuple[int, int, int]:
    """Keys that a question shares with a verbatim copy, a normalised one, and one that only adds courtesies.

    A key of 0 matches nothing.
    """
    spelling = normalized(question)
    gist = " ".join(_PADDING_WORDS.sub("", spelling).split()) or spelling
    verbatim, copy, near_copy = (digest(text) if text else 0 for text in (question.strip(), spelling, gist))
    return verbatim, copy, near_copy
