"""The index's vectors as NumPy arrays, with a line of JSON for each row."""

from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np

from qabot.errors import QabotError
from qabot.runs.folder import check_output
from qabot.runs.run import Run
from qabot.storage import atomic


def export_vectors(run: Run, folder: Path) -> Path:
    """The answers, and the stored questions with their answers' ids. "[no answer]" and its questions are left out."""
    index, served = run.index, ~run.index.refusals
    entries = [entry for entry, kept in zip(index.all_entries, served, strict=True) if kept]
    answers = [{"id": entry.id, "text": entry.answer, "fields": entry.rows[0].fields} for entry in entries]
    questions = [{"id": e.id, "text": row.question, "fields": row.fields} for e in entries for row in e.questions]
    with run.checked_on_failure():
        parts = {
            "answers": (answers, index.passages.vectors(index.passages.offsets[:-1][served])),
            "questions": (questions, index.questions.vectors(served[index.questions.answers].nonzero()[0])),
        }
    for path in (folder / f"{name}{suffix}" for name in parts for suffix in (".jsonl", ".npy")):
        check_output(path, [])
        if path.exists():
            raise QabotError(f"{path} exists: remove it, or choose another folder.")

    with ExitStack() as files:  # all are written before any appears; corrections put customers' questions in them
        for name, (records, vectors) in parts.items():
            lines, array = (files.enter_context(atomic(folder / f"{name}.{s}", private=True)) for s in ("jsonl", "npy"))
            lines.write_bytes(msgspec.json.Encoder().encode_lines(records))
            with array.open("wb") as file:
                np.save(file, np.ascontiguousarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)))
    return folder
