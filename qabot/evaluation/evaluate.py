"""Scoring the systems under a protocol."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qabot.data.dataset import Question, keys_of
from qabot.evaluation.answering import find_threshold, measure
from qabot.evaluation.metrics import interval, ranking, right_ranks, summarize
from qabot.evaluation.protocols import Protocol
from qabot.evaluation.question_sets import ENOUGH
from qabot.evaluation.results import Evaluation, Outcome
from qabot.evaluation.systems import Guess, baselines, hybrid
from qabot.ragged import positions
from qabot.ranking.candidates import best
from qabot.runs.run import Run
from qabot.storage import atomic
from qabot.text.no_answer import NO_ANSWER

TREC_DEPTH = 1000


def score(
    run: Run,
    protocol: Protocol,
    top_k: Sequence[int],
    threshold: float,
    precision: float | None = None,
    trec: Path | None = None,
) -> Evaluation:
    """With `precision`, the threshold is instead the one that gives it."""
    index, questions, entries = protocol.index, protocol.questions, protocol.index.all_entries

    def outcome(question: Question, guess: Guess, rank: int, expected: str) -> Outcome:
        given = entries[guess.answer].answer
        return Outcome(question.text, question.category, rank, guess.confidence, given, expected, guess.answered)

    others = baselines(run, protocol)
    guesses = hybrid(run, protocol, [question.text for question in questions], pooled=True)
    ranks: dict[str, list[np.ndarray]] = {name: [] for name in (*others, "hybrid")}
    gains: dict[str, list[np.ndarray]] = {name: [] for name in ranks}
    outcomes, rankings, asked = [], [], _have_questions(protocol)
    asked_shares: dict[str, list[float]] = {name: [] for name in ranks}
    for number, guess in enumerate(tqdm(guesses, "evaluating", len(questions), leave=False, disable=None)):
        question, candidates = questions[number], protocol.pools[number] if protocol.pools else np.arange(len(index))
        grades = np.zeros(len(index), np.int32)
        grades[question.answers] = question.grades
        right = (grades := grades[candidates]) > 0
        for name in ranks:
            scores = (next(others[name]) if name in others else guess.scores)[candidates]
            ranks[name].append(right_ranks(scores, right))
            asked_shares[name].append(asked[candidates[best(scores, np.ones(len(scores), bool), 10)]].mean())
            gains[name].append(grades[right][ranking(scores[right], grades[right])])
        expected = entries[max(question.answers, key=guess.scores.__getitem__)].answer
        outcomes.append(outcome(question, guess, int(ranks["hybrid"][-1][0]), expected))
        if trec:
            rankings.append(candidates[ranking(guess.scores[candidates], grades)[:TREC_DEPTH]])
    guesses = hybrid(run, protocol, [question.text for question in protocol.unanswerable], pooled=False)
    unanswerable = [outcome(*each, 0, NO_ANSWER) for each in zip(protocol.unanswerable, guesses, strict=True)]
    if precision:
        threshold = find_threshold(outcomes + unanswerable, precision)
    for each in outcomes + unanswerable:
        each.answered &= each.confidence >= threshold
    if trec:
        _write_trec(trec, protocol, rankings)

    first = {name: [int(found[0]) for found in system] for name, system in ranks.items() if system}
    return Evaluation(
        protocol=protocol.description,
        questions=len(questions),
        skipped=protocol.skipped,
        candidates=max(map(len, protocol.pools)) if protocol.pools else len(index),
        systems={name: summarize(ranks[name], top_k, gains[name]) for name in first},
        intervals={name: interval(found.count(1) / len(found), len(found)) for name, found in first.items()},
        ranks=first,
        outcomes=outcomes,
        answering=measure(outcomes + unanswerable, threshold),
        calibrated=run.record.ranker.calibrated,
        notes=_notes(protocol),
        unanswerable=unanswerable,
        with_questions={name: float(np.mean(asked_shares[name])) for name in first},
    )


def matches_answers_only(protocol: Protocol) -> bool:
    """Whether most of the questions' answers have no other stored question."""
    index, questions = protocol.index, protocol.questions
    usable, others = ~np.isin(index.question_keys, protocol.hidden), 0
    for question, key in zip(questions, keys_of(questions), strict=True):
        stored = positions(index.questions.offsets, np.array(question.answers))[0]
        others += (usable[stored] & (index.question_keys[stored] != key)).any()
    return 2 * others <= len(questions) > 0


def _have_questions(protocol: Protocol) -> np.ndarray:
    """Which answers have a stored question that is not held out."""
    index = protocol.index
    return np.isin(np.arange(len(index)), index.questions.answers[~np.isin(index.question_keys, protocol.hidden)])


def _notes(protocol: Protocol) -> list[str]:
    notes, count = [], len(protocol.questions) + len(protocol.unanswerable)
    if matches_answers_only(protocol):
        notes.append(
            "This measures answer matching only: most of these questions' answers have no other stored question. "
            "`ask` also matches stored questions, so it does better on rewordings of them."
        )
    if count < ENOUGH:
        notes.append(f"With only {count} questions the figures are rough: mind the interval.")
    return notes + protocol.notes


def qrels_path(trec: Path) -> Path:
    return trec.with_name(f"{trec.name}.qrels")


def _write_trec(path: Path, protocol: Protocol, rankings: Sequence[np.ndarray]) -> None:
    """`hybrid`'s run, and its judgements beside it. Scores fall strictly, so that no tool reorders our ties."""
    with atomic(path) as run, atomic(qrels_path(path)) as qrels:
        with run.open("w") as file:
            for number, answers in enumerate(rankings, start=1):
                for rank, answer in enumerate(answers.tolist(), start=1):
                    file.write(f"q{number} Q0 a{answer + 1} {rank} {TREC_DEPTH + 1 - rank} qabot-hybrid\n")
        with qrels.open("w") as file:
            for number, question in enumerate(protocol.questions, start=1):
                judged = zip(question.answers, question.grades, strict=True)
                file.writelines(f"q{number} 0 a{answer + 1} {grade}\n" for answer, grade in judged)
