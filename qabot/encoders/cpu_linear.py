"""A linear layer in bfloat16, from and to float32, computed by the CPU kernel.

torch would copy the inputs into bfloat16, and compile and keep a routine for each new number of rows.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from qabot.kernels.linear import linear, outer
from qabot.kernels.products import CAN_ROUND


def is_rounding() -> bool:
    """Whether the kernels are to multiply in bfloat16."""
    return torch.is_autocast_enabled("cpu") and CAN_ROUND


def project(inputs: Tensor, weight: Tensor) -> Tensor:
    """inputs @ weight.T, as float32."""
    if inputs.is_cpu and inputs.dim() == 2 and inputs.dtype == torch.float32 and is_rounding():
        return _Linear.apply(inputs, weight)
    return nn.functional.linear(inputs, weight).float()


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.inputs, ctx.weight = inputs.detach().contiguous().numpy(), weight.detach().numpy()
        return _product(ctx.inputs, ctx.weight.T)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, Tensor]:
        gradient = d_out.contiguous().numpy()
        d_weight = outer(gradient, ctx.inputs, True, numba.get_num_threads())
        return _product(gradient, ctx.weight) if ctx.needs_input_grad[0] else None, torch.from_numpy(d_weight)


def _product(left: np.ndarray, right: np.ndarray) -> Tensor:
    out = np.empty((len(left), right.shape[1]), np.float32)
    linear(left, np.ascontiguousarray(right), out, True, numba.get_num_threads())
    return torch.from_numpy(out)
