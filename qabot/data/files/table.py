"""The one shape that every file is read into, and how it becomes rows."""

import logging
from collections.abc import Iterable, Mapping
from itertools import chain, islice, product

from msgspec import Struct

from qabot.data.files import names
from qabot.data.files.columns import Chooser, Record
from qabot.data.files.ids import take_ids
from qabot.data.files.source import MAX_CELL, check_cell, check_count, warn
from qabot.data.rows import Layout, Row

log = logging.getLogger(__name__)

SAMPLE = 1000  # records that show what a column holds


class Table(Struct):
    source: str  # the file, and the sheet if any, for messages
    columns: dict[int, str]  # by position, from 1
    records: dict[int | str, Record]  # by number, or by name where the format has no rows
    unit: str = "row"  # what the keys of `records` are
    name: str = ""  # tells the table from the others of its workbook or folder
    lists: bool = False  # whether a cell may be a list
    headed: bool = True  # False if the columns' names are made up
    doubt: str = ""  # what to add to a message about the columns, if the header may be data
    links: dict[tuple[int, str], str] = {}  # hyperlinks' addresses, by row and column

    @classmethod
    def of(cls, origin: object, records: Mapping[int, Record] | Mapping[str, Record], unit: str = "row") -> "Table":
        """A table with every column that the records have."""
        columns = dict.fromkeys(column for record in records.values() for column in record)
        filled = {at: {name: cell for name, cell in record.items() if cell} for at, record in records.items()}
        return cls(str(origin), dict(enumerate(columns, 1)), filled, unit, lists=True)

    def read(self, layout: Layout, keep_unanswered: bool, must_ask: bool) -> "Part":
        """Turn the records into rows, which uses them up. `must_ask` is for a table with no header, beside others."""
        chooser = Chooser(self.source, self.columns, list(islice(self.records.values(), SAMPLE)), self.doubt)
        questions, answer = (
            chooser.by_name(layout, keep_unanswered) if self.headed else chooser.by_content(layout, must_ask)
        )
        if self.doubt and not questions and layout.question_column is None:
            raise chooser.error("found no question column", 'it with --question-column, or give "" if there is none')
        if self.doubt and not layout.columns:
            log.warning("%s: the columns' names are unusual. %s", self.source, self.doubt)
        log.info("%s: questions from %s, answers from %r", self.source, ", ".join(map(repr, questions or [""])), answer)
        self._show_links(questions)
        part = self._pair(questions, answer, keep_unanswered)
        if self.records and not part.rows:
            raise chooser.error(f"no row has an answer in {answer!r}", "another with --answer-column")
        part.check_cells()
        for column in chooser.named(names.LABELS):
            if part.take_labels(column):
                break
        if names.key(answer) in names.IDS:  # an intent is its own id
            for row in part.rows:
                row.id = row.answer
        take_ids([row for row in part.rows if row.answer or not answer])
        return part

    def warn(self, what: str, rows: Iterable[object]) -> None:
        warn(self.source, what, list(dict.fromkeys(rows)), self.unit)

    def _pair(self, question_columns: list[str], answer_column: str, keep_unanswered: bool) -> "Part":
        rows: list[Row] = []
        numbers, dropped = [], []
        plain = len(question_columns) == 1 and not self.lists
        for number, record in self.records.items():
            if plain and answer_column in record:  # the usual row, which a large file has no time to spare on
                rows.append(Row(record.pop(question_columns[0], ""), record.pop(answer_column), record))  # type: ignore[arg-type]
                numbers.append(number)
                continue
            questions = [question for column in question_columns for question in _pop(record, column)]
            answers = _pop(record, answer_column) or ([""] if keep_unanswered and questions else [])
            if not answers:
                dropped.append(number)
            check_count(len(rows) + len(questions) * len(answers), self.source)
            rows += [Row(*pair, as_fields(record)) for pair in product(questions or [""], answers)]
            numbers += [number] * (len(rows) - len(numbers))
        if rows:
            self.warn("dropped for having no answer", dropped)
        return Part(self, rows, numbers)

    def _show_links(self, questions: list[str]) -> None:
        """Write each link's address after its text. A question's would be matched, so that one becomes a field."""
        for (number, column), address in self.links.items():
            record = self.records.get(number, {})
            if column in questions:
                record[f"{column} link"] = address
            elif column in record:
                record[column] = with_address(str(record[column]), address)


class Part(Struct):
    """A table's rows, and the key of the record that each came from."""

    table: Table
    rows: list[Row]
    numbers: list[int | str]

    def check_cells(self) -> None:
        fields = chain.from_iterable(row.fields.values() for row in self.rows if row.fields)
        cells = chain([row.question for row in self.rows], [row.answer for row in self.rows], fields)
        if max(map(len, cells), default=0) > MAX_CELL:
            for number, row in zip(self.numbers, self.rows, strict=True):
                check_cell(max(map(len, (row.question, row.answer, *row.fields.values()))), self.table.source, number)

    def take_labels(self, column: str) -> bool:
        """Mark the rows as right or wrong, if this field holds only 1 and 0."""
        cells = {n: row.fields[column] for n, row in zip(self.numbers, self.rows, strict=True) if column in row.fields}
        others = [number for number, cell in cells.items() if truth(cell) is None]
        if len(others) <= len(cells) / 2:
            self.table.warn(f"with neither 0 nor 1 in {column!r}, so every row counts as right", others)
        if not others:
            for row in self.rows:
                row.right = truth(row.fields.pop(column, "1")) is True
        return not others


def as_fields(record: Record) -> dict[str, str]:
    return {name: cell if isinstance(cell, str) else ", ".join(cell) for name, cell in record.items()}


def with_variants(responses: list[str]) -> Record:
    """The cells for an answer that a bot words in several ways: the first wording, and the others as a field."""
    return {"answer": responses[:1], "variants": "\n".join(responses[1:])}


def with_address(text: str, address: str) -> str:
    """A hyperlink as plain text."""
    bare = address.removeprefix("mailto:").split("://")[-1].rstrip("/")
    return text if bare in text else f"{text} ({address})"


def truth(cell: object) -> bool | None:
    """True for 1 and False for 0, however they are spelled."""
    try:
        return {1.0: True, 0.0: False}.get(float(str(cell).replace(",", ".")))
    except ValueError:
        return {"true": True, "false": False}.get(str(cell).lower())


def _pop(record: Record, column: str) -> list[str]:
    """A cell's texts. In JSON, one record may have an "answer" and the next a list of "answers"."""
    cell = (record.pop(column, "") or record.pop(column + "s", "")) if column else ""
    return [cell] if cell and isinstance(cell, str) else list(cell)
