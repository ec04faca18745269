"""From texts to vectors, whether onnxruntime or torch does the arithmetic."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from qabot.ragged import by_length, offsets_of, padded, positions
from qabot.retrieval.runtime import open_session
from qabot.text.tokenizer import Role, SubwordTokenizer, Tokenizer

TOKEN_SCALE = 127  # token vectors have unit length, and are kept as int8
WORD_GROUP, SUBWORD_GROUP = 1 << 15, 1 << 11  # tokens at a time: an LSTM wants many texts, a transformer its cache

# A tower as a function: padded ids and lengths in; vectors out, then token vectors and log weights if it has them.
Forward = Callable[[Role, np.ndarray, np.ndarray], Sequence[np.ndarray]]


class Tokens(NamedTuple):
    """One model's token vectors, all texts' end to end."""

    vectors: np.ndarray  # [tokens, size]
    weights: np.ndarray  # [tokens]: logarithms
    offsets: np.ndarray  # [texts + 1]

    def part(self, start: int, stop: int) -> "Tokens":
        at = slice(self.offsets[start], self.offsets[stop])
        return Tokens(self.vectors[at], self.weights[at], self.offsets[start : stop + 1] - at.start)

    @classmethod
    def join(cls, *parts: "Tokens") -> "Tokens":
        vectors, weights, offsets = zip(*parts, strict=True)
        return cls(
            np.concatenate(vectors), np.concatenate(weights), offsets_of(np.concatenate([*map(np.diff, offsets)]))
        )

    def match(self, question: "Tokens", rows: np.ndarray) -> np.ndarray:
        """For each of `rows`: the weighted mean over a question's tokens of their best cosine with any of its own."""
        at, offsets = positions(self.offsets, rows)
        cosines = question.vectors.astype(np.float32) @ self.vectors.take(at, axis=0).astype(np.float32).T
        weights = np.exp(question.weights - question.weights.max(), dtype=np.float32)
        return weights @ np.maximum.reduceat(cosines, offsets[:-1], axis=1) / (weights.sum() * TOKEN_SCALE**2)


class Vectors(NamedTuple):
    pooled: np.ndarray  # [texts, size]
    tokens: tuple[Tokens, ...]  # for each model that matches tokens

    def part(self, start: int, stop: int) -> "Vectors":
        """A view of some consecutive texts."""
        return Vectors(self.pooled[start:stop], tuple(each.part(start, stop) for each in self.tokens))

    @classmethod
    def join(cls, *parts: "Vectors") -> "Vectors":
        pooled, tokens = zip(*parts, strict=True)
        return cls(np.concatenate(pooled), tuple(map(Tokens.join, *tokens)))


class Member(NamedTuple):
    """One of a run's models."""

    tokenizer: Tokenizer
    forward: Forward

    def embed(self, texts: Sequence[str], role: Role, with_tokens: bool = True) -> Vectors:
        """Encode plain texts in groups of similar length, and return them in the order given."""
        ids, lengths = self.tokenizer.encode(texts or [""], role)  # even no texts need the right width
        budget = SUBWORD_GROUP if isinstance(self.tokenizer, SubwordTokenizer) else WORD_GROUP
        offsets, groups, out = offsets_of(lengths), list(by_length(lengths, budget)), None
        for rows in tqdm(groups, "encoding", leave=False, disable=None) if len(groups) > 9 else groups:
            pooled, *head = self.forward(role, padded(ids, offsets[rows], lengths[rows]), lengths[rows])
            if out is None:
                out = Vectors(np.empty((len(lengths), pooled.shape[1]), np.float32), ())
                if head and with_tokens:
                    vectors, weights = np.empty((len(ids), head[0].shape[1]), np.int8), np.empty(len(ids), np.float16)
                    out = out._replace(tokens=(Tokens(vectors, weights, offsets),))
            out.pooled[rows] = pooled
            for tokens in out.tokens:
                at = positions(offsets, rows)[0]
                tokens.vectors[at], tokens.weights[at] = np.rint(head[0] * TOKEN_SCALE).astype(np.int8), head[1]
        assert out is not None
        return out if texts else out.part(0, 0)


class Embedder(NamedTuple):
    """A run's models as one. Most runs have just one."""

    members: Sequence[Member]

    @property
    def tokenizer(self) -> Tokenizer:
        """The first model's, which decides what counts as a known word."""
        return self.members[0].tokenizer

    @property
    def passage_size(self) -> int:
        return min(member.tokenizer.limits["document"] for member in self.members)

    def embed(self, texts: Sequence[str], role: Role) -> Vectors:
        parts = [member.embed(texts, role) for member in self.members]
        return Vectors(side_by_side([part.pooled for part in parts]), sum((part.tokens for part in parts), ()))


def side_by_side(pooled: Sequence[np.ndarray]) -> np.ndarray:
    """Unit vectors whose cosine is the mean of the models' cosines."""
    return np.hstack(pooled) / len(pooled) ** 0.5 if len(pooled) > 1 else pooled[0]


def onnx_forward(paths: dict[Role, Path]) -> Forward:
    sessions = {path: open_session(path) for path in set(paths.values())}

    def forward(role: Role, tokens: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
        session, inputs = sessions[paths[role]], {"tokens": tokens, "lengths": lengths}
        return session.run(None, {used.name: inputs[used.name] for used in session.get_inputs()})

    return forward
