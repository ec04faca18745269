"""Among which candidates questions are ranked, and which of them count."""

import numpy as np
from msgspec import Struct

from qabot.data.dataset import Entry, Question
from qabot.errors import QabotError
from qabot.evaluation.exams import Exam
from qabot.retrieval.bot import Bot
from qabot.retrieval.index import Index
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
    trained_on: int


def make_protocol(bot: Bot, exam: Exam, pool: str | None) -> Protocol:
    if not exam.questions:
        raise QabotError(
            "This data is too small to evaluate: no questions were held out. Give some with `--data FILE`."
        )
    has_pools = bool(exam.questions[0].pools)
    pool = pool or ("500" if has_pools else "all")
    if pool not in _CANDIDATES:
        raise QabotError(f"No pool {pool!r}: choose one of {', '.join(_CANDIDATES)}.")
    if pool != "all" and not has_pools:
        raise QabotError("This data has no candidate pools: use `--pool all`.")

    index, indexed = bot.index, set(bot.index.answer_keys.tolist())
    if added := [Entry(answer) for answer in exam.new_answers if digest(answer) not in indexed]:
        index = Index.build(index.entries() + added, bot.embedder, previous=index)
    position = {key: number for number, key in enumerate(index.answer_keys.tolist())}
    renumber = np.array([position.get(key, -1) for key in exam.answer_keys])  # -1: since removed from the index

    questions, pools = [], []
    for question in exam.questions:
        right = renumber[question.answers]
        right = right[right >= 0]
        if pool != "all":
            candidates = renumber[question.pool("100" if pool == "seed" else pool)]
            candidates = candidates[candidates >= 0]
            if pool == "seed":
                candidates = np.concatenate([right, candidates[~np.isin(candidates, right)]])[:100]
            right = np.intersect1d(right, candidates)
            pools += [np.sort(candidates)] if len(right) else []  # sorted, so that a pool's order is no signal
        if len(right):
            questions.append(Question(question.text, right.tolist(), question.category))
    if not questions:
        raise QabotError("No question has a right answer among its candidates, so there is nothing to evaluate.")
    description = f"{exam.name}, ranking {_CANDIDATES[pool]}"
    skipped = len(exam.questions) - len(questions)
    return Protocol(
        description, index, questions, pools or None, np.array(exam.hidden, np.int64), skipped, exam.trained_on
    )
