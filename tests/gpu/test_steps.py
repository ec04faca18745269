"""A GPU's step never makes the host wait, and computes what the CPU's does."""

import numpy as np
import pytest
import torch

from qabot.encoders.bilstm import MeanPool
from qabot.training.devices import full_precision
from qabot.training.export import torch_forward
from tests.gpu.toys import FROM_SCRATCH, gradients, shaken, toy_steps, toy_trainer

SEED = {"separate_towers": True, "optimizer": "sgd", "negatives": "pool", "temperature": 0.0, "embedding_lr": 0.0}
CASES = [*((model, {}) for model in FROM_SCRATCH), ("maxpool", SEED), ("mean", {"max_norm": 1.0, "token_reach": 0})]


@pytest.mark.parametrize(("model", "settings"), CASES)
def test_no_step_waits(gpu, model, settings):
    trainer = toy_trainer(model, "cuda", **settings)
    steps = toy_steps(trainer)
    with gpu.waits() as waits:
        trainer.train_steps(steps)
    assert not waits


def test_an_epoch_waits_as_often_however_many_steps_it_has(gpu):
    counts = []
    for batch_size in (300, 60):
        trainer = toy_trainer("bag", "cuda", batch_size=batch_size)
        with gpu.waits() as waits:
            trainer.train_epoch(1)
        counts.append(waits.total())
    assert 0 < counts[0] == counts[1] <= 10


def dropout_by_value(values, share, training, inplace):
    """Both devices then drop the same units, though their random numbers differ."""
    return values * (values.abs() * 64 % 1 >= share) / (1 - share) if training else values


def one_step(model, device, settings):
    trainer = shaken(toy_trainer(model, device, **settings))
    step = toy_steps(trainer)[0]
    with trainer.tables.epoch(), full_precision():
        results = [trainer.backward(step), *gradients(trainer)]
    return [result.cpu() for result in results]


@pytest.mark.parametrize(("model", "settings"), CASES)
def test_the_loss_and_gradients_are_the_cpus(gpu, model, settings, monkeypatch):
    monkeypatch.setattr("torch.nn.functional.dropout", dropout_by_value)
    cpu, mixed = (one_step(model, device, settings) for device in ("cpu", "cuda"))
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: False)
    torch.testing.assert_close(one_step(model, "cuda", settings), cpu, atol=2e-5, rtol=1e-3)

    assert mixed[0].item() == pytest.approx(cpu[0].item(), rel=0.01)
    for ours, exact in zip(mixed[1:], cpu[1:], strict=True):
        assert (ours - exact).norm() <= 0.3 * exact.norm()  # rounding lets other tokens win the near ties


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_dropout_draws_one_mask_for_each_distinct_word(gpu, device):
    tower = toy_trainer("maxpool", device, dropout=0.5).model.tower("query").train()
    twice = torch.tensor([[3, 4, 5], [3, 4, 5]], device=device), torch.tensor([3, 3], device=device)
    for first, second in zip(tower(*twice)[:2], tower(*twice)[:2], strict=True):
        torch.testing.assert_close(*first.chunk(2))
        assert not torch.equal(first, second)


def test_the_tables_move_as_on_the_cpu(gpu, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: False)
    cpu, cuda = (toy_trainer("bag", device, dropout=0.0, token_size=0, max_norm=2.0) for device in ("cpu", "cuda"))
    assert cuda.train_epoch(1) == pytest.approx(cpu.train_epoch(1), rel=1e-4)
    torch.testing.assert_close(cuda.model.state_dict(), cpu.model.state_dict(), atol=2e-3, rtol=0, check_device=False)


class EndToEnd(MeanPool):
    def encode(self, tokens, lengths):
        vectors, states = super().encode(tokens, lengths)
        return vectors, states if states.dim() == 2 else torch.cat(
            [s[:n] for s, n in zip(states, lengths, strict=True)]
        )


@pytest.mark.parametrize("model", [*FROM_SCRATCH, f"{__name__}:EndToEnd"])
def test_texts_are_encoded_as_on_the_cpu(gpu, model):
    batch = np.array([[5, 0, 0, 0], [9, 8, 9, 7], [6, 5, 0, 0]]), np.array([1, 4, 2])
    cpu, cuda = (torch_forward(toy_trainer(model, device).model)("document", *batch) for device in ("cpu", "cuda"))
    for ours, exact in zip(cuda, cpu, strict=True):
        np.testing.assert_allclose(ours, exact, atol=2e-5)
