"""Grouping questions by meaning: Butina's clustering, in which the densest point takes all that are close to it."""

import numpy as np

from qabot.runs.run import Run

CLOSENESS = 0.55  # of the way from the cosine of two unrelated texts to 1
SAMPLED = 300


def least_cosine(run: Run) -> float:
    """Each encoder has its own scale. Most pairs of a FAQ's own texts show what it gives to unrelated ones."""
    texts = run.index.questions if len(run.index.questions) >= 10 else run.index.passages
    vectors = texts.vectors(np.arange(0, len(texts), max(len(texts) // SAMPLED, 1)))
    pairs = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    unrelated = float(np.median(pairs)) if len(pairs) else 0.0
    return unrelated + CLOSENESS * (1 - unrelated)


def group(vectors: np.ndarray, times: np.ndarray, least: float) -> list[np.ndarray]:
    """The rows of each group: its centre, and then those at least `least` close to it, the closest first."""
    near, density = [], np.empty(len(vectors), np.float32)  # a bit for each pair: 50 MB for a full log
    for start in range(0, len(vectors), 256):
        close = vectors[start : start + 256] @ vectors.T >= least
        density[start : start + 256] = close @ times.astype(np.float32)
        near += [*np.packbits(close, axis=1)]
    free, groups = np.ones(len(vectors), bool), []
    for centre in np.lexsort((-times, -density)):
        if free[centre]:
            free[centre] = False
            others = np.flatnonzero(free & np.unpackbits(near[centre], count=len(free)).view(bool))
            free[others] = False
            groups.append(np.append(centre, others[np.argsort(-vectors[others] @ vectors[centre], kind="stable")]))
    return groups
