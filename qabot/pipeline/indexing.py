"""Making a run's index match an edited file, without retraining."""

import logging
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from qabot.data.dataset import entries_of
from qabot.data.rows import Layout
from qabot.data.sources import Columns, StrPath, layout_of, load_rows_like, source_of
from qabot.errors import QabotError, explained
from qabot.evaluation.expected import note_lacking, read_expected
from qabot.evaluation.regressions import regressions
from qabot.indexing.changes import Change, Edit
from qabot.indexing.index import Index
from qabot.runs.corrected import follow_edit, with_corrections
from qabot.runs.folder import EDITED, UNFINISHED, find_run, writing
from qabot.runs.run import Run, open_run, save_run
from qabot.text.no_answer import NO_ANSWER

SHOWN = 10  # changes, in a refusal

log = logging.getLogger(__name__)


class Changes(Struct):
    """Counts of answers, and what happened to each."""

    folder: Path
    added: int
    changed: int
    removed: int
    details: list[Change]


@explained
def index(
    file: StrPath,
    run: StrPath | None = None,
    *,
    yes: bool = False,
    dry_run: bool = False,
    check: StrPath | None = None,
    question_column: Columns = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Changes:
    """Make a run's index match `file`, encoding only what changed.

    An edit that replaces or removes most answers or most questions needs `yes`. `dry_run` only finds the changes.
    `check` names a test file: if one of its questions would turn from right to wrong, nothing is changed.
    """
    folder, layout = find_run(run), layout_of(question_column, answer_column, encoding)
    with nullcontext() if dry_run else writing(folder):
        old = open_run(folder)
        entries = entries_of(load_rows_like(source_of(file), layout, old.record.plan.layout))
        version = old.index.version + 1
        with old.checked_on_failure():
            edit = Edit(old.index.all_entries, entries, version)
            _guard(edit, yes, dry_run)
            if check or not dry_run:
                new = replace(old, index=Index.build(edit.entries, old.encoder, old.index, version))
            if check:
                _check(with_corrections(old), with_corrections(new), edit, source_of(check))
        if not dry_run:
            if edit.changes and (folder / UNFINISHED).is_dir():  # or resuming that training would undo this edit
                (folder / UNFINISHED / EDITED).touch()
            save_run(new)
            follow_edit(new)
    counts = Counter(change.kind for change in edit.changes)
    return Changes(folder, counts["added"], counts["changed"], counts["removed"], edit.changes)


def _guard(edit: Edit, yes: bool, dry_run: bool) -> None:
    if dropped := edit.dropped_fields():
        log.warning("The file no longer has the field %s, so filters on it will fail.", ", ".join(map(repr, dropped)))
    if not yes and (doubts := " ".join(edit.doubts())):
        advice = "The file must hold every answer and question to keep. If it is right, pass --yes."
        if not dry_run:
            shown = [*map(str, edit.changes[:SHOWN]), "... (--dry-run lists them all)"][: len(edit.changes)]
            raise QabotError("\n  ".join([f"{doubts} {advice}", *shown]))
        log.warning("%s %s", doubts, advice)


def _check(old: Run, new: Run, edit: Edit, tests: str) -> None:
    entries = [*old.index.all_entries, *new.index.all_entries]
    rows = read_expected(tests, Layout(), old.record.plan.layout, entries)
    for note in note_lacking(rows, entries, "Their questions cannot be checked."):
        log.warning("%s", note)
    known = {NO_ANSWER, *(entry.answer for entry in entries)}
    if not (checked := {row.question for row in rows if row.question and row.answer in known}):
        raise QabotError(f"Nothing was changed: {tests} has no question that can be checked.")
    if broken := regressions(old, new, edit, rows):
        summary = f"Nothing was changed: {len(broken):,} of the questions in {tests} would turn from right to wrong."
        raise QabotError("\n  ".join([summary, *broken]))
    log.info("None of the %d questions checked turns from right to wrong.", len(checked))
