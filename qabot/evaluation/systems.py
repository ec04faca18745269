"""The systems that an evaluation compares. Each gives, question by question, a score for every answer."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from qabot.evaluation.protocols import Protocol
from qabot.indexing.bm25 import BM25, Postings
from qabot.ranking.scope import Scope
from qabot.ranking.search import encoder_cosines
from qabot.runs.run import Run
from qabot.text.copies import question_key
from qabot.text.keywords import stems
from qabot.text.words import plain


class Guess(NamedTuple):
    scores: np.ndarray
    answer: int  # the first
    confidence: float
    answered: bool  # at the threshold 0


def hybrid(run: Run, protocol: Protocol, questions: list[str], pooled: bool) -> Iterator[Guess]:
    """What `ask` returns."""
    scope, pools = Scope(protocol.index).hiding(protocol.hidden), protocol.pools if pooled else None
    for ranking in run.record.ranker.rank(scope, run.encoder, questions, pools, hide_copies=True):
        scores = ranking.all_scores()
        yield Guess(scores, int(scores.argmax()), float(ranking.confidences.max(initial=0)), ranking.answered(0))


def baselines(run: Run, protocol: Protocol) -> dict[str, Iterator[np.ndarray]]:
    """The encoder alone, and the usual BM25 rather than the index's variant."""
    index, texts = protocol.index, [question.text for question in protocol.questions]
    bm25 = BM25.build((plain(entry.answer) for entry in index.all_entries), stems)
    systems = {
        "encoder": encoder_cosines(index, run.encoder, texts),
        "bm25": (bm25.similarity(stems(plain(text))) for text in texts),
    }
    return {**systems, "bm25+questions": _bm25_with_questions(protocol, texts)} if len(index.questions) else systems


def _bm25_with_questions(protocol: Protocol, texts: list[str]) -> Iterator[np.ndarray]:
    """Each answer is joined with those of its stored questions that `hybrid` may use too."""
    index, offsets = protocol.index, protocol.index.questions.offsets.tolist()
    usable = ~np.isin(index.question_keys, protocol.hidden)

    def joined(answers: np.ndarray, visible: np.ndarray) -> Postings:
        def text(answer: int) -> str:
            entry, shown = index.all_entries[answer], visible[offsets[answer] : offsets[answer + 1]]
            return " ".join(map(plain, [entry.answer, *(row.question for row in compress(entry.questions, shown))]))

        return Postings.build(map(text, answers.tolist()), stems)

    rows = np.arange(len(index))
    usual = BM25([whole := joined(rows, usable)], rows)
    for question in texts:
        bm25, own = usual, usable & (index.question_keys == question_key(question))
        if len(owners := np.unique(index.questions.answers[own])):  # they are joined anew, without the question's copy
            moved = rows.copy()
            moved[owners] = len(rows) + np.arange(len(owners))
            bm25 = BM25([whole, joined(owners, usable & ~own)], moved)
        yield bm25.similarity(stems(plain(question)))
