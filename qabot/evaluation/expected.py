"""A test file's rows: each question with the answer that it expects, or with none."""

from collections.abc import Sequence

from msgspec import structs

from qabot.data.dataset import Entry, entries_of
from qabot.data.rows import Layout, Row
from qabot.data.sources import load_rows
from qabot.errors import QabotError
from qabot.indexing.identity import match_entries
from qabot.text.display import brief
from qabot.text.no_answer import NO_ANSWER, is_no_answer

LISTED = 10


def read_expected(data: str, layout: Layout, earlier: Layout, entries: Sequence[Entry]) -> list[Row]:
    """Ids become the texts of the `entries` that they name, and a blank answer becomes NO_ANSWER."""
    by_id, texts = {id: entry.answer for entry in entries for id in entry.ids}, {entry.answer for entry in entries}
    readings = []  # the training file's columns may not be this one's: take the reading that makes most sense
    for candidate in dict.fromkeys([layout.inheriting(earlier), layout]):
        try:
            readings.append(load_rows(data, candidate, keep_unanswered=True))
        except QabotError:
            if candidate == layout and not readings:
                raise

    def sense(rows: list[Row]) -> tuple[int, int]:
        asked = [row for row in rows if row.question]
        return sum(row.answer in texts or row.id in by_id for row in asked), len(asked)

    rows = max(readings, key=sense)
    if unknown := list(dict.fromkeys(row.id for row in rows if row.id and not row.answer and row.id not in by_id)):
        raise QabotError(f"{data}: no answer has the id {', '.join(map(repr, unknown[:LISTED]))}.")
    return [row if row.answer else structs.replace(row, answer=by_id.get(row.id, NO_ANSWER)) for row in rows]


def note_lacking(rows: Sequence[Row], entries: Sequence[Entry], effect: str) -> list[str]:
    """Say which expected answers the index lacks. One that was edited there would look like a wrong answer."""
    indexed = {entry.answer for entry in entries}
    expected = [row for row in rows if row.question and row.right and not is_no_answer(row.answer)]
    if not (lacking := entries_of(row for row in expected if row.answer not in indexed)):
        return []
    notes = [f"The index lacks {len(lacking):,} of the expected answers. {effect}"]
    named = {row.answer for row in expected}
    others = [entry for entry in entries if entry.answer not in named]
    by_words = match_entries(others, [Entry(entry.answer) for entry in lacking])
    if alike := by_words | (match_entries(others, lacking) if len(by_words) < len(lacking) else {}):
        notes.append(f"{len(alike):,} of those resemble an indexed answer. If that is an edit, update the test file:")
        pairs = [(lacking[new].answer, others[old]) for new, old in alike.items()][:LISTED]
        notes += [f"  {brief(text, 60)!r} resembles {entry.id}: {brief(entry.answer, 60)!r}" for text, entry in pairs]
    return notes
