"""Users' own files. Each format's reader gives tables, and every table becomes rows in the same way."""

import logging
from pathlib import Path

from qabot.data.files.beir import is_beir, read_beir
from qabot.data.files.columns import ColumnError
from qabot.data.files.conflicts import separate_ids, warn_of_rival_answers
from qabot.data.files.formats import read_tables
from qabot.data.files.source import check_count, decode_lines, read_bytes
from qabot.data.files.table import Part, Table
from qabot.data.rows import Layout, Row
from qabot.errors import QabotError

log = logging.getLogger(__name__)

UNSAID = Layout()


def read_rows(path: Path, layout: Layout = UNSAID, keep_unanswered: bool = False) -> list[Row]:
    """The answers in a file or a folder, with their questions, in the order written.

    `keep_unanswered` is for test files. A question with a blank answer is kept, and ids may stand in for the answers.
    """
    if is_beir(path):
        rows = read_beir(path, layout.encoding)
    else:
        parts = _gather(read_tables(path, layout), layout, keep_unanswered)
        separate_ids(parts)
        if not keep_unanswered:  # a test file has a row for each right answer
            warn_of_rival_answers(path, parts)
        rows = [row for part in parts for row in part.rows]
    if not rows:
        raise QabotError(f"{path} holds no answers.")
    check_count(len(rows), path)
    return rows


def read_questions(path: Path, encoding: str | None = None) -> list[str]:
    """The lines of a text file that are not blank."""
    lines = decode_lines(read_bytes(path), encoding, path)
    questions = [question for line in lines if (question := line.strip())]
    check_count(len(questions), path)
    return questions


def _gather(tables: list[Table], layout: Layout, keep_unanswered: bool) -> list[Part]:
    """The rows of every table. A workbook may also have sheets of other things, such as notes."""
    parts: list[Part] = []
    errors = []
    any_header = any(table.headed and not table.doubt for table in tables)
    for table in tables:
        try:
            parts.append(table.read(layout, keep_unanswered, must_ask=any_header))
        except ColumnError as error:
            errors.append(str(error))
    if errors and not any(part.rows for part in parts):
        raise QabotError("\n".join(errors))
    for message in errors:
        log.warning("Skipped %s", message)
    return parts
