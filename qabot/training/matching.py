"""Token matching for a batch: each question token scores its best cosine with any token of an answer."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from qabot.encoders.base import real_tokens
from qabot.encoders.cpu_linear import is_rounding
from qabot.kernels import serial_blas
from qabot.kernels.matching import best_cosines, best_cosines_backward
from qabot.ragged import offsets_of, owners_of
from qabot.training.devices import mixed_precision
from qabot.training.texts import Encoded


def token_scores(questions: Encoded, answers: Encoded) -> Tensor:
    """[questions, answers]: the weighted mean of the question tokens' best cosines."""
    assert questions.tokens is not None and questions.weights is not None and answers.tokens is not None
    if questions.tokens.is_cpu:
        with mixed_precision(questions.tokens.device):
            best = CpuBestCosines.apply(questions.tokens, answers.tokens, answers.spans.host_lengths)
        owners = torch.from_numpy(owners_of(questions.spans.host_lengths))
        others = owners != torch.arange(len(questions.vectors))[:, None]
        return questions.weights.masked_fill(others, -torch.inf).softmax(dim=1) @ best.T
    best = padded_best_cosines(questions.tokens.flatten(0, 1), answers.tokens, answers.spans.lengths)
    padding = ~real_tokens(questions.weights, questions.spans.lengths)
    return (best.view(-1, *padding.shape) * questions.weights.masked_fill(padding, -torch.inf).softmax(dim=1)).sum(2).T


def padded_best_cosines(questions: Tensor, answers: Tensor, lengths: Tensor) -> Tensor:
    """[answers, question tokens], from the full matrix of cosines."""
    answers = torch.where(
        real_tokens(answers, lengths)[..., None], answers, answers[:, :1]
    )  # repeats change no maximum
    with mixed_precision(answers.device):
        return (answers @ questions.T).max(dim=1).values.float()


class CpuBestCosines(torch.autograd.Function):
    """The same for answers that lie end to end, by the CPU kernel."""

    @staticmethod
    def forward(ctx: Any, questions: Tensor, answers: Tensor, lengths: np.ndarray) -> Tensor:
        ctx.tokens = questions.detach().numpy(), answers.detach().numpy()
        with serial_blas():
            best, ctx.winners = best_cosines(*ctx.tokens, offsets_of(lengths), numba.get_num_threads(), is_rounding())
        return torch.from_numpy(best)

    @staticmethod
    def backward(ctx: Any, d_best: Tensor) -> tuple[Tensor, Tensor, None]:
        d_questions, d_answers = best_cosines_backward(*ctx.tokens, ctx.winners, d_best.contiguous().numpy())
        return torch.from_numpy(d_questions), torch.from_numpy(d_answers), None
