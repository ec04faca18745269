"""The cosine margin ranking loss, for any number of negatives; and distilling one score into another."""

import torch
from torch import Tensor

STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.05, 0.033


def margin_loss(scores: Tensor, positives: Tensor, negatives: Tensor, margin: float, temperature: float) -> Tensor:
    """The mean over questions of T * log(1 + sum(exp((margin - pos + neg) / T))).

    `scores` is [questions, answers], `positives` holds each question's right column, and `negatives` marks the
    columns that count against it. At T = 0 this is the hinge on the hardest negative, max(0, margin - pos + neg).
    """
    violations = (margin - scores.gather(1, positives[:, None]) + scores).masked_fill(~negatives, -torch.inf)
    violations = torch.nn.functional.pad(violations, (1, 0))  # a zero: the 1 in the logarithm, and the hinge's floor
    if temperature == 0:
        return violations.amax(dim=1).mean()
    return temperature * (violations / temperature).logsumexp(dim=1).mean()


def distillation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """How far the student's softmax over each question's answers is from the teacher's, which stays as it is."""
    guess, truth = (
        (student / STUDENT_TEMPERATURE).log_softmax(dim=1),
        (teacher.detach() / TEACHER_TEMPERATURE).softmax(dim=1),
    )
    return STUDENT_TEMPERATURE * torch.nn.functional.kl_div(guess, truth, reduction="batchmean")
