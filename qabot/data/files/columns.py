"""Which columns hold the questions, answers, labels and ids."""

import re
from itertools import pairwise

from qabot.data.files import names
from qabot.data.files.header import QUESTION_MARKS
from qabot.data.files.names import key, words
from qabot.data.rows import Layout
from qabot.errors import QabotError

Record = dict[str, str | list[str]]  # a row's non-empty cells; grids have no lists

PROSE = re.compile(r"[^\W\d] \S+ \S|[?？。]$")  # three words or a sentence, unlike an id, a date or a link


class ColumnError(QabotError):
    """A table's question or answer column is missing, or there are several to choose from."""


class Chooser:
    """Hands out a table's columns, each at most once."""

    def __init__(self, source: str, columns: dict[int, str], sample: list[Record], doubt: str) -> None:
        self.source, self.columns, self.sample, self.doubt = source, columns, sample, doubt
        self.free = list(columns.values())

    def by_name(self, layout: Layout, ids_suffice: bool) -> tuple[list[str], str]:
        """The question columns, which a table of answers lacks, and the answer column, for which ids may stand."""
        questions, answer = self._given(layout)
        unsaid = layout.question_column is None
        answer = answer or self._usual(names.ANSWERS, "answer")
        if unsaid:
            questions = self._questions()
        guessed = not answer
        if guessed and self.named(names.ANSWERS):
            return self._yes_or_no(questions, layout)
        if not answer and (questions or self.named(names.TITLES)):
            answer = self._usual(names.BODIES, "answer")
        if not questions and unsaid:
            questions = list(filter(None, [self._usual(names.MESSAGES, "question")]))
        if not answer and questions:
            ids = [column for column in self.named(names.IDS) if ids_suffice and column not in self.named(["intent"])]
            if ids and not (self._is_serial(ids[0]) and self.named(names.CLASSES)):
                return questions, ""
            answer = self._usual(names.CLASSES, "answer") or self._lone(names.CLASSES)

        # A last resort is safe only if no column of text is left over, which may be the one that is meant.
        text_left = any(map(self._is_prose, self.free))
        if not answer or (guessed and text_left):
            if questions:
                raise self.error("found no answer column", "it with --answer-column")
            raise self.error("found no question and answer columns", "them with --question-column and --answer-column")
        if not questions and unsaid and text_left:
            raise self.error("found no question column", 'it with --question-column, or give "" if there is none')
        return questions, answer

    def by_content(self, layout: Layout, must_ask: bool) -> tuple[list[str], str]:
        """The same where there is no header: two columns are questions and answers, in that order unless they show it.

        With `must_ask`, the questions have to look like questions.
        """
        questions, answer = self._given(layout)
        left = [column for column in self.free if len(self._cells(column)) > len(self.sample) / 4]
        left = [column for column in left if not self._is_serial(column) or column != left[0]]
        if len(left) == 2 and self._asking(left[1]) > 0.5 > 5 * self._asking(left[0]):
            left.reverse()
        wanted = (layout.question_column is None) + (not answer)
        if wanted and (len(left) != wanted or (must_ask and self._asking(left[0]) < 0.5)):
            problem = "no row is a header, and the columns do not show which holds questions and which answers"
            fix = "Add a header, or give their positions with --question-column and --answer-column"
            raise ColumnError(f"{self.source}: {problem}. {fix}.")
        return left[:1] if layout.question_column is None else questions, answer or left[-1]

    def named(self, usual: list[str]) -> list[str]:
        """The free columns that have one of these names, the best first."""
        return [column for name in usual for column in self.free if key(column) == name]

    def error(self, problem: str, fix: str) -> ColumnError:
        columns = ", ".join(repr(column[:60]) for column in list(self.columns.values())[:100])
        return ColumnError(f"{self.source}: {problem}. The columns are {columns}. Name {fix}. {self.doubt}".strip())

    def _given(self, layout: Layout) -> tuple[list[str], str]:
        questions = [self._find(name, "question") for name in dict.fromkeys(layout.question_columns)]
        return questions, self._find(layout.answer_column, "answer") if layout.answer_column else ""

    def _find(self, name: str, role: str) -> str:
        matches = [name] if name in self.free else self.named([key(name)])
        matches = matches or [column for at, column in self.columns.items() if str(at) == name and column in self.free]
        if not matches:
            raise self.error(f"found no {role} column {name!r}", f"one with --{role}-column")
        return self._take(matches, role)

    def _questions(self) -> list[str]:
        """The question column and those that reword it. "Question 2" does not if there is an "Answer 2" for it."""
        self.free = [c for c in self.free if _stem(c) not in names.QUESTIONS or not self._numbers_the_rows(c)]
        answered = {_number(column) for column in self.free if _stem(column) in names.ANSWERS}
        stems = {column: _stem(column) for column in self.free if _number(column) not in answered - {""}}
        usual = [name for name in names.QUESTIONS if self.named([name])]
        numbered = {stem for column, stem in stems.items() if stem in names.QUESTIONS and self._is_prose(column)}
        first = next(iter(usual or sorted(numbered, key=names.QUESTIONS.index)), None)
        questions = [column for column, stem in stems.items() if stem == first]
        self.free = [column for column in self.free if column not in questions]
        questions = questions or list(filter(None, [self._usual(names.QUESTIONS, "question")]))
        further = [column for column in self.free if questions and _rewords(column, questions[0])]
        self.free = [column for column in self.free if column not in further]
        return questions + further

    def _usual(self, usual: list[str], role: str) -> str:
        """The column with the best of these names, or else a column of text with one in it, like "Answer (HTML)"."""
        exact = [column for column in self.named(usual) if not self._is_yes_or_no(column)]
        if not exact or not self._is_prose(exact[0]):
            better = usual[: usual.index(key(exact[0]))] if exact else usual
            for name in (name for name in better if len(name) > 1):
                if matches := [column for column in self.free if name in words(column) and self._is_prose(column)]:
                    return self._take(matches, role)
        return self._take([column for column in exact if key(column) == key(exact[0])], role) if exact else ""

    def _yes_or_no(self, questions: list[str], layout: Layout) -> tuple[list[str], str]:
        """A column that says only yes and no is the answer where nothing else could be."""
        answer = self._lone(names.ANSWERS)
        if not questions and layout.question_column is None:
            questions = list(filter(None, [self._usual(names.MESSAGES, "question")]))
        if any(map(self._is_prose, self.free)):
            raise self.error(f"{answer!r} holds only yes or no", "the answers with --answer-column")
        return questions, answer

    def _lone(self, usual: list[str]) -> str:
        return self._take(self.named(usual)[:1], "answer") if self.named(usual) else ""

    def _take(self, matches: list[str], role: str) -> str:
        if len(matches) > 1:
            options = " or ".join(map(repr, matches))
            raise self.error(f"the {role} column could be {options}", f"it with --{role}-column")
        self.free.remove(matches[0])
        return matches[0]

    def _cells(self, column: str) -> list[str]:
        return [str(record[column]) for record in self.sample if column in record]

    def _is_prose(self, column: str) -> bool:
        return any(PROSE.search(cell[:1000]) for cell in self._cells(column))

    def _is_yes_or_no(self, column: str) -> bool:
        cells = self._cells(column)
        return bool(cells) and all(len(cell) < 8 and key(cell) in names.YES_OR_NO for cell in cells)

    def _is_serial(self, column: str) -> bool:
        numbers = [int(match[1]) for cell in self._cells(column) if (match := re.fullmatch(r"(\d{1,9})[.)]?", cell))]
        return len(numbers) == len(self.sample) and all(b == a + 1 for a, b in pairwise(numbers))

    def _numbers_the_rows(self, column: str) -> bool:
        return self._is_serial(column) and any(self._is_prose(other) for other in self.free)

    def _asking(self, column: str) -> float:
        """The share of the rows that have a question mark at the end of this column."""
        return sum(cell.endswith(QUESTION_MARKS) for cell in self._cells(column)) / len(self.sample)


def _stem(column: str) -> str:
    return key(column).rstrip("0123456789")


def _number(column: str) -> str:
    return match[1] if (match := re.search(r"(\d+)\)?$", column)) else ""


def _rewords(column: str, question: str) -> bool:
    """Whether a name is like "Alternate question 2", "Question variant" or "Paraphrases"."""
    stem, nouns = _stem(column), {_stem(question), *names.QUESTIONS} - {"q"}
    bare = {stem.removeprefix(word) for word in names.ALTERNATES} | {stem.removesuffix(word) for word in names.VARIANTS}
    return stem in names.PARAPHRASES or not nouns.isdisjoint(bare - {stem})
