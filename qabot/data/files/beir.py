"""A BEIR folder: documents, queries, and judgements (qrels) that link the two."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

from qabot.data.files.objects import flatten, parse
from qabot.data.files.source import check_cell, check_count, decode, read_bytes, warn
from qabot.data.files.table import as_fields
from qabot.data.rows import Row
from qabot.errors import QabotError

QRELS = ["qrels/[!.]*.tsv", "qrels/[!.]*.jsonl", "qrels.tsv", "qrels.jsonl"]
SPLITS = {"train": "train", "dev": "valid", "valid": "valid", "validation": "valid", "test": "test"}


def is_beir(path: Path) -> bool:
    return (path / "corpus.jsonl").exists()


def read_beir(folder: Path, encoding: str | None) -> list[Row]:
    qrels = sorted(path for pattern in QRELS for path in folder.glob(pattern))
    if not qrels:
        raise QabotError(f"{folder}: a BEIR folder needs qrels/*.tsv or qrels.jsonl beside its corpus.jsonl.")
    corpus, queries = _by_id(folder / "corpus.jsonl", encoding), _by_id(folder / "queries.jsonl", encoding)

    rows, asked, judged = [], set(), set()
    for path in qrels:
        split = SPLITS.get(path.stem.lower()) if len(qrels) > 1 else None
        dropped = []
        for number, query, document, score in _judgements(path, encoding):
            if query in queries and document in corpus:
                answer, fields = corpus[document]
                rows.append(Row(queries[query][0], answer, dict(fields), score > 0, split, document, max(score, 1)))
                asked.add(query)
                judged.add(document)
            else:
                dropped.append(number)
        warn(path, "dropped for naming a missing query or document", dropped)
    warn(folder / "queries.jsonl", "dropped for having no answer", [name for name in queries if name not in asked])
    return rows + [Row("", text, fields, id=name) for name, (text, fields) in corpus.items() if name not in judged]


def _by_id(path: Path, encoding: str | None) -> dict[str, tuple[str, dict[str, str]]]:
    """The text and other fields of each document or query."""
    entries, dropped = {}, []
    for number, item in enumerate(parse(decode(read_bytes(path), encoding, path), path), 1):
        fields = as_fields(flatten(item)) if isinstance(item, dict) else {}
        name = fields.get("_id") or fields.get("id")
        if name is None or name in entries:
            raise QabotError(f'{path}, row {number}: expected an object with an "_id" of its own.')
        check_count(number, path)
        check_cell(max(map(len, fields.values())), path, number)
        if text := "\n".join(filter(None, [fields.pop("title", ""), fields.pop("text", "")])):
            entries[name] = text, fields
        else:
            dropped.append(number)
    warn(path, "dropped for having no text", dropped)
    return entries


def _judgements(path: Path, encoding: str | None) -> Iterator[tuple[int, str, str, int]]:
    """The row number, query id, document id and score of each judgement."""
    text = decode(read_bytes(path), encoding, path)
    items = parse(text, path) if path.suffix == ".jsonl" else csv.reader(text.split("\n"), delimiter="\t")
    number = 0
    try:
        for number, item in enumerate(items, 1):
            cells = [item["query-id"], item["corpus-id"], item["score"]] if isinstance(item, dict) else item
            if any(cells) and str(cells[-1]).strip().lower() != "score":
                query, document, score = cells
                yield number, str(query).strip(), str(document).strip(), math.ceil(float(score))
    except (KeyError, TypeError, ValueError, OverflowError, csv.Error) as error:
        raise QabotError(f"{path}, row {number}: expected a query-id, a corpus-id and a score.") from error
