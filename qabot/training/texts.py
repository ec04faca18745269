"""Tokenized texts, kept on the device, and encoding any selection of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qabot.encoders.base import real_tokens
from qabot.encoders.tower import Tower
from qabot.ragged import by_length, offsets_of
from qabot.training import collectives, ranks
from qabot.training.devices import mixed_precision

GROUP_TOKENS = {"cpu": 1 << 11, "cuda": 1 << 16}  # how much is encoded at a time, if texts are grouped by length


class Spans(NamedTuple):
    """Some texts, in the order that `Texts.arrange` gave them."""

    starts: Tensor
    lengths: Tensor
    host_lengths: np.ndarray  # these decide all shapes, so the device is never asked for one


class Encoded(NamedTuple):
    """The tokens' vectors and log weights are laid out as by `per_token`. They are None without token matching."""

    spans: Spans
    vectors: Tensor
    tokens: Tensor | None = None
    weights: Tensor | None = None


class Texts:
    def __init__(self, ids: np.ndarray, lengths: np.ndarray, device: torch.device) -> None:
        self.ids, self.device = torch.tensor(ids, device=device), device
        self.lengths, self.offsets, self.longest = lengths, offsets_of(lengths), int(lengths.max(initial=0))

    def arrange(self, rows: np.ndarray, limits: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The order to encode `rows` in: rank after rank, each longest first. Then their starts and cut lengths."""
        lengths = self.lengths[rows] if limits is None else np.minimum(self.lengths[rows], limits)
        longest_first = np.argsort(-lengths, kind="stable")
        order = np.concatenate([longest_first[rank :: ranks.count()] for rank in range(ranks.count())])
        return order, np.stack([self.offsets[rows], lengths])[:, order]

    def padded(self, spans: Spans, part: slice = slice(None), longest: int = 0) -> tuple[Tensor, Tensor]:
        """A tower's input for a part of `spans`. A GPU pads to one of a few lengths: 8, 16, 24, 32, 48, 64, 96, ..."""
        steps = int(longest or spans.host_lengths[part].max())
        if not self.ids.is_cpu:
            unit = max(8, 2 ** steps.bit_length() // 4)
            steps = min(-(-steps // unit) * unit, self.longest)
        places = spans.starts[part, None] + torch.arange(steps, device=self.device)
        real = real_tokens(places, spans.lengths[part])
        return self.ids[places * real].long() * real, spans.lengths[part]

    def encode(self, tower: Tower, spans: Spans) -> Encoded:
        """Encode a training batch."""
        with mixed_precision(self.device, tower.encoder.mixes_on(self.device)):
            outputs = self._encode(tower, spans, at_once=tower.encoder.skips_padding or not self.ids.is_cpu)
        return Encoded(spans, *(output.float() for output in outputs))

    @torch.no_grad()
    def vectors(self, tower: Tower, rows: np.ndarray) -> np.ndarray:
        """The vectors of any number of `rows`, in the order given."""
        order, bounds = self.arrange(rows)
        starts, lengths = torch.tensor(bounds, device=self.device)
        with mixed_precision(self.device, tower.encoder.mixes_on(self.device)):
            (vectors,) = self._encode(lambda *batch: [tower.pooled(*batch)], Spans(starts, lengths, bounds[1]), False)
        return vectors.cpu().numpy()[order.argsort()]

    def _encode(self, forward: Callable[..., Sequence[Tensor]], spans: Spans, at_once: bool) -> list[Tensor]:
        shares = np.array_split(np.arange(len(spans.host_lengths)), ranks.count())
        own = shares[ranks.rank()] if len(shares[ranks.rank()]) else shares[0]  # a stand-in, which is dropped
        groups = [own[each] for each in by_length(spans.host_lengths[own], GROUP_TOKENS[self.device.type])]
        longest = spans.host_lengths.max() if at_once else 0  # the ranks must pad alike
        parts = [
            forward(*self.padded(spans, slice(group[0], group[-1] + 1), longest))
            for group in ([own] if at_once else groups)
        ]
        vectors, *head = map(torch.cat, zip(*parts, strict=True)) if len(parts) > 1 else parts[0]

        texts = [*map(len, shares)]
        tokens = [spans.host_lengths[share].sum() for share in shares] if vectors.is_cpu else texts
        return [collectives.gather(vectors, texts), *(collectives.gather(output, tokens) for output in head)]
