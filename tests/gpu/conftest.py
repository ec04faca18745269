import pytest
import torch

from tests.gpu.pretend import RealGPU, pretend_gpu


@pytest.fixture(params=["pretend", "real"])
def gpu(request, float32):
    if request.param == "pretend":
        with pretend_gpu() as pretend:
            yield pretend
    elif torch.cuda.is_available():
        yield RealGPU()
    else:
        pytest.skip("needs a GPU")
