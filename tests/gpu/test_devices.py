import warnings
from unittest.mock import Mock, patch

import pytest
import torch

from qabot import QabotError
from qabot.training.devices import find_device
from tests.gpu.pretend import pretend_gpu
from tests.gpu.toys import toy_trainer


@pytest.fixture
def backends(monkeypatch):
    """This is the second rank on a machine with two GPUs. The list gets the backend that it joins with."""
    joined = []
    for name, value in {"WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "RANK": 1, "LOCAL_RANK": 1}.items():
        monkeypatch.setenv(name, str(value))
    with pretend_gpu(), monkeypatch.context() as patches:
        patches.setattr("torch.cuda.device_count", lambda: 2)
        patches.setattr("torch.distributed.is_nccl_available", lambda: True)
        patches.setattr("torch.distributed.init_process_group", lambda backend, timeout: joined.append(backend))
        patches.setattr("qabot.training.devices.atexit.register", lambda _: None)
        yield joined


@pytest.mark.parametrize(
    ("name", "device", "backend"),
    [("auto", "cuda:1", "cpu:gloo,cuda:nccl"), ("cuda", "cuda:1", "cpu:gloo,cuda:nccl"), ("cpu", "cpu", "gloo")],
)
def test_each_rank_takes_its_own_gpu_and_the_backend_for_its_device(backends, name, device, backend):
    assert (find_device(name), backends) == (torch.device(device), [backend])


def test_a_build_without_nccl_uses_gloo(backends, monkeypatch):
    with monkeypatch.context() as patches:
        patches.setattr("torch.distributed.is_nccl_available", lambda: False)
        assert (find_device("cuda"), backends) == (torch.device("cuda:1"), ["gloo"])


def test_ranks_cannot_share_a_gpu(backends):
    with pytest.raises(QabotError, match="CUDA_VISIBLE_DEVICES"):
        find_device("cuda:0")


def test_an_outdated_driver_is_named(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.cuda.is_available", lambda: warnings.warn("The driver is too old.", stacklevel=1))
    with pytest.raises(QabotError, match=r"driver is too old.*--device cpu"):
        find_device("cuda")


def test_a_card_that_torch_cannot_run_on_is_named():
    failure = patch("torch.ones", side_effect=RuntimeError("no kernel image\nFor debugging, consider ..."))
    with pretend_gpu(), failure, pytest.raises(QabotError, match=r"no kernel image\. Try `--device cpu`"):
        find_device("auto")


def test_running_out_of_memory_names_the_ways_out(gpu, monkeypatch):
    monkeypatch.setattr("qabot.training.trainer.token_scores", Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(QabotError, match="--batch-size"):
        toy_trainer("bag", "cuda").train_epoch(1)
