"""What a model's folder holds, and what its manifest says."""

from typing import Literal

from msgspec import Struct

from qabot.config import Config
from qabot.text.tokenizer import Role

MANIFEST, TOKENIZER = "manifest.json", "tokenizer.json"
WEIGHTS, IDF = "model.safetensors", "idf.npy"  # a trained model has the first, and a converted one the second
BATCH_TOKENS = {"words": 1 << 15, "subwords": 1 << 11}  # an LSTM wants many texts at a time, a transformer its cache
Pooling = Literal["max", "mean", "last"]
LSTM_POOLINGS: dict[str, Pooling] = {"maxpool": "max", "mean": "mean", "last": "last"}


class Manifest(Struct, frozen=True, kw_only=True):
    id: str  # also its folder's name
    graphs: dict[Role, str]  # the ONNX file for each role
    tokenizer: str  # "words" or "subwords"
    prefixes: dict[Role, str]
    limits: dict[Role, int]  # tokens read of a text
    vector_size: int
    token_size: int  # 0 without token matching
    batch_tokens: int
    lstm_pooling: Pooling | None = None  # of a BiLSTM whose weights the CPU kernel can run
    source: str | None = None  # the published model that it began as
    revision: str | None = None
    files: tuple[str, ...] = ()  # those of its folder that it needs, once it is saved


def graph_names(config: Config) -> dict[Role, str]:
    if config.separate_towers:
        return {"query": "query.onnx", "document": "document.onnx"}
    return {"query": "encoder.onnx", "document": "encoder.onnx"}
