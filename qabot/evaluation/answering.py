"""Answering and refusing: the figures at a threshold, and the threshold for a precision."""

import math
from collections.abc import Sequence

import numpy as np

from qabot.config import THRESHOLD
from qabot.errors import QabotError
from qabot.evaluation.results import Answering, Outcome

MIN_ANSWERED = 30  # a precision is not judged on fewer answers, nor on too few to expect three wrong ones


def measure(outcomes: Sequence[Outcome], threshold: float) -> Answering:
    """`outcomes` are those of all questions, with a right answer or without."""
    ordered = _most_confident_first(outcomes)
    right, answered = np.array([(each.rank == 1, each.answered) for each in ordered]).T
    answerable, served = sum(each.rank > 0 for each in ordered), int((right & answered).sum())
    refused = sum(not (each.rank or each.answered) for each in ordered)
    area = float(right @ (right.cumsum() / np.arange(1, len(right) + 1)))
    shares = area / max(answerable, 1), served / max(answerable, 1), served / max(int(answered.sum()), 1)
    return Answering(threshold, len(ordered) - answerable, *shares, (served + refused) / len(ordered))


def find_threshold(outcomes: Sequence[Outcome], precision: float) -> float:
    """The lowest threshold at which that share of the answers is right. `outcomes` are those at the threshold 0."""
    ordered = _most_confident_first([each for each in outcomes if each.answered])
    needed = max(MIN_ANSWERED, math.ceil(round(3 / (1 - precision), 6)))
    if len(outcomes) < needed:
        raise QabotError(
            f"Nothing was saved: a precision of {precision:g} takes {needed} questions or more to show, "
            f"and there are {len(outcomes)}. Give more with --data."
        )
    confidences, counts = np.array([each.confidence for each in ordered]), np.arange(1, len(ordered) + 1)
    shares = np.cumsum([each.rank == 1 for each in ordered]) / counts
    below = np.append(confidences[1:], confidences[-1:] - 1e-6)
    possible = (counts >= needed) & (confidences > below)  # a threshold cannot part equally confident answers
    if not len(reached := np.flatnonzero(possible & (shares >= precision))):
        raise QabotError(
            f"Nothing was saved: no threshold gives a precision of {precision:g} over {needed} answers or more. "
            f"The best is {shares[possible].max(initial=0):.1%}."
        )
    threshold = max(float(confidences[reached[-1]] + below[reached[-1]]) / 2, 0)
    if threshold >= THRESHOLD or not all(each.rank for each in outcomes):
        return threshold
    # Questions that all have an answer cannot show what a lower threshold would let through.
    if not len(reached := reached[confidences[reached] >= THRESHOLD]):
        raise QabotError("Nothing was saved: to lower the threshold, add questions that should be refused.")
    return max(float(confidences[reached[-1]] + below[reached[-1]]) / 2, THRESHOLD)


def _most_confident_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Ties count against the right answer."""
    return sorted(outcomes, key=lambda each: (-each.confidence, each.rank == 1))
