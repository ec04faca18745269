"""Vectors as the index keeps them: 8 bits a number for a text's, and 4 for a token's."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from qabot import paging
from qabot.inference.runtime import open_session
from qabot.inference.vectors import Tokens
from qabot.ragged import offsets_of, positions

# A scan is as fast as its bytes are few, but NumPy has no fast integer product. SimSIMD's took 1.3 times as long as
# onnxruntime's for one question, and 3.3 times for a hundred. Importing onnx would slow a cold start, so this is
#   g (uint8[m,k] a, int8[k,n] b) => (int32[m,n] c) { c = MatMulInteger(a, b) }
_PRODUCT = (
    b'\x08\t:d\n\x1a\n\x01a\n\x01b\x12\x01c"\rMatMulInteger:\x00\x12\x01gZ\x15\n\x01a\x12\x10\n\x0e\x08\x02\x12\n'
    b"\n\x03\x12\x01m\n\x03\x12\x01kZ\x15\n\x01b\x12\x10\n\x0e\x08\x03\x12\n\n\x03\x12\x01k\n\x03\x12\x01"
    b"nb\x15\n\x01c\x12\x10\n\x0e\x08\x06\x12\n\n\x03\x12\x01m\n\x03\x12\x01nB\x04\n\x00\x10\x11"
)
_product = cache(lambda: open_session(_PRODUCT))
BLOCK = 1024  # texts that are worked on at a time, which bounds the memory
_HALF = 63  # a question is shifted to lie between 0 and 126: with all 8 bits, AVX2's sums of pairs would overflow
_STEP, _MIDDLE = 0.335, 7.5  # the best spacing of 16 levels for a normal distribution, in standard deviations


class QuantizedVectors(NamedTuple):
    columns: np.ndarray  # [size, texts]: int8
    scales: np.ndarray  # [texts]
    shifts: np.ndarray  # [texts]: what shifting a question adds to its product with each

    @classmethod
    def of(cls, vectors: np.ndarray) -> "QuantizedVectors":
        columns, scales = np.empty(vectors.shape[::-1], np.int8), np.empty(len(vectors), np.float32)
        for start in range(0, len(vectors), BLOCK):
            part = slice(start, start + BLOCK)
            scales[part] = np.abs(vectors[part]).max(axis=1, initial=1e-6) / 127
            columns[:, part] = np.rint(vectors[part] / scales[part, None]).T
        return cls(columns, scales, _HALF * columns.sum(axis=0, dtype=np.int32))

    @classmethod
    def join(cls, parts: Sequence["QuantizedVectors"], rows: Sequence[np.ndarray]) -> "QuantizedVectors":
        taken = ([array.take(some, axis=-1) for array in part] for part, some in zip(parts, rows, strict=True))
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*taken, strict=True)))

    def restore(self, rows: np.ndarray) -> np.ndarray:
        """[rows, size]. A cosine with these is off by about 0.0005."""
        return (self.columns.take(rows, axis=1) * self.scales[rows]).T

    def cosines(self, questions: np.ndarray) -> np.ndarray:
        """[questions, texts], off by about 0.001."""
        steps = np.abs(questions).max(axis=1, keepdims=True, initial=1e-6) / _HALF
        shifted = np.rint(questions / steps + _HALF).astype(np.uint8)
        (products,) = _product().run(None, {"a": shifted, "b": self.columns})
        products -= self.shifts
        cosines = np.multiply(products, self.scales, dtype=np.float32)
        cosines *= steps
        return cosines


class QuantizedTokens(NamedTuple):
    codes: np.ndarray  # [tokens, size / 2]: a vector's first half in the low bits, and its second in the high ones
    scales: np.ndarray  # [tokens]: such that a token's cosine with itself stays 1
    offsets: np.ndarray  # [texts + 1]

    @classmethod
    def join(cls, parts: Sequence["QuantizedTokens"], rows: Sequence[np.ndarray]) -> "QuantizedTokens":
        taken, like, end = [*zip(parts, rows, strict=True)], parts[0].codes, 0
        offsets = offsets_of(np.concatenate([np.diff(part.offsets)[some] for part, some in taken]))
        codes, scales = paging.empty((offsets[-1], like.shape[1]), like.dtype), np.empty(offsets[-1], np.float16)
        for part, some in taken:
            for start in range(0, len(some), BLOCK):
                at = positions(part.offsets, some[start : start + BLOCK])[0]
                span = slice(end, end := end + len(at))
                codes[span], scales[span] = part._codes(at), part.scales[at]
                paging.release(codes)
        return cls(codes, scales, offsets)

    def _codes(self, at: np.ndarray) -> np.ndarray:
        codes = self.codes.take(at, axis=0)
        paging.release(self.codes)
        return codes

    def matches(self, question: Tokens, rows: np.ndarray) -> np.ndarray:
        """[the question's tokens, rows]: each token's best cosine with any token of each text."""
        at, offsets = positions(self.offsets, rows)
        codes, (first, second) = self._codes(at), _halves(question.vectors)
        cosines = first @ (codes & 15).astype(np.float32).T
        cosines += second @ (codes >> 4).astype(np.float32).T
        cosines -= _MIDDLE * question.vectors.sum(axis=1, keepdims=True)
        cosines *= self.scales.take(at).astype(np.float32)
        return np.maximum.reduceat(cosines, offsets[:-1], axis=1)


def quantize_tokens(vectors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes and scales of unit vectors. Their weights matter in a question alone, and are dropped."""
    levels = vectors * (vectors.shape[1] ** 0.5 / _STEP)
    np.floor(levels, out=levels).clip(-8, 7, out=levels)
    levels += 0.5
    scales = 1 / np.einsum("ij,ij->i", levels, vectors).clip(min=1)
    low, high = _halves(np.add(levels, _MIDDLE, out=levels).astype(np.uint8))
    return low + 16 * high, scales.astype(np.float16)


def _halves(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    vectors = np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors
    return vectors[:, : vectors.shape[1] // 2], vectors[:, vectors.shape[1] // 2 :]
