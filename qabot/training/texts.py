"""Token ids that stay on the device, and encoding any selection of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from qabot.encoders.base import real_tokens
from qabot.ragged import by_length, offsets_of

# Padding costs a CPU as much as text does, so it takes a batch in groups of similar length. A GPU takes it whole.
CPU_TOKENS, GPU_TOKENS = 4096, 1 << 17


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
        self.lengths = lengths
        self._ids, self._lengths, self._starts = (
            torch.tensor(array, device=device) for array in (ids, lengths, offsets_of(lengths))
        )

    def encode(self, tower: nn.Module, rows: np.ndarray) -> Encoded:
        """Encode `rows`, longest first."""
        groups = [rows[group] for group in self._groups(rows)]
        parts = [self._encode_group(tower, group) for group in groups]
        rows = np.concatenate(groups)
        return Encoded(rows, self.lengths[rows], *map(torch.cat, zip(*parts, strict=True)))

    @torch.no_grad()
    def vectors(self, tower: nn.Module, rows: np.ndarray) -> np.ndarray:
        """The vectors of `rows` alone, in the order given."""
        groups = self._groups(rows)
        vectors = torch.cat([self._encode_group(tower, rows[group])[0] for group in groups]).cpu().numpy()
        return vectors[np.concatenate(groups).argsort()]

    def _groups(self, rows: np.ndarray) -> list[np.ndarray]:
        return list(by_length(self.lengths[rows], CPU_TOKENS if self._ids.is_cpu else GPU_TOKENS))

    def _encode_group(self, tower: nn.Module, rows: np.ndarray) -> list[Tensor]:
        chosen = torch.from_numpy(rows).to(self._ids.device)
        lengths = self._lengths[chosen]
        positions = self._starts[chosen, None] + torch.arange(self.lengths[rows].max(), device=chosen.device)
        real = real_tokens(positions, lengths)
        vectors, *per_token = tower(self._ids[positions * real].long() * real, lengths)
        keep = real.flatten().nonzero()[:, 0]
        return [vectors, *(values.flatten(0, 1).index_select(0, keep) for values in per_token)]
