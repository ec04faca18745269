"""The model as retrieval sees it: through torch while it trains, and as ONNX afterwards."""

import copy
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from qabot.encoders.base import unpadded
from qabot.encoders.tower import Model
from qabot.errors import QabotError
from qabot.inference.model import Forward, onnx_forward
from qabot.text.tokenizer import Role, Tokenizer
from qabot.training.devices import full_precision, mixed_precision

OPSET, TOLERANCE = 17, 1e-3


def torch_forward(model: Model, mixed: bool = False) -> Forward:
    """The model on its own device. Unless `mixed`, it is all float32, and its vectors are those of the export."""
    device = next(model.parameters()).device

    @torch.no_grad()
    @full_precision()
    def forward(role: Role, tokens: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
        sizes = torch.from_numpy(lengths).to(device)
        with mixed_precision(device, mixed):
            vectors, *head = model.eval().tower(role)(torch.from_numpy(tokens).to(device), sizes)
        outputs = vectors, *(output if output.is_cpu else unpadded(output, sizes) for output in head)
        return [output.float().cpu().numpy() for output in outputs]

    return forward


def export(model: Model, tokenizer: Tokenizer, paths: dict[Role, Path]) -> None:
    """Write each tower whole, pooling included, and check it against torch on other shapes than it was traced with."""
    model = copy.deepcopy(model).cpu().eval()
    for path, role in {path: role for role, path in paths.items()}.items():
        longest = tokenizer.limits[role]
        try:
            _trace(model, role, _example(tokenizer, [min(5, longest), min(3, longest)]), path)
            exported = onnx_forward(path.parent, {role: path.name})
            for lengths in ([1], [min(2, longest), longest, 1]):
                tokens, sizes = _example(tokenizer, lengths)
                ours, theirs = torch_forward(model)(role, tokens, sizes), exported(role, tokens, sizes)
                for mine, other in zip(ours, theirs, strict=True):
                    _compare(mine, other, "the export differs from torch")
                alone = exported(role, tokens[:1, : lengths[0]], sizes[:1])
                _compare(alone[0], theirs[0][:1], "padding or batch neighbours change a text's vector")
        except Exception as error:  # a user's encoder, the exporter and onnxruntime each have errors of their own
            reason = str(error).strip().partition("\n")[0]
            raise QabotError(f"The encoder cannot be exported to ONNX, which `ask` needs: {reason}") from error


def _trace(model: Model, role: Role, example: tuple[np.ndarray, np.ndarray], path: Path) -> None:
    outputs = ["vectors", "token_vectors", "token_weights"][: len(torch_forward(model)(role, *example))]
    axes = {name: {0: "texts" if name in ("lengths", "vectors") else "real_tokens"} for name in ("lengths", *outputs)}
    with _silence(), _traceable_attention():  # the tracer doubts a lot; the comparison afterwards decides
        torch.onnx.export(
            model.tower(role),
            tuple(map(torch.from_numpy, example)),
            path,
            input_names=["tokens", "lengths"],
            output_names=outputs,
            dynamic_axes={**axes, "tokens": {0: "texts", 1: "steps"}},
            opset_version=OPSET,
            dynamo=False,  # the newer exporter cannot take a packed LSTM
        )


@contextmanager
def _traceable_attention() -> Iterator[None]:
    """torch's own attention needs two repairs, without which it would take the far slower `dynamo` exporter.

    Its fused fast path has no ONNX form. And the exporter's rule for `unflatten` bakes in the example's shape.
    """

    def unflatten(graph: Any, values: Any, axis: Any, sizes: Any) -> Any:
        at = int(axis.node().t("value"))
        after = [] if at == -1 else [graph.op("Shape", values, start_i=at + 1)]
        shape = graph.op("Concat", graph.op("Shape", values, end_i=at), sizes, *after, axis_i=0)
        return graph.op("Reshape", values, shape)

    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    torch.onnx.register_custom_op_symbolic("aten::unflatten", unflatten, OPSET)
    try:
        yield
    finally:
        torch.onnx.unregister_custom_op_symbolic("aten::unflatten", OPSET)
        torch.backends.mha.set_fastpath_enabled(fast_path)


@contextmanager
def _silence() -> Iterator[None]:
    """Hide Python's warnings, and those that torch's C++ writes straight to standard error."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _example(tokenizer: Tokenizer, lengths: list[int]) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.array(lengths, np.int64)
    tokens = np.random.default_rng(0).integers(1, tokenizer.size, (len(sizes), sizes.max()))
    return tokens * (np.arange(sizes.max()) < sizes[:, None]), sizes


def _compare(ours: np.ndarray, theirs: np.ndarray, complaint: str) -> None:
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=TOLERANCE):
        raise ValueError(complaint)
