"""`hybrid`: one score for each candidate from all the evidence, and the confidence that goes with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

Weights = tuple[float, float, float]  # of the pooled cosine, token matching and BM25; they sum to one
COPY = 2.0  # added to the closeness of a copy of the question, for each degree of exactness, so that it wins


class Evidence(NamedTuple):
    """Absolute similarities between a question and its candidates, one column for each of the three Weights."""

    passages: np.ndarray  # [passages, 3]
    starts: np.ndarray  # [candidates]: where each one's passages start
    questions: np.ndarray  # [stored questions, 3]
    owners: np.ndarray  # [stored questions]: the candidate that each leads to
    copies: np.ndarray  # [stored questions]: 3 for a verbatim copy, 2 for a normalised one, 1 for a near copy, else 0
    passage_novelty: np.ndarray  # the share of the question that the encoder does not know, for each passage...
    question_novelty: np.ndarray  # ...and for each stored question

    @classmethod
    def join(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """Many questions' evidence as one, to be scored at once."""
        shifted, passages, candidates = [], 0, 0
        for part in parts:
            shifted.append(part._replace(starts=part.starts + passages, owners=part.owners + candidates))
            passages, candidates = passages + len(part.passages), candidates + len(part.starts)
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))


class Fusion(Struct, frozen=True):
    answer_weights: Weights
    question_weights: Weights
    floor: float  # a stored question that is less close than this does nothing
    lift: float  # what a perfectly close one is worth...
    carry: float  # ...on top of this share of its answer's own score
    slope: float  # confidence is a logistic function of the score
    midpoint: float
    calibrated: bool = False
    background: Weights = (0.0, 0.0, 0.0)  # how similar unrelated texts are; this counts as no similarity

    def closeness(self, evidence: Evidence) -> np.ndarray:
        """How far each stored question is from the floor (0) to a perfect match (1). A copy counts for more."""
        similarity = self._mix(evidence.questions, self.question_weights, evidence.question_novelty)
        closeness = (similarity - self.floor) / (1 - self.floor)
        return np.where(evidence.copies > 0, closeness.clip(min=0) + COPY * evidence.copies, closeness)

    def scores(self, evidence: Evidence) -> np.ndarray:
        """A candidate scores by its best passage, or by its closest stored question if that is worth more."""
        passages = self._mix(evidence.passages, self.answer_weights, evidence.passage_novelty)
        scores = np.maximum.reduceat(passages, evidence.starts).astype(float)
        closeness = self.closeness(evidence)
        lifted = self.lift * closeness + self.carry * scores[evidence.owners]
        np.maximum.at(scores, evidence.owners[closeness > 0], lifted[closeness > 0])
        return scores

    def confidence(self, scores: np.ndarray, familiarity: float | np.ndarray) -> np.ndarray:
        logits = self.slope * (scores * familiarity - self.midpoint)
        return (0.5 + 0.5 * np.tanh(logits / 2)) * (familiarity > 0)

    def _mix(self, similarities: np.ndarray, weights: Weights, novelty: np.ndarray) -> np.ndarray:
        """The weighted mean, which leans on BM25 as far as the question has words that are new to the encoder."""
        similarities, background = similarities.clip(max=1), np.array(self.background, np.float32)
        scaled = np.array(weights, np.float32) / (1 - background)
        return (1 - novelty) * (similarities @ scaled - background @ scaled) + novelty * similarities[:, 2]
