"""QnA Maker and Azure's custom question answering: exported tables, and .qna files."""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from qabot.data.files.columns import Record
from qabot.data.files.names import key
from qabot.data.files.source import unsupported, warn
from qabot.data.files.table import Table, truth
from qabot.errors import QabotError

FOLLOW_UPS = "left out, as context-only answers that follow a prompt"
ESCAPE = re.compile(r"\\\\|(\\r)?\\n")
STATEMENT = re.compile(
    r"""^[^\S\n]*(?:
        ```(?:[\w-]*[^\S\n]*\n)?(?P<answer>(?s:.*?))(?<!\\)```[^\S\n]*$
        | (?P<unclosed>```)
        | \#+[^\S\n]*\?(?P<question>.*)
        | <a\s+id\s*=\s*["'](?P<id>[^"']*)
        | >\s*!\#\s*@qna\.pair\.source\s*=(?P<source>.*)
        | \*{2,}(?P<section>(?i:filters|prompts))\b
        | (?P<other>[$\#])
        | [-*+](?P<item>.*)
        | (?P<reference>\[.*\]\(.*\))
    )""",
    re.MULTILINE | re.VERBOSE,
)


def from_export(table: Table) -> Table:
    """An export as its portal shows it. Any other table stays as it is."""
    columns = {key(column.split(".")[-1]): column for column in table.columns.values()}
    early = list(columns) == ["question", "answer", "source", "metadata"]
    if "answer" not in columns or not (early or "iscontextonly" in columns or "qnaid" in columns):
        return table
    answer, metadata, follows = (columns.get(name, "") for name in ("answer", "metadata", "iscontextonly"))
    follow_ups = [number for number, record in table.records.items() if truth(record.get(follows))]
    table.warn(FOLLOW_UPS, follow_ups)
    for number in follow_ups:
        del table.records[number]
    for record in table.records.values():
        if isinstance(text := record.get(answer), str):
            record[answer] = ESCAPE.sub(lambda match: match[0] if match[0] == "\\\\" else "\n", text).strip()
        if pairs := _metadata(record.get(metadata, "")):
            del record[metadata]
            record |= {f"{metadata}.{name}" if name in table.columns.values() else name: cell for name, cell in pairs}
    return table


def _metadata(cell: str | list[str]) -> list[tuple[str, str]]:
    """The pairs in "name:value|name:value", or in JSON's list of names and values. None if the cell is neither."""
    try:
        if isinstance(cell, str) and not cell.startswith("["):
            pairs = [pair.split(":", 1) for pair in cell.split("|") if pair.strip()]
        else:
            items = json.loads(cell) if isinstance(cell, str) else map(json.loads, cell)
            pairs = [[str(item["name"]), str(item["value"])] for item in items]
        return [(name.strip(), value.strip()) for name, value in pairs]
    except (ValueError, KeyError, TypeError):
        return []


def read_qna(text: str, path: Path) -> Table:
    records: dict[int, Record] = {}
    record: Record = {}
    ahead: Record = {}  # an id and a source stand before their question
    questions: list[str] = []
    section, follow_ups, references = "other", set(), []
    for line, kind, value in _statements(text):
        if kind == "question":
            questions, section = [value], kind
            record = records[line] = {"question": questions, "answer": "", **ahead}
            ahead = {}
        elif kind in {"id", "source"}:
            ahead[kind] = value
        elif kind == "answer" and not record.get("answer"):
            record["answer"], section = value.replace("\\`", "`"), kind
        elif kind in {"answer", "unclosed"}:
            raise QabotError(f"{path}, line {line}: expected one answer for each question, between two lines of ```.")
        elif kind in {"section", "other"}:
            section = value.lower()
        elif kind == "reference" or (section == "question" and re.fullmatch(r"\[.*\]\(.*\.(lu|qna).*\)", value)):
            references.append(line)
        elif section == "question" and value:
            questions.append(value)
        elif section == "filters" and "=" in value:
            name, cell = map(str.strip, value.split("=", 1))
            record[f"filter.{name}" if name in record else name] = cell
        elif section == "prompts" and (prompt := re.search(r"\(#(.*)\)\s*`context-only`", value)):
            follow_ups.add(key(prompt[1]))
    warn(path, "with a reference to another file, which is not read", references, "line")
    if not records:
        raise unsupported(path, 'it has no line such as "# ? When do you open?"')
    left_out = [line for line, record in records.items() if follow_ups & _names(record)]
    warn(path, FOLLOW_UPS, left_out, "line")
    return Table.of(path, {line: record for line, record in records.items() if line not in left_out}, "line")


def _statements(text: str) -> Iterator[tuple[int, str, str]]:
    """The line, kind and text of everything in a .qna file but its comments."""
    line, end = 1, 0
    for match in STATEMENT.finditer(text):
        line, end = line + text.count("\n", end, match.start()), match.start()
        kind = str(match.lastgroup)
        yield line, kind, textwrap.dedent(match[kind]).strip()


def _names(record: Record) -> set[str]:
    """What a prompt may call a pair: its id, or one of its questions."""
    return {key(name) for name in [str(record.get("id", "")), *record["question"]]} - {""}
