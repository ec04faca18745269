"""The token head's last steps, in one pass over the tokens."""

from typing import Any

import numpy as np

from qabot.kernels import kernel


@kernel
def add_window(vectors: Any, window: Any, words: Any, lengths: Any, context: Any) -> Any:
    """Add to each vector what the words around it give, and scale it to unit length. Returns its context weight.

    `window` is [distinct words, places, size], and its first row stands for what lies beyond a text's ends.
    """
    weights, start, reach = np.empty(len(vectors), np.float32), 0, window.shape[1] // 2
    for length in lengths:
        for token in range(start, start + length):
            vector = vectors[token]
            for place in range(window.shape[1]):
                at = token + place - reach
                part = window[words[at] if start <= at < start + length else 0, place]
                for j in range(len(vector)):
                    vector[j] += part[j]
            square, weight = np.float32(1e-12), np.float32(0)
            for j in range(len(vector)):
                square += vector[j] * vector[j]
                weight += vector[j] * context[j]
            weights[token] = weight
            vector *= np.float32(1) / np.sqrt(square)
        start += length
    return weights
