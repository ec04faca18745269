"""The baselines that search by one matrix product. They search random vectors, which takes as long."""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.task import Task
from benchmarks.workloads import QUESTIONS, Workload
from qabot.storage import home
from qabot.training.published import ENGLISH

_SHARED = "tokenizers==0.22.1 httpx==0.28.1 httpcore==1.0.9"
ONNX_PACKAGES = (
    "sentence-transformers==5.1.2 optimum==2.1.0 optimum-onnx==0.1.0 transformers==4.57.1 huggingface-hub==0.36.0 "
    f"datasets==4.3.0 {_SHARED}"
)
MODEL2VEC_PACKAGES = (
    f"model2vec==0.13.0 model2vec-rs==0.6.1 skeletoken==0.6.0 transformers==5.3.0 huggingface-hub==1.7.1 {_SHARED}"
)

Encode = Callable[..., np.ndarray]


class Dense(NamedTuple):
    load: Callable[[], Encode]
    encoded: int | None = None  # if it is slow, so many answers are timed, spread over the data

    def build(self, workload: Workload) -> Task:
        """It has less to do than qabot, as it leaves the stored questions out."""
        encode, answers = self.load(), workload.answers()
        some = answers[:: max(len(answers) // self.encoded, 1)] if self.encoded else answers
        options = {"batch_size": 8} if self.encoded else {}  # so that a slice pads about as little as the whole would
        return Task(lambda: encode(some, **options), len(answers) / len(some), lambda: encode(some[:8]))

    def ask(self, workload: Workload) -> Task:
        search = self._search(workload)
        return workload.asking(lambda questions: [search([each]) for each in questions], 1 / QUESTIONS)

    def ask_many(self, workload: Workload) -> Task:
        return workload.asking(self._search(workload))

    def _search(self, workload: Workload) -> Callable[[list[str]], object]:
        encode = self.load()
        index = torch.randn(len(workload.answers()), encode(["size"]).shape[1])
        return lambda questions: (torch.from_numpy(encode(questions)).float() @ index.T).topk(3)


def _torch() -> Encode:
    from benchmarks import minilm

    model = minilm.load()
    return (model.bfloat16() if torch.cpu._is_avx512_bf16_supported() else model).encode


def _onnx() -> Encode:
    """The back end needs transformers 4, and so sentence-transformers 5."""
    _use(ONNX_PACKAGES)
    from sentence_transformers import SentenceTransformer

    if not (folder := home("cache") / "minilm-onnx").exists():
        SentenceTransformer(ENGLISH, device="cpu", backend="onnx", model_kwargs={"export": True}).save(str(folder))
    return SentenceTransformer(str(folder), device="cpu", backend="onnx").encode


def _static() -> Encode:
    """Distilled from MiniLM by model2vec's own recipe."""
    _use(MODEL2VEC_PACKAGES)
    from model2vec import StaticModel
    from model2vec.distill import distill

    if not (folder := home("cache") / "model2vec").exists():
        distill(ENGLISH).save_pretrained(str(folder))
    return StaticModel.from_pretrained(str(folder), normalize=True, quantize_to="float32").encode


def _use(packages: str) -> None:
    """Put packages that qabot's own would not allow before those, for this process alone."""
    folder = Path(sys.prefix) / "rivals" / hashlib.sha256(packages.encode()).hexdigest()[:12]
    if not folder.exists():
        command = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder
        subprocess.run([*command, *packages.split()], check=True)
    sys.path.insert(0, str(folder))


MINILM, MINILM_ONNX, MODEL2VEC = Dense(_torch, 300), Dense(_onnx, 300), Dense(_static)
