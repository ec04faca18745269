"""Moving the general weights toward a run's own held-out questions, as far as those can judge them."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from qabot.data.dataset import Question
from qabot.inference.encoder import TextEncoder
from qabot.ranking.features import LEADS, NAMES, OF_ENTRY, OTHERS
from qabot.ranking.ranker import Ranker
from qabot.ranking.scope import Scope
from qabot.ranking.search import search
from qabot.ranking.softmax import Choices, Example, fit_softmax

ENOUGH = 100  # held-out questions; fitting to fewer did no better than the general weights
FIRMNESS, LOOSENESS = 100.0, 0.5  # of the prior: around the general weights, and around those for answers' texts alone
UNANSWERABLE = 0.2  # for each held-out question, so many are asked again with their answers taken away
REWORDED = 0.25  # and so many stored ones with a word left out, to calibrate where the held-out show none in use
GENERAL_SHARES = 1.0, 0.5, 0.25, 0.0


def judges_stored_questions(held_out: Sequence[Question], asked: Iterable[int]) -> bool:
    """Whether most held-out questions have an answer among `asked`, the answers with another stored question.

    They do not in a FAQ with one wording an answer: holding a question out takes its answer's only wording away.
    """
    answers = set(asked)
    return 2 * sum(not answers.isdisjoint(question.answers) for question in held_out) > len(held_out)


def judges(scope: Scope, held_out: Sequence[Question]) -> bool:
    return judges_stored_questions(held_out, scope.index.questions.answers[scope.questions].tolist())


def fit_ranker(scope: Scope, encoder: TextEncoder, held_out: Sequence[Question], start: Ranker | None = None) -> Ranker:
    """`scope` hides the stored copies of the `held_out` questions. The weights begin as the general ones."""
    start = start or Ranker.general(encoder)
    if len(held_out) < ENOUGH:
        return start

    def examples(questions: Sequence[Question], pools: Iterable[np.ndarray] | None = None) -> list[Example]:
        searches = search(scope, encoder, start.background, [question.text for question in questions], pools)
        return [Example.of(found, question.answers) for found, question in zip(searches, questions, strict=True)]

    unanswerable = held_out[:: round(1 / UNANSWERABLE)]
    pools = (np.isin(np.arange(len(scope.index)), question.answers, invert=True) for question in unanswerable)
    found, judged = examples(held_out) + examples(unanswerable, pools), judges(scope, held_out)
    weights = adapted(start.vector, found, judged)
    if calibrated := not np.array_equal(weights, start.vector):
        reworded = [] if judged else examples(_reworded(scope, round(REWORDED * len(held_out))))
        weights = _calibrated(weights, found + reworded)
    return Ranker.of(weights, start.background, calibrated)


def adapted(general: np.ndarray, examples: list[Example], judged: bool, cautious: bool = True) -> np.ndarray:
    """With `judged`, the held-out questions' answers have other stored questions, and all but the leads are fitted.

    Otherwise the right answers are just those without a stored question, and a fit would learn to demote the rest,
    which is of no use on a real FAQ. So only the features outside OF_ENTRY are fitted, and the general weights keep
    the largest share beside those that is not clearly worse than another; or unless `cautious`, the best.
    """
    if judged:
        return fit_softmax(examples, general, FIRMNESS, free=[name not in LEADS for name in NAMES])
    # The leads come second. Or they would replace the features that they follow, and a question on a foreign subject,
    # of which there is none among the examples, would no longer be refused.
    alone = general * [name not in OF_ENTRY for name in NAMES]
    for names in (OTHERS.keys() - LEADS, {*LEADS, "prior"}):
        alone = fit_softmax(examples, alone, LOOSENESS, free=[name in names for name in NAMES])
    blends = [share * general + (1 - share) * alone for share in GENERAL_SHARES]
    counts = [Choices.of(examples, blend).firsts(blend)[0].sum() for blend in blends]
    doubt = cautious * len(examples) ** 0.5  # twice the standard error of such a count
    return next(blend for blend, count in zip(blends, counts, strict=True) if count >= max(counts) - doubt)


def _calibrated(weights: np.ndarray, examples: list[Example]) -> np.ndarray:
    """Scaled and shifted so that the first answer's confidence is its chance of being right. The order stays.

    The fit alone falls short of that where several answers are right, as it is content to share among them.
    """
    choices, prior = Choices.of(examples, weights), np.array([name == "prior" for name in NAMES])

    def cost(tried: np.ndarray) -> float:
        right, confidences = choices.firsts(tried)
        return -np.log(np.where(right, confidences, 1 - confidences) + 1e-9).sum()

    changes = itertools.product(np.linspace(0.8, 1.6, 9), np.linspace(-1.5, 1.5, 13))
    return min((scale * weights + shift * prior for scale, shift in changes), key=cost)


def _reworded(scope: Scope, count: int) -> list[Question]:
    """Stored questions less their shortest word, which seldom changes what they ask."""
    index, questions = scope.index, []
    for number in np.random.default_rng(0).permutation(scope.questions.nonzero()[0])[:count].tolist():
        if len(words := index.stored_question(number).question.split()) > 3:
            words.remove(min(words, key=len))
        copies = index.question_keys == index.question_keys[number]
        questions.append(Question(" ".join(words), index.questions.answers[copies].tolist()))
    return questions
