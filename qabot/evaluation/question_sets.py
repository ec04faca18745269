"""Which questions an evaluation asks: a run's own, or those of other data."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qabot.data.dataset import Dataset, Entry, Question, from_rows, keys_of, questions_of
from qabot.data.rows import Layout, Row
from qabot.data.sources import BUILT_IN, load_dataset
from qabot.errors import QabotError
from qabot.evaluation.expected import note_lacking, read_expected
from qabot.runs.record import HeldOut
from qabot.runs.run import Run
from qabot.text.copies import question_key, spelling_key
from qabot.text.words import digest

ENOUGH = 100  # questions; a smaller split gives only rough figures


class QuestionSet(NamedTuple):
    name: str
    questions: list[Question]
    answer_keys: Sequence[int]  # the answers that the questions' numbers refer to
    new_answers: Sequence[str]  # indexed without their questions, if the run lacks them
    hidden: list[int]  # keys of the stored questions that may not be used
    notes: Sequence[str] = ()
    cross_validated: bool = False


def choose_questions(run: Run, data: str | None, split: str | None, usual_split: str, layout: Layout) -> QuestionSet:
    """With neither `data` nor `split`, too small a `usual_split` gives way to cross-validation, where that is fair."""
    if split not in ("valid", "test", None):
        raise QabotError(f"No split {split!r}: choose valid or test.")
    plan, held_out, part = run.record.plan, run.held_out(), split or usual_split
    learned = any(training.best_epoch for training in run.record.trainings)
    hidden = keys_of(held_out.valid + held_out.test)
    own = QuestionSet(
        f"{Path(plan.data).name}, {part} split", getattr(held_out, part), held_out.answer_keys, [], hidden
    )
    if not (data or split or learned) and len(own.questions) < ENOUGH:
        return _cross_validation(run, held_out) or own
    if data is None or (data in BUILT_IN and data == plan.data):
        return own

    def other(name: str, questions: list[Question], entries: list[Entry], hidden: list[int]) -> QuestionSet:
        answers, notes = [entry.answer for entry in entries], []
        if learned and (seen := len({*keys_of(questions)}.intersection(held_out.trained_keys))):
            notes.append(f"The model was trained on {seen} of these questions; their stored copies are hidden.")
        return QuestionSet(name, questions, [*map(digest, answers)], answers, hidden, notes)

    def split_of(dataset: Dataset) -> QuestionSet:
        hidden = keys_of(dataset.valid + dataset.test)
        return other(f"{Path(data).name}, {part} split", getattr(dataset, part), dataset.entries, hidden)

    if data in BUILT_IN:
        return split_of(load_dataset(data, layout))
    rows = read_expected(data, layout, plan.layout, run.index.all_entries)
    dataset = from_rows(rows)
    known, asked = {*held_out.trained_keys, *hidden}, {*keys_of(dataset.train + dataset.valid + dataset.test)}
    same_questions = hidden and (asked == known or (data == plan.data and known <= asked))
    if same_questions or dataset.fingerprint() == plan.fingerprint or (plan.valid and data == plan.data):
        return own  # the training file itself: most of its questions are no test
    if any(row.split for row in rows):
        return split_of(dataset)
    if not (questions := questions_of(rows, dataset.entries, spelling_key)):
        raise QabotError(f"{data} holds no question with a right answer.")
    found = other(f"the questions of {Path(data).name}", questions, dataset.entries, [])
    lacking = note_lacking(rows, run.index.all_entries, "They were added as candidates.")
    return found._replace(notes=[*found.notes, *lacking])


def _cross_validation(run: Run, held_out: HeldOut) -> QuestionSet | None:
    """Every stored question but those on which the ranker was fitted. Each is hidden as it is asked."""
    entries, fitted = run.index.all_entries, {*keys_of(held_out.valid)}
    rows = [Row(row.question, entry.answer, row.fields) for entry in entries for row in entry.questions]
    questions = questions_of((row for row in rows if question_key(row.question) not in fitted), entries, spelling_key)
    name = f"{Path(run.record.plan.data).name}, cross-validated (each stored question is left out in turn)"
    return (
        QuestionSet(name, questions, run.index.answer_keys.tolist(), [], [], cross_validated=True)
        if questions
        else None
    )
