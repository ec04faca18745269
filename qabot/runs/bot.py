"""A finished run, ready to answer."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from qabot.errors import QabotError
from qabot.indexing.filters import Where
from qabot.ranking.reply import Reply
from qabot.runs.corrected import with_corrections
from qabot.runs.corrections import corrections_stamp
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
        self._stamp, self._corrections_stamp = stamp(self.folder), corrections_stamp(self.folder)
        self._saved, self._reloading = open_run(self.folder.absolute()), threading.Lock()
        self.run = with_corrections(self._saved)  # replaced whole, so whoever holds it sees one version

    @property
    def record(self) -> Record:
        return self.run.record

    def reload(self) -> bool:
        """Take up new corrections, a new index or a new model, and say if there were any.

        After an error, the old version answers on.
        """
        with self._reloading:
            before, folder = self.run, self.run.folder
            if (corrected := corrections_stamp(folder)) != self._corrections_stamp:  # even if the rest is damaged
                self.run, self._corrections_stamp = with_corrections(self._saved, before.index), corrected
            if (now := stamp(folder)) != self._stamp:
                saved = open_run(folder, before.encoder)
                known = {file.name for file in self._saved.index.files}
                for file in (file for file in saved.index.files if file.name not in known):
                    file.check((folder / saved.record.index).parent)  # opening a large index checks nothing
                self.run, self._saved, self._stamp = with_corrections(saved), saved, now
            return self.run is not before

    def ask(self, question: str, top_k: int = 3, threshold: float | None = None, where: Where | None = None) -> Reply:
        """The `top_k` best answers among the rows that match `where`.

        The question counts as answered if the first is at least `threshold` confident; by default, the run's own.
        """
        return next(self.ask_many([question], top_k, threshold, where))

    def ask_many(
        self, questions: Sequence[str], top_k: int = 3, threshold: float | None = None, where: Where | None = None
    ) -> Iterator[Reply]:
        """Like `ask` for each question, and faster."""
        return self._replies(questions, top_k, threshold, where, explain=False)

    def explain(
        self, question: str, top_k: int = 3, threshold: float | None = None, where: Where | None = None
    ) -> Reply:
        """Like `ask`, but each result also has `features`: what each of the ranker's features adds to its score."""
        return next(self._replies([question], top_k, threshold, where, explain=True))

    def _replies(
        self, questions: Sequence[str], top_k: int, threshold: float | None, where: Where | None, explain: bool
    ) -> Iterator[Reply]:
        run, questions = self.run, _checked(questions)
        if top_k < 1 or not 0 <= (threshold or 0) <= 1:
            raise QabotError("top_k must be at least 1, and the threshold between 0 and 1.")
        if (longest := max(map(len, questions), default=0)) > MAX_QUESTION:
            raise QabotError(f"A question has {longest:,} characters; the limit is {MAX_QUESTION:,}.")
        with run.checked_on_failure():
            selection = run.index.fields.select(where) if where else None
        return run.replies(questions, top_k, threshold, selection, explain)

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
