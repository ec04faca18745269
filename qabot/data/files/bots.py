"""JSON and YAML, which may hold plain records or another bot's data."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from qabot.data.files import rasa
from qabot.data.files.columns import Record
from qabot.data.files.faqpage import faq_records
from qabot.data.files.names import ANSWERS, key
from qabot.data.files.objects import as_text, parse, read_objects
from qabot.data.files.qnamaker import from_export
from qabot.data.files.source import decode, read_bytes, unsupported
from qabot.data.files.table import Table
from qabot.data.rows import Layout
from qabot.errors import QabotError

NOT_TRAINING_DATA = {"tests", "models", "results", "train_test_split", "venv", "site-packages", "node_modules"}
SECTION = re.compile(r"^[\"']?(nlu|responses|rules|stories|conversations)[\"']?\s*:", re.MULTILINE)


def read_json(text: str, path: Path, layout: Layout) -> Table:
    with _readable(path):
        values = list(parse(text, path))
        named = layout.question_columns and layout.answer_column
        if not named and "@type" in text and (records := faq_records(values)):
            return Table.of(path, dict(enumerate(records, 1)), "question")
        if _is_chatterbot(values[0]):
            return _read_chatterbot(values, path)
        return from_export(read_objects(values, path, layout))


def read_yaml(text: str, path: Path, layout: Layout) -> Table:
    with _readable(path):
        documents = _parse_yaml(text, path)
        if any(map(_is_chatterbot, documents)):
            return _read_chatterbot(documents, path)
        if any(map(rasa.is_rasa, documents)):
            return rasa.read_rasa(_with_project(documents, path, layout), path)
        table = read_objects(documents, path, layout)
    if not layout.answer_column and not any(key(column) in ANSWERS for column in table.columns.values()):
        raise unsupported(path, "it is YAML with no answers")
    return table


def read_folder(folder: Path, layout: Layout) -> list[Table]:
    """A Rasa project, or else a ChatterBot corpus."""
    with _readable(folder):
        files = _bot_files(folder, layout)
        documents = [document for documents in files.values() for document in documents if rasa.is_rasa(document)]
        if any("nlu" in document for document in documents):
            return [rasa.read_rasa(documents, folder)]
        if tables := [_read_chatterbot(each, path) for path, each in files.items() if any(map(_is_chatterbot, each))]:
            return tables
    raise unsupported(folder, "it is a folder with no Rasa, ChatterBot or BEIR data (name a file in it)")


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise QabotError(f"{path} is nested too deeply.") from error
    except OSError as error:
        raise QabotError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _parse_yaml(text: str, path: Path) -> list[Any]:
    import yaml

    try:  # the base loader keeps every value as text: "no" and "007" too
        return list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise QabotError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error


def _bot_files(folder: Path, layout: Layout, deep: bool = True) -> dict[Path, list[Any]]:
    """The YAML documents that hold training data, unlike a project's tests, settings and tools."""
    files: dict[Path, list[Any]] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in NOT_TRAINING_DATA:
            continue
        if path.is_dir():
            files |= _bot_files(path, layout) if deep or path.name in {"data", "domain"} else {}
        elif path.suffix.lower() in {".yml", ".yaml"} and (data := read_bytes(path)).strip():
            text = decode(data, layout.encoding, path)
            files[path] = _parse_yaml(text, path) if SECTION.search(text) else []
    return files


def _with_project(documents: list[Any], path: Path, layout: Layout) -> list[Any]:
    """A Rasa file's documents, and from its project whichever of the intents, responses and dialogues it lacks."""
    own = [document for document in documents if rasa.is_rasa(document)]
    has_intents = any("nlu" in document for document in own)
    if has_intents and any("responses" in document for document in own):
        return own
    path = path.absolute()
    above = (folder.parent for folder in path.parents[:3] if folder.name in {"data", "domain"})
    project = next((folder for folder in above if any(folder.glob("domain*"))), path.parent)
    files = _bot_files(project, layout, deep=False)
    others = [document for other in files if other != path for document in files[other] if rasa.is_rasa(document)]
    return own + [document | ({"nlu": []} if has_intents else {}) for document in others]


def _is_chatterbot(document: Any) -> bool:
    conversations = document.get("conversations") if isinstance(document, dict) else None
    return isinstance(conversations, list) and any(isinstance(each, list) for each in conversations)


def _read_chatterbot(documents: list[Any], path: Path) -> Table:
    """Each statement of a conversation answers the one before, which is how ChatterBot learns them."""
    records: list[Record] = []
    for document in filter(_is_chatterbot, documents):
        categories = document.get("categories") or []
        category = ", ".join(map(as_text, categories if isinstance(categories, list) else [categories]))
        for conversation in document["conversations"]:
            said = list(map(_statement, conversation if isinstance(conversation, list) else [conversation]))
            turns = pairwise(said if len(said) > 1 else [*said, ""])
            records += [{"question": question, "answer": answer, "category": category} for question, answer in turns]
    table = Table.of(path, dict(enumerate(records, 1)), "pair")
    table.name = path.name
    return table


def _statement(value: Any) -> str:
    """To YAML, an unquoted "Note: we are closed" is a mapping."""
    if isinstance(value, dict):
        return " ".join(f"{name}: {_statement(rest)}".strip() for name, rest in value.items())
    return as_text(value)
