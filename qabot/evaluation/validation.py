"""Judging a model on the validation split while it trains."""

import numpy as np

from qabot.data.dataset import Dataset, Question, keys_of
from qabot.evaluation.metrics import right_ranks, summarize
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.ranking.fitting import ENOUGH, adapted, judges, judges_stored_questions
from qabot.ranking.ranker import Ranker
from qabot.ranking.scope import Scope
from qabot.ranking.search import encoder_cosines, search
from qabot.ranking.softmax import Example

MAX_QUESTIONS, MAX_ANSWERS = 1000, 2000  # so that validating an epoch costs much less than training it


def valid_judges_stored_questions(dataset: Dataset) -> bool:
    return judges_stored_questions(dataset.valid, (answer for question in dataset.train for answer in question.answers))


def training_scope(dataset: Dataset, index: Index) -> Scope:
    """The index less every held-out question."""
    return Scope(index).hiding(np.array(keys_of(dataset.valid + dataset.test), np.int64))


class Validation:
    """A fixed sample of the validation questions, among their answers and as many others as there is room for."""

    def __init__(self, dataset: Dataset) -> None:
        rng = np.random.default_rng(0)
        questions = [dataset.valid[row] for row in rng.permutation(len(dataset.valid))[:MAX_QUESTIONS]]
        right = np.unique([answer for question in questions for answer in question.answers]).astype(int)
        others = rng.permutation(np.setdiff1d(np.arange(len(dataset.entries)), right))
        answers = np.union1d(right, others[: max(MAX_ANSWERS - len(right), 0)])
        self.dataset, self.entries = dataset, [dataset.entries[answer] for answer in answers]
        self.questions = [Question(each.text, answers.searchsorted(each.answers).tolist()) for each in questions]

    def judge(self, encoder: TextEncoder) -> dict[str, dict[str, float]]:
        """accuracy@1 and MRR of `encoder` and `hybrid`; nothing if there are no questions."""
        if not self.questions:
            return {}
        index, texts = Index.build(self.entries, encoder), [question.text for question in self.questions]
        scope, ranker = training_scope(self.dataset, index), Ranker.general(encoder)
        searches = list(search(scope, encoder, ranker.background, texts))
        if len(searches) >= ENOUGH:
            examples = [*map(Example.of, searches, (question.answers for question in self.questions))]
            # A cautious share flips from epoch to epoch, which moves the figure by more than an epoch's learning does.
            weights = adapted(ranker.vector, examples, judges(scope, self.questions), cautious=False)
            ranker = Ranker.of(weights, ranker.background)
        systems = {
            "encoder": encoder_cosines(index, encoder, texts),
            "hybrid": (ranker.order(found, index.refusals).all_scores() for found in searches),
        }
        right = [np.isin(np.arange(len(index)), question.answers) for question in self.questions]
        return {name: summarize([*map(right_ranks, scores, right)], [1]) for name, scores in systems.items()}
