"""Grouping questions by meaning: agglomerative clustering with average linkage."""

import numpy as np

from qabot.runs.run import Run

CLOSENESS = 0.5  # of the way from the cosine of two unrelated texts to 1
SLACK = 0.85  # a group's lead over the least cosine must be this much of its neighbour's
SAMPLED = 300


def least_cosine(run: Run) -> float:
    """Each encoder has its own scale. Most pairs of a FAQ's own texts show what it gives to unrelated ones."""
    texts = run.index.questions if len(run.index.questions) >= 10 else run.index.passages
    vectors = texts.vectors(np.arange(0, len(texts), max(len(texts) // SAMPLED, 1)))
    pairs = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    unrelated = float(np.median(pairs)) if len(pairs) else 0.0
    return unrelated + CLOSENESS * (1 - unrelated)


def group(vectors: np.ndarray, least: float) -> list[np.ndarray]:
    """The rows of each group, the most typical first. Groups join while their mean cosine is at least `least`.

    That is the product of their mean vectors, so no matrix of all pairs is kept. In each round, a group joins its
    nearest neighbour unless that one has a much closer one of its own. Strictly mutual neighbours alone would take a
    round for each of a thousand near copies, which all have the same nearest.
    """
    means, sizes, labels = vectors.copy(), np.ones(len(vectors), np.float32), np.arange(len(vectors))
    nearest, cosines, active, stale = labels.copy(), np.zeros(len(vectors)), labels, labels
    while len(stale):
        others = means[active].T
        for rows in np.array_split(stale, 1 + len(stale) // 256):
            products, each = means[rows] @ others, np.arange(len(rows))
            products[each, active.searchsorted(rows)] = -np.inf
            best = products.argmax(axis=1)
            nearest[rows], cosines[rows] = active[best], products[each, best]
        active = active[cosines[active] >= least]  # joining others never brings them closer
        into, grown = np.arange(len(vectors)), set()
        for row in active[np.argsort(-cosines[active], kind="stable")].tolist():
            host = into[nearest[row]]
            if row not in grown and cosines[row] - least >= SLACK * (cosines[host] - least):
                means[host] += (means[row] - means[host]) * (sizes[row] / (sizes[row] + sizes[host]))
                sizes[host] += sizes[row]
                into[row] = host
                grown.add(host)
        labels, active = into[labels], active[into[active] == active]
        stale = active[np.isin(into[nearest[active]], [*grown]) | np.isin(active, [*grown])]
    order = np.lexsort((-np.einsum("ij,ij->i", vectors, means[labels]), labels))
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
