"""The part of an index that a search may use: all of it, unless a filter or an evaluation takes some away."""

import numpy as np

from qabot.indexing.index import Index
from qabot.indexing.keywords import KeywordSearch


class Scope:
    def __init__(self, index: Index, answers: np.ndarray | None = None, questions: np.ndarray | None = None) -> None:
        """`answers` and `questions` are masks of the entries, and of their stored questions."""
        self.index, self.answers = index, np.ones(len(index), bool) if answers is None else answers
        self.questions = np.ones(len(index.questions), bool) if questions is None else questions
        if answers is not None:
            self.questions = self.questions & answers[index.questions.answers]
        if answers is None and questions is None:
            self.keywords = index.keywords
        else:
            readable = self.answers & ~index.refusals
            self.keywords = KeywordSearch(index.passages, index.questions, readable, self.questions)

    def hiding(self, keys: np.ndarray | int) -> "Scope":
        """Without the stored questions that have these `question_key`s."""
        hidden = np.isin(self.index.question_keys, keys) & self.questions
        return Scope(self.index, self.answers, self.questions & ~hidden) if hidden.any() else self

    def rarity(self, term: str) -> float:
        return self.keywords.term(term).rarity
