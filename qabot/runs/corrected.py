"""A run with its corrections: answering with them, making them, and keeping them up with edits."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from qabot.errors import QabotError
from qabot.indexing.index import Index
from qabot.runs.corrections import (
    Filters,
    Target,
    add_corrections,
    asked_key,
    left_behind,
    read_corrections,
    retarget,
)
from qabot.runs.folder import CORRECTIONS
from qabot.runs.overlay import Overlay, is_customers, matches
from qabot.runs.run import Run
from qabot.storage import unique_name
from qabot.text.display import brief
from qabot.text.no_answer import is_no_answer

NAMED = 10  # corrections, in a message

log = logging.getLogger(__name__)


def with_corrections(saved: Run, previous: Index | None = None) -> Run:
    """The run as it answers. `previous` is an earlier result's index, whose texts need no encoding again."""
    if not (corrections := read_corrections(saved.folder)):
        return saved
    with saved.checked_on_failure():
        overlay = Overlay(saved.index, corrections)
        index = Index.build(overlay.entries, saved.encoder, previous or saved.index, saved.index.version)
    return replace(saved, index=index, corrections=overlay.placed)


def give_answer(run: Run, questions: Sequence[str], filters: Filters, id: str) -> list[int]:
    """Make `questions` lead to the answer that has this id. Returns the corrections' ids."""
    named = [(number, entry) for number, entry in enumerate(run.index.all_entries) if id in entry.ids]
    if not named:
        raise QabotError(f"There is no answer with the id {id!r}. It may have just been removed.")
    for number, entry in named:
        if any(matches(row, filters) for row in entry.rows):
            earlier = (correction.target for correction, answer in run.corrections if answer == number)
            written = next((target for target in earlier if target.written), None)
            return add_corrections(run.folder, questions, filters, written or Target.of(entry, id))
    raise QabotError("The question's filters leave that answer out. Choose one that they allow, or write a new one.")


def write_answer(run: Run, questions: Sequence[str], filters: Filters, text: str) -> list[int]:
    """Make `questions` lead to a new answer, which may be `[no answer]`."""
    same = next((entry for entry in run.index.all_entries if entry.answer == text), None)
    if same and not is_no_answer(text):  # the console cannot widen an answer's audience
        return give_answer(run, questions, filters, same.id)
    target = Target(same.id if same else unique_name("written"), text, written=True)
    return add_corrections(run.folder, questions, filters, target)


def follow_edit(saved: Run) -> None:
    """After a run is saved: note how the corrections' answers now read, and say which corrections have lost theirs."""
    try:
        if not (corrections := read_corrections(saved.folder)):
            return
        overlay = Overlay(saved.index, corrections)
        moved = {old.id: now for old, now in overlay.targets() if now != old.target and not is_no_answer(now.text)}
        retarget(saved.folder, moved)
    except QabotError as error:
        log.warning("%s", error)
        return
    if orphans := [correction.question for correction, answer in overlay.placed if answer is None]:
        message = "Corrections whose answer is gone (%d) are kept as orphaned, for the console to settle: %s"
        log.warning(message, len(orphans), _listed(orphans))


def warn_of_left_behind(saved: Run) -> None:
    """Another run of the same file may have corrections that this one lacks."""
    if not (others := left_behind(saved.folder, saved.record)):
        return
    rows = (row for entry in with_corrections(saved).index.entries for row in entry.rows if is_customers(row.fields))
    own = {asked_key(row.question, {}) for row in rows}
    for other, corrections in others.items():
        if lacking := [each.question for each in corrections if asked_key(each.question, {}) not in own]:
            log.warning(
                "%d corrections stay behind in %s: %s\nTo carry them over, copy %s into %s; or train on the file that "
                "`qabot export DIR --format faq --run %s` writes.",
                *(len(lacking), other, _listed(lacking), other / CORRECTIONS, saved.folder, other),
            )


def _listed(questions: list[str]) -> str:
    return ", ".join(repr(brief(question, 60)) for question in questions[:NAMED]) + ", ..." * (len(questions) > NAMED)
