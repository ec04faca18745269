"""The named features of a candidate. More of any speaks for it, so no weight is negative.

To add one, describe it, compute it, and run scripts/ranker/fit.py.
"""

import numpy as np

from qabot.inference.vectors import Vectors
from qabot.ranking import meaning
from qabot.ranking.candidates import Candidates, Query, standardized
from qabot.ranking.meaning import Background, above
from qabot.ranking.scope import Scope
from qabot.ranking.wording import Wording

# These read stored questions, so they also betray whether an answer has any.
OF_ENTRY = {
    "meaning": "Closeness in meaning to the answer and its stored questions together",
    "meaning_lead": "How far that stands out from the other candidates'",
    "neighbours": "Its share of the nearest texts, discounting what several answers have in common",
    "keywords": "Rare words shared with the answer and its stored questions",
    "wording_lead": "How far the runs of letters that it shares stand out from the other candidates'",
    "missing_words": "Another candidate holds more of the question's wording",
    "other_subject": "Its stored questions have the same pattern, but ask about something else",
    "other_number": "Its stored questions name another number, code or year",
}
OTHERS = {
    "answer_meaning": "Closeness in meaning to the answer's text",
    "answer_tokens": "Each word's best match in the answer's text",
    "answer_keywords": "Rare words shared with the answer's text",
    "answer_wording": "Runs of letters found in the answer's text, above all near its start",
    "fragment": "The question holds few words that say anything",
    "aside": "It matches one sentence of a long message, and that one is no question",
    "prior": "What any candidate starts with, against none of them",
}
NAMES = [*OF_ENTRY, *OTHERS]
DESCRIPTIONS = {**OF_ENTRY, **OTHERS, "copy": "The question is one of its stored ones, which outweighs all else"}
SYNONYM = 0.7  # a token that matches this well is taken to mean the same


def features(scope: Scope, query: Query, found: Candidates, background: Background, aside: bool) -> np.ndarray:
    """[candidates, features], in the order of NAMES."""
    index, count = scope.index, len(found.answers)
    gram = meaning.cosines(index, query.vectors, found, background)
    closeness, cosines = meaning.whitened_cosines(gram, found), gram[-1, :count]
    wording, refusing = Wording(scope, query.text, found), index.refusals[found.answers]
    numbers, subjects = wording.conflicts()
    tokens = cosines
    if query.vectors.tokens:
        matches = index.passages.token_matches(query.vectors, found.passages)
        matches = _with_questions(scope, query.vectors, found, matches, refusing)
        tokens = above(query.vectors.token_weights() @ matches, background.tokens)
        weakest = _with_questions(scope, query.vectors, found, matches, subjects > 0).min(axis=0)
        subjects *= 1 - (above(weakest, background.tokens) / SYNONYM).clip(0, 1)
    keywords = np.concatenate([found.keywords.passages[found.passages], found.keywords.questions[found.questions]])
    keywords = keywords[found.sources[:count]]

    values = {
        "meaning": closeness,
        "meaning_lead": standardized(closeness, least_spread=0.05),
        "neighbours": meaning.ridge_votes(gram, found),
        "keywords": np.where(refusing, keywords, found.keywords.entries[found.answers]),
        "wording_lead": standardized(wording.mean_cosines(), least_spread=0.03),
        "missing_words": -wording.shortfalls(),
        "other_subject": -subjects,
        "other_number": -numbers,
        "answer_meaning": cosines,
        "answer_tokens": tokens,
        "answer_keywords": keywords,
        "answer_wording": wording.answer_coverage(),
        "fragment": -np.exp(-wording.weights.sum() / 4),
        "aside": -float(aside),
        "prior": -1.0,
    }
    table = np.empty((count, len(NAMES)))
    for column, name in enumerate(NAMES):
        table[:, column] = values[name]
    return table


def _with_questions(
    scope: Scope, question: Vectors, found: Candidates, matches: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """[tokens, candidates]: `matches`, raised for the `chosen` candidates by those with their stored questions."""
    owners = found.owners[len(found.answers) :]
    if (wanted := chosen[owners]).any():
        matches, stored = matches.copy(), scope.index.questions.token_matches(question, found.questions[wanted])
        np.maximum.at(matches.T, owners[wanted], stored.T)
    return matches
