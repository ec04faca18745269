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
from qabot.errors import QabotError
from qabot.evaluation.expected import note_lacking, read_expected
from qabot.evaluation.regressions import regressions
from qabot.indexing.changes import Change, Edit
from qabot.indexing.index import Index
from qabot.runs.corrected import follow_edit, with_corrections
from qabot.runs.folder import EDITED, UNFINISHED, find_run, writing
from qabot.runs.run import Run, open_run, save_run

SHOWN = 10  # changes, in a refusal

log = logging.getLogger(__name__)


class Changes(Struct):
    """Counts of answers, and what happened to each."""

    folder: Path
    added: int
    changed: int
    removed: int
    details: list[Change]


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
    with nullcontext() if dry_run else writing(folder), (old := open_run(folder)).checked_on_failure():
        entries = entries_of(load_rows_like(source_of(file), layout, old.record.plan.layout))
        edit = Edit(old.index.all_entries, entries, version := old.index.version + 1)
        if not yes and (doubts := " ".join(edit.doubts())):
            advice = "The file must hold every answer and question to keep. If it is right, pass --yes."
            if not dry_run:
                shown = [*map(str, edit.changes[:SHOWN]), "... (--dry-run lists them all)"][: len(edit.changes)]
                raise QabotError("\n  ".join([f"{doubts} {advice}", *shown]))
            log.warning("%s %s", doubts, advice)
        if check or not dry_run:
            new = replace(old, index=Index.build(edit.entries, old.encoder, old.index, version))
            if check:
                _check(with_corrections(old), with_corrections(new), edit, source_of(check))
            if not dry_run:
                _save(new)
    counts = Counter(change.kind for change in edit.changes)
    return Changes(folder, counts["added"], counts["changed"], counts["removed"], edit.changes)


def _check(old: Run, new: Run, edit: Edit, tests: str) -> None:
    rows = read_expected(tests, Layout(), old.record.plan.layout, [*edit.old, *edit.entries])
    for note in note_lacking(rows, [*edit.old, *edit.entries], "Their questions cannot be checked."):
        log.warning("%s", note)
    if broken := regressions(old, new, edit, rows):
        summary = f"Nothing was changed: {len(broken):,} of the questions in {tests} would turn from right to wrong."
        raise QabotError("\n  ".join([summary, *broken]))
    log.info("No question in %s turns from right to wrong.", tests)


def _save(run: Run) -> None:
    if (run.folder / UNFINISHED).is_dir():  # or resuming that training would undo this edit
        (run.folder / UNFINISHED / EDITED).touch()
    save_run(run)
    follow_edit(run)
