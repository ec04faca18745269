"""Flattened word vectors into a dense layer."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from qabot.config import Config
from qabot.encoders.base import Encoder, Vocabulary, WordEmbedding, real_tokens


class MLP(Encoder):
    mixed_precision = True
    defaults: ClassVar[dict[str, Any]] = {"answer_tokens": 50, "question_tokens": 50, "lr": 1e-4, "epochs": 4}

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.embedding = WordEmbedding(config, vocabulary)
        self.steps, size = max(config.question_tokens, config.answer_tokens), 2 * config.hidden_size
        # Every position starts with the same weights, or a word would have to be learned anew at each of them.
        shared = nn.init.orthogonal_(torch.empty(self.embedding.size, size), gain=0.1)
        self.weight = nn.Parameter(shared.repeat(self.steps, 1))
        self.output = nn.Linear(size, size, bias=False)
        nn.init.eye_(self.output.weight)

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        flat = (self.embedding(tokens) * real_tokens(tokens, lengths)[..., None]).flatten(1)
        return self.output(torch.tanh(flat @ self.weight[: flat.shape[1]]))  # missing positions count as zero
