"""What a user could write in ten lines instead. Each gives a score for every question and answer."""

from collections.abc import Iterator
from functools import cache

import bm25s
import numpy as np
import Stemmer
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from suite import FaqSet

from qabot.training.published import ENGLISH


def baselines(faq: FaqSet) -> Iterator[tuple[str, np.ndarray]]:
    """Like qabot, they read a label such as card_arrival as its words."""
    entries, asked = faq.run.index.all_entries, [case.question for case in faq.cases]
    groups = [[entry.answer.replace("_", " "), *(row.question for row in entry.questions)] for entry in entries]
    yield "BM25", _bm25([" ".join(group) for group in groups], asked)

    sizes = np.array([*map(len, groups)])
    stored, questions = _minilm().encode([text for group in groups for text in group]), _minilm().encode(asked)
    yield "nearest neighbour, MiniLM", np.maximum.reduceat(questions @ stored.T, sizes.cumsum() - sizes, axis=1)
    classifier = LogisticRegression(C=30, max_iter=1000).fit(stored, np.arange(len(groups)).repeat(sizes))
    yield "logistic regression, MiniLM", classifier.predict_proba(questions)


def _bm25(texts: list[str], asked: list[str]) -> np.ndarray:
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "return_ids": False, "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, **options), show_progress=False)
    return np.array([index.get_scores(terms or ["?"]) for terms in bm25s.tokenize(asked, **options)])


@cache
def _minilm() -> SentenceTransformer:
    return SentenceTransformer(ENGLISH, device="cpu")
