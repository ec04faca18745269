"""An encoder with its two heads: the unit vector of a text, and a unit vector for each token."""

from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from qabot.config import Config
from qabot.encoders import encoder_class
from qabot.encoders.base import Lexicon, TokenEncoder, WordWeights
from qabot.text.tokenizer import Role


class Tower(nn.Module):
    def __init__(self, config: Config, lexicon: Lexicon) -> None:
        super().__init__()
        self.encoder = encoder_class(config.model)(config, lexicon)
        self.matches_tokens = False
        if isinstance(self.encoder, TokenEncoder) and config.token_size:
            self.matches_tokens = True
            self.projection = nn.Linear(sum(self.encoder.state_sizes), config.token_size, bias=False)
            nn.init.orthogonal_(self.projection.weight)
            self.weights = WordWeights(lexicon)
            self.context = nn.Linear(config.token_size, 1, bias=False)  # adjusts a word's weight to its question
            nn.init.zeros_(self.context.weight)

    def forward(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """The texts' vectors; with token matching, also each token's vector and its weight as a question token."""
        if not (self.matches_tokens and isinstance(self.encoder, TokenEncoder)):
            return (normalize(self.encoder(tokens, lengths), dim=1),)
        vectors, states = self.encoder.encode(tokens, lengths)
        projected = reduce(
            torch.add, map(linear, states, self.projection.weight.split(self.encoder.state_sizes, dim=1))
        )
        unit = projected * torch.rsqrt(projected.square().sum(dim=2, keepdim=True) + 1e-12)
        return normalize(vectors, dim=1), unit, self.weights(tokens, lengths, self.context(projected)[..., 0])


class Model(nn.Module):
    """One tower for questions and answers alike, or one for each."""

    def __init__(self, config: Config, lexicon: Lexicon) -> None:
        super().__init__()
        self.towers = nn.ModuleList(Tower(config, lexicon) for _ in range(2 if config.separate_towers else 1))

    def tower(self, role: Role) -> nn.Module:
        return self.towers[0 if role == "query" else -1]
