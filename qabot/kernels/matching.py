"""Each question token's best cosine with any token of each answer, forwards and backwards."""

from typing import Any

import numba
import numpy as np

from qabot.kernels import parallel_kernel
from qabot.kernels.products import factor, multiply


@parallel_kernel
def best_cosines(questions: Any, answers: Any, offsets: Any, lanes: int, rounded: bool) -> Any:
    """The best cosines and the tokens that gave them. One answer at a time, so that its cosines stay in the cache."""
    count = len(offsets) - 1
    best, winners = np.full((count, len(questions)), -2, np.float32), np.zeros((count, len(questions)), np.int32)
    shares = np.searchsorted(offsets, np.arange(lanes + 1) * offsets[-1] // lanes)  # equal numbers of tokens
    columns = np.ascontiguousarray(questions.T)
    for lane in numba.prange(lanes):
        asked = factor(columns, rounded)
        for answer in range(shares[lane], shares[lane + 1]):
            tokens = answers[offsets[answer] : offsets[answer + 1]]
            cosines = np.empty((len(tokens), len(questions)), np.float32)
            multiply(tokens, asked, cosines)
            top, winner = best[answer], winners[answer]
            for step in range(len(cosines)):
                row, token = cosines[step], np.int32(offsets[answer] + step)
                for j in range(len(row)):
                    winner[j] = token if row[j] > top[j] else winner[j]
                    top[j] = max(top[j], row[j])
    return best, winners


@parallel_kernel
def best_cosines_backward(questions: Any, answers: Any, winners: Any, d_best: Any) -> Any:
    """Only the winners get a gradient."""
    d_questions, d_answers = np.zeros_like(questions), np.zeros_like(answers)
    for side in numba.prange(2):
        for answer in range(len(winners)):
            for j in range(len(questions)):
                token, d = winners[answer, j], d_best[answer, j]
                if side:
                    for k in range(questions.shape[1]):
                        d_answers[token, k] += d * questions[j, k]
                else:
                    for k in range(questions.shape[1]):
                        d_questions[j, k] += d * answers[token, k]
    return d_questions, d_answers
