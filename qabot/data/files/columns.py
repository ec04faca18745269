"""Which row is the header, and which columns hold the questions, answers and labels."""

import re

from qabot.data.files.names import ANSWERS, BODIES, CLASSES, LABELS, MESSAGES, QUESTIONS, TITLES, key, words
from qabot.data.rows import Layout
from qabot.errors import QabotError

Record = dict[str, str | list[str]]  # a row's non-empty cells; only JSON has lists

KNOWN = {*QUESTIONS, *ANSWERS, *MESSAGES, *BODIES, *CLASSES}
PROSE = re.compile(r"[^\W\d] \S+ \S|[?？。]$")  # three words or a sentence, unlike an id, a date or a link


class ColumnError(QabotError):
    """A table's question or answer column is missing, or there are several to choose from."""


def named_by(layout: Layout) -> set[str]:
    return {key(name) for name in (*layout.question_columns, layout.answer_column) if name}


def header_score(cells: list[str], layout: Layout) -> int:
    """How much a row looks like a header rather than a title, from 0 to 4."""
    known = KNOWN | named_by(layout)
    names = [cell for cell in cells if 0 < len(cell) < 200]
    if sum(key(name) in known for name in names) > 1:
        return 4
    if sum(key(name) in known or (len(words(name)) < 4 and not known.isdisjoint(words(name))) for name in names) > 1:
        return 3
    answers = {*ANSWERS, *named_by(layout)} - {"a"}
    return (sum(map(bool, cells)) > 1) + any(key(name) in answers for name in names)


class Chooser:
    """Hands out a table's columns, each at most once."""

    def __init__(self, source: str, columns: list[str], records: list[Record]) -> None:
        self.source, self.columns, self.records = source, columns, records
        self.free = list(columns)

    def question_and_answer(self, layout: Layout) -> tuple[str, str]:
        """The two columns' names. The first is empty where the table has only answers."""
        question = self._named(next(iter(layout.question_columns), ""), "question")
        answer = self._named(layout.answer_column, "answer") or self._usual(ANSWERS, "answer")
        if layout.question_column is None:
            question = self._usual(QUESTIONS, "question")
        guessed = not answer
        if not answer and (question or any(key(column) in TITLES for column in self.free)):
            answer = self._usual(BODIES, "answer")
        if not question and layout.question_column is None:
            question = self._usual(MESSAGES, "question")
        if not answer and question:
            answer = self._usual(CLASSES, "answer")

        # A last resort is safe only if no column of text is left over, which may be the one that is meant.
        text_left = any(map(self._is_prose, self.free))
        if not answer or (guessed and text_left):
            flags = "it with --answer-column" if question else "them with --question-column and --answer-column"
            raise self.error("found no answer column" if question else "found no question and answer columns", flags)
        if not question and layout.question_column is None and text_left:
            raise self.error("found no question column", 'it with --question-column, or give "" if there is none')
        return question, answer

    def labels(self) -> list[str]:
        """The columns whose names say that they may mark rows as right or wrong."""
        return [column for name in LABELS for column in self.free if key(column) == name]

    def _named(self, name: str | None, role: str) -> str:
        if not name:
            return ""
        matches = [name] if name in self.free else [column for column in self.free if key(column) == key(name)]
        if not matches:
            raise self.error(f"found no {role} column {name!r}", f"one with --{role}-column")
        return self._take(matches, role)

    def _usual(self, names: list[str], role: str) -> str:
        """The column with the best of these names, or else a column of text with one in it, like "Answer (HTML)"."""
        keys = {column: key(column) for column in self.free}
        for name in names:
            if matches := [column for column in keys if keys[column] == name]:
                return self._take(matches, role)
        for name in (name for name in names if len(name) > 1):
            if matches := [column for column in keys if name in words(column) and self._is_prose(column)]:
                return self._take(matches, role)
        return ""

    def _take(self, matches: list[str], role: str) -> str:
        if len(matches) > 1:
            options = " or ".join(map(repr, matches))
            raise self.error(f"the {role} column could be {options}", f"it with --{role}-column")
        self.free.remove(matches[0])
        return matches[0]

    def _is_prose(self, column: str) -> bool:
        return any(PROSE.search(str(record.get(column, ""))[:1000]) for record in self.records[:1000])

    def error(self, problem: str, fix: str) -> ColumnError:
        columns = ", ".join(repr(column[:60]) for column in self.columns[:100])
        return ColumnError(f"{self.source}: {problem}. The columns are {columns}. Name {fix}.")
