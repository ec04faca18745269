"""Rough cosines with every text, from int8 copies of their vectors. A scan is as fast as its bytes are few."""

from functools import cache
from typing import NamedTuple

import numpy as np

from qabot.retrieval.runtime import open_session

# NumPy has no fast integer product, and importing onnx would slow a cold start. So this is the serialized graph
#   g (uint8[m,k] a, int8[k,n] b) => (int32[m,n] c) { c = MatMulInteger(a, b) }
_PRODUCT = (
    b'\x08\t:d\n\x1a\n\x01a\n\x01b\x12\x01c"\rMatMulInteger:\x00\x12\x01gZ\x15\n\x01a\x12\x10\n\x0e\x08\x02\x12\n'
    b"\n\x03\x12\x01m\n\x03\x12\x01kZ\x15\n\x01b\x12\x10\n\x0e\x08\x03\x12\n\n\x03\x12\x01k\n\x03\x12\x01"
    b"nb\x15\n\x01c\x12\x10\n\x0e\x08\x06\x12\n\n\x03\x12\x01m\n\x03\x12\x01nB\x04\n\x00\x10\x11"
)
_product = cache(lambda: open_session(_PRODUCT))
_SCALE = 127
_HALF = 63  # a question is shifted to lie between 0 and 126: with all 8 bits, AVX2's sums of pairs would overflow


class Sketch(NamedTuple):
    columns: np.ndarray  # [size, texts]
    shifts: np.ndarray  # [texts]: what shifting a question adds to its product with each

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Sketch":
        columns = np.empty(vectors.shape[::-1], np.int8)
        for start in range(0, len(vectors), 4096):
            columns[:, start : start + 4096] = np.rint(vectors[start : start + 4096] * _SCALE).T
        return cls(columns, _HALF * columns.sum(axis=0, dtype=np.int32))

    def cosines(self, questions: np.ndarray) -> np.ndarray:
        """[questions, texts], off by about 0.003."""
        steps = np.abs(questions).max(axis=1, keepdims=True, initial=1e-6) / _HALF
        shifted = np.rint(questions / steps + _HALF).astype(np.uint8)
        (products,) = _product().run(None, {"a": shifted, "b": self.columns})
        return np.multiply(products - self.shifts, steps / _SCALE, dtype=np.float32)
