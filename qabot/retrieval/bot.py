"""A finished run, ready to answer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from msgspec import Struct

from qabot.config import THRESHOLD, Config
from qabot.errors import QabotError
from qabot.retrieval import run
from qabot.retrieval.bulk import POOLINGS, BulkEncoder
from qabot.retrieval.embedder import Embedder, Member, onnx_forward, side_by_side
from qabot.retrieval.index import Index
from qabot.retrieval.search import ANSWERS_RERANKED, Search, search
from qabot.text.tokenizer import Role, Tokenizer
from qabot.text.words import plain

MAX_QUESTION = 100_000  # characters
BULK = 1_000_000  # characters; encoding this many repays loading the LSTM kernel


class Result(Struct):
    answer: str  # as the user wrote it
    score: float
    confidence: float
    matched_question: str | None  # the closest of its stored questions, if any was among the closest of all
    fields: dict[str, str]


class Reply(Struct):
    question: str
    answered: bool
    calibrated: bool  # whether the confidences were fitted on held-out questions
    results: list[Result]  # the best candidates, answered or not


class Bot:
    """Loading and asking need neither torch nor the network, and run no code from the folder."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = run.find_run(folder)
        self.record = run.read_record(self.folder)
        members = run.members(self.folder, self.record.plan.config)
        self.embedder = Embedder([_open_member(*member) for member in members])
        self._bulk = [BulkEncoder(*member) if member[1].model in POOLINGS else None for member in members]
        with run.reading(self.folder / run.INDEX):
            self.index = Index.load(self.folder / run.INDEX)

    def ask(self, question: str, top_k: int = 3, threshold: float = THRESHOLD) -> Reply:
        """The `top_k` best answers. The question counts as answered if the first is at least `threshold` confident."""
        return next(self.ask_many([question], top_k, threshold))

    def ask_many(self, questions: Sequence[str], top_k: int = 3, threshold: float = THRESHOLD) -> Iterator[Reply]:
        """Like `ask` for each question, and faster."""
        if top_k < 1 or not 0 <= threshold <= 1:
            raise QabotError("top_k must be at least 1, and the threshold between 0 and 1.")
        questions = _checked(questions)
        if (longest := max(map(len, questions), default=0)) > MAX_QUESTION:
            raise QabotError(f"A question has {longest:,} characters; the limit is {MAX_QUESTION:,}.")
        searches = search(self.index, self.embedder, questions, depth=max(top_k, ANSWERS_RERANKED))
        return (
            self._reply(question, found, top_k, threshold) for question, found in zip(questions, searches, strict=True)
        )

    def encode_query(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 unit row for each question."""
        return self._encode(texts, "query")

    def encode_document(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 unit row for each answer."""
        return self._encode(texts, "document")

    def _encode(self, texts: Sequence[str], role: Role) -> np.ndarray:
        texts, parts = [plain(text) for text in _checked(texts)], []
        for bulk, member in zip(self._bulk, self.embedder.members, strict=True):
            if bulk and sum(map(len, texts)) >= BULK:
                parts.append(bulk.encode(*member.tokenizer.encode(texts, role), role))
            else:
                parts.append(member.embed(texts, role, with_tokens=False).pooled)
        return side_by_side(parts)

    def _reply(self, question: str, found: Search, top_k: int, threshold: float) -> Reply:
        fusion = self.record.fusion
        scores = fusion.scores(found.evidence)
        confidences = fusion.confidence(scores, found.familiarity)
        closeness = fusion.closeness(found.evidence)
        results = []
        for candidate in np.argsort(-scores, kind="stable")[:top_k]:
            answer = found.candidates[candidate]
            entry, own = self.index.entry(answer), np.flatnonzero(found.evidence.owners == candidate)
            matched, fields = None, entry.fields
            if len(own):
                wording = entry.wordings[
                    found.stored[own[closeness[own].argmax()]] - self.index.questions.offsets[answer]
                ]
                matched, fields = wording.question, wording.fields
            results.append(
                Result(entry.answer, float(scores[candidate]), float(confidences[candidate]), matched, fields)
            )
        return Reply(question, found.familiarity > 0 and results[0].confidence >= threshold, fusion.calibrated, results)


def load(run: str | Path | None = None) -> Bot:
    """Open a run's folder, or the latest finished run."""
    return Bot(run)


def _open_member(folder: Path, config: Config) -> Member:
    tokenizer, graphs = run.read(folder / run.TOKENIZER, cast(Any, Tokenizer)), run.graphs(folder, config)
    with run.reading(graphs["query"]):
        return Member(tokenizer, onnx_forward(graphs))


def _checked(texts: Sequence[str]) -> list[str]:
    listed = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
        raise QabotError("Expected a list of strings, one for each text.")
    return [text.encode(errors="replace").decode() for text in listed]  # a shell can pass bytes that are no text
