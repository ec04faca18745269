"""Choosing the few answers that a question is compared with in full, and the texts of theirs that are nearest to it."""

from typing import NamedTuple

import numpy as np

from qabot.indexing.collection import Collection
from qabot.indexing.keywords import KeywordScores
from qabot.inference.vectors import Vectors
from qabot.ragged import owners_of, positions
from qabot.ranking.scope import Scope
from qabot.text.keywords import index_terms

CANDIDATES, BY_ANSWER, BY_KEYWORDS = 12, 6, 2  # the rest come by their answer or a stored question, whichever is nearer
MAX_SHORTLIST, SHORTLIST_SHARE = 64, 1 / 64  # in a large index, token matching chooses among so many answers...
EXTRA = 4  # ...and gets to choose this many more
STORED_QUESTIONS = 80  # of all candidates together
STRIDE = 8
KEYWORD_WEIGHT, TOKEN_WEIGHT = 1.5, 4.0  # beside the cosine


class Query(NamedTuple):
    text: str
    vectors: Vectors
    cosines: tuple[np.ndarray, np.ndarray]  # rough: with all passages, and with all stored questions


class Candidates(NamedTuple):
    """Their texts are numbered as one list: each one's best passage, and then the stored questions."""

    answers: np.ndarray
    passages: np.ndarray
    questions: np.ndarray  # each candidate's together, the nearest first
    owners: np.ndarray  # [texts]: the candidate that each belongs to
    members: np.ndarray  # [candidates, texts]: 1 where that is so
    nearest: np.ndarray  # [candidates]: the text that is its nearest stored question, or else its passage
    sources: np.ndarray  # [texts]: each text itself, except that a stored question stands in for "[no answer]"
    keywords: KeywordScores
    retrieved: np.ndarray  # [all answers]: a rough score, which orders those that are no candidates


def find_candidates(scope: Scope, query: Query, allowed: np.ndarray, copies: np.ndarray) -> Candidates:
    """`allowed` masks the answers. `copies` are stored questions whose answers come first."""
    index, keywords = scope.index, scope.keywords.scores(index_terms(query.text))
    passages = query.cosines[0] + KEYWORD_WEIGHT * keywords.passages
    questions = np.where(scope.questions, query.cosines[1] + KEYWORD_WEIGHT * keywords.questions, -np.inf)
    questions[copies] += 100
    by_answer, answering = _best_text(index.passages, passages), allowed & ~index.refusals
    by_answer[index.refusals] = -np.inf
    by_either = np.maximum(by_answer, _best_text(index.questions, questions)) + KEYWORD_WEIGHT * keywords.entries

    depth, extra = min(int(np.count_nonzero(scope.answers) * SHORTLIST_SHARE), MAX_SHORTLIST), 0
    if query.vectors.tokens and depth > CANDIDATES + EXTRA and len(shortlist := best(by_answer, answering, depth)):
        rows, offsets = positions(index.passages.offsets, shortlist)
        passages[rows] += TOKEN_WEIGHT * (1 + index.passages.match_tokens(query.vectors, rows))
        by_answer[shortlist], extra = np.maximum.reduceat(passages[rows], offsets[:-1]), EXTRA
    routes = (
        best(by_answer, answering, BY_ANSWER + extra),
        best(keywords.entries, allowed & (keywords.entries > 0), BY_KEYWORDS),
        best(by_either, allowed & (by_either > -np.inf), CANDIDATES + extra),
    )
    answers = np.array(sorted([*dict.fromkeys(np.concatenate(routes).tolist())][: CANDIDATES + extra]), np.intp)

    parts, _, places = _ranked_texts(index.passages, passages, answers)
    stored, owners, ranks = _ranked_texts(index.questions, questions, answers)
    refusing = index.refusals[answers]  # such questions share no subject, so only the nearest speaks for the entry
    usable = scope.questions[stored] & ((ranks == 0) | ~refusing[owners])
    kept = np.sort(best(questions[stored] + 1000 * (ranks == 0), usable, STORED_QUESTIONS))  # each keeps its nearest

    numbers, firsts = np.arange(len(answers)), (ranks[kept] == 0).nonzero()[0]
    nearest, sources = numbers.copy(), np.arange(len(answers) + len(kept))
    nearest[owners[kept[firsts]]] = len(answers) + firsts
    sources[numbers[refusing]] = nearest[refusing]
    owners = np.concatenate([numbers, owners[kept]])
    members = (owners == numbers[:, None]).astype(np.float32)
    return Candidates(answers, parts[places == 0], stored[kept], owners, members, nearest, sources, keywords, by_answer)


def standardized(scores: np.ndarray, least_spread: float) -> np.ndarray:
    """How many standard deviations each is above the mean. Where candidates are few, unrelated ones count as 0."""
    count = max(len(scores), CANDIDATES)
    mean = float(scores.sum()) / count
    return (scores - mean) / (max(float(scores @ scores) / count - mean**2, 0) + least_spread**2) ** 0.5


def _best_text(texts: Collection, scores: np.ndarray) -> np.ndarray:
    best = np.full(len(texts.offsets) - 1, -np.inf, np.float32)
    np.maximum.at(best, texts.answers, scores)
    return best


def _ranked_texts(texts: Collection, scores: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, ...]:
    """The texts of `answers`, each one's best first; with the place of its answer there, and its own rank."""
    rows, offsets = positions(texts.offsets, answers)
    owners = owners_of(offsets[1:] - offsets[:-1])
    return rows[np.lexsort((-scores[rows], owners))], owners, np.arange(len(rows)) - offsets[owners]


def best(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The `count` best of those that are `allowed`, in order; of equals, the first."""
    if len(scores) > 4 * STRIDE * count:  # whatever is worse than so many of a sample is out
        sample = np.where(allowed[::STRIDE], scores[::STRIDE], -np.inf)
        allowed = allowed & (scores >= np.partition(sample, -count)[-count])
    found = allowed.nonzero()[0]
    return found[(-scores[found]).argsort(kind="stable")[:count]]
