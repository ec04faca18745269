"""Judging a model on the validation split while it trains."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from qabot.data.dataset import Dataset, Entry, Question, keys_of
from qabot.evaluation.metrics import right_ranks, summarize
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.ranking.candidates import Search, encoder_cosines, search
from qabot.ranking.fitting import Trial, default_fusion, judges_stored_questions
from qabot.ranking.fusion import Fusion, Weights

MAX_QUESTIONS, MAX_ANSWERS = 1000, 2000  # so that validating an epoch costs much less than training it
_UNRELATED = [
    ("How long do tortoises live?", "Knead the dough until it is smooth, then let it rise."),
    ("Who won the final last year?", "Copper conducts heat better than steel does."),
    ("Why is the sky blue?", "Invoices are sent on the first working day of each month."),
    ("Can I bring a bicycle on the ferry?", "The violin has four strings, tuned in fifths."),
]


def valid_judges_stored_questions(dataset: Dataset) -> bool:
    return judges_stored_questions(dataset.valid, (answer for question in dataset.train for answer in question.answers))


def fit_fusion(dataset: Dataset, index: Index, encoder: TextEncoder) -> Fusion:
    """The weights and the confidence for a finished model, whose `index` holds all of `dataset`."""
    start = _start(encoder)
    if not dataset.valid:
        return start
    trial = Trial(dataset.valid, _search(dataset, dataset.valid, index, encoder))
    return trial.fit(start, valid_judges_stored_questions(dataset))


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
        index = Index.build(self.entries, encoder)
        cosines = encoder_cosines(index, encoder, [question.text for question in self.questions])
        ranks = [
            right_ranks(scores, np.isin(np.arange(len(index)), question.answers))
            for question, scores in zip(self.questions, cosines, strict=True)
        ]
        trial = Trial(self.questions, _search(self.dataset, self.questions, index, encoder))
        fusion = trial.fit(_start(encoder), valid_judges_stored_questions(self.dataset))
        hybrid = {"accuracy@1": trial.accuracy(fusion), "mrr": trial.mrr(fusion)}
        return {"encoder": summarize(ranks, [1]), "hybrid": hybrid}


def _search(dataset: Dataset, questions: list[Question], index: Index, encoder: TextEncoder) -> Iterator[Search]:
    hidden = np.array(keys_of(dataset.valid + dataset.test), np.int64)
    return search(index, encoder, [question.text for question in questions], hidden=hidden)


def _start(encoder: TextEncoder) -> Fusion:
    pretrained = bool(encoder.models[0].manifest.source)
    fusion = default_fusion(pretrained, token_matching=any(model.manifest.token_size for model in encoder.models))
    return replace(fusion, background=_background(encoder)) if pretrained else fusion


def _background(encoder: TextEncoder) -> Weights:
    """Some pretrained models give unrelated texts a cosine near 0, and others near 0.7."""
    questions, answers = zip(*_UNRELATED, strict=True)
    index = Index.build([Entry(answer) for answer in answers], encoder)
    found = np.concatenate([each.evidence.passages for each in search(index, encoder, questions)])
    cosine, tokens, _ = found.mean(axis=0).clip(0, 0.9).tolist()
    return cosine, tokens, 0.0
