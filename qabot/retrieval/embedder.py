"""From texts to vectors, whether onnxruntime or torch does the arithmetic."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from qabot.ragged import by_length, offsets_of, positions
from qabot.text.tokenizer import Role, Tokenizer, tokenize

TOKEN_SCALE = 127  # token vectors have unit length, and are kept as int8
GROUP_TOKENS = 8192

# A tower as a function: padded ids and lengths in; vectors out, then token vectors and weights if it has them.
Forward = Callable[[Role, np.ndarray, np.ndarray], Sequence[np.ndarray]]


class Vectors(NamedTuple):
    pooled: np.ndarray  # [texts, size]
    tokens: np.ndarray  # [tokens, token size]: all texts' tokens end to end; none without token matching
    weights: np.ndarray  # [tokens]
    offsets: np.ndarray  # [texts + 1], into tokens

    def take(self, rows: np.ndarray) -> "Vectors":
        at, offsets = positions(self.offsets, rows)
        return Vectors(self.pooled[rows], self.tokens[at], self.weights[at], offsets)

    def join(self, other: "Vectors") -> "Vectors":
        pooled, tokens, weights = (np.concatenate(pair) for pair in zip(self[:3], other[:3], strict=True))
        return Vectors(pooled, tokens, weights, np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]]))


class Embedder(NamedTuple):
    tokenizer: Tokenizer
    forward: Forward

    def embed(self, texts: Sequence[str], role: Role, with_tokens: bool = True) -> Vectors:
        """Encode plain texts in groups of similar length, and return them in the order given."""
        ids, lengths = tokenize(self.tokenizer, texts or [""], role)  # even no texts need the right width
        offsets, groups, out = offsets_of(lengths), list(by_length(lengths, GROUP_TOKENS)), None
        for rows in tqdm(groups, "encoding", leave=False, disable=None) if len(groups) > 9 else groups:
            at, real = positions(offsets, rows)[0], np.arange(lengths[rows[0]]) < lengths[rows, None]
            padded = np.zeros(real.shape, np.int64)
            padded[real] = ids[at]
            pooled, *per_token = self.forward(role, padded, lengths[rows])
            if out is None:
                count, size = (len(ids), per_token[0].shape[2]) if per_token and with_tokens else (0, 0)
                tokens, weights = np.empty((count, size), np.int8), np.empty(count, np.float16)
                out = Vectors(
                    np.empty((len(lengths), pooled.shape[1]), np.float32), tokens, weights, offsets * (count > 0)
                )
            out.pooled[rows] = pooled
            if len(out.tokens):
                out.tokens[at] = np.rint(per_token[0] * TOKEN_SCALE).astype(np.int8)[real]
                out.weights[at] = per_token[1][real]
        assert out is not None
        return out if texts else out.take(np.empty(0, int))


def onnx_forward(paths: dict[Role, Path]) -> Forward:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use to Microsoft
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the calling program imported it first
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between calls, the cores are NumPy's
    sessions = {
        path: onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]) for path in set(paths.values())
    }

    def forward(role: Role, tokens: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
        session, inputs = sessions[paths[role]], {"tokens": tokens, "lengths": lengths}
        return session.run(None, {used.name: inputs[used.name] for used in session.get_inputs()})

    return forward
