"""An epoch's batches: which questions go together, and which answers count against each."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from qabot.config import Config
from qabot.data.dataset import Question
from qabot.text.tokenizer import Role

FEW_ANSWERS = 128  # with no more than this, every batch simply holds them all
GROUP = 16  # a hard batch is made of groups of this many neighbouring questions
BLOCK = 4096  # neighbours are sought among at most this many pairs, so the cost grows in step with the data
DRAWN, KEPT = 2048, 32  # `resample` draws this many answers for a batch, and keeps the hardest

Vectors = Callable[[Role, np.ndarray], np.ndarray]  # the model's current vectors of some questions or answers


class Batch(NamedTuple):
    questions: np.ndarray
    positives: np.ndarray  # a right answer for each question
    answers: np.ndarray  # every answer in the batch, once, in rising order
    negatives: np.ndarray  # [questions, answers]: which answers count against which question
    crops: np.ndarray | None  # how many tokens of each answer to read, if not all


class Batches:
    def __init__(self, questions: Sequence[Question], answers: int, config: Config) -> None:
        self.questions, self.answers, self.config = questions, answers, config
        self.pairs = np.array(
            [(row, answer) for row, each in enumerate(questions) for answer in each.answers], int
        ).reshape(-1, 2)
        self.trained = np.unique(self.pairs[:, 1])

    def __len__(self) -> int:
        return -(-len(self.pairs if self.config.pairs == "all" else self.questions) // self.config.batch_size)

    def epoch(self, rng: np.random.Generator, vectors: Vectors) -> Iterator[Batch]:
        config = self.config
        pairs = rng.permutation(self.pairs)
        if config.pairs == "one":
            pairs = rng.permutation(pairs[np.unique(pairs[:, 0], return_index=True)[1]])
        few_answers = len(self.trained) <= FEW_ANSWERS
        if config.negatives != "pool" and not few_answers:
            asked = vectors("query", np.arange(len(self.questions)))
            pairs = pairs[_hard_order(asked[pairs[:, 0]], rng)]
            if config.negatives == "resample":
                answered = vectors("document", self.trained)

        for start in range(0, len(pairs), config.batch_size):
            rows, positives = pairs[start : start + config.batch_size].T
            if config.negatives == "pool":
                extra = np.array([self._from_pool(self.questions[row], rng) for row in rows])
            elif few_answers:
                extra = self.trained
            elif config.negatives == "resample":
                extra = self._resample(rows, asked[rows], answered, rng)
            else:
                extra = positives
            answers = np.union1d(positives, extra)
            negatives = ~self._right(rows, answers)
            if config.negatives == "pool":
                negatives &= answers == extra[:, None]
            crops = rng.integers(-(-config.crop // 2), 3 * config.crop // 2 + 1, len(answers)) if config.crop else None
            yield Batch(rows, positives, answers, negatives, crops)

    def _right(self, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """[rows, answers]: whether the answer is right for the question."""
        right = [self.questions[row].answers for row in rows]
        starts = np.cumsum([0, *map(len, right[:-1])])
        return np.logical_or.reduceat(np.concatenate(right)[:, None] == answers, starts)

    def _from_pool(self, question: Question, rng: np.random.Generator) -> int:
        """A wrong answer from the question's pool, or from all answers when it has no pool."""
        pool = question.pool(min(question.pools)) if question.pools else rng.integers(self.answers, size=100)
        wrong = pool[~np.isin(pool, question.answers)]
        return int(rng.choice(wrong)) if len(wrong) else question.answers[0]  # a right answer is masked out later

    def _resample(
        self, rows: np.ndarray, asked: np.ndarray, answered: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Of many training answers, those that the batch as a whole finds most tempting."""
        drawn = rng.choice(len(self.trained), min(DRAWN, len(self.trained)), replace=False)
        scores = np.where(self._right(rows, self.trained[drawn]), -np.inf, asked @ answered[drawn].T)
        hardness = logsumexp(scores / max(self.config.temperature, 1e-3), axis=0)
        return self.trained[drawn[np.argsort(-hardness)[:KEPT]]]


def _hard_order(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order of the rows in which neighbours follow each other in groups, and the groups are shuffled."""
    groups = []
    for block in _blocks(vectors, np.arange(len(vectors)), rng):
        nearby, free = vectors[block], np.ones(len(block), bool)
        for seed in range(len(block)):
            if free[seed]:
                others = np.flatnonzero(free)
                group = others[np.argsort(-(nearby @ nearby[seed])[others], kind="stable")[:GROUP]]
                free[group] = False
                groups.append(block[group])
    return np.concatenate([groups[number] for number in rng.permutation(len(groups))])


def _blocks(vectors: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Halve the rows along a direction in which they differ, until each part is small."""
    if len(rows) <= BLOCK:
        return [np.sort(rows)]
    part = vectors[rows] - vectors[rows].mean(axis=0)
    direction = part.T @ (part @ part[rng.integers(len(rows))])
    halves = np.array_split(rows[np.argsort(part @ direction, kind="stable")], 2)
    return [block for half in halves for block in _blocks(vectors, half, rng)]
