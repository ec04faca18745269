"""The one dataset type, and how rows become one without leaks."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from qabot.data.rows import Row
from qabot.text.words import question_key

MIN_QUESTIONS = 30  # with fewer, nothing is held out
HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 2000  # for each of valid and test
CATEGORY_COLUMNS = ("category", "domain", "topic")


class Wording(Struct, array_like=True):
    question: str
    fields: dict[str, str]


class Entry(Struct, array_like=True):
    """A distinct answer as the user wrote it, and the questions stored with it."""

    answer: str
    fields: dict[str, str] = {}
    wordings: list[Wording] = []


class Question(Struct, array_like=True):
    text: str
    answers: list[int]  # positions in Dataset.entries
    category: str = ""
    pools: dict[str, bytes] = {}  # candidate answers by pool name, as int32

    def pool(self, name: str) -> np.ndarray:
        return np.frombuffer(self.pools[name], "<i4")


class Dataset(Struct):
    entries: list[Entry]
    train: list[Question]
    valid: list[Question]
    test: list[Question]

    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self)).hexdigest()


def from_rows(rows: Sequence[Row]) -> Dataset:
    """Merge identical answers and copies of a question, and hold out whichever splits the rows do not fix."""
    entries = entries_of(rows)
    train, valid, test = (
        questions_of([row for row in rows if (row.split or "train") == split], entries)
        for split in ("train", "valid", "test")
    )
    valid = without(valid, test)
    # The order of the keys is arbitrary but fixed: neither the seed nor the order of the rows moves a question.
    train = sorted(without(train, valid + test), key=lambda question: question_key(question.text))
    if len(train) >= MIN_QUESTIONS:
        size = min(round(len(train) * HELD_OUT_SHARE), MAX_HELD_OUT)
        if not test:
            test, train = train[:size], train[size:]
        if not valid:
            valid, train = train[:size], train[size:]
    return Dataset(entries, train, valid, test)


def entries_of(rows: Iterable[Row]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for row in rows:
        entry = entries.setdefault(row.answer, Entry(row.answer, row.fields))
        if row.question and row.right:
            entry.wordings.append(Wording(row.question, row.fields))
    return list(entries.values())


def questions_of(rows: Iterable[Row], entries: Sequence[Entry]) -> list[Question]:
    """One question for all its copies, with the right answers of them all."""
    position = {entry.answer: number for number, entry in enumerate(entries)}
    questions: dict[int, Question] = {}
    for row in rows:
        if row.question and row.right:
            category = next((value for name, value in row.fields.items() if name.lower() in CATEGORY_COLUMNS), "")
            question = questions.setdefault(question_key(row.question), Question(row.question, [], category))
            if position[row.answer] not in question.answers:
                question.answers.append(position[row.answer])
    return list(questions.values())


def without(questions: Iterable[Question], others: Iterable[Question]) -> list[Question]:
    """The questions that are no copy of any of `others`."""
    taken = set(keys_of(others))
    return [question for question in questions if question_key(question.text) not in taken]


def keys_of(questions: Iterable[Question]) -> list[int]:
    return [question_key(question.text) for question in questions]
