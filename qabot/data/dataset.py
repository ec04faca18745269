"""The one dataset type, and how rows become one without leaks."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence

import msgspec
import numpy as np
from msgspec import Struct, field

from qabot.data.rows import Row
from qabot.text.copies import question_key

MIN_QUESTIONS = 30  # with fewer, nothing is held out
HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 2000  # for each of valid and test
CATEGORY_COLUMNS = ("category", "domain", "topic")


class EntryRow(Struct, array_like=True):
    """One of the rows that hold an answer."""

    question: str = ""  # a stored question, unless it is empty
    fields: dict[str, str] = {}
    id: str = ""  # what this row calls the answer, if anything


class Entry(Struct, array_like=True):
    """A distinct answer as the user wrote it, and the rows that hold it."""

    answer: str
    rows: list[EntryRow] = field(default_factory=lambda: [EntryRow()])
    id: str = ""  # the first that its rows give, or else the one that the index gave it

    @property
    def questions(self) -> list[EntryRow]:
        return [row for row in self.rows if row.question]

    @property
    def named_ids(self) -> set[str]:
        """Those that the file gives it."""
        return {row.id for row in self.rows} - {""}

    @property
    def ids(self) -> set[str]:
        return {self.id, *self.named_ids} - {""}


class Question(Struct, array_like=True):
    text: str
    answers: list[int]  # positions in Dataset.entries
    category: str = ""
    pools: dict[str, bytes] = {}  # candidate answers by pool name, as int32
    grades: list[int] = []  # how relevant each of `answers` is; empty if all are alike

    def pool(self, name: str) -> np.ndarray:
        return np.frombuffer(self.pools[name], "<i4")


class Dataset(Struct):
    entries: list[Entry]
    train: list[Question]
    valid: list[Question]
    test: list[Question]

    def fingerprint(self) -> str:
        """A hash of all that training reads. Runs store it, so what goes into it may never change."""
        entries = [
            (entry.answer, entry.rows[0].fields, [(row.question, row.fields) for row in entry.questions])
            for entry in self.entries
        ]
        splits = {
            split: [(each.text, each.answers, each.category, each.pools) for each in getattr(self, split)]
            for split in ("train", "valid", "test")
        }
        return hashlib.sha256(msgspec.msgpack.encode({"entries": entries, **splits})).hexdigest()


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
        entry = entries.setdefault(row.answer, Entry(row.answer, []))
        entry.rows.append(EntryRow(row.question if row.right else "", row.fields, row.id))
        entry.id = entry.id or row.id
    return list(entries.values())


def questions_of(
    rows: Iterable[Row], entries: Sequence[Entry], key: Callable[[str], Hashable] = question_key
) -> list[Question]:
    """One question for all its copies, which share a `key`, with the right answers of them all."""
    position = {entry.answer: number for number, entry in enumerate(entries)}
    questions: dict[Hashable, Question] = {}
    for row in rows:
        if row.question and row.right:
            category = next((value for name, value in row.fields.items() if name.lower() in CATEGORY_COLUMNS), "")
            question = questions.setdefault(key(row.question), Question(row.question, [], category))
            if position[row.answer] not in question.answers:
                question.answers.append(position[row.answer])
                question.grades.append(row.grade)
    return list(questions.values())


def without(questions: Iterable[Question], others: Iterable[Question]) -> list[Question]:
    """The questions that are no copy of any of `others`."""
    taken = set(keys_of(others))
    return [question for question in questions if question_key(question.text) not in taken]


def keys_of(questions: Iterable[Question]) -> list[int]:
    return [question_key(question.text) for question in questions]
