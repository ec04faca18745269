"""A BiLSTM's vectors for many texts, straight from its weights: the training kernel beats onnxruntime's LSTM."""

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from qabot.config import Config
from qabot.ragged import offsets_of, positions
from qabot.retrieval import run
from qabot.retrieval.arrays import map_file
from qabot.text.tokenizer import Role

if TYPE_CHECKING:
    from qabot.kernels.lstm import Pooling

POOLINGS: dict[str, "Pooling"] = {"maxpool": "max", "mean": "mean", "last": "last"}
GROUP = 256  # texts at a time
_KERNEL = Lock()  # it takes all cores anyway, and not all of numba's thread pools can be shared


class BulkEncoder:
    def __init__(self, folder: Path, config: Config) -> None:
        self.config = config
        with run.reading(folder / run.WEIGHTS):
            self.weights = map_file(folder / run.WEIGHTS)

    def encode(self, ids: np.ndarray, lengths: np.ndarray, role: Role) -> np.ndarray:
        """One unit row for each text."""
        from qabot.kernels.lstm import Pass

        prefix = f"towers.{int(self.config.separate_towers and role == 'document')}.encoder."
        table, centre = self.weights[f"{prefix}embedding.table.weight"], self.weights[f"{prefix}centre"]
        w_input, w_hidden, b_input, b_hidden = (
            np.stack([self.weights[f"{prefix}lstm.{name}_l0{way}"] for way in ("", "_reverse")])
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        used = np.bincount(ids, minlength=len(table)) > 0
        words, projected = (used.cumsum() - 1)[ids], table[used] @ w_input.mT
        projected += (b_input + b_hidden)[:, None]

        pooled, offsets = np.empty((len(lengths), len(centre)), np.float32), offsets_of(lengths)
        for rows in np.split(lengths.argsort(), range(GROUP, len(lengths), GROUP)):
            group = words[positions(offsets, rows)[0]], lengths[rows], POOLINGS[self.config.model]
            with _KERNEL:
                pooled[rows] = Pass(projected, w_hidden, *group, states=False, for_backward=False).pooled - centre
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(min=1e-12)
