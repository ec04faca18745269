"""Rows of different lengths, stored end to end in one array."""

from collections.abc import Iterator

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each row starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def positions(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of all items of `rows`, and the offsets of those rows once gathered."""
    lengths = offsets[rows + 1] - offsets[rows]
    gathered = offsets_of(lengths)
    return np.arange(gathered[-1]) + np.repeat(offsets[rows] - gathered[:-1], lengths), gathered


def by_length(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Group rows of similar length, longest first, so that each group pads to at most `budget` items."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        end = start + max(1, budget // lengths[order[start]])
        yield order[start:end]
        start = end
