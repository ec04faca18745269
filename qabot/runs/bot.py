"""A finished run, ready to answer."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from qabot.errors import QabotError
from qabot.indexing.filters import Where
from qabot.ranking.reply import Reply
from qabot.runs.folder import find_run
from qabot.runs.record import Record
from qabot.runs.run import open_run, stamp, upgrade
from qabot.text.words import plain

MAX_QUESTION = 100_000  # characters


class Bot:
    """Loading and asking need neither torch nor the network, and run no code from the folder. Threads may share one."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = find_run(folder)
        upgrade(self.folder)
        self._stamp, self._reloading = stamp(self.folder), threading.Lock()
        self.run = open_run(self.folder.absolute())  # replaced whole, so whoever holds it sees one version

    @property
    def record(self) -> Record:
        return self.run.record

    def reload(self) -> bool:
        """Take up the folder's new index or model, and say if there was one. After an error, the old one answers on."""
        with self._reloading:
            if (now := stamp(self.run.folder)) == self._stamp:
                return False
            self.run, self._stamp = open_run(self.run.folder, self.run.encoder), now
            return True

    def ask(self, question: str, top_k: int = 3, threshold: float | None = None, where: Where | None = None) -> Reply:
        """The `top_k` best answers among the rows that match `where`.

        The question counts as answered if the first is at least `threshold` confident; by default, the run's own.
        """
        return next(self.ask_many([question], top_k, threshold, where))

    def ask_many(
        self, questions: Sequence[str], top_k: int = 3, threshold: float | None = None, where: Where | None = None
    ) -> Iterator[Reply]:
        """Like `ask` for each question, and faster."""
        run, questions = self.run, _checked(questions)
        if top_k < 1 or not 0 <= (threshold or 0) <= 1:
            raise QabotError("top_k must be at least 1, and the threshold between 0 and 1.")
        if (longest := max(map(len, questions), default=0)) > MAX_QUESTION:
            raise QabotError(f"A question has {longest:,} characters; the limit is {MAX_QUESTION:,}.")
        with run.checked_on_failure():
            selection = run.index.fields.select(where) if where else None
        return run.replies(questions, top_k, threshold, selection)

    def encode_query(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 unit row for each question."""
        return self.run.encoder.encode([*map(plain, _checked(texts))], "query", keep=None).pooled

    def encode_document(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 unit row for each answer."""
        return self.run.encoder.encode([*map(plain, _checked(texts))], "document", keep=None).pooled


def load(run: str | Path | None = None) -> Bot:
    """Open a run's folder, or the latest finished run."""
    return Bot(run)


def _checked(texts: Sequence[str]) -> list[str]:
    listed = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
        raise QabotError("Expected a list of strings, one for each text.")
    return [text.encode(errors="replace").decode() for text in listed]  # a shell can pass bytes that are no text
