"""Rows that contradict each other."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from qabot.data.files.source import listed
from qabot.data.files.table import Part
from qabot.data.rows import Row

log = logging.getLogger(__name__)

NAMED = 20  # conflicts that one warning names
THROUGHOUT = 0.2  # the share of questions with several answers from which that is the data's nature, not a slip
NOT_A_WORD = re.compile(r"\W+")
LOWER_CASE = bytes(range(256)).lower()
ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())


def separate_ids(parts: list[Part]) -> None:
    """Name the rows that give one id two answers, and set apart a sheet's ids if an earlier sheet uses them too."""
    earlier: dict[str, str] = {}
    for part in parts:
        rows = [row for row in part.rows if row.id]
        if disputed := _disputed([row.id for row in rows], rows):
            places = _places([part], lambda row: row.id, disputed)
            log.warning("%s: rows that share an id disagree on the answer: %s", part.table.source, places)
        if reused := [row.id for row in rows if earlier.get(row.id, row.answer) != row.answer]:
            prefix = f"{part.table.name}/"
            message = "%s: ids such as %r name other answers in an earlier sheet, so this sheet's begin with %r."
            log.warning(message, part.table.source, reused[0], prefix)
            for row in rows:
                row.id = prefix + row.id
        earlier |= {row.id: row.answer for row in rows}


def warn_of_rival_answers(path: Path, parts: list[Part]) -> None:
    rows = [row for part in parts for row in part.rows if row.question and row.right]
    # Normalizing is slow, so it is kept for different spellings whose letters and digits lead to different answers.
    outlines = [_outline(row.question) for row in rows]
    clashes = _disputed(outlines, rows)
    spellings: dict[bytes, set[str]] = defaultdict(set)
    for outline, row in zip(outlines, rows, strict=True) if clashes else ():
        if outline in clashes:
            spellings[outline].add(row.question)
    keys = {text: _normalized(text) if len(alike) > 1 else text for alike in spellings.values() for text in alike}
    rows = [row for row in rows if row.question in keys]
    disputed = _disputed([keys[row.question] for row in rows], rows)
    count = "1 question has" if len(disputed) == 1 else f"{len(disputed):,} questions have"
    if len(disputed) > NAMED and len(disputed) > THROUGHOUT * len(set(outlines)):
        log.warning("%s: %s two answers or more.", path, count)
    elif disputed:
        places = _places(parts, lambda row: keys.get(row.question, "") if row.right else "", disputed, questions=True)
        log.warning("%s: %s two answers or more: %s", path, count, places)


def _disputed[Key: (str, bytes)](keys: list[Key], rows: list[Row]) -> set[Key]:
    """The keys whose rows differ in their answers."""
    answers = {key: row.answer for key, row in zip(keys, rows, strict=True)}
    if len(answers) == len(keys):
        return set()
    return {key for key, row in zip(keys, rows, strict=True) if row.answer != answers[key]}


def _outline(question: str) -> bytes:
    """A question's letters and digits, which all its copies share."""
    if "<" in question or "&" in question:
        question = _normalized(question)
    if not question.isascii():
        question = NOT_A_WORD.sub("", unicodedata.normalize("NFKC", question).casefold())
    return question.encode().translate(LOWER_CASE, ASCII_MARKS)


def _normalized(question: str) -> str:
    from qabot.text.copies import normalized

    return normalized(question) or question


def _places(parts: list[Part], key: Callable[[Row], str], disputed: set[str], questions: bool = False) -> str:
    """Where each disputed id or question stands, such as "'Fee?' (rows 2, 7)"."""
    labels: dict[str, str] = {}
    found: dict[str, dict[str, dict[int | str, None]]] = {}
    for part in parts:
        where = f"{part.table.name!r} " * (len(parts) > 1) + part.table.unit
        for number, row in zip(part.numbers, part.rows, strict=True):
            if (name := key(row)) in disputed:
                labels.setdefault(name, row.question[:60] if questions else name)
                found.setdefault(name, {}).setdefault(where, {})[number] = None
    places = [f"{labels[name]!r} ({_in_words(where)})" for name, where in list(found.items())[:NAMED]]
    return "; ".join(places) + ("; ..." if len(found) > NAMED else "")


def _in_words(places: dict[str, dict[int | str, None]]) -> str:
    return " and ".join(f"{unit}{'s' * (len(numbers) > 1)} {listed(list(numbers))}" for unit, numbers in places.items())
