"""The ranker: one softmax over a question's candidates and "none of these", whose probabilities are the confidences."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from qabot.config import THRESHOLD
from qabot.inference.encoder import TextEncoder
from qabot.ranking.features import NAMES
from qabot.ranking.meaning import Background
from qabot.ranking.scope import Scope
from qabot.ranking.search import Search, search
from qabot.storage import read

GENERAL_WEIGHTS = Path(__file__).with_name("weights.json")  # written by scripts/ranker/fit.py
COPY = 100.0  # the score of a stored copy of the question, for each degree of exactness: more than features can give
TIE_BREAK = 1e-3  # of its features' score, by which equal copies are ordered
ABOUT_EQUAL = 0.5  # the second answer's confidence as a share of the first's


class Ranking(NamedTuple):
    """The candidates that can be served, best first."""

    rows: np.ndarray  # in `search`
    scores: np.ndarray  # log-odds against "none of these"
    confidences: np.ndarray
    refused: bool  # whether "[no answer]" beat them all, and "none of these" too
    search: Search

    @property
    def answers(self) -> np.ndarray:
        return self.search.answers[self.rows]

    @property
    def ambiguous(self) -> bool:
        """Whether the first two are about equally likely, and together likely enough to be worth showing."""
        first, second = [*self.confidences[:2].tolist(), 0.0, 0.0][:2]
        return second >= ABOUT_EQUAL * first and first + second >= THRESHOLD and not self.refused

    def answered(self, threshold: float) -> bool:
        return bool(len(self.rows) and self.search.readable and not self.refused and self.confidences[0] >= threshold)

    def all_scores(self) -> np.ndarray:
        """For every answer of the index. Those that were no candidates follow, and -inf marks one that is ruled out."""
        retrieved = self.search.retrieved.astype(float)
        scores = retrieved - retrieved.max(initial=0) + self.scores.min(initial=0) - 1
        scores[self.answers] = self.scores
        return scores


class Ranker(Struct, frozen=True, dict=True):
    weights: dict[str, float]  # by feature
    background: Background = Background()
    calibrated: bool = False  # whether enough of the run's own questions were held out to fit it

    @classmethod
    def general(cls, encoder: TextEncoder) -> "Ranker":
        """With the weights that suit any data: one set for published models, and one for those trained from scratch."""
        weights = read(GENERAL_WEIGHTS, dict[str, dict[str, float]])
        if encoder.models[0].manifest.source:
            return cls(weights["pretrained"], Background.of(encoder))
        return cls(weights["from_scratch"])

    @classmethod
    def of(cls, vector: np.ndarray, background: Background, calibrated: bool = False) -> "Ranker":
        return cls(dict(zip(NAMES, vector.round(3).tolist(), strict=True)), background, calibrated)

    @cached_property
    def vector(self) -> np.ndarray:
        return np.array([self.weights.get(name, 0.0) for name in NAMES])

    def rank(
        self,
        scope: Scope,
        encoder: TextEncoder,
        questions: Sequence[str],
        pools: Sequence[np.ndarray] | None = None,
        hide_copies: bool = False,
    ) -> Iterator[Ranking]:
        wanted = {name for name, weight in self.weights.items() if weight}
        for found in search(scope, encoder, self.background, questions, pools, hide_copies, wanted):
            yield self.order(found, scope.index.refusals)

    def order(self, found: Search, refusals: np.ndarray) -> Ranking:
        scores = found.features @ self.vector
        scores = np.where(found.copies > 0, COPY * found.copies + TIE_BREAK * scores, np.minimum(scores, COPY / 2))
        rows = best_rows(found.answers, scores)
        odds = np.exp(scores[rows])
        confidences, served = odds / (1 + odds.sum()) * found.readable, ~refusals[found.answers[rows]]
        refused = bool(len(rows) and not served[0] and odds[0] > 1)
        return Ranking(rows[served], scores[rows[served]], confidences[served], refused, found)

    def explain(self, found: Search, row: int, score: float) -> dict[str, float]:
        """What each feature adds to a candidate's score."""
        if found.copies[row]:
            return {"copy": score}
        return {
            name: part for name, part in zip(NAMES, (found.features[row] * self.vector).tolist(), strict=True) if part
        }


def best_rows(answers: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each answer's best row, the best first."""
    order, rows = (-scores).argsort(kind="stable"), dict[int, int]()
    for answer, row in zip(answers[order].tolist(), order.tolist(), strict=True):
        rows.setdefault(answer, row)
    return np.array([*rows.values()], np.intp)
