"""Token matching for a batch: each question token scores its best cosine with any token of an answer."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from qabot.kernels import serial_blas
from qabot.kernels.matching import best_cosines, best_cosines_backward
from qabot.ragged import offsets_of, owners_of
from qabot.training.texts import Encoded


def token_scores(questions: Encoded, answers: Encoded) -> Tensor:
    """[questions, answers]: the weighted mean of the question tokens' best cosines."""
    assert questions.tokens is not None and questions.weights is not None and answers.tokens is not None
    match = CpuBestCosines.apply if questions.tokens.is_cpu else plain_best_cosines
    best = match(questions.tokens, answers.tokens, answers.lengths)
    others = _owners(questions.lengths, best.device) != torch.arange(len(questions.rows), device=best.device)[:, None]
    return questions.weights.masked_fill(others, -torch.inf).softmax(dim=1) @ best.T


def plain_best_cosines(questions: Tensor, answers: Tensor, lengths: np.ndarray) -> Tensor:
    """[answers, question tokens], from the full matrix of cosines."""
    cosines = answers @ questions.T
    owners = _owners(lengths, cosines.device)[:, None].expand_as(cosines)
    return cosines.new_full((len(lengths), len(questions)), -2).scatter_reduce(0, owners, cosines, "amax")


def _owners(lengths: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(owners_of(lengths)).to(device)


class CpuBestCosines(torch.autograd.Function):
    """The same, by the CPU kernel."""

    @staticmethod
    def forward(ctx: Any, questions: Tensor, answers: Tensor, lengths: np.ndarray) -> Tensor:
        ctx.tokens = questions.detach().numpy(), answers.detach().numpy()
        with serial_blas():
            best, ctx.winners = best_cosines(*ctx.tokens, offsets_of(lengths), numba.get_num_threads())
        return torch.from_numpy(best)

    @staticmethod
    def backward(ctx: Any, d_best: Tensor) -> tuple[Tensor, Tensor, None]:
        d_questions, d_answers = best_cosines_backward(*ctx.tokens, ctx.winners, d_best.contiguous().numpy())
        return torch.from_numpy(d_questions), torch.from_numpy(d_answers), None
