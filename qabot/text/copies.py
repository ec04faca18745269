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
