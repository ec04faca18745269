"""Records in JSON, JSON Lines or YAML."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qabot.data.files.columns import Record
from qabot.data.files.header import QUESTION_MARKS
from qabot.data.files.names import ANSWERS, QUESTIONS, key
from qabot.data.files.source import check_count, plain_breaks, unsupported
from qabot.data.files.table import Table, with_variants
from qabot.data.rows import Layout
from qabot.errors import QabotError

DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)  # 1.50 stays "1.50"
INTENT = ("tag", "intent", "patterns")  # keys that make a record an intent
VALUE = re.compile(r"\S")


def read_objects(values: list[Any], path: Path, layout: Layout) -> Table:
    if len(values) == 1 and isinstance(values[0], dict) and _maps_questions(values[0]):
        values = [{"question": question, "answer": answer} for question, answer in values[0].items()]
    objects = _find(values, {*QUESTIONS, *ANSWERS, "text", *map(key, layout.columns)})
    check_count(len(objects), path)
    records = {number: _one_response(record) for number, item in enumerate(objects, 1) if (record := flatten(item))}
    by_column = len(objects) == 1 and all(isinstance(value, list | dict) for value in objects[0].values())
    if not objects or by_column:
        raise unsupported(path, 'expected a list of objects, such as [{"question": "...", "answer": "..."}]')
    return Table.of(path, records)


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
        elif cell := list(filter(None, map(as_text, value))) if isinstance(value, list) else as_text(value):
            record[prefix + as_text(name)] = cell
    return record


def _maps_questions(item: dict[str, Any]) -> bool:
    asking = sum(as_text(name).endswith(QUESTION_MARKS) for name in item)
    return 2 * asking > len(item) and all(isinstance(value, str) for value in item.values())


def _one_response(record: Record) -> Record:
    """An intent's responses, as in intents.json, are wordings of one answer."""
    keys = {key(name): name for name in record}
    name = keys.get("responses") or keys.get("response")
    if name and isinstance(responses := record[name], list) and not keys.keys().isdisjoint(INTENT):
        record[name], variants = with_variants(responses).values()
        record.setdefault("variants", variants)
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


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("text", value)
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    return plain_breaks(value).strip().encode(errors="replace").decode()  # JSON can spell half a surrogate pair
