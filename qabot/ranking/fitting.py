"""Moving the general weights toward a run's own held-out questions, as far as those can judge them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from qabot.data.dataset import Question
from qabot.inference.encoder import TextEncoder
from qabot.ranking.features import NAMES, OF_ENTRY
from qabot.ranking.ranker import Ranker
from qabot.ranking.scope import Scope
from qabot.ranking.search import search
from qabot.ranking.softmax import Example, fit_softmax

ENOUGH = 100  # held-out questions, for the confidence to count as calibrated on them
FIRMNESS = 20.0  # of the general weights
UNANSWERABLE = 0.25  # for each held-out question, so many are asked again with their answers taken away
REWORDED = 0.25  # and so many stored ones with a word left out, where the held-out cannot show their use


def judges_stored_questions(held_out: Sequence[Question], asked: Iterable[int]) -> bool:
    """Whether most held-out questions have an answer among `asked`, the answers with another stored question.

    They do not in a FAQ with one wording an answer: holding a question out takes its answer's only wording away.
    """
    answers = set(asked)
    return 2 * sum(not answers.isdisjoint(question.answers) for question in held_out) > len(held_out)


def fit_ranker(scope: Scope, encoder: TextEncoder, held_out: Sequence[Question], start: Ranker | None = None) -> Ranker:
    """`scope` hides the stored copies of the `held_out` questions. The weights begin as the general ones."""
    start = start or Ranker.general(encoder)

    def examples(questions: Sequence[Question], pools: list[np.ndarray] | None = None) -> Iterator[Example]:
        searches = search(scope, encoder, start.background, [question.text for question in questions], pools)
        return (Example.of(found, question.answers) for found, question in zip(searches, questions, strict=True))

    unanswerable = held_out[:: round(1 / UNANSWERABLE)]
    pools = [np.isin(np.arange(len(scope.index)), question.answers, invert=True) for question in unanswerable]
    found = [*examples(held_out), *examples(unanswerable, pools)]
    if not (judged := judges(scope, held_out)):
        found += examples(_reworded(scope, round(REWORDED * len(held_out))))
    return Ranker(adapted(start, found, judged), start.background, calibrated=len(held_out) >= ENOUGH)


def judges(scope: Scope, held_out: Sequence[Question]) -> bool:
    return judges_stored_questions(held_out, scope.index.questions.answers[scope.questions].tolist())


def adapted(start: Ranker, examples: Iterable[Example], judges_stored: bool) -> dict[str, float]:
    """Where the right answers are those without a stored question, free weights would learn to demote all others.

    That is of no use on a real FAQ. So there, the features that read stored questions can only grow or shrink as one.
    """
    basis, x = np.eye(len(NAMES)), start.vector
    if not judges_stored:
        tied = np.array([name in OF_ENTRY for name in NAMES])
        basis, x = np.column_stack([x * tied, basis[:, ~tied]]), np.concatenate([[1.0], x[~tied]])
    weights = basis @ fit_softmax(examples, basis, x, FIRMNESS)
    return dict(zip(NAMES, weights.round(3).tolist(), strict=True))


def _reworded(scope: Scope, count: int) -> list[Question]:
    """Stored questions less their shortest word, which seldom changes what they ask."""
    index, questions = scope.index, []
    for number in np.random.default_rng(0).permutation(scope.questions.nonzero()[0])[:count].tolist():
        if len(words := index.stored_question(number).question.split()) > 3:
            words.remove(min(words, key=len))
            copies = index.question_keys == index.question_keys[number]
            questions.append(Question(" ".join(words), index.questions.answers[copies].tolist()))
    return questions
