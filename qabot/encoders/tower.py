"""An encoder with its two heads: the unit vector of a text, and a unit vector for each token."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from qabot.config import Config
from qabot.encoders import encoder_class
from qabot.encoders.base import TokenEncoder, Vocabulary, WordWeights, distinct, per_token, real_tokens
from qabot.encoders.cpu_linear import project
from qabot.text.tokenizer import Role

WORD_LENGTH = 3.0  # every word counts alike, however far word2vec moved it


class Window(nn.Module):
    """What the words around a token add to its vector: a convolution over the vectors that word2vec gave them.

    Training bends an encoder's own embedding towards the training answers, so untrained vectors match new ones better.
    """

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.reach, self.width, self.size = config.token_reach, 2 * config.token_reach + 1, config.token_size
        self.untrained = nn.Embedding.from_pretrained(WORD_LENGTH * normalize(vocabulary.vectors))
        self.dropout = nn.Dropout(config.dropout)
        weight = torch.zeros(vocabulary.vectors.shape[1], self.width, self.size)
        weight[:, self.reach] = nn.init.orthogonal_(torch.empty_like(weight[:, 0]), gain=0.6)
        self.weight = nn.Parameter(weight.flatten(1))

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """Each distinct word is dropped out and projected once, for every place in the window."""
        spaced = pad(tokens * real_tokens(tokens, lengths), (self.reach, self.reach))  # padding marks a text's edges
        places = torch.arange(self.width, device=tokens.device)
        positions = torch.arange(spaced.numel(), device=tokens.device).view_as(spaced)[:, : tokens.shape[1]]
        ids, words = distinct(spaced.flatten())
        projected = project(self.dropout(self.untrained(ids)), self.weight.T).view(-1, self.size)
        rows = words[per_token(positions, lengths)[..., None] + places] * self.width + places
        if rows.dim() == 3 or torch.jit.is_tracing():  # the exporter would turn a bag into a slow loop
            return nn.functional.embedding(rows, projected).sum(dim=-2)
        return nn.functional.embedding_bag(rows, projected, mode="sum")


class TokenHead(nn.Module):
    def __init__(self, config: Config, vocabulary: Vocabulary, state_size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(state_size, config.token_size, bias=False)
        nn.init.orthogonal_(self.projection.weight, gain=0.8)
        self.window = Window(config, vocabulary) if vocabulary.vectors.numel() else None
        self.weights = WordWeights(vocabulary)
        self.context = nn.Linear(config.token_size, 1, bias=False)  # adjusts a word's weight to its question
        nn.init.zeros_(self.context.weight)

    def forward(self, tokens: Tensor, lengths: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's unit vector, and the logarithm of its weight as a question token."""
        vectors = project(states, self.projection.weight)
        if vectors.dim() == 3:
            vectors = per_token(vectors, lengths)
        elif not vectors.is_cpu:  # the encoder has removed the padding
            vectors = vectors[real_tokens(tokens, lengths).flatten().cumsum(0).view_as(tokens) - 1]
        if self.window:
            vectors = vectors + self.window(tokens, lengths)
        unit = vectors * torch.rsqrt((vectors * vectors).sum(dim=-1, keepdim=True) + 1e-12)
        return unit, self.weights(per_token(tokens, lengths)) + (vectors * self.context.weight[0]).sum(dim=-1)


class Tower(nn.Module):
    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.encoder = encoder_class(config.model)(config, vocabulary)
        self.head: TokenHead | None = None
        if isinstance(self.encoder, TokenEncoder) and config.token_size:
            self.head = TokenHead(config, vocabulary, self.encoder.state_size)

    def forward(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """The texts' vectors; with token matching, also the head's outputs, laid out as by `per_token`."""
        if not (self.head and isinstance(self.encoder, TokenEncoder)):
            return (self.pooled(tokens, lengths),)
        vectors, states = self.encoder.encode(tokens, lengths)
        return normalize(vectors.float(), dim=1), *self.head(tokens, lengths, states)

    def pooled(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        return normalize(self.encoder(tokens, lengths).float(), dim=1)


class Model(nn.Module):
    """One tower for questions and answers alike, or one for each."""

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._towers = [Tower(config, vocabulary) for _ in range(2 if config.separate_towers else 1)]
        self.towers = nn.ModuleList(self._towers)

    def tower(self, role: Role) -> Tower:
        return self._towers[0 if role == "query" else -1]
