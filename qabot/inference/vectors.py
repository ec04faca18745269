"""What encoding gives: a vector for each text, and for token matching one for each token."""

from typing import NamedTuple

import numpy as np


class Tokens(NamedTuple):
    """One model's unit token vectors, all texts' end to end."""

    vectors: np.ndarray  # [tokens, size]
    weights: np.ndarray  # [tokens]: the logarithm of what each counts for in a question
    offsets: np.ndarray  # [texts + 1]

    def of(self, text: int) -> "Tokens":
        start, end = self.offsets[text : text + 2]
        return Tokens(self.vectors[start:end], self.weights[start:end], np.array([0, end - start]))


class Vectors(NamedTuple):
    pooled: np.ndarray  # [texts, size]: float32 unit rows
    tokens: tuple[Tokens, ...]  # for each model that matches tokens

    def of(self, text: int) -> "Vectors":
        return Vectors(self.pooled[text : text + 1], tuple(each.of(text) for each in self.tokens))

    def token_weights(self) -> np.ndarray:
        """Of one question's tokens, all models' end to end. They sum to 1, of which each model has an equal share."""
        weights = [np.exp(each.weights - each.weights.max()) for each in self.tokens]
        return np.concatenate([each / (each.sum() * len(weights)) for each in weights])
