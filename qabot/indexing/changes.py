"""What an edited file would change in an index, and whether that looks like a mistake."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from qabot.data.dataset import Entry
from qabot.indexing.identity import assign_ids, match_entries
from qabot.text.copies import normalized
from qabot.text.display import brief


class Change(Struct):
    kind: Literal["added", "changed", "removed"]
    before: Entry | None
    after: Entry | None

    def __str__(self) -> str:
        entry = self.after or self.before
        assert entry
        return f"{self.kind} {entry.id}: {'; '.join(self._details(entry))}"

    def _details(self, entry: Entry) -> Iterator[str]:
        if not (self.before and self.after):
            yield brief(entry.answer)
            return
        old, new = self.before.answer, self.after.answer
        same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        skip = old.rfind(" ", 0, max(same - 20, 0)) + 1  # so that the edit shows
        yield (
            brief(old, 50) if old == new else " -> ".join("..." * (skip > 0) + brief(t[skip:], 50) for t in (old, new))
        )
        asked, asks = ([row.question for row in each.questions] for each in (self.before, self.after))
        for verb, ours, theirs in (("loses", asked, set(asks)), ("gains", asks, set(asked))):
            if found := [question for question in ours if question not in theirs]:
                yield f"{verb} {brief(found[0], 50)!r}" + f" and {len(found) - 1} more" * (len(found) > 1)
        if old == new and set(asked) == set(asks):
            yield "its fields or the order of its rows differ"


class Edit:
    """From an index's entries to a file's. `entries` are the file's, with their ids."""

    def __init__(self, old: Sequence[Entry], new: Sequence[Entry], version: int) -> None:
        matches = match_entries(old, new)
        self.old, self.entries = old, assign_ids(new, {n: old[earlier].id for n, earlier in matches.items()}, version)
        pairs = ((old[matches[n]] if n in matches else None, entry) for n, entry in enumerate(self.entries))
        self.changes = [Change("changed" if was else "added", was, now) for was, now in pairs if was != now]
        self.changes += [Change("removed", old[n], None) for n in sorted({*range(len(old))} - {*matches.values()})]

    def dropped_fields(self) -> list[str]:
        before = {name for change in self.changes if change.before for row in change.before.rows for name in row.fields}
        rows = [row for entry in self.entries for row in entry.rows] if before else []
        return sorted(name for name in before if not any(name in row.fields for row in rows))

    def doubts(self) -> Iterator[str]:
        """Why this may be the wrong file, or a half-edited one."""
        answers = questions = 0
        for change in self.changes:
            if before := change.before:
                kept = {normalized(row.question) for row in change.after.questions} if change.after else set()
                answers += not change.after or change.after.answer != before.answer
                questions += sum(normalized(row.question) not in kept for row in before.questions)
        if 2 * answers > len(self.old):
            yield f"This would replace or remove {answers:,} of the {len(self.old):,} answers."
        if questions and 2 * questions > (stored := sum(len(entry.questions) for entry in self.old)):
            yield f"This would remove {questions:,} of the {stored:,} stored questions from their answers."
        if (split := _shared_ids(self.entries)) and (split := split - _shared_ids(self.old)):
            ids = ", ".join(map(repr, sorted(split)[:20]))
            yield f"Rows with the id {ids} disagree on the answer, so both would be served."


def _shared_ids(entries: Sequence[Entry]) -> set[str]:
    return {id for id, count in Counter(entry.id for entry in entries).items() if count > 1}
