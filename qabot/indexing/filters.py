"""Choosing among an index's rows by their fields."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from qabot.data.dataset import Entry
from qabot.errors import QabotError
from qabot.ragged import offsets_of

Where = Mapping[str, str | Iterable[str]]  # a row must have one of the values in each of these fields


class Selection(NamedTuple):
    """Masks of what may be used."""

    answers: np.ndarray
    questions: np.ndarray  # of the stored ones
    rows: np.ndarray  # of all entries' rows, end to end
    offsets: np.ndarray  # where each entry's rows start

    def first_row(self, answer: int) -> int:
        return int(self.rows[self.offsets[answer] : self.offsets[answer + 1]].argmax())


def cell_values(cell: str) -> set[str]:
    """What a filter may say to match a cell: its text, or an item of a list such as "web, app"."""
    return {*map(_spelling, [cell, *cell.split(", ")])}


def _spelling(value: str) -> str:
    """Python, JSON and spreadsheets each write true and false in their own way."""
    return value.lower() if value in ("True", "TRUE", "False", "FALSE") else value


class Fields:
    def __init__(self, entries: Iterable[Entry]) -> None:
        groups = [entry.rows for entry in entries]
        self._rows = [row.fields for group in groups for row in group]
        self._offsets = offsets_of(np.array([*map(len, groups)]))
        self._asked = np.array([bool(row.question) for group in groups for row in group], bool)
        self.names = list({name: None for fields in self._rows for name in fields})
        self._values: dict[str, dict[str, np.ndarray]] = {}

    def values(self, name: str) -> dict[str, np.ndarray]:
        """The rows that have each value of a field. An empty cell has the value ""."""
        if name not in self.names:
            known = f"The fields are {', '.join(map(repr, self.names))}." if self.names else "The data has no fields."
            raise QabotError(f"There is no field {name!r}. {known}")
        if name not in self._values:
            rows = defaultdict(list)
            for number, fields in enumerate(self._rows):
                for value in cell_values(fields.get(name, "")):
                    rows[value].append(number)
            self._values[name] = {value: np.array(numbers) for value, numbers in rows.items()}
        return self._values[name]

    def select(self, where: Where) -> Selection:
        if not isinstance(where, Mapping):
            raise QabotError(f"`where` maps fields to values, as in {{'lang': 'en'}}, and is not {where!r}.")
        rows = np.ones(len(self._rows), bool)
        for name, wanted in where.items():
            values, matching = self.values(name), np.zeros_like(rows)
            for value in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
                matching[values.get(_spelling(str(value)), [])] = True
            rows &= matching
        return Selection(np.logical_or.reduceat(rows, self._offsets[:-1]), rows[self._asked], rows, self._offsets)
