"""Fitting `hybrid` to validation questions, as far as they can judge it."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from qabot.data.dataset import Question
from qabot.ragged import offsets_of
from qabot.ranking.candidates import Search
from qabot.ranking.fusion import Evidence, Fusion, Weights

ENOUGH = 100  # validation questions, to calibrate or to move the floor
SOME = 20  # already improve on the default weights, if they can judge stored questions
PRIOR = 30.0  # how firmly the defaults hold against the questions' log-likelihood
MIN_BM25 = 0.03  # so that an exact word always counts for something
TOLERATED_HARM = 0.0065  # the accuracy that stored questions may cost when their benefit cannot be measured
UNANSWERABLE = 0.1  # the share of questions that calibration assumes to have no answer in the index

# What holds when there is too little to fit; docs/hybrid.md says how these were chosen.
FROM_SCRATCH = Fusion((0.15, 0.5, 0.35), (0.0, 0.3, 0.7), floor=0.15, lift=1.1, carry=1.0, slope=5.0, midpoint=0.61)
PRETRAINED = Fusion((0.5, 0.35, 0.15), (0.35, 0.5, 0.15), floor=0.35, lift=1.1, carry=1.0, slope=8.0, midpoint=0.46)


def default_fusion(pretrained: bool, token_matching: bool) -> Fusion:
    fusion = PRETRAINED if pretrained else FROM_SCRATCH
    if token_matching:
        return fusion
    answer, question = (
        (cosine + tokens, 0.0, bm25) for cosine, tokens, bm25 in (fusion.answer_weights, fusion.question_weights)
    )
    return replace(fusion, answer_weights=answer, question_weights=question)


def judges_stored_questions(held_out: Sequence[Question], asked: Iterable[int]) -> bool:
    """Whether most held-out questions have an answer among `asked`, the answers with another stored question.

    They do not in a FAQ with one wording an answer: holding a question out takes its answer's only wording away.
    """
    answers = set(asked)
    return 2 * sum(not answers.isdisjoint(question.answers) for question in held_out) > len(held_out)


class Trial:
    """Validation questions with their candidates, on which any Fusion can be tried quickly."""

    def __init__(self, questions: Sequence[Question], searches: Iterable[Search]) -> None:
        parts, right, familiarity = [], [], []
        for question, found in zip(questions, searches, strict=True):
            parts.append(found.evidence)
            right.append(np.isin(found.candidates, question.answers))
            familiarity.append(found.familiarity)
        self.evidence, self.right, self.familiarity = Evidence.join(parts), np.concatenate(right), np.array(familiarity)
        self.sizes = np.array([*map(len, right)])
        self.starts = offsets_of(self.sizes)[:-1]

    def fit(self, start: Fusion, judges_stored: bool) -> Fusion:
        if len(self.sizes) < ENOUGH:
            return self._fit_weights(start, stored=True) if judges_stored and len(self.sizes) >= SOME else start
        if judges_stored:
            return self._calibrate(self._fit_weights(start, stored=True))
        fusion = self._calibrate(self._fit_weights(replace(start, lift=0.0, carry=0.0), stored=False))
        # Stored questions can only do harm here. Keep their defaults, and raise the floor until that harm is slight.
        needed = self.accuracy(fusion) - TOLERATED_HARM
        for floor in [*np.arange(start.floor, 0.995, 0.01).round(2).tolist(), 0.999]:
            fusion = replace(fusion, floor=floor, lift=start.lift, carry=start.carry)
            if self.accuracy(fusion) >= needed:
                break
        return fusion

    def accuracy(self, fusion: Fusion) -> float:
        return float(np.mean(np.greater(*self._best(fusion.scores(self.evidence)))))

    def mrr(self, fusion: Fusion) -> float:
        scores = fusion.scores(self.evidence)
        best = self._best(scores)[0]
        ahead = np.add.reduceat(~self.right & (scores >= np.repeat(best, self.sizes)), self.starts)
        return float(np.mean(np.isfinite(best) / (1 + ahead)))

    def _best(self, scores: np.ndarray) -> list[np.ndarray]:
        """Each question's best right score, and its best wrong one."""
        return [np.maximum.reduceat(np.where(side, scores, -np.inf), self.starts) for side in (self.right, ~self.right)]

    def _fit_weights(self, start: Fusion, stored: bool) -> Fusion:
        """Maximise the likelihood of the right answers under a softmax of the scores."""
        reachable = np.logical_or.reduceat(self.right, self.starts)
        initial = np.array([0.3, *start.answer_weights, *start.question_weights, start.floor, start.lift, start.carry])
        weights = [(0.0, 1.0), (0.0, 1.0 if self.evidence.passages[:, 1].any() else 0.0), (MIN_BM25, 1.0)]
        bounds = [(0.01, 1.0), *weights, *weights, (0.1, 0.9), (0.5, 3.0), (0.0, 1.0)][: None if stored else 4]

        def fusion(free: np.ndarray) -> Fusion:
            x = [*free.tolist(), *initial[len(free) :].tolist()]
            return replace(
                start,
                answer_weights=_shares(x[1:4]),
                question_weights=_shares(x[4:7]),
                floor=x[7],
                lift=x[8],
                carry=x[9],
            )

        def cost(free: np.ndarray) -> float:
            scores = fusion(free).scores(self.evidence) * 60 * free[0]  # the sharpness, scaled like the other values
            odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, self.starts), self.sizes))
            chances = np.add.reduceat(odds * self.right, self.starts) / np.add.reduceat(odds, self.starts)
            drift = np.square(free - initial[: len(free)])[1:].sum()
            return (-np.log(chances[reachable] + 1e-3).sum() + PRIOR * drift) / len(chances)

        from scipy.optimize import minimize

        options = {"eps": 1e-3, "ftol": 1e-4, "maxiter": 40}
        return fusion(minimize(cost, initial[: len(bounds)], method="L-BFGS-B", bounds=bounds, options=options).x)

    def _calibrate(self, fusion: Fusion) -> Fusion:
        """Fit the chance that the first answer is right. Each question also counts a little as unanswerable."""
        right, wrong = self._best(fusion.scores(self.evidence))
        scores = np.concatenate([np.maximum(right, wrong), wrong]).clip(min=-1)
        correct, familiarity = np.concatenate([right > wrong, np.zeros(len(wrong), bool)]), np.tile(self.familiarity, 2)
        weights = np.repeat([1 - UNANSWERABLE, UNANSWERABLE], len(wrong))

        def cost(x: np.ndarray) -> float:
            confidence = replace(fusion, slope=x[0], midpoint=x[1]).confidence(scores, familiarity)
            return -weights @ np.log(np.where(correct, confidence, 1 - confidence) + 1e-6)

        from scipy.optimize import minimize

        initial = [fusion.slope, np.median(scores)]
        slope, midpoint = minimize(cost, initial, method="Nelder-Mead", bounds=[(3, 50), (0.1, 6)]).x.tolist()
        return replace(fusion, slope=slope, midpoint=midpoint, calibrated=True)


def _shares(values: list[float]) -> Weights:
    cosine, tokens, bm25 = (value / sum(values) for value in values)
    return cosine, tokens, bm25
