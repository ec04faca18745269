from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qabot.config import Config
from qabot.data.dataset import Question
from qabot.encoders.base import unpadded
from qabot.training.batches import Batches
from qabot.training.loss import distillation_loss, margin_loss
from qabot.training.matching import CpuBestCosines, padded_best_cosines

ANSWERS = st.lists(st.lists(st.integers(0, 19), min_size=1, max_size=3, unique=True), min_size=1, max_size=40)


def epoch(questions, vectors=None, **settings):
    rng = np.random.default_rng(0)
    batches = Batches(questions, 200, Config(**settings))
    found = list(batches.epoch(rng, vectors or (lambda role, rows: rng.normal(size=(len(rows), 4)))))
    assert len(found) == len(batches)
    return found


@pytest.mark.parametrize("negatives", ["pool", "batch", "resample"])
@given(answers=ANSWERS, size=st.integers(5, 25), many=st.booleans())
def test_every_pair_is_trained_once_and_no_right_answer_is_a_negative(negatives, answers, size, many):
    answers = answers + [[number] for number in range(20, 160)] * many
    batches = epoch([Question("", right) for right in answers], negatives=negatives, batch_size=size)
    pairs = [pair for batch in batches for pair in zip(batch.questions, batch.positives, strict=True)]
    assert sorted(pairs) == sorted((row, answer) for row, right in enumerate(answers) for answer in right)
    for batch in batches:
        for row, against in zip(batch.questions, batch.negatives, strict=True):
            assert not set(batch.answers[against]) & set(answers[row])


def test_pool_negatives_are_one_from_the_questions_own_pool():
    questions = [Question("", [n, n + 50], pools={"100": np.array([n, n + 100], "<i4").tobytes()}) for n in range(9)]
    (batch,) = epoch(questions, negatives="pool", pairs="one")
    assert sorted(batch.questions) == list(range(9))
    assert [batch.answers[against].tolist() for against in batch.negatives] == [[n + 100] for n in batch.questions]


def test_a_hard_batch_holds_neighbours():
    questions = [Question("", [number]) for number in range(192)]
    batches = epoch(questions, lambda role, rows: np.eye(4)[rows % 4], batch_size=16)
    assert [len(set(batch.questions % 4)) for batch in batches] == [1] * 12


def test_resample_adds_the_most_tempting_answer():
    def vectors(role, rows):
        return np.ones((len(rows), 1)) if role == "query" else (rows == 150)[:, None].astype(float)

    batches = epoch([Question("", [number]) for number in range(200)], vectors, negatives="resample", batch_size=8)
    assert all(150 in batch.answers for batch in batches)


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=6), st.floats(0, 1), st.floats(0.05, 1))
def test_the_loss_is_the_formula_and_the_hinge_at_zero(cosines, margin, temperature):
    scores, (pos, *negs) = torch.tensor([[*cosines, 1.0]], dtype=torch.float64), cosines
    against = torch.tensor([[False, *[True] * len(negs), False]])
    smooth = temperature * np.log1p(sum(np.exp((margin - pos + neg) / temperature) for neg in negs))
    assert margin_loss(scores, torch.tensor([0]), against, margin, temperature) == pytest.approx(smooth)
    assert margin_loss(scores, torch.tensor([0]), against, margin, 0) == pytest.approx(max(0, margin - pos + max(negs)))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=7).map(torch.tensor), st.integers(1, 20))
def test_cpu_token_matching_has_the_values_and_gradients_of_the_padded_one(lengths, asked):
    torch.manual_seed(0)
    shapes = (asked, 8), (len(lengths), 9, 8)
    tokens = [torch.nn.functional.normalize(torch.randn(shape), dim=-1).requires_grad_() for shape in shapes]
    ours = CpuBestCosines.apply(tokens[0], unpadded(tokens[1], lengths), lengths.numpy())
    with patch("torch.cpu._is_avx512_bf16_supported", return_value=False):
        padded = padded_best_cosines(*tokens, lengths)
    torch.testing.assert_close(ours, padded)
    upstream = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(best, tokens, upstream) for best in (ours, padded)))


def test_crops_lie_between_half_and_one_and_a_half_times_the_setting():
    questions = [Question("", [number]) for number in range(200)]
    assert {int(crop) for batch in epoch(questions, crop=4) for crop in batch.crops} == {2, 3, 4, 5, 6}
    assert all(batch.crops is None for batch in epoch(questions))


def test_distillation_moves_the_student_towards_the_teacher_and_not_the_teacher():
    student, teacher = torch.zeros(1, 3, requires_grad=True), torch.tensor([[0.9, 0.1, 0.1]], requires_grad=True)
    distillation_loss(student, teacher).backward()
    assert student.grad.sign().tolist() == [[-1, 1, 1]]
    assert teacher.grad is None
