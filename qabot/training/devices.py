"""The device that a process trains on, its precision, and the process group that goes with it."""

import atexit
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from qabot.errors import QabotError
from qabot.training import ranks

PATIENCE = timedelta(days=1)  # the others wait while the first rank preprocesses, validates and indexes

# In bfloat16, torch compiles a routine for each shape, and keeps a thousand. Texts' lengths make that gigabytes.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")


def find_device(name: str) -> torch.device:
    """The device that `name` means for this process. Under `torchrun`, this also meets the other ranks."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise QabotError(f"No device {name!r}: choose auto, cpu, cuda or cuda:N.")
    on_cpu = name == "cpu" or (name == "auto" and not torch.cuda.is_available())
    device = torch.device("cpu") if on_cpu else _gpu(name)
    if ranks.count() > 1 and not dist.is_initialized():
        nccl = not on_cpu and dist.is_nccl_available()
        dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=PATIENCE)
        atexit.register(dist.destroy_process_group)  # or its threads may abort the process as Python ends
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies in bfloat16 itself. An emulation would be slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """Matrix products in bfloat16, on a device that has it. Its range is float32's, so the loss needs no scaling."""
    return torch.autocast(device.type, torch.bfloat16) if wanted and has_bfloat16(device) else nullcontext()


@contextmanager
def full_precision() -> Iterator[None]:
    """Keep cuDNN from rounding float32 to TF32, as it does by default."""
    cudnn: Any = torch.backends.cudnn
    before = cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision
    cudnn.rnn.fp32_precision = cudnn.conv.fp32_precision = "ieee"
    try:
        yield
    finally:
        cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision = before


def _gpu(name: str) -> torch.device:
    if ":" in name and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > 1:
        raise QabotError(f"The ranks cannot share {name}: use `--device cuda`, and choose with CUDA_VISIBLE_DEVICES.")
    number = int(name.partition(":")[2] or (os.environ.get("LOCAL_RANK", "0") if ranks.count() > 1 else 0))
    with warnings.catch_warnings(record=True, action="always") as complaints:  # such as an outdated driver
        usable = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if number >= usable:
        why = "".join(f" {complaint.message}" for complaint in complaints or ())
        raise QabotError(f"Cannot use cuda:{number}: torch can use {usable} CUDA devices.{why} Try `--device cpu`.")
    try:
        torch.cuda.set_device(number)
        torch.ones(1, device="cuda")
    except RuntimeError as error:  # the card is taken, or too old or too new for this build of torch
        raise QabotError(f"Cannot use cuda:{number}: {str(error).splitlines()[0]}. Try `--device cpu`.") from None
    return torch.device("cuda", number)
