"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qabot.data.files.columns import Record, named_by
from qabot.data.files.names import ANSWERS, QUESTIONS, key
from qabot.data.files.source import check_count, plain_breaks
from qabot.data.files.table import Table
from qabot.data.rows import Layout
from qabot.errors import QabotError

DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)  # 1.50 stays "1.50"
VALUE = re.compile(r"\S")


def read_objects(text: str, path: Path, layout: Layout) -> Table:
    try:
        objects = _find(list(parse(text, path)), {*QUESTIONS, *ANSWERS, "text", *named_by(layout)})
        check_count(len(objects), path)
        records = {number: record for number, item in enumerate(objects, 1) if (record := flatten(item))}
    except RecursionError as error:
        raise QabotError(f"{path} is nested too deeply.") from error
    by_column = len(objects) == 1 and all(isinstance(value, list | dict) for value in objects[0].values())
    if not objects or by_column:
        raise QabotError(f'{path}: expected a list of objects, such as [{{"question": "...", "answer": "..."}}].')
    columns = {column: None for record in records.values() for column in record}
    return Table(str(path), list(columns), records)


def parse(text: str, path: Path) -> Iterator[Any]:
    """Each JSON value in a text: the only one, or one a line."""
    end = 0
    while start := VALUE.search(text, end):
        try:
            value, end = DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise QabotError(f"{path} is not valid JSON: {error}.") from error
        yield value


def flatten(item: dict[str, Any], prefix: str = "") -> Record:
    """An object's non-empty values as text, with nested ones under names such as "meta.author"."""
    record: Record = {}
    for name, value in item.items():
        if isinstance(value, dict):
            record |= flatten(value, f"{prefix}{name}.")
        elif cell := list(filter(None, map(_text, value))) if isinstance(value, list) else _text(value):
            record[prefix + _text(name)] = cell
    return record


def _find(value: Any, names: set[str]) -> list[dict[str, Any]]:
    """The records in a value, however they are wrapped or grouped."""
    if isinstance(value, dict):
        if any(key(name) in names and not _has_objects(inner) for name, inner in value.items()):
            return [value]
        return [record for inner in value.values() for record in _find(inner, names)]
    if _has_objects(value):
        items = (item if isinstance(item, dict) else {"value": item} for item in value)
        return [record for item in items for record in _find(item, names) or [item]]
    return [record for inner in value for record in _find(inner, names)] if isinstance(value, list) else []


def _has_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("text", value)
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    return plain_breaks(value).strip().encode(errors="replace").decode()  # JSON can spell half a surrogate pair
