"""Comparing a question with its candidates by the encoder's vectors."""

from typing import NamedTuple

import numpy as np

from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.inference.vectors import Vectors
from qabot.ranking.candidates import Candidates, Query, best
from qabot.ranking.scope import Scope

SHRINKAGE = 0.3  # of the spread within entries: the less, the more a direction that they vary in is discounted
FOCUS = 2.0  # how much more an entry's nearer texts count in its mean
QUESTION_RIDGE, ANSWER_RIDGE = 0.15, 0.02  # an answer resembles any question less, so it is shrunk less
PRECEDENTS, PRECEDENT_SPREAD = 40, 0.15  # stored questions; one whose cosine is less by this counts 1/e as much
SHARED = 0.7  # how much of a candidate's likeness to its rivals is taken off
_UNRELATED = {
    "How long do tortoises live?": "Knead the dough until it is smooth, then let it rise.",
    "Who won the final last year?": "Copper conducts heat better than steel does.",
    "Why is the sky blue?": "Invoices are sent on the first working day of each month.",
    "Can I bring a bicycle on the ferry?": "The violin has four strings, tuned in fifths.",
}


class Background(NamedTuple):
    """How similar unrelated texts are: near 0 for some published models, and near 0.7 for others."""

    cosine: float = 0.0
    tokens: float = 0.0

    @classmethod
    def of(cls, encoder: TextEncoder) -> "Background":
        asked, answers = encoder.encode([*_UNRELATED], "query"), encoder.encode([*_UNRELATED.values()], "document")
        matches = [
            np.maximum.reduceat(ours.vectors @ theirs.vectors.T, theirs.offsets[:-1], axis=1).mean()
            for ours, theirs in zip(asked.tokens, answers.tokens, strict=True)
        ]
        found = np.mean(asked.pooled @ answers.pooled.T), np.median(matches or 0)
        return cls(*np.clip(found, 0, 0.9).astype(float).round(3).tolist())


def above(similarities: np.ndarray, background: float) -> np.ndarray:
    return (similarities - background) / (1 - background)


def cosines(index: Index, question: Vectors, found: Candidates, background: Background) -> np.ndarray:
    """Of the candidates' texts and the question, which comes last, all with one another."""
    texts = np.concatenate([index.passages.vectors(found.passages), index.questions.vectors(found.questions)])
    vectors = np.concatenate([texts[found.sources], question.pooled])
    return above(vectors @ vectors.T, background.cosine)


def whitened_cosines(gram: np.ndarray, found: Candidates) -> np.ndarray:
    """The question's cosine with each candidate's mean vector, after within-class covariance normalisation.

    The ways in which one entry's texts differ among themselves, such as tone and length, tell no entries apart, and
    are discounted. By Woodbury's identity that takes only the texts' cosines, so nothing is fitted to the index.
    """
    count, texts = found.members.shape
    means = found.members / found.members.sum(axis=1, keepdims=True)
    residuals = gram[:texts] - (means @ gram[:texts])[found.owners]
    scatter = residuals[:, :texts] - (residuals[:, :texts] @ means.T)[:, found.owners]
    scatter.flat[:: texts + 1] += SHRINKAGE

    shares, mixes = found.members * np.exp(FOCUS * gram[-1, :texts]), np.zeros((count + 1, texts + 1), np.float32)
    mixes[:count, :texts], mixes[-1, -1] = shares / shares.sum(axis=1, keepdims=True), 1
    projected = residuals @ mixes.T
    products = mixes @ gram @ mixes.T - projected.T @ np.linalg.solve(scatter, projected)
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-3))
    return products[-1, :-1] / (lengths[-1] * lengths[:-1])


def ridge_votes(gram: np.ndarray, found: Candidates) -> np.ndarray:
    """Kernel ridge regression: the texts' weights that best rebuild the question, summed for each candidate."""
    count, texts = found.members.shape
    kernel = np.exp(gram[:texts] - 1)
    kernel.flat[:: texts + 2] += np.where(np.arange(texts) < count, ANSWER_RIDGE, QUESTION_RIDGE)
    return found.members @ np.linalg.solve(kernel[:, :texts], kernel[:, -1])


def precedents(scope: Scope, query: Query, found: Candidates, passages: np.ndarray) -> np.ndarray:
    """How much more each of the candidates' `passages` resembles the nearest stored questions' answers than its rivals.

    A candidate's own questions do not count, so this does not tell whether it has any.
    """
    index, count = scope.index, len(passages)
    nearest = best(query.cosines[1], scope.questions, PRECEDENTS)
    nearest = nearest[~index.refusals[index.questions.answers[nearest]]]
    answers = index.questions.answers[nearest]
    shares = np.exp(query.cosines[1][nearest] / PRECEDENT_SPREAD) * (found.answers[:, None] != answers)
    likeness = passages @ index.passages.vectors(index.passages.offsets[answers]).T
    rivals = (passages @ passages.sum(axis=0) - (passages**2).sum(axis=1)) / max(count - 1, 1)
    totals = shares.sum(axis=1)
    return ((likeness - SHARED * rivals[:, None]) * shares).sum(axis=1) / np.where(totals > 0, totals, 1)
