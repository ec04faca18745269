"""What an encoder is, and the parts that all of them share."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from qabot.config import Config


class Vocabulary(NamedTuple):
    """What preprocessing learned about each token id."""

    vectors: Tensor  # [ids, size]
    idf: Tensor  # [ids]


class Encoder(nn.Module):
    """Token ids in, one vector a text out. Padding and batch neighbours must not change a text's vector."""

    defaults: ClassVar[dict[str, Any]] = {}  # the settings that suit this encoder better than Config's
    skips_padding: ClassVar[bool] = False  # if padding costs it nothing, a batch is not split by length
    mixed_precision: ClassVar[bool] = False  # whether it may be trained under bfloat16 autocast

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__()

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """`tokens` is [texts, steps], padded on the right; `lengths` is [texts]. Returns [texts, size]."""
        raise NotImplementedError

    def mixes_on(self, device: torch.device) -> bool:
        return self.mixed_precision


class TokenEncoder(Encoder):
    """An encoder that also has a state for each token, which token matching needs."""

    state_size: int

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The texts' vectors, and the tokens' states: [texts, steps, size], or end to end as [tokens, size]."""
        raise NotImplementedError

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        return self.encode(tokens, lengths)[0]


class WordEmbedding(nn.Module):
    """Word vectors with dropout. An update touches only the rows in the batch."""

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.size = vocabulary.vectors.shape[1]
        self.table = nn.Embedding.from_pretrained(
            vocabulary.vectors.clone(), freeze=not config.embedding_lr, sparse=True
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.table(tokens))


class WordWeights(nn.Module):
    """The logarithm of a learned weight for each token, starting from its IDF."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.table = nn.Embedding.from_pretrained(vocabulary.idf.log()[:, None], freeze=False, sparse=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.table(tokens)[..., 0]


def real_tokens(padded: Tensor, lengths: Tensor) -> Tensor:
    """[texts, steps]: true at tokens and false at padding."""
    return torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]


def unpadded(padded: Tensor, lengths: Tensor) -> Tensor:
    """From [texts, steps, ...] to [tokens, ...]: all texts' tokens, end to end."""
    return padded.flatten(0, 1).index_select(0, real_tokens(padded, lengths).flatten().nonzero()[:, 0])


def per_token(padded: Tensor, lengths: Tensor) -> Tensor:
    """A CPU pays for padding, so it removes it. A GPU keeps it, or the host would wait to learn the shape."""
    return unpadded(padded, lengths) if padded.is_cpu else padded


def distinct(ids: Tensor) -> tuple[Tensor, Tensor]:
    """The ids in rising order, and where each stands there. A GPU keeps the repeats, and points to the first."""
    if ids.is_cpu:
        return ids.unique(return_inverse=True)
    rising = ids.flatten().sort().values
    return rising, torch.searchsorted(rising, ids.contiguous())
