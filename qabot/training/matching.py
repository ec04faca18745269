"""Token matching for a batch: each question token scores its best cosine with any token of an answer."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from qabot.encoders.kernels import parallel_kernel, serial_blas
from qabot.ragged import offsets_of, owners_of
from qabot.training.texts import Encoded


def token_scores(questions: Encoded, answers: Encoded) -> Tensor:
    """[questions, answers]: the weighted mean of the question tokens' best cosines."""
    assert questions.tokens is not None and questions.weights is not None and answers.tokens is not None
    best_cosines = CpuBestCosines.apply if questions.tokens.is_cpu else plain_best_cosines
    best = best_cosines(questions.tokens, answers.tokens, answers.lengths)
    owners = _owners(questions.lengths, best.device)
    scores = best.new_zeros(len(questions.rows), len(answers.rows))
    return scores.index_add(0, owners, best.T * questions.weights[:, None])


def plain_best_cosines(questions: Tensor, answers: Tensor, lengths: np.ndarray) -> Tensor:
    """[answers, question tokens], from the full matrix of cosines."""
    cosines = answers @ questions.T
    owners = _owners(lengths, cosines.device)[:, None].expand_as(cosines)
    return cosines.new_full((len(lengths), len(questions)), -2).scatter_reduce(0, owners, cosines, "amax")


def _owners(lengths: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(owners_of(lengths)).to(device)


class CpuBestCosines(torch.autograd.Function):
    """The same, an answer at a time so that the cosines stay in the cache. Only the winners get a gradient."""

    @staticmethod
    def forward(ctx: Any, questions: Tensor, answers: Tensor, lengths: np.ndarray) -> Tensor:
        ctx.tokens = questions.detach().numpy(), answers.detach().numpy()
        with serial_blas():
            best, ctx.winners = _forward(*ctx.tokens, offsets_of(lengths))
        return torch.from_numpy(best)

    @staticmethod
    def backward(ctx: Any, d_best: Tensor) -> tuple[Tensor, Tensor, None]:
        d_questions, d_answers = _backward(*ctx.tokens, ctx.winners, d_best.contiguous().numpy())
        return torch.from_numpy(d_questions), torch.from_numpy(d_answers), None


@parallel_kernel
def _forward(questions: Any, answers: Any, offsets: Any) -> Any:
    count = len(offsets) - 1
    best, winners = np.full((count, len(questions)), -2, np.float32), np.zeros((count, len(questions)), np.int32)
    for turn in numba.prange(count):
        answer = 2 * turn if 2 * turn < count else 2 * turn - count + 1 - count % 2  # share out the long answers
        cosines = answers[offsets[answer] : offsets[answer + 1]] @ questions.T
        top, winner = best[answer], winners[answer]
        for step in range(len(cosines)):
            row, token = cosines[step], np.int32(offsets[answer] + step)
            for j in range(len(row)):
                winner[j] = token if row[j] > top[j] else winner[j]
                top[j] = max(top[j], row[j])
    return best, winners


@parallel_kernel
def _backward(questions: Any, answers: Any, winners: Any, d_best: Any) -> Any:
    d_questions, d_answers = np.zeros_like(questions), np.zeros_like(answers)
    for side in numba.prange(2):
        for answer in range(len(winners)):
            for j in range(len(questions)):
                token, d = winners[answer, j], d_best[answer, j]
                source, target = (questions[j], d_answers[token]) if side else (answers[token], d_questions[j])
                for k in range(len(source)):
                    target[k] += d * source[k]
    return d_questions, d_answers
