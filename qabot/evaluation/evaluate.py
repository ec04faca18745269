"""Scoring the three systems under a protocol."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qabot.data.dataset import keys_of
from qabot.evaluation.metrics import interval, ranking, right_ranks, summarize
from qabot.evaluation.protocols import Protocol
from qabot.evaluation.results import Evaluation, Outcome
from qabot.indexing.bm25 import BM25
from qabot.ranking.candidates import encoder_cosines, search
from qabot.ranking.fitting import ENOUGH, judges_stored_questions
from qabot.runs.run import Run
from qabot.storage import atomic
from qabot.text.keywords import stems
from qabot.text.words import plain

TREC_DEPTH = 1000


def score(run: Run, protocol: Protocol, top_k: Sequence[int], trec: Path | None = None) -> Evaluation:
    index, questions, fusion = protocol.index, protocol.questions, run.record.fusion
    answers = [entry.answer for entry in index.entries]
    bm25 = BM25.build(map(plain, answers), stems)  # the usual baseline, not the index's variant
    texts = [question.text for question in questions]
    searches = search(index, run.encoder, texts, protocol.pools, protocol.hidden)
    cosines = encoder_cosines(index, run.encoder, texts)

    ranks: dict[str, list[np.ndarray]] = {"encoder": [], "bm25": [], "hybrid": []}
    gains: dict[str, list[np.ndarray]] = {name: [] for name in ranks}
    outcomes, rankings = [], []
    for number, found in enumerate(tqdm(searches, "evaluating", len(questions), leave=False, disable=None)):
        question = questions[number]
        candidates = protocol.pools[number] if protocol.pools else np.arange(len(index))
        grades = np.zeros(len(index), int)
        grades[question.answers] = question.grades
        right = (grades := grades[candidates]) > 0
        reranked = fusion.scores(found.evidence)
        hybrid = found.retrieved.astype(float) - found.retrieved.max() + reranked.min() - 1  # the rest follow
        hybrid[found.candidates] = reranked
        systems = {"encoder": next(cosines), "bm25": bm25.similarity(stems(plain(question.text))), "hybrid": hybrid}
        for name, scores in systems.items():
            ranks[name].append(right_ranks(scores[candidates], right))
            gains[name].append(grades[right][ranking(scores[candidates[right]], grades[right])])

        given, expected = found.candidates[reranked.argmax()], max(question.answers, key=hybrid.__getitem__)
        confidence = float(fusion.confidence(reranked, found.familiarity).max())
        rank = int(ranks["hybrid"][-1][0])
        outcomes.append(Outcome(question.text, question.category, rank, confidence, answers[given], answers[expected]))
        if trec:
            rankings.append(candidates[ranking(hybrid[candidates], grades)[:TREC_DEPTH]])
    if trec:
        _write_trec(trec, protocol, rankings)

    first = {name: [int(found[0]) for found in system] for name, system in ranks.items()}
    return Evaluation(
        protocol=protocol.description,
        questions=len(questions),
        skipped=protocol.skipped,
        candidates=max(map(len, protocol.pools)) if protocol.pools else len(index),
        systems={name: summarize(system, top_k, gains[name]) for name, system in ranks.items()},
        intervals={name: interval(best.count(1) / len(best), len(best)) for name, best in first.items()},
        ranks=first,
        outcomes=outcomes,
        threshold=run.threshold,
        calibrated=fusion.calibrated,
        notes=_notes(protocol),
    )


def _notes(protocol: Protocol) -> list[str]:
    notes, index = [], protocol.index
    own = keys_of(protocol.questions)
    asked = index.questions.answers[~np.isin(index.question_keys, [*protocol.hidden, *own])]
    if not judges_stored_questions(protocol.questions, asked.tolist()):
        notes.append(
            "This measures answer matching only: most of these questions' answers have no other stored question. "
            "`ask` also matches stored questions, so it does better on rewordings of them."
        )
    if protocol.trained_on:
        notes.append(
            f"The model was trained on {protocol.trained_on} of these questions; their stored copies are hidden."
        )
    if len(protocol.questions) < ENOUGH:
        notes.append(f"With only {len(protocol.questions)} questions the figures are rough: mind the interval.")
    return notes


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
