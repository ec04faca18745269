"""The log: which questions went unanswered, and how often each answer was served. It lies outside the run."""

import threading
import time
from collections import Counter, deque
from sqlite3 import Connection
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from qabot.database import transaction
from qabot.runs.bot import Bot
from qabot.runs.corrections import Filters, asked_key, filters_key
from qabot.server import limits
from qabot.storage import home
from qabot.text.words import digest

Outcome = Literal["refused", "ambiguous", "unhelpful"]
OUTCOMES: tuple[Outcome, ...] = ("refused", "ambiguous", "unhelpful")
ENCODED_AT_ONCE = 64
PATIENCE = 1.0  # seconds

_SCHEMA = """
CREATE TABLE IF NOT EXISTS questions (
    key TEXT PRIMARY KEY, last REAL, refused INTEGER, ambiguous INTEGER, unhelpful INTEGER, models TEXT,
    question TEXT, filters TEXT, rejected TEXT, vector BLOB
);
CREATE INDEX IF NOT EXISTS by_age ON questions (last);
CREATE INDEX IF NOT EXISTS by_models ON questions (models);
CREATE TABLE IF NOT EXISTS served (answer_id TEXT PRIMARY KEY, times INTEGER);
"""
_COUNT_QUESTION = """
INSERT INTO questions VALUES (?, ?, ?, ?, ?, '', ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET
    last = excluded.last, refused = refused + excluded.refused, ambiguous = ambiguous + excluded.ambiguous,
    unhelpful = unhelpful + excluded.unhelpful, rejected = coalesce(excluded.rejected, rejected)
"""
_COUNT_SERVED = "INSERT INTO served VALUES (?, ?) ON CONFLICT DO UPDATE SET times = times + excluded.times"
_BYTES_USED = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_STALE = "questions WHERE models < ?1 OR models > ?1"  # unlike !=, this uses the index
_DROP_OLDEST = "DELETE FROM questions WHERE key IN (SELECT key FROM questions ORDER BY last LIMIT ?)"


class Logged(NamedTuple):
    """A question and all its copies."""

    key: str
    question: str
    filters: Filters
    outcomes: dict[Outcome, int]
    rejected: str | None  # the id of the answer that last failed to help
    last: float
    vector: np.ndarray

    @property
    def times(self) -> int:
        return sum(self.outcomes.values())


class Log:
    """Requests only note things in memory, and `tend` writes them. Without `on`, nothing new is written."""

    def __init__(self, bot: Bot, on: bool) -> None:
        self.path = home("logs") / f"{digest(str(bot.run.folder.resolve())) % 2**64:016x}.sqlite"
        self.on, self._bot, self._writing = on, bot, threading.RLock()
        self._questions: deque[tuple[float, Outcome, str, Filters, str | None]] = deque(maxlen=5000)
        self._answers: deque[str] = deque(maxlen=100_000)
        self._served: Counter[str] = Counter()  # and not yet written
        self._expired_at = 0.0
        self.flush()  # a log that cannot be written is an error at the start

    def note_question(self, outcome: Outcome, question: str, filters: Filters, rejected: str | None = None) -> None:
        if self.on:
            self._questions.append((time.time(), outcome, question, filters, rejected))

    def note_served(self, answer_id: str) -> None:
        self._answers.append(answer_id)

    def tend(self) -> bool:
        """Write what was noted, and encode some questions so that grouping need not. Says if more are waiting."""
        self.flush()
        return self.on and self._encode_some()

    def flush(self) -> None:
        with self._writing:
            self._served.update(self._answers.popleft() for _ in range(len(self._answers)))
            noted = [self._questions.popleft() for _ in range(len(self._questions))]
            due = time.time() - self._expired_at > 3600
            if not (due and self.path.exists()) and not (self.on and (noted or self._served or due)):
                return
            rows = [
                (asked_key(text, where), at, *(outcome == each for each in OUTCOMES), text, filters_key(where), id)
                for at, outcome, text, where, id in noted
            ]
            with transaction(self.path, _SCHEMA) as database:
                database.executemany(_COUNT_QUESTION, rows)
                database.executemany(_COUNT_SERVED, self._served.items() if self.on else ())
                _trim(database)
            self._expired_at = time.time()
            if self.on:
                self._served.clear()

    def questions(self) -> list[Logged]:
        """Those that are encoded. After a flood or a new model, that takes longer than an owner should wait."""
        deadline = time.monotonic() + PATIENCE
        while self.tend() and time.monotonic() < deadline:
            pass
        columns = "key, question, filters, rejected, last, vector, refused, ambiguous, unhelpful"
        found = []
        for key, text, where, id, last, vector, *counts in self._select(
            f"{columns} FROM questions WHERE models = ?", _models(self._bot.run.encoder.model_ids)
        ):
            outcomes, vector = dict(zip(OUTCOMES, counts, strict=True)), np.frombuffer(vector, np.float16)
            found.append(Logged(key, text, msgspec.json.decode(where), outcomes, id, last, vector))
        return found

    def count(self) -> int:
        self.flush()
        return sum(count for (count,) in self._select("count(*) FROM questions"))

    def pending(self) -> int:
        """How many questions are yet to be encoded."""
        models = _models(self._bot.run.encoder.model_ids)
        return sum(count for (count,) in self._select(f"count(*) FROM {_STALE}", models))

    def served(self) -> Counter[str]:
        with self._writing:
            self.flush()
            return self._served + Counter(dict(self._select("* FROM served") if self.on else []))

    def erase(self, keys: list[str] | None = None) -> None:
        """These questions, or all. Their text is overwritten in the file."""
        self.flush()
        if self.path.exists():
            with transaction(self.path, _SCHEMA) as database:
                if keys is None:
                    database.execute("DELETE FROM questions")
                database.executemany("DELETE FROM questions WHERE key = ?", [(key,) for key in keys or []])

    def _encode_some(self) -> bool:
        models = _models(self._bot.run.encoder.model_ids)
        if not (rows := self._select(f"key, question FROM {_STALE} LIMIT {ENCODED_AT_ONCE}", models)):
            return False
        vectors = self._bot.encode_query([question for _, question in rows]).astype(np.float16)
        if models == _models(self._bot.run.encoder.model_ids):
            with transaction(self.path) as database:
                updates = [(models, vector.tobytes(), key) for (key, _), vector in zip(rows, vectors, strict=True)]
                database.executemany("UPDATE questions SET models = ?, vector = ? WHERE key = ?", updates)
        return len(rows) == ENCODED_AT_ONCE

    def _select(self, query: str, *values: str) -> list[tuple]:
        if not self.path.exists():
            return []
        with transaction(self.path, _SCHEMA) as database:
            return database.execute(f"SELECT {query}", values).fetchall()


def _trim(database: Connection) -> None:
    database.execute("DELETE FROM questions WHERE last < ?", [time.time() - limits.LOG_DAYS * 86400])
    (count,) = database.execute("SELECT count(*) FROM questions").fetchone()
    database.execute(_DROP_OLDEST, [max(count - limits.LOG_QUESTIONS, 0)])
    while database.execute(_BYTES_USED).fetchone()[0] > 0.8 * limits.LOG_BYTES:  # the rest is for the next write
        if not database.execute(_DROP_OLDEST, [1 + count // 20]).rowcount:
            break


def _models(ids: list[str]) -> str:
    return " ".join(ids)
