"""The one shape that every file is read into, and how it becomes rows."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, product

from msgspec import Struct

from qabot.data.files.columns import Chooser, Record, header_score
from qabot.data.files.source import check_cell, check_count
from qabot.data.rows import Layout, Row
from qabot.errors import QabotError

log = logging.getLogger(__name__)

Grid = list[list[str]]  # trimmed cells, with the empty rows left in so that rows keep their numbers

HEADER_WITHIN = 50  # rows that are not empty
UNNAMED = re.compile(r"(Unnamed: \d+)?")  # blank, or what pandas writes for blank


class Table(Struct):
    source: str  # the file, and the sheet if any, for messages
    columns: list[str]
    records: dict[int, Record]  # by row number

    def rows(self, layout: Layout, keep_unanswered: bool) -> list[Row]:
        """Turn the records into rows, which uses them up."""
        chooser = Chooser(self.source, self.columns, list(self.records.values()))
        question, answer = chooser.question_and_answer(layout)
        log.info("%s: questions from %r, answers from %r", self.source, question, answer)
        answers = {number: texts for number, record in self.records.items() if (texts := _pop(record, answer))}
        if keep_unanswered:
            answers = {
                n: answers.get(n, [""]) for n, record in self.records.items() if n in answers or question in record
            }
        if self.records and not answers:
            raise chooser.error(f"no row has an answer in {answer!r}", "another with --answer-column")
        warn(self.source, "dropped for having no answer", [number for number in self.records if number not in answers])
        label = next((column for column in chooser.labels() if self._is_binary(column, answers)), "")

        rows: list[Row] = []
        for number, texts in answers.items():
            record = self.records[number]
            questions = _pop(record, question) or [""]
            right = not label or _truth(record.pop(label, "1")) is True
            fields = as_fields(record)
            check_cell(max(map(len, [*questions, *texts, *fields.values()])), self.source, number)
            check_count(len(rows) + len(questions) * len(texts), self.source)
            rows += [Row(*pair, dict(fields), right) for pair in product(questions, texts)]
        return rows

    def _is_binary(self, column: str, numbers: Iterable[int]) -> bool:
        cells = {number: self.records[number][column] for number in numbers if column in self.records[number]}
        others = [number for number, cell in cells.items() if _truth(cell) is None]
        if len(others) <= len(cells) / 2:
            warn(self.source, f"with neither 0 nor 1 in {column!r}, so every row counts as right", others)
        return not others


def as_fields(record: Record) -> dict[str, str]:
    return {name: cell if isinstance(cell, str) else ", ".join(cell) for name, cell in record.items()}


def warn(source: object, what: str, rows: Sequence[object]) -> None:
    """Count and name the rows that something happened to."""
    if rows:
        noun = "row" if len(rows) == 1 else "rows"
        names = ", ".join(map(repr, rows[:20])) + (", ..." if len(rows) > 20 else "")
        log.warning("%s: %s %s %s (%s %s)", source, f"{len(rows):,}", noun, what, noun, names)


def find_header(grid: Grid, layout: Layout) -> int:
    """The index of the first row that looks most like a header."""
    filled = islice((index for index, cells in enumerate(grid) if any(cells)), HEADER_WITHIN)
    return max(filled, key=lambda index: header_score(grid[index], layout), default=0)


def from_grid(grid: Grid, source: str, layout: Layout) -> Table:
    top = find_header(grid, layout)
    header = grid[top]
    above = [number for number, cells in enumerate(grid[:top], 1) if sum(map(bool, cells)) > 1]
    warn(source, "skipped above the header", above)
    # Files that were joined repeat their header.
    body = {number: cells for number, cells in enumerate(grid[top + 1 :], top + 2) if any(cells) and cells != header}
    for number, cells in body.items():
        if any(cells[len(header) :]):
            raise QabotError(
                f"{source}, row {number}: {len(cells)} cells under a header of {len(header)}. "
                "Put double quotes around a cell that holds the separator, or name the extra column."
            )

    columns = _distinct([_column_name(place, header, body, source) for place in range(len(header))])
    records: dict[int, Record] = {}
    for number, cells in body.items():
        record: Record = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
        if record:
            records[number] = record
    return Table(source, list(filter(None, columns)), records)


def _column_name(place: int, header: list[str], body: dict[int, list[str]], source: str) -> str:
    """A column's name, made up if it has none, or "" for an unnamed column that is empty or only numbers the rows."""
    if not UNNAMED.fullmatch(header[place]):
        return header[place]
    filled = {number: cells[place] for number, cells in body.items() if place < len(cells) and cells[place]}
    leads = all(map(UNNAMED.fullmatch, header[:place]))
    if not filled or (leads and all(map(str.isdigit, filled.values()))):
        return ""
    warn(source, f"with text in column {place + 1}, which has no name", list(filled))
    return f"column {place + 1}"


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 or not name else f"{name} ({seen[name]})")
    return distinct


def _pop(record: Record, column: str) -> list[str]:
    """A cell's texts. In JSON, one record may have an "answer" and the next a list of "answers"."""
    cell = (record.pop(column, "") or record.pop(column + "s", "")) if column else ""
    return [cell] if cell and isinstance(cell, str) else list(cell)


def _truth(cell: str | list[str]) -> bool | None:
    """True for 1 and False for 0, however they are spelled."""
    try:
        return {1.0: True, 0.0: False}.get(float(str(cell).replace(",", ".")))
    except ValueError:
        return {"true": True, "false": False}.get(str(cell).lower())
