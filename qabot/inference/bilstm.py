"""A BiLSTM and its token head, straight from their weights. For many texts the training kernel beats onnxruntime."""

from collections.abc import Sequence

import numpy as np

from qabot.inference.manifest import Manifest
from qabot.inference.model import Forward
from qabot.kernels.linear import linear_lane
from qabot.kernels.lstm import Pass
from qabot.kernels.products import CAN_ROUND
from qabot.kernels.window import add_window
from qabot.text.tokenizer import PADDING, Role


def kernel_forward(
    weights: dict[str, np.ndarray], manifest: Manifest, role: Role, ids: np.ndarray, with_tokens: bool
) -> Forward:
    """A forward function for texts made of `ids`, each of which is projected once. It stays on one core."""
    rounded = CAN_ROUND and role == "document"  # never a question, whose reply must not depend on its batch

    def project(inputs: np.ndarray, columns: np.ndarray) -> np.ndarray:
        out = np.empty((len(inputs), columns.shape[1]), np.float32)
        linear_lane(inputs, columns.copy(), out, rounded, 0, 1)
        return out

    prefix = f"towers.{int(role == 'document' and 'towers.1.encoder.centre' in weights)}."
    tower = {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
    w_input, w_hidden, b_input, b_hidden = (
        np.stack([tower[f"encoder.lstm.{name}_l0{way}"] for way in ("", "_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    used = np.zeros(len(tower["encoder.embedding.table.weight"]), bool)
    used[ids] = used[PADDING] = True
    row_of, gates = used.cumsum() - 1, project(tower["encoder.embedding.table.weight"][used], np.concatenate(w_input).T)
    gates = gates.reshape(-1, *b_input.shape)
    gates += b_input + b_hidden
    if with_tokens:
        window = project(tower["head.window.untrained.weight"][used], tower["head.window.weight"])
        window = window.reshape(len(window), -1, manifest.token_size)

    def forward(role: Role, padded: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
        assert manifest.lstm_pooling
        tokens = padded[np.arange(padded.shape[1]) < lengths[:, None]]
        words = row_of[tokens]
        done = Pass(
            gates, w_hidden, words, lengths, manifest.lstm_pooling, states=with_tokens, rounded=rounded, one_core=True
        )
        pooled = done.pooled - tower["encoder.centre"]
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True).clip(min=1e-12)
        if not with_tokens:
            return [pooled]
        vectors = project(done.states, tower["head.projection.weight"].T)
        context = add_window(vectors, window, words, lengths, tower["head.context.weight"][0])
        return pooled, vectors, tower["head.weights.table.weight"][tokens, 0] + context

    return forward
