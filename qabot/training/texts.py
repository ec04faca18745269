"""Tokenized texts, and encoding any selection of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qabot.encoders.tower import Tower
from qabot.ragged import by_length, offsets_of, padded, positions
from qabot.training import collectives, ranks

GROUP_TOKENS = 4096  # padding costs a CPU as much as text does, so it takes texts in groups of similar length


class Encoded(NamedTuple):
    """Texts in the order of `rows`. Tokens lie end to end, without padding; they are None without token matching."""

    rows: np.ndarray
    lengths: np.ndarray
    vectors: Tensor
    tokens: Tensor | None = None
    weights: Tensor | None = None

    def find(self, rows: np.ndarray) -> np.ndarray:
        """Where each of `rows` stands here."""
        order = self.rows.argsort()
        return order[self.rows.searchsorted(rows, sorter=order)]


class Texts:
    def __init__(self, ids: np.ndarray, lengths: np.ndarray, device: torch.device) -> None:
        self.ids, self.lengths, self.offsets, self.device = ids, lengths, offsets_of(lengths), device

    def ids_of(self, rows: np.ndarray) -> np.ndarray:
        return self.ids[positions(self.offsets, rows)[0]]

    def encode(self, tower: Tower, rows: np.ndarray, limits: np.ndarray | None = None) -> Encoded:
        """Encode a batch, each text cut to its limit if it has one."""
        lengths = self.lengths[rows] if limits is None else np.minimum(self.lengths[rows], limits)
        return self._encode(tower, rows, lengths, at_once=tower.encoder.skips_padding or self.device.type != "cpu")

    @torch.no_grad()
    def vectors(self, tower: Tower, rows: np.ndarray) -> np.ndarray:
        """The vectors of any number of `rows`, in the order given."""
        encoded = self._encode(lambda *batch: [tower.pooled(*batch)], rows, self.lengths[rows], at_once=False)
        return encoded.vectors.cpu().numpy()[encoded.find(rows)]

    def _encode(
        self, forward: Callable[..., Sequence[Tensor]], rows: np.ndarray, lengths: np.ndarray, at_once: bool
    ) -> Encoded:
        longest_first = np.argsort(-lengths, kind="stable")
        shares = [longest_first[rank :: ranks.count()] for rank in range(ranks.count())]
        own = shares[ranks.rank()] if ranks.rank() < len(rows) else longest_first[-1:]  # a stand-in, which is dropped
        parts = []
        for group in [own] if at_once else [own[each] for each in by_length(lengths[own], GROUP_TOKENS)]:
            batch = padded(self.ids, self.offsets[rows[group]], lengths[group]), lengths[group]
            parts.append(forward(*(torch.from_numpy(array).to(self.device) for array in batch)))
        vectors, *head = map(torch.cat, zip(*parts, strict=True)) if len(parts) > 1 else parts[0]

        order, texts, tokens = np.concatenate(shares), [*map(len, shares)], [lengths[share].sum() for share in shares]
        gathered = collectives.gather(vectors, texts), *(collectives.gather(output, tokens) for output in head)
        return Encoded(rows[order], lengths[order], *gathered)
