"""The baseline: bm25s, with its English stemmer and stop words."""

from typing import Any

import bm25s
import numpy as np
import Stemmer

from benchmarks.task import Task
from benchmarks.workloads import QUESTIONS, Workload

STEMMER = Stemmer.Stemmer("english")


def build(workload: Workload) -> Task:
    answers = workload.answers()
    return Task(lambda: _index(answers), warm_up=lambda: _index(answers[:10]))


def ask(workload: Workload) -> Task:
    index = _index(workload.answers())

    def answer(question: str) -> object:
        return index.retrieve(_tokenize([question]), k=3, show_progress=False)

    return workload.asking(lambda questions: [*map(answer, questions)], 1 / QUESTIONS)


def search(answers: list[str], questions: list[str], count: int) -> np.ndarray:
    """[questions, count]: the best answers' numbers."""
    return _index(answers).retrieve(_tokenize(questions), k=count, show_progress=False).documents


def _index(answers: list[str]) -> bm25s.BM25:
    index = bm25s.BM25()
    index.index(_tokenize(answers), show_progress=False)
    return index


def _tokenize(texts: list[str]) -> Any:
    return bm25s.tokenize(texts, stopwords="en", stemmer=STEMMER, show_progress=False)
