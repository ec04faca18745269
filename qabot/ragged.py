"""Rows of different lengths, stored end to end in one array."""

from collections.abc import Iterator

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each row starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths.cumsum()
    return offsets


def owners_of(lengths: np.ndarray) -> np.ndarray:
    """The row that each item belongs to."""
    return np.arange(len(lengths)).repeat(lengths)


def positions(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of all items of `rows`, and the offsets of those rows once gathered."""
    lengths = offsets[rows + 1] - (starts := offsets[rows])
    gathered = offsets_of(lengths)
    return np.arange(gathered[-1]) + (starts - gathered[:-1]).repeat(lengths), gathered


def padded(items: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[rows, longest]: the `lengths` items from each of `starts`, then zeros."""
    steps = np.arange(lengths.max())
    real = steps < lengths[:, None]
    return items[(starts[:, None] + steps) * real].astype(np.int64) * real


def by_length(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Group rows of similar length, longest first, so that each group pads to at most `budget` items.

    A group ends early rather than take rows that would be a third padding, unless it is still very small.
    """
    order = np.argsort(-lengths, kind="stable")
    rising, start = -lengths[order], 0
    while start < len(order):
        longest = lengths[order[start]]
        similar = rising.searchsorted(-(2 * longest // 3), side="right") - start
        end = start + max(1, min(similar, budget // longest), budget // 16 // longest)
        yield order[start:end]
        start = end
