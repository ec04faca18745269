"""The owner's corrections, as a run stores them: in a file of their own, which no other writer of the run replaces."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from qabot.data.dataset import Entry
from qabot.database import transaction
from qabot.errors import QabotError
from qabot.runs.folder import CORRECTIONS, RECORD
from qabot.runs.record import Record
from qabot.storage import home, read, reading, write
from qabot.text.copies import normalized, question_key
from qabot.text.words import digest

Filters = dict[str, list[str]]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    asked TEXT NOT NULL,
    question TEXT NOT NULL,
    filters TEXT NOT NULL,
    answer_id TEXT NOT NULL,
    answer TEXT NOT NULL,
    made REAL NOT NULL,
    changed INTEGER NOT NULL,
    UNIQUE (asked, answer_id)
);
"""


class Target(Struct, frozen=True):
    """An answer as it last was, by which to tell whether its id still names it."""

    id: str
    text: str
    question_keys: tuple[int, ...] = ()
    written: bool = False  # in the console, so that no file has it yet

    @classmethod
    def of(cls, entry: Entry, id: str) -> "Target":
        return cls(id, entry.answer, tuple(question_key(row.question) for row in entry.questions[:50]))


class Correction(Struct, frozen=True):
    """This question, asked with these filters, gets that answer."""

    id: int
    question: str
    filters: Filters
    target: Target
    made: float


def asked_key(question: str, filters: Filters) -> str:
    """What copies of a question share, if they were asked with the same filters."""
    return f"{digest(normalized(question) or question)} {filters_key(filters)}"


def filters_key(filters: Filters) -> str:
    return msgspec.json.encode({name: filters[name] for name in sorted(filters)}).decode()


def read_corrections(folder: Path) -> list[Correction]:
    """Each question's latest, the oldest first."""
    rows = _select(folder, "max(id), question, filters, answer, made FROM corrections GROUP BY asked ORDER BY 1")
    with reading(folder / CORRECTIONS):
        return [
            Correction(id, question, msgspec.json.decode(filters), msgspec.json.decode(answer, type=Target), made)
            for id, question, filters, answer, made in rows
        ]


def corrections_stamp(folder: Path) -> list[tuple]:
    """It differs after any change."""
    return _select(folder, "count(*), max(changed) FROM corrections")


def add_corrections(folder: Path, questions: Sequence[str], filters: Filters, target: Target) -> list[int]:
    """Each overrules any earlier one for its question, until it is undone. Returns their ids."""
    shared = filters_key(filters), target.id, msgspec.json.encode(target).decode(), time.time(), time.time_ns()
    distinct = {asked_key(question, filters): question for question in questions}
    with transaction(folder / CORRECTIONS, _SCHEMA) as database:
        insert = "INSERT OR REPLACE INTO corrections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        ids = [database.execute(insert, (*each, *shared)).lastrowid or 0 for each in distinct.items()]
    with suppress(OSError):  # for `left_behind`
        if not (pointer := _pointers() / f"{digest(str(folder.resolve())) % 2**64:016x}.json").exists():
            write(pointer, str(folder.resolve()))
    return ids


def remove_corrections(folder: Path, ids: Iterable[int]) -> None:
    with transaction(folder / CORRECTIONS, _SCHEMA) as database:
        database.executemany("DELETE FROM corrections WHERE id = ?", [(id,) for id in ids])


def retarget(folder: Path, targets: dict[int, Target]) -> None:
    rows = [(new.id, msgspec.json.encode(new).decode(), time.time_ns(), id) for id, new in targets.items()]
    with transaction(folder / CORRECTIONS) as database:
        database.executemany(
            "UPDATE OR REPLACE corrections SET answer_id = ?, answer = ?, changed = ? WHERE id = ?", rows
        )


def left_behind(folder: Path, record: Record) -> dict[Path, list[Correction]]:
    """The corrections of other runs that were trained on the same file."""
    others, found = {path.parent for path in folder.resolve().parent.glob(f"*/{CORRECTIONS}")}, {}
    for pointer in _pointers().glob("*.json"):
        with suppress(QabotError):
            others.add(Path(read(pointer, str)))
    for other in sorted(others - {folder.resolve()}):
        with suppress(QabotError):  # it may be gone, or somebody else's
            plan = read(other / RECORD, Record).plan
            if plan.data == record.plan.data or plan.fingerprint == record.plan.fingerprint:
                found[other] = read_corrections(other)
    return {other: corrections for other, corrections in found.items() if corrections}


def _pointers() -> Path:
    return home("runs") / ".corrected"


def _select(folder: Path, query: str) -> list[tuple]:
    if not (folder / CORRECTIONS).exists():
        return []
    with transaction(folder / CORRECTIONS) as database:
        made = database.execute("SELECT 1 FROM sqlite_master").fetchone()  # not yet, while the first is being added
        return database.execute(f"SELECT {query}").fetchall() if made else []
