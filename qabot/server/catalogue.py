"""A run's answers, as the owner searches and browses them."""

from collections import Counter, defaultdict

from msgspec import Struct

from qabot.data.dataset import Entry
from qabot.runs.corrections import Correction, Filters
from qabot.runs.overlay import is_customers, matches
from qabot.runs.run import Run
from qabot.text.no_answer import is_no_answer

PAGE = 25


class Listed(Struct):
    id: str
    answer: str
    no_answer: bool
    questions: list[str]  # those of the file
    fields: dict[str, str]  # of its first row
    served: int
    corrections: list[Correction]


class Page(Struct):
    answers: list[Listed]
    total: int


class Catalogue:
    def __init__(self, run: Run) -> None:
        self.run, self._entries = run, run.index.all_entries
        self._texts = [_searched(entry) for entry in self._entries]
        self._by_id = {id: number for number, entry in enumerate(self._entries) for id in entry.ids}
        self._corrections = defaultdict(list)
        for correction, answer in run.corrections:
            self._corrections[answer].append(correction)

    @property
    def orphans(self) -> list[Correction]:
        return self._corrections.get(None, [])

    def page(self, search: str, filters: Filters, corrected: bool, served: Counter[str], offset: int) -> Page:
        """Of the answers that hold every word of `search`, the most served first."""
        found = [number for number in range(len(self._entries)) if not corrected or number in self._corrections]
        for word in search.casefold().split():
            found = [number for number in found if word in self._texts[number]]
        if filters:
            found = [number for number in found if any(matches(row, filters) for row in self._entries[number].rows)]
        times: Counter[int | None] = Counter()
        for id, count in served.items():
            times[self._by_id.get(id)] += count
        found.sort(key=lambda number: -times.get(number, 0))
        return Page([self._listed(number, times[number]) for number in found[offset : offset + PAGE]], len(found))

    def _listed(self, number: int, served: int) -> Listed:
        entry, corrections = self._entries[number], self._corrections.get(number, [])
        taught = {correction.question for correction in corrections}
        questions = [
            row.question for row in entry.questions if not (is_customers(row.fields) and row.question in taught)
        ]
        fields = entry.rows[0].fields
        return Listed(entry.id, entry.answer, is_no_answer(entry.answer), questions, fields, served, corrections)


def _searched(entry: Entry) -> str:
    cells = (cell for row in entry.rows for cell in (row.question, *row.fields.values()))
    return "\n".join([entry.id, entry.answer, *cells]).casefold()
