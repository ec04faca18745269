"""A run's FAQ, as a file that `train` and `index` read."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from qabot.data.dataset import Entry
from qabot.data.files.names import IDS, key
from qabot.data.rows import Layout
from qabot.errors import QabotError
from qabot.runs.folder import check_output
from qabot.runs.run import Run
from qabot.storage import atomic

SHEET_ROWS, SHEET_CELL = 1_048_575, 32_767  # the most that a worksheet holds, under its header and in a cell
_UNFIT_FOR_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

log = logging.getLogger(__name__)


def export_faq(run: Run, folder: Path) -> Path:
    """The entries with their corrections. A workbook, since a spreadsheet takes =1+1 or 007 in a CSV for no text."""
    records = _records(run.index.all_entries, run.record.plan.layout)
    cells = (cell for record in records for cell in record.values())
    fits = len(records) <= SHEET_ROWS and all(len(_escaped(cell)) <= SHEET_CELL for cell in cells)
    path = folder / ("faq.xlsx" if fits else "faq.jsonl")
    check_output(path, [])
    if path.exists():
        raise QabotError(f"{path} exists, and may hold edits: remove it, or choose another folder.")
    with atomic(path, private=True) as scratch:  # it holds customers' questions
        if fits:
            _write_workbook(scratch, records)
        else:
            log.info("The FAQ or one of its answers is too long for a worksheet, so it is written as JSON Lines.")
            scratch.write_bytes(msgspec.json.Encoder().encode_lines(records))
    if orphans := sum(answer is None for _, answer in run.corrections):
        log.warning("Orphaned corrections are left out: %d. The console lists them.", orphans)
    return path


def _records(entries: Sequence[Entry], layout: Layout) -> list[dict[str, str]]:
    """A record for each row. The columns keep any names that the run was given, so that the same options read it."""
    rows = [(entry, row) for entry in entries for row in entry.rows]
    fields = [*{name: None for _, row in rows for name in row.fields}]
    named = [name if name and not name.isdigit() else "" for name in (layout.answer_column, *layout.question_columns)]
    answer, question = named[0] or "answer", named[1] if len(named) == 2 and named[1] else "question"
    while question in fields or answer in fields:
        question, answer = (name + "_" * (name in fields) for name in (question, answer))
    own = (name for name in fields if key(name) in IDS and any(row.id == row.fields.get(name) for _, row in rows))
    id = next(own, None) or next(name for name in ("id", "answer_id", "faq_id", "qid") if name not in fields)
    return [{id: "", question: row.question, answer: e.answer, **row.fields} | {id: row.id or e.id} for e, row in rows]


def _write_workbook(path: Path, records: list[dict[str, str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def text(value: str) -> object:
        cell = WriteOnlyCell(sheet, _escaped(value))
        cell.data_type, cell.number_format = "s", "@"  # not a formula, now or once it is edited
        return cell

    book, columns = Workbook(write_only=True), [*{name: None for record in records for name in record}]
    sheet = book.create_sheet("FAQ")
    sheet.freeze_panes = "A2"
    for letter, width in zip("ABC", (18, 60, 90), strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.append([*map(text, columns)])
    for record in records:
        sheet.append([text(record[name]) if record.get(name) else None for name in columns])
    book.save(path)


def _escaped(text: str) -> str:
    return _UNFIT_FOR_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
