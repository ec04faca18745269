"""Ranking metrics. Ties always count against the right answer."""

import math
from collections.abc import Sequence

import numpy as np


def right_ranks(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The ranks of the right answers, from 1 and best first. `right` marks them among the candidates."""
    wrong, best_first = scores[~right], np.sort(scores[right])[::-1]
    return np.array([np.count_nonzero(~(wrong < score)) for score in best_first]) + np.arange(1, len(best_first) + 1)


def ranking(scores: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """The candidates in the order that `right_ranks` counts them. A wrong one has the grade 0."""
    return np.lexsort((grades, -scores))


def summarize(ranks: Sequence[np.ndarray], top_k: Sequence[int], grades: Sequence[np.ndarray] = ()) -> dict[str, float]:
    """The means over questions, given each one's `right_ranks`, and the grades of those answers in the same order."""
    grades = grades or [np.ones(len(found)) for found in ranks]
    first = np.array([found[0] for found in ranks])
    ideal = [np.arange(1, len(found) + 1) for found in ranks]
    return {
        **{f"accuracy@{k}": float(np.mean(first <= k)) for k in top_k},
        "mrr": float(np.mean(1 / first)),
        "ndcg@10": float(np.mean([*map(_ndcg, ranks, grades)])),
        "map": float(np.mean([np.mean(best / found) for found, best in zip(ranks, ideal, strict=True)])),
    }


def _ndcg(ranks: np.ndarray, grades: np.ndarray) -> float:
    """As in trec_eval, an answer's gain is its grade."""
    found, ideal = ((places <= 10) / np.log2(places + 1) for places in (ranks, np.arange(1, len(ranks) + 1)))
    return float(found @ grades / (ideal @ np.sort(grades)[::-1]))


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` questions."""
    z = 1.959964
    centre, spread = count * share + z * z / 2, z * math.sqrt(count * share * (1 - share) + z * z / 4)
    return max((centre - spread) / (count + z * z), 0.0), min((centre + spread) / (count + z * z), 1.0)
