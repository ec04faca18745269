"""What rounding to bfloat16 may change, on a processor that has it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qabot.kernels.products import CAN_ROUND, add_outer, factor, multiply
from tests.gpu.toys import gradients, shaken, toy_steps, toy_trainer

pytestmark = pytest.mark.skipif(not CAN_ROUND, reason="needs a processor with bfloat16")
SIZES = st.integers(1, 140)


@given(SIZES, SIZES, SIZES, st.booleans())
def test_products_of_any_shape_are_exact_where_bfloat16_holds_the_factors(rows, depth, columns, rounded):
    rng = np.random.default_rng(0)
    left, right = (rng.integers(-99, 99, shape).astype(np.float32) for shape in ((rows, depth), (depth, columns)))
    room = np.full((rows + 2, columns), 7, np.float32)
    multiply(left, factor(right, rounded), room[1:-1])
    np.testing.assert_array_equal(room[1:-1], left @ right)
    add_outer(left.T.copy(), right, room[1:-1], rounded)
    np.testing.assert_array_equal(room[1:-1], 2 * left @ right)
    assert (room[[0, -1]] == 7).all()


@pytest.mark.parametrize("model", ["maxpool", "mean", "last", "mlp"])
def test_a_step_is_close_to_that_in_float32(model, request):
    def step():
        trainer = shaken(toy_trainer(model, "cpu", dropout=0.0, negatives="pool"))
        first = toy_steps(trainer)[0]
        with trainer.tables.epoch():
            return trainer.backward(first), torch.cat([each.flatten() for each in gradients(trainer)])

    loss, gradient = step()
    request.getfixturevalue("float32")
    exact_loss, exact_gradient = step()
    assert loss.item() == pytest.approx(exact_loss.item(), rel=0.01)
    assert 0 < (gradient - exact_gradient).norm() < 0.2 * exact_gradient.norm()  # other tokens win the near ties


def test_bulk_encoding_rounds_answers_within_the_tolerance_and_never_questions(bot, sample_rows, monkeypatch):
    encoder, texts = bot.run.encoder, ["", "zork " * 300, *(text for row in sample_rows for text in row)]
    exact, questions = encoder.encode(texts, "document"), bot.encode_query(texts)
    monkeypatch.setattr("qabot.inference.model.BULK", 1)
    rounded = encoder.encode(texts, "document")
    assert 1e-5 < np.abs(rounded.pooled - exact.pooled).max() < 0.005
    np.testing.assert_allclose(rounded.tokens[0].vectors, exact.tokens[0].vectors, atol=0.005)
    np.testing.assert_array_equal(encoder.encode(texts[5:9], "document").pooled, rounded.pooled[5:9])
    np.testing.assert_allclose(bot.encode_query(texts), questions, atol=1e-5)
