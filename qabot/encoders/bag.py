"""A weighted sum of word vectors: no recurrence, so it trains in seconds."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from qabot.config import Config
from qabot.encoders.base import TokenEncoder, Vocabulary, WordEmbedding, WordWeights, real_tokens


class Bag(TokenEncoder):
    defaults: ClassVar[dict[str, Any]] = {"epochs": 4, "token_size": 0}  # token matching would be most of its time

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.embedding = WordEmbedding(config, vocabulary)
        self.weights = WordWeights(vocabulary)
        self.state_size = self.embedding.size

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        words = self.embedding(tokens)
        weights = self.weights(tokens).masked_fill(~real_tokens(tokens, lengths), -torch.inf).softmax(dim=1)
        return (weights[:, None] @ words)[:, 0], words
