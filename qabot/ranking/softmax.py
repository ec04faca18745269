"""The weights under which the right candidates, or "none of these", are likeliest."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from qabot.ragged import offsets_of, owners_of
from qabot.ranking.ranker import best_rows
from qabot.ranking.search import Search

MAX_STEPS, MAX_SWEEPS, TOLERANCE = 50, 500, 1e-6


class Example(NamedTuple):
    answers: np.ndarray
    features: np.ndarray
    right: np.ndarray  # for each row; with none, "none of these" is right
    weight: float

    @classmethod
    def of(cls, found: Search, right: Collection[int], weight: float = 1.0) -> "Example":
        marks = np.array([answer in right for answer in found.answers.tolist()], bool)
        return cls(found.answers, found.features, marks, weight)


class Choices(NamedTuple):
    """Many examples' candidates, end to end."""

    features: np.ndarray
    right: np.ndarray
    owners: np.ndarray  # the example that each belongs to
    starts: np.ndarray  # [examples]
    weights: np.ndarray  # [examples]

    @classmethod
    def of(cls, examples: Sequence[Example], weights: np.ndarray) -> "Choices":
        """Each example has one row for an answer, and its best row first, as these weights rank them."""
        ranked = [(each, best_rows(each.answers, each.features @ weights)) for each in examples if len(each.answers)]
        features = np.concatenate([np.empty((0, len(weights))), *(each.features[rows] for each, rows in ranked)])
        right = np.concatenate([np.empty(0, bool), *(each.right[rows] for each, rows in ranked)])
        sizes, shares = np.array([len(rows) for _, rows in ranked], int), np.array([each.weight for each, _ in ranked])
        return cls(features, right, owners_of(sizes), offsets_of(sizes)[:-1], shares)

    def chances(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Each candidate's probability; the same, given that the choice is right; and the negative log-likelihood."""
        odds = np.exp((self.features @ weights).clip(-100, 100))
        of_all = np.add.reduceat(odds, self.starts) + 1
        of_right = np.add.reduceat(odds * self.right, self.starts) + ~np.logical_or.reduceat(self.right, self.starts)
        cost = self.weights @ np.log(of_all / of_right)
        return odds / of_all[self.owners], odds * self.right / of_right[self.owners], cost

    def firsts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each example's first row is right, and its probability."""
        return self.right[self.starts], self.chances(weights)[0][self.starts]


def fit_softmax(
    examples: Sequence[Example], start: np.ndarray, firmness: float, free: Sequence[bool], rounds: int = 2
) -> np.ndarray:
    """The features' weights, none of them negative. Those that are not `free` stay at `start`.

    A Gaussian prior holds all near it: to move a score by 1 over a fifth of its feature's range costs firmness / 2.
    Which sentence of a long message speaks for an answer depends on the weights, so it is chosen anew each round.
    """
    weights = start
    for _ in range(rounds):
        choices = Choices.of(examples, weights)
        if len(choices.starts):
            ranges = np.ptp(choices.features, axis=0)
            precision = firmness * (np.where(ranges > 0, ranges, 1) / 5).clip(min=0.02) ** 2
            weights = _newton(choices, weights, start, precision, np.flatnonzero(free))
    return weights


def _newton(choices: Choices, x: np.ndarray, mean: np.ndarray, precision: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Newton's method, with steps halved until they gain."""

    def cost(tried: np.ndarray) -> float:
        return choices.chances(tried)[2] + precision @ (tried - mean) ** 2 / 2

    features, weights = choices.features, choices.weights[choices.owners]
    for _ in range(MAX_STEPS):
        (chances, targets, _), before = choices.chances(x), cost(x)
        weighted = features * chances[:, None]
        expected = np.add.reduceat(weighted, choices.starts)
        gradient = (weights * (chances - targets)) @ features + precision * (x - mean)
        hessian = (weighted.T * weights) @ features - (expected.T * choices.weights) @ expected + np.diag(precision)
        step = np.zeros(len(x))
        step[free] = _bounded_step(gradient[free], hessian[np.ix_(free, free)], -x[free])
        while (after := cost(x + step)) > before and np.abs(step).max() > TOLERANCE:
            step /= 2
        x = x + step
        if before - after < TOLERANCE * before:
            break
    return x


def _bounded_step(gradient: np.ndarray, hessian: np.ndarray, least: np.ndarray) -> np.ndarray:
    """To the least of a quadratic within the bounds, by coordinate descent."""
    step = np.zeros(len(gradient))
    for _ in range(MAX_SWEEPS):
        before = step.copy()
        for n, row in enumerate(hessian):
            step[n] = max(step[n] - (gradient[n] + row @ step) / row[n], least[n])
        if np.abs(step - before).max() < 1e-4:
            break
    return step
