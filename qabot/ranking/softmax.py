"""The weights under which the right candidates, or "none of these", are likeliest."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from qabot.ragged import offsets_of, owners_of
from qabot.ranking.ranker import best_rows
from qabot.ranking.search import Search

MAX_STEPS, TOLERANCE = 50, 1e-6


class Example(NamedTuple):
    answers: np.ndarray
    features: np.ndarray
    right: np.ndarray  # for each row; with none, "none of these" is right
    weight: float

    @classmethod
    def of(cls, found: Search, right: Collection[int], weight: float = 1.0) -> "Example":
        return cls(found.answers, found.features, np.array([each in right for each in found.answers.tolist()]), weight)


def fit_softmax(
    examples: Iterable[Example], basis: np.ndarray, start: np.ndarray, firmness: float, rounds: int = 2
) -> np.ndarray:
    """The features' weights are `basis @ x`, and this finds x, none of it negative.

    A Gaussian prior holds x near `start`: moving a score by one standard deviation of its feature costs `firmness` / 2.
    Which sentence of a long message speaks for an answer depends on the weights, so it is chosen anew each round.
    """
    examples, x = [each for each in examples if len(each.answers)], start
    for _ in range(rounds if examples else 0):
        rows = [best_rows(each.answers, each.features @ (basis @ x)) for each in examples]
        features = np.concatenate([each.features[some] for each, some in zip(examples, rows, strict=True)]) @ basis
        right = np.concatenate([each.right[some] for each, some in zip(examples, rows, strict=True)])
        sizes, weights = np.array([*map(len, rows)]), np.array([each.weight for each in examples])
        spread = np.where(np.ptp(features, axis=0) > 0, features.var(axis=0), 0.1).clip(min=1e-4)
        x = _Likelihood(features, right, sizes, weights, start, firmness * spread).maximize(x)
    return x


class _Likelihood:
    def __init__(
        self,
        features: np.ndarray,
        right: np.ndarray,
        sizes: np.ndarray,
        weights: np.ndarray,
        mean: np.ndarray,
        precision: np.ndarray,
    ) -> None:
        self.features, self.right, self.weights, self.mean, self.precision = features, right, weights, mean, precision
        self.starts, self.owners = offsets_of(sizes)[:-1], owners_of(sizes)
        self.none_is_right = ~np.logical_or.reduceat(right, self.starts)

    def maximize(self, x: np.ndarray) -> np.ndarray:
        """Newton's method, with steps halved until they gain."""
        cost, chances, targets = self._cost(x)
        for _ in range(MAX_STEPS):
            step, before = self._step(x, chances, targets), cost
            while (tried := self._cost(x + step))[0] > before and np.abs(step).max() > TOLERANCE:
                step /= 2
            x, (cost, chances, targets) = x + step, tried
            if before - cost < TOLERANCE * before:
                break
        return x

    def _cost(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The negative log-likelihood; each candidate's probability; and the same, given that the choice is right."""
        odds = np.exp((self.features @ x).clip(-100, 100))
        of_all = np.add.reduceat(odds, self.starts) + 1
        of_right = np.add.reduceat(odds * self.right, self.starts) + self.none_is_right
        cost = self.weights @ np.log(of_all / of_right) + self.precision @ (x - self.mean) ** 2 / 2
        return cost, odds / of_all[self.owners], odds * self.right / of_right[self.owners]

    def _step(self, x: np.ndarray, chances: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """To the least of the cost's quadratic model where nothing is negative, one coordinate at a time."""
        weighted = self.features * chances[:, None]
        expected, weights = np.add.reduceat(weighted, self.starts), self.weights[self.owners]
        gradient = (weights * (chances - targets)) @ self.features + self.precision * (x - self.mean)
        hessian = (weighted.T * weights) @ self.features - (expected.T * self.weights) @ expected
        hessian += np.diag(self.precision)
        step = np.zeros(len(x))
        for _ in range(10 * MAX_STEPS):
            before = step.copy()
            for n, row in enumerate(hessian):
                step[n] = max(step[n] - (gradient[n] + row @ step) / row[n], -x[n])
            if np.abs(step - before).max() < 1e-4:
                break
        return step
