"""Run by test_ranks.py, alone and under torchrun: save the gradients of a few steps, and a later epoch's loss."""

import copy
import sys
from itertools import product
from unittest.mock import patch

import pytest
import torch

from qabot.training import collectives
from qabot.training.devices import find_device, full_precision
from tests.gpu.pretend import pretend_gpu
from tests.gpu.toys import gradients, shaken, toy_steps, toy_trainer

MODELS = ("maxpool", "bag")


@patch("torch.cuda.is_bf16_supported", lambda **_: False)
@patch("torch.cpu._is_avx512_bf16_supported", lambda: False)
@full_precision()
def trace(model, shard_tables, device):
    # 288 pairs leave a last batch of one, so that a rank has no question.
    settings = {"dropout": 0, "batch_size": 41, "max_norm": 0.9, "shard_tables": shard_tables}
    first, second = (shaken(toy_trainer(model, device, **settings)) for _ in range(2))
    steps, found, rows = toy_steps(first), [], first.tokenizer.size
    assert len(steps[-1].asked) == 1
    with first.tables.epoch():
        for step in (steps[0], steps[-1]):
            first.backward(step)
            own, dense = gradients(first), len(first.dense)
            if shard_tables:
                assert all(len(table) <= rows // 2 + 1 for table in own[dense:])
                own[dense:] = [collectives.gather(table, [rows // 2 + 1, rows // 2]) for table in own[dense:]]
            found += [gradient.cpu() for gradient in own]
            first.model.zero_grad()

    first.train_epoch(1)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    losses = [each.train_epoch(2) for each in (first, second)]
    assert losses[0] == pytest.approx(losses[1], 0 if device == "cpu" else 1e-3), "a checkpoint must hold everything"
    return found, losses[0]


if __name__ == "__main__":
    device = str(find_device(sys.argv[2]))
    traces = {(*case, device): trace(*case, device) for case in product(MODELS, (False, True))}
    if device == "cpu":
        with patch.object(torch.Tensor, "is_cpu", False):  # DTensor gets the GPU's arithmetic, if not a pretend GPU
            traces["maxpool", True, "padded"] = trace("maxpool", True, "cpu")
        with pretend_gpu() as gpu:
            traces["maxpool", False, "pretend"] = trace("maxpool", False, "cuda")
            steps = toy_steps(trainer := toy_trainer("maxpool", "cuda"))
            with gpu.waits() as waits:
                trainer.train_steps(steps)
            assert not waits, waits
    torch.save(traces, f"{sys.argv[1]}-{torch.distributed.get_rank()}.pt")
