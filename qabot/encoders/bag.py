"""A weighted sum of word vectors: no recurrence, so it trains in seconds."""

from typing import Any, ClassVar

from torch import Tensor

from qabot.config import Config
from qabot.encoders.base import Lexicon, TokenEncoder, WordEmbedding, WordWeights


class Bag(TokenEncoder):
    defaults: ClassVar[dict[str, Any]] = {"epochs": 4, "token_size": 0}  # token matching would be most of its time

    def __init__(self, config: Config, lexicon: Lexicon) -> None:
        super().__init__(config, lexicon)
        self.embedding = WordEmbedding(config, lexicon)
        self.weights = WordWeights(lexicon)
        self.state_sizes = [self.embedding.size]

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, list[Tensor]]:
        words = self.embedding(tokens)
        return (self.weights(tokens, lengths)[:, None] @ words)[:, 0], [words]
