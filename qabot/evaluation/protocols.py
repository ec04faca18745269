"""Among which candidates questions are ranked, and which of them count."""

import itertools

import numpy as np
from msgspec import Struct

from qabot.data.dataset import Entry, Question
from qabot.errors import QabotError
from qabot.evaluation.question_sets import QuestionSet
from qabot.indexing.index import Index
from qabot.runs.run import Run
from qabot.text.no_answer import is_no_answer
from qabot.text.words import digest

_CANDIDATES = {
    "100": "each question's pool of 100",
    "500": "each question's pool of 500",
    "all": "all answers",
    "seed": "the SINGA protocol (the right answers put into the first 100 candidates)",
}


class Protocol(Struct):
    description: str
    index: Index
    questions: list[Question]  # those that count, with answers numbered as in `index`
    pools: list[np.ndarray] | None
    hidden: np.ndarray
    skipped: int
    unanswerable: list[Question]  # those that should be refused
    notes: list[str]


def make_protocol(run: Run, asked: QuestionSet, pool: str | None) -> Protocol:
    if not asked.questions:
        raise QabotError(
            "This data is too small to evaluate: no questions were held out. Give some with `--data FILE`."
        )
    has_pools = bool(asked.questions[0].pools)
    pool = pool or ("500" if has_pools else "all")
    if pool not in _CANDIDATES:
        raise QabotError(f"No pool {pool!r}: choose one of {', '.join(_CANDIDATES)}.")
    if pool != "all" and not has_pools:
        raise QabotError("This data has no candidate pools: use `--pool all`.")

    index, indexed = run.index, set(run.index.answer_keys.tolist())
    if added := [
        Entry(answer) for answer in asked.new_answers if digest(answer) not in indexed and not is_no_answer(answer)
    ]:
        index = Index.build(index.all_entries + added, run.encoder, previous=index)
    position = {key: number for number, key in enumerate(index.answer_keys.tolist())}
    renumber = np.array([position.get(key, -1) for key in asked.answer_keys])  # -1: since removed from the index

    texts = itertools.chain(asked.new_answers, (entry.answer for entry in index.all_entries))
    refusals = {digest(text) for text in texts if is_no_answer(text)}

    questions, pools, unanswerable = [], [], []
    for question in asked.questions:
        refused = np.array([asked.answer_keys[answer] in refusals for answer in question.answers])
        if refused.all():
            unanswerable.append(question)
            continue
        right = np.where(refused, -1, renumber[question.answers])
        grades = dict(zip(right.tolist(), question.grades, strict=False))
        right = right[right >= 0]
        if pool != "all":
            candidates = renumber[question.pool("100" if pool == "seed" else pool)]
            candidates = candidates[candidates >= 0]
            if pool == "seed":
                candidates = np.concatenate([right, candidates[~np.isin(candidates, right)]])[:100]
            right = np.intersect1d(right, candidates)
            pools += [np.sort(candidates)] if len(right) else []  # sorted, so that a pool's order is no signal
        if len(right):
            graded = [grades.get(answer, 1) for answer in right.tolist()]
            questions.append(Question(question.text, right.tolist(), question.category, grades=graded))
    if not (questions or unanswerable):
        raise QabotError("No question has a right answer among its candidates, so there is nothing to evaluate.")
    description = f"{asked.name}, ranking {_CANDIDATES[pool]}"
    skipped = len(asked.questions) - len(questions) - len(unanswerable)
    hidden = np.array(asked.hidden, np.int64)
    return Protocol(description, index, questions, pools or None, hidden, skipped, unanswerable, [*asked.notes])
