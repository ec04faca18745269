"""Laying corrections over an index, in memory. Each becomes one more row of its answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from qabot.data.dataset import Entry, EntryRow
from qabot.indexing.filters import cell_values
from qabot.indexing.identity import MIN_OVERLAP
from qabot.indexing.index import Index
from qabot.runs.corrections import Correction, Filters, Target
from qabot.text.copies import normalized, question_key
from qabot.text.words import words

ASKED_BY, CUSTOMER = "asked_by", "customer"  # the field that marks a customer's question, in an export too


class Placed(NamedTuple):
    correction: Correction
    answer: int | None  # its place among the corrected entries; None if it is orphaned


class Overlay:
    def __init__(self, index: Index, corrections: Sequence[Correction]) -> None:
        self._index, self.entries = index, [*index.all_entries]
        self._by_text = {entry.answer: number for number, entry in enumerate(self.entries)}
        self._by_id: dict[str, list[int]] = {}
        for number, entry in enumerate(self.entries):
            for id in entry.ids:
                self._by_id.setdefault(id, []).append(number)
        self.placed = [Placed(correction, self._apply(correction)) for correction in corrections]

    def targets(self) -> Iterator[tuple[Correction, Target]]:
        """Each correction whose answer the index itself has, with that answer as it is now."""
        for correction, answer in self.placed:
            if answer is not None and answer < len(self._index):
                entry, id = self._index.all_entries[answer], correction.target.id
                yield correction, Target.of(entry, id if id in entry.ids else entry.id)

    def _apply(self, correction: Correction) -> int | None:
        target, filters = correction.target, correction.filters
        if (answer := self._find(target)) is None:
            if not target.written:
                return None
            answer = self._by_text[target.text] = len(self.entries)
            self.entries.append(Entry(target.text, [], target.id))
        model = next((row for row in self.entries[answer].rows if matches(row, filters)), None)
        if not (model or target.written):  # a row for it would show the answer to those whom the filters keep it from
            return None
        model = model or EntryRow(fields={name: values[0] for name, values in filters.items() if values[0]})
        self._take_from_others(correction, answer)
        entry, row = self.entries[answer], EntryRow(correction.question, model.fields | {ASKED_BY: CUSTOMER}, model.id)
        rows = [*entry.rows]
        same = (n for n, old in enumerate(rows) if old.question == row.question and matches(old, filters))
        if (filed := next(same, None)) is None:
            rows.append(row)
        else:  # an export has brought it into the file
            rows[filed] = structs.replace(rows[filed], fields=rows[filed].fields | {ASKED_BY: CUSTOMER})
        self.entries[answer] = structs.replace(entry, rows=rows)
        return answer

    def _find(self, target: Target) -> int | None:
        named, same_text = self._by_id.get(target.id, []), self._by_text.get(target.text)
        if same_text is not None:
            return same_text if same_text in named or not named or target.written else None
        return next((number for number in named if _is_edit(target, self._index.all_entries[number])), None)

    def _take_from_others(self, correction: Correction, answer: int) -> None:
        """The question now leads to one answer alone. The others keep their rows, for the fields."""
        copies = np.flatnonzero(self._index.question_keys == question_key(correction.question))

        def taken(row: EntryRow) -> EntryRow:
            copy = normalized(row.question) == normalized(correction.question) and matches(row, correction.filters)
            return structs.replace(row, question="") if copy else row

        for other in {*self._index.questions.answers[copies].tolist()} - {answer}:
            self.entries[other] = structs.replace(self.entries[other], rows=[*map(taken, self.entries[other].rows)])


def matches(row: EntryRow, filters: Filters) -> bool:
    cells = ((cell_values(row.fields.get(name, "")), values) for name, values in filters.items())
    return all(any(cell_values(value) <= cell for value in values) for cell, values in cells)


def is_customers(fields: dict[str, str]) -> bool:
    """Whether a row with these fields holds a question that only the owner may see."""
    return fields.get(ASKED_BY) == CUSTOMER


def _is_edit(before: Target, now: Entry) -> bool:
    """Whether an answer kept one of its questions, or much of its wording."""
    if any(question_key(row.question) in before.question_keys for row in now.questions):
        return True
    old, new = ({word for word in words(text) if word.isalnum()} for text in (before.text, now.answer))
    return len(old & new) >= MIN_OVERLAP * max(len(old | new), 1)
