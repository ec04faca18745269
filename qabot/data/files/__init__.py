"""Users' own files: CSV, TSV, workbooks, JSON, JSON Lines and BEIR folders."""

import logging
from pathlib import Path

from qabot.data.files.beir import read_beir
from qabot.data.files.columns import ColumnError
from qabot.data.files.delimited import read_delimited
from qabot.data.files.objects import read_objects
from qabot.data.files.source import check_count, decode, read_bytes
from qabot.data.files.table import Table
from qabot.data.files.workbook import SIGNATURES, read_sheets
from qabot.data.rows import Layout, Row
from qabot.errors import QabotError

log = logging.getLogger(__name__)


def read_rows(path: Path, layout: Layout = Layout(), keep_unanswered: bool = False) -> list[Row]:  # noqa: B008
    """The answers in a file or a BEIR folder, with their questions, in the order written."""
    if path.is_dir():
        rows = read_beir(path, layout.encoding)
    else:
        rows = _gather(_read_tables(path, layout), layout, keep_unanswered)
    if not rows:
        raise QabotError(f"{path} holds no answers.")
    check_count(len(rows), path)
    return rows


def read_questions(path: Path, encoding: str | None = None) -> list[str]:
    """The lines of a text file that are not blank."""
    lines = decode(read_bytes(path), encoding, path).split("\n")
    questions = [question for line in lines if (question := line.strip())]
    check_count(len(questions), path)
    return questions


def _read_tables(path: Path, layout: Layout) -> list[Table]:
    data = read_bytes(path)
    if data.startswith(SIGNATURES):
        return read_sheets(data, path, layout)
    text = decode(data, layout.encoding, path)
    if path.suffix.lower() in {".json", ".jsonl", ".ndjson"} or text.lstrip().startswith(("{", "[{", "[\n")):
        return [read_objects(text, path, layout)]
    return [read_delimited(text, path, layout)]


def _gather(tables: list[Table], layout: Layout, keep_unanswered: bool) -> list[Row]:
    """The rows of every table. A workbook may also have sheets of other things, such as notes."""
    rows, errors = [], []
    for table in tables:
        try:
            rows += table.rows(layout, keep_unanswered)
        except ColumnError as error:
            errors.append(str(error))
    if errors and not rows:
        raise QabotError("\n".join(errors))
    for message in errors:
        log.warning("Skipped %s", message)
    return rows
