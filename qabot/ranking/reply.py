"""A reply: a question's best candidates, as users get them."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from qabot.indexing.filters import Selection
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.ranking.ranker import Ranker, Ranking
from qabot.ranking.scope import Scope


class Result(Struct):
    id: str
    answer: str  # as the user wrote it
    score: float
    confidence: float
    matched_question: str | None  # the closest of its stored questions
    fields: dict[str, str]  # of that question's row


class Explained(Result):
    features: dict[str, float]  # what each adds to the score


class Reply(Struct):
    question: str
    answered: bool
    calibrated: bool  # whether the confidences were fitted on the run's own held-out questions
    ambiguous: bool  # whether the first two candidates are about equally likely
    results: list[Result]  # the best candidates, answered or not


class Refusal(Reply):
    """The reply to a question that the FAQ's owner has marked with "[no answer]"."""


def replies(
    index: Index,
    encoder: TextEncoder,
    ranker: Ranker,
    questions: Sequence[str],
    top_k: int,
    threshold: float,
    selection: Selection | None,
    explain: bool = False,
) -> Iterator[Reply]:
    scope = Scope(index, selection.answers, selection.questions) if selection else Scope(index)
    for question, ranking in zip(questions, ranker.rank(scope, encoder, questions), strict=True):
        results: list[Result] = []
        for answer, row, score, confidence in _first(ranking, top_k):
            entry, stored = index.entries[answer], -1 if row is None else ranking.search.matched[row]
            shown, matched = entry.rows[selection.first_row(answer) if selection else 0], None
            if stored >= 0:
                shown = entry.questions[stored - index.questions.offsets[answer]]
                matched = shown.question
            parts = shown.id or entry.id, entry.answer, score, confidence, matched, shown.fields
            if explain:
                results.append(Explained(*parts, {} if row is None else ranker.explain(ranking.search, row, score)))
            else:
                results.append(Result(*parts))
        kind = Refusal if ranking.refused else Reply
        yield kind(question, ranking.answered(threshold), ranker.calibrated, ranking.ambiguous, results)


def _first(ranking: Ranking, count: int) -> Iterator[tuple[int, int | None, float, float]]:
    """Answers with their rows, scores and confidences. Beyond the candidates come others, with no confidence."""
    columns = ranking.answers, ranking.rows, ranking.scores, ranking.confidences
    yield from zip(*(column[:count].tolist() for column in columns), strict=True)
    if count > len(ranking.rows):
        scores = ranking.all_scores()
        for answer in (-scores).argsort(kind="stable")[len(ranking.rows) : count].tolist():
            if scores[answer] > -np.inf:
                yield answer, None, float(scores[answer]), 0.0
