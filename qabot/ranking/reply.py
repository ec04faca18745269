"""A reply: a question's best candidates, as users get them."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from qabot.indexing.filters import Selection
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.ranking.candidates import ANSWERS_RERANKED, search
from qabot.ranking.fusion import Fusion


class Result(Struct):
    id: str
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


def replies(
    index: Index,
    encoder: TextEncoder,
    fusion: Fusion,
    questions: Sequence[str],
    top_k: int,
    threshold: float,
    selection: Selection | None,
) -> Iterator[Reply]:
    if selection and not selection.answers.any():
        yield from (Reply(question, False, fusion.calibrated, []) for question in questions)
        return
    searches = search(index, encoder, questions, selection=selection, depth=max(top_k, ANSWERS_RERANKED))
    for question, found in zip(questions, searches, strict=True):
        scores, closeness, results = fusion.scores(found.evidence), fusion.closeness(found.evidence), []
        confidences = fusion.confidence(scores, found.familiarity)
        for candidate in np.argsort(-scores, kind="stable")[:top_k]:
            answer, own = found.candidates[candidate], np.flatnonzero(found.evidence.owners == candidate)
            entry = index.entries[answer]
            row, matched = entry.rows[selection.first_row(answer) if selection else 0], None
            if len(own):
                row = entry.questions[found.stored[own[closeness[own].argmax()]] - index.questions.offsets[answer]]
                matched = row.question
            figures = float(scores[candidate]), float(confidences[candidate])
            results.append(Result(row.id or entry.id, entry.answer, *figures, matched, row.fields))
        yield Reply(question, found.familiarity > 0 and results[0].confidence >= threshold, fusion.calibrated, results)
