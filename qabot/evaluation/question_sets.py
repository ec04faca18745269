"""Which questions an evaluation asks: a run's own held-out ones, or those of other data."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qabot.data.dataset import Dataset, Entry, Question, from_rows, keys_of, questions_of
from qabot.data.rows import Layout
from qabot.data.sources import BUILT_IN, load_dataset, load_rows_like
from qabot.errors import QabotError
from qabot.runs.run import Run
from qabot.text.words import digest


class QuestionSet(NamedTuple):
    name: str
    questions: list[Question]
    answer_keys: Sequence[int]  # the answers that the questions' numbers refer to
    new_answers: Sequence[str]  # indexed without their questions, if the run lacks them
    hidden: list[int]  # keys of the stored questions that may not be used
    trained_on: int = 0  # how many of the questions the model was trained on


def choose_questions(run: Run, data: str | None, split: str, layout: Layout) -> QuestionSet:
    if split not in ("valid", "test"):
        raise QabotError(f"No split {split!r}: choose valid or test.")
    plan, held_out = run.record.plan, run.held_out()
    hidden = keys_of(held_out.valid + held_out.test)
    own = QuestionSet(
        f"{Path(plan.data).name}, {split} split", getattr(held_out, split), held_out.answer_keys, [], hidden
    )
    if data is None or (data in BUILT_IN and data == plan.data):
        return own

    def other(name: str, questions: list[Question], entries: list[Entry], hidden: list[int]) -> QuestionSet:
        answers, trained = [entry.answer for entry in entries], set(held_out.trained_keys)
        learned = any(training.best_epoch for training in run.record.trainings)
        seen = sum(key in trained for key in keys_of(questions)) if learned else 0
        return QuestionSet(name, questions, [*map(digest, answers)], answers, hidden, seen)

    def split_of(dataset: Dataset) -> QuestionSet:
        hidden = keys_of(dataset.valid + dataset.test)
        return other(f"{Path(data).name}, {split} split", getattr(dataset, split), dataset.entries, hidden)

    if data in BUILT_IN:
        return split_of(load_dataset(data, layout))
    rows = load_rows_like(data, layout, plan.layout)
    dataset = from_rows(rows)
    same_questions = {*keys_of(dataset.train + dataset.valid + dataset.test)} == {*held_out.trained_keys, *hidden}
    if dataset.fingerprint() == plan.fingerprint or (plan.valid and data == plan.data) or (hidden and same_questions):
        return own  # the training file itself: most of its questions are no test
    if any(row.split for row in rows):
        return split_of(dataset)
    if not (questions := questions_of(rows, dataset.entries)):
        raise QabotError(f"{data} holds no question with a right answer.")
    return other(f"the questions of {Path(data).name}", questions, dataset.entries, [])
