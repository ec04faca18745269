"""The named features of a candidate. More of any speaks for it, so no weight is negative.

To add one, describe it here, give Features a method of that name, and run scripts/ranker/fit.py.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from qabot.ranking.candidates import Candidates, Query, standardized
from qabot.ranking.meaning import Background, above, cosines, precedents, ridge_votes, whitened_cosines
from qabot.ranking.scope import Scope
from qabot.ranking.wording import Wording

# These read an answer's own stored questions, so they also betray whether it has any.
OF_ENTRY = {
    "meaning": "Closeness in meaning to the answer and its stored questions together",
    "meaning_lead": "How far that stands out from the other candidates'",
    "neighbours": "Its share of the nearest texts, discounting what several answers have in common",
    "keywords": "Rare words shared with the answer and its stored questions",
    "wording_lead": "How far the runs of letters that it shares stand out from the other candidates'",
    "telling_wording": "The same, for runs of letters that few other candidates have",
    "missing_words": "Another candidate holds more of the question's wording",
    "twin": "Another candidate has one of its questions but for one word, and the question has that word",
    "other_subject": "Its stored questions have the same pattern, but ask about something else",
    "other_number": "Its stored questions name another number, code or year",
    "same_number": "Its stored questions name the very number, where another candidate's name another",
}
OTHERS = {
    "answer_meaning": "Closeness in meaning to the answer's text",
    "answer_tokens": "Each word's best match in the answer's text",
    "tokens_lead": "How far that is above the other candidates'",
    "precedent": "Likeness to the other answers that similar stored questions have",
    "answer_keywords": "Rare words shared with the answer's text",
    "answer_wording": "Runs of letters found in the answer's text, above all near its start",
    "fragment": "The question holds few words that say anything",
    "aside": "It matches one sentence of a long message, and that one is no question",
    "prior": "What any candidate starts with, against none of them",
}
NAMES = [*OF_ENTRY, *OTHERS]
READ_QUESTIONS = {*OF_ENTRY, "precedent"}  # these need the cosines with all stored questions
LEADS = "tokens_lead", "precedent"  # these order the candidates, but say nothing of whether any is right
DESCRIPTIONS = {**OF_ENTRY, **OTHERS, "copy": "The question is one of its stored ones, which outweighs all else"}
SYNONYM = 0.7  # a token that matches this well is taken to mean the same


class Features:
    """Each feature is a value for every candidate, or one for them all."""

    def __init__(self, scope: Scope, query: Query, found: Candidates, background: Background, aside: bool) -> None:
        self.scope, self.index, self.query, self.found = scope, scope.index, query, found
        self.background, self.is_aside, self.count = background, aside, len(found.answers)
        self.wording, self.refusing = Wording(scope, query.text, found), self.index.refusals[found.answers]

    def table(self, wanted: Collection[str]) -> np.ndarray:
        """[candidates, NAMES]. Those that are not `wanted` cost no time, and are 0."""
        table = np.zeros((self.count, len(NAMES)))
        for column, name in enumerate(NAMES):
            if name in wanted:
                table[:, column] = getattr(self, name)()
        return table

    def meaning(self) -> np.ndarray:
        return self._closeness

    def meaning_lead(self) -> np.ndarray:
        return standardized(self._closeness, least_spread=0.05)

    def neighbours(self) -> np.ndarray:
        return ridge_votes(self._cosines, self.found)

    def keywords(self) -> np.ndarray:
        return np.where(self.refusing, self.answer_keywords(), self.found.keywords.entries[self.found.answers])

    def wording_lead(self) -> np.ndarray:
        return standardized(self.wording.mean_cosines(), least_spread=0.03)

    def telling_wording(self) -> np.ndarray:
        return standardized(self.wording.bm25_among_candidates(), least_spread=0.03)

    def missing_words(self) -> np.ndarray:
        return -self.wording.shortfalls()

    def twin(self) -> np.ndarray:
        return -self.wording.outdone_twins()

    def other_subject(self) -> np.ndarray:
        """It counts the less, the better even the question's worst matched token is matched."""
        subjects = self.wording.other_subjects()
        if self.query.vectors.tokens and len(suspects := subjects.nonzero()[0]):
            weakest = self._token_matches(suspects, with_questions=np.ones(len(suspects), bool)).min(axis=0)
            subjects[suspects] *= 1 - (weakest / SYNONYM).clip(0, 1)
        return -subjects

    def other_number(self) -> np.ndarray:
        return np.minimum(self.wording.numbers, 0)

    def same_number(self) -> np.ndarray:
        return np.maximum(self.wording.numbers, 0) * (self.wording.numbers.min() < 0)

    def answer_meaning(self) -> np.ndarray:
        if self.refusing.any():
            return self._cosines[-1, : self.count]
        return above(self._passages @ self.query.vectors.pooled[0], self.background.cosine)

    def answer_tokens(self) -> np.ndarray:
        return self._token_scores

    def tokens_lead(self) -> np.ndarray:
        return _lead(self._token_scores)

    def precedent(self) -> np.ndarray:
        return _lead(precedents(self.scope, self.query, self.found, self._passages)) * ~self.refusing

    def answer_keywords(self) -> np.ndarray:
        found, scores = self.found, self.found.keywords
        texts = np.concatenate([scores.passages[found.passages], scores.questions[found.questions]])
        return texts[found.sources[: self.count]]

    def answer_wording(self) -> np.ndarray:
        return self.wording.answer_coverage()

    def fragment(self) -> float:
        return -np.exp(-self.wording.weights.sum() / 4)

    def aside(self) -> float:
        return -float(self.is_aside)

    def prior(self) -> float:
        return -1.0

    @cached_property
    def _passages(self) -> np.ndarray:
        return self.index.passages.vectors(self.found.passages)

    @cached_property
    def _token_scores(self) -> np.ndarray:
        if not self.query.vectors.tokens:
            return self.answer_meaning()
        return self.query.vectors.token_weights() @ self._token_matches(np.arange(self.count), self.refusing)

    @cached_property
    def _cosines(self) -> np.ndarray:
        return cosines(self.index, self.query.vectors, self.found, self.background)

    @cached_property
    def _closeness(self) -> np.ndarray:
        return whitened_cosines(self._cosines, self.found)

    def _token_matches(self, candidates: np.ndarray, with_questions: np.ndarray) -> np.ndarray:
        """[tokens, candidates]: each token's best match in the passage, or for some also in the stored questions."""
        found, question = self.found, self.query.vectors
        matches = self.index.passages.token_matches(question, found.passages[candidates])
        if with_questions.any():
            columns, rows = (found.members[candidates, self.count :] * with_questions[:, None]).nonzero()
            np.maximum.at(matches.T, columns, self.index.questions.token_matches(question, found.questions[rows]).T)
        return above(matches, self.background.tokens)


def _lead(values: np.ndarray) -> np.ndarray:
    return values - values.mean()
