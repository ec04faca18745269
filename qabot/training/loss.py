"""The ranking losses, of which a new one is one function and its name in LOSSES; and distillation."""

from collections.abc import Callable

import torch
from torch import Tensor

from qabot.errors import QabotError
from qabot.registry import resolve

Loss = Callable[[Tensor, Tensor, Tensor, float, float], Tensor]  # see `margin_loss`

LOSSES = {"margin": "qabot.training.loss:margin_loss"}
STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.05, 0.033


def find_loss(name: str) -> Loss:
    """A built-in loss, or the user's own as `module:function`, once it has passed a trial on a tiny batch."""
    loss = resolve("loss", name, LOSSES)
    scores, positives = torch.tensor([[0.1, 0.2, 0.3], [0.6, 0.5, 0.4]], requires_grad=True), torch.tensor([0, 1])
    try:
        loss(scores, positives, torch.arange(3) != positives[:, None], 0.1, 0.05).backward(inputs=[scores])
    except Exception as error:  # a user's function has errors of its own
        raise QabotError(
            f"The loss {name!r} must take (scores, positives, negatives, margin, temperature), and return one number "
            f"as a tensor with a gradient. It failed with {type(error).__name__}: {error}"
        ) from error
    return loss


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
