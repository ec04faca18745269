"""A pretend GPU: the CPU does the arithmetic, but each tensor is marked as the host's or the device's.

It raises where CUDA would, and counts where CUDA would make the host wait, in backward passes and optimizers too. In
doubt it counts: every copy between the two sides is a wait. It cannot see waits within CUDA's own kernels, and says
nothing of cuDNN, NCCL or speed. The `meta` device and FakeTensorMode cannot run a step with a CPU build of torch.
"""

import sys
import warnings
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CUDA = torch.device("cuda:0")
COPIES = {"to", "cpu", "cuda", "type_as", "tensor", "as_tensor", "asarray", "new_tensor"}
READS = {"tolist", "__repr__"}  # the others reach `_local_scalar_dense`
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "convolution", "convolution_backward"}
DATA_DEPENDENT = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
ALSO_WAIT = {"_coalesce", "sparse_mask", "_to_sparse", "embedding_renorm_", "is_nonzero", "_linalg_check_errors"}


class RealGPU:
    """CUDA's own count of the waits."""

    @contextmanager
    def waits(self):
        """Count the waits within, by their place in the code."""
        found = Counter()
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                yield found
            finally:
                torch.cuda.set_sync_debug_mode("default")
        found.update(f"{each.filename}:{each.lineno}" for each in caught if "a synchronizing" in str(each.message))


class PretendGPU(TorchFunctionMode):
    """What Python sees: devices, and copies between them."""

    def __init__(self):
        super().__init__()
        self.counter = Counter()

    @contextmanager
    def waits(self):
        self.counter = Counter()
        yield self.counter
        self.counter = Counter()

    def wait(self, reason):
        frame = sys._getframe()
        while frame.f_code.co_filename.startswith((__file__, torch.__path__[0])):
            frame = frame.f_back
        self.counter[f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno} {reason}"] += 1

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name == "__get__":
            facade = {"device": CUDA, "is_cpu": False, "is_cuda": True}
            asked = getattr(function.__self__, "__name__", None)
            return facade[asked] if asked in facade and _on_device(args[0]) else function(*args)
        if name in ("__set__", "_parse_to", "_has_compatible_shallow_copy_type", "device"):
            return function(*args, **kwargs)

        given = any(map(_on_device, _tensors([*args, *kwargs.values()])))
        named = [side for each in (*args, *kwargs.values()) if (side := _side(each)) is not None]
        wanted = named[0] if named else {"cpu": False, "cuda": True}.get(name, given)
        if not (given or wanted):
            return function(*args, **kwargs)
        args = ["cpu" if _side(each) else each for each in args]
        kwargs = {key: "cpu" if _side(each) else each for key, each in kwargs.items()}

        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in READS:
            self.wait(name)
            return function(*args, **kwargs)
        if name in COPIES:
            source = args[name == "new_tensor"]
            if name in ("to", "type_as") and isinstance(args[-1], Tensor) and len(args) == 2:
                wanted = _on_device(args[1])
            copy = source if name == "cuda" else function(*args, **kwargs)
            if wanted != (isinstance(source, Tensor) and _on_device(source)):
                self.wait("upload" if wanted else "download")
                copy = copy.clone()
            return _mark(copy, wanted)
        if name == "__deepcopy__":
            return _mark(function(*args, **kwargs))
        with _Kernels(self), ExitStack() as stack:
            if name == "lstm":  # most CPUs have no LSTM in bfloat16
                stack.enter_context(torch.autocast("cpu", enabled=False))
            result = function(*args, **kwargs)
        if name in ("_pack_padded_sequence", "_pad_packed_sequence"):
            _mark(result[1], False)
        return result if wanted else _mark(result, False)


class _Kernels(TorchDispatchMode):
    """What one call on the device comes to, operator by operator."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name, kwargs = operator.overloadpacket.__name__, kwargs or {}
        tensors = _tensors([*args, *kwargs.values()])
        hosts = [tensor for tensor in tensors if not _on_device(tensor)]
        if tensors and len(hosts) == len(tensors):
            return operator(*args, **kwargs)

        if name == "copy_":
            if hosts:
                self.gpu.wait("copy")
            return operator(*args, **kwargs)
        if name == "_pack_padded_sequence":
            if _on_device(args[1]):
                raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor")
        elif name in INDEXING and _on_device(args[0]):
            if hosts or any(index.dtype == torch.bool for index in _tensors(args[1])):
                self.gpu.wait("indexing by a mask, or with the host's data")
        elif any(tensor.dim() or (tensor is args[0] and name.endswith("_")) for tensor in hosts):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device, but found cuda:0 and cpu")
        elif (
            (DATA_DEPENDENT.intersection(operator.tags) and "output_size" not in kwargs)
            or name in ALSO_WAIT
            or (name in ("add", "add_") and args[0].is_sparse)  # which coalesces when it sees fit
        ):
            self.gpu.wait(name)

        if name in PRODUCTS and args[0].dtype == torch.bfloat16:  # as tensor cores do, and far faster on most CPUs
            result = operator(*(each.float() if isinstance(each, Tensor) else each for each in args), **kwargs)
            return _mark(torch.utils._pytree.tree_map_only(Tensor, Tensor.bfloat16, result))
        return _mark(operator(*args, **kwargs))


@contextmanager
def pretend_gpu():
    """Within this, torch has one CUDA device, with bfloat16."""
    start_autocast = torch.autocast.__init__
    facts = {"is_available": True, "device_count": 1, "is_bf16_supported": True, "get_device_name": "pretend GPU"}
    with ExitStack() as patches:
        for name, fact in {**facts, "set_device": None, "is_current_stream_capturing": False}.items():
            patches.enter_context(patch.object(torch.cuda, name, lambda *_, fact=fact, **__: fact))
        # A CUDA build of torch would ask the driver, at each step of an optimizer.
        patches.enter_context(patch("torch.accelerator.current_accelerator", lambda *_, **__: None))
        patches.enter_context(patch("torch.backends.cudnn.is_acceptable", lambda _: False))
        patches.enter_context(patch("torch.backends.cudnn.version", lambda: None))
        patches.enter_context(
            patch("torch.autocast.__init__", lambda self, device_type, *a, **k: start_autocast(self, "cpu", *a, **k))
        )
        yield patches.enter_context(PretendGPU())


def _side(value):
    """True if it names the device, False if the host, and None if neither."""
    if isinstance(value, (str, torch.device)):
        return {"cuda": True, "cpu": False}.get(str(value).partition(":")[0])


def _tensors(value):
    if isinstance(value, (list, tuple)):
        return [tensor for each in value for tensor in _tensors(each)]
    return [value] if isinstance(value, Tensor) else []


def _storage(tensor):
    return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def _on_device(tensor):
    return getattr(_storage(tensor), "on_device", False)


def _mark(result, on_device=True):
    for tensor in _tensors(result):
        _storage(tensor).on_device = on_device
    return result
