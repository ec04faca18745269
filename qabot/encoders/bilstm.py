"""A bidirectional LSTM, and three ways to pool its states."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from qabot.config import Config
from qabot.encoders.base import TokenEncoder, Vocabulary, WordEmbedding, distinct, per_token, real_tokens
from qabot.encoders.cpu_lstm import cpu_lstm
from qabot.kernels.lstm import Pooling


class BiLSTM(TokenEncoder):
    """A CPU runs it in the kernel. A GPU runs nn.LSTM on padded texts, and the ONNX export on packed ones."""

    skips_padding = True
    pooling: ClassVar[Pooling]

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.embedding = WordEmbedding(config, vocabulary)
        self.lstm = nn.LSTM(self.embedding.size, config.hidden_size, batch_first=True, bidirectional=True)
        self.state_size = 2 * config.hidden_size
        # Maxima are nearly all positive, which makes all texts look alike until that common part is taken off.
        self.centre = nn.Parameter(torch.zeros(self.state_size), requires_grad=self.pooling == "max")

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if torch.jit.is_tracing():
            packed = pack_padded_sequence(self.embedding(tokens), lengths, batch_first=True, enforce_sorted=False)
            states = pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=tokens.shape[1])[0]
            return self.pool(states, lengths) - self.centre, states
        ids, words = distinct(per_token(tokens, lengths))
        vectors = self.embedding(ids)  # so dropout draws one mask for each distinct word
        if tokens.is_cpu:
            pooled, states = cpu_lstm(self.lstm, vectors, words, lengths, self.pooling)
        else:
            states = padded_lstm(self.lstm, vectors, words, lengths)
            pooled = self.pool(states, lengths)
        return pooled - self.centre, states

    def mixes_on(self, device: torch.device) -> bool:
        """The kernel rounds only the factors of its products. cuDNN would round the cells' memory too."""
        return device.type == "cpu"

    def pool(self, states: Tensor, lengths: Tensor) -> Tensor:
        """`states` is [texts, steps, 2 * hidden], and zero at padding."""
        raise NotImplementedError


def padded_lstm(lstm: nn.LSTM, vectors: Tensor, words: Tensor, lengths: Tensor) -> Tensor:
    """The states for `vectors[words]`, zero at padding, without the packing that needs the lengths on the host.

    Each text goes in twice: flush left for the forward direction, and flush right for the backward one. That doubles
    the arithmetic, but takes one call, and at these sizes a GPU's time goes by the number of steps.
    """
    (texts, steps), hidden = words.shape, lstm.hidden_size
    places = torch.arange(steps, device=words.device)
    flush_right = words.gather(1, (places + lengths[:, None]) % steps)
    states = lstm(nn.functional.embedding(torch.cat([words, flush_right]), vectors))[0]
    flush_left = ((places - lengths[:, None]) % steps)[..., None].expand(-1, -1, hidden)
    both = torch.cat([states[:texts, :, :hidden], states[texts:, :, hidden:].gather(1, flush_left)], dim=2)
    return both * real_tokens(words, lengths)[..., None]


class MaxPool(BiLSTM):
    pooling = "max"
    defaults: ClassVar[dict[str, Any]] = {"crop": 120, "dropout": 0.2, "teaching": 0.5}

    def pool(self, states: Tensor, lengths: Tensor) -> Tensor:
        padding = 2.0 * ~real_tokens(states, lengths)  # states lie between -1 and 1
        return (states - padding[..., None]).max(dim=1).values


class MeanPool(BiLSTM):
    pooling = "mean"
    defaults: ClassVar[dict[str, Any]] = {"lr": 0.015, "embedding_lr": 0.1, "margin": 0.05, "temperature": 0.033}

    def pool(self, states: Tensor, lengths: Tensor) -> Tensor:
        return states.sum(dim=1) / lengths[:, None]


class LastState(BiLSTM):
    pooling = "last"
    defaults: ClassVar[dict[str, Any]] = {"epochs": 4}

    def pool(self, states: Tensor, lengths: Tensor) -> Tensor:
        hidden = self.lstm.hidden_size
        last = states.gather(1, (lengths - 1)[:, None, None].expand(-1, 1, hidden))[:, 0]
        return torch.cat([last, states[:, 0, hidden:]], dim=1)  # the backward pass ends at the first token
