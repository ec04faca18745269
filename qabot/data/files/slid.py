"""Rows that an unquoted comma cut in the wrong place, with no cell too many because their last was empty."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from qabot.data.files.columns import PROSE
from qabot.data.files.header import Grid, is_sentence
from qabot.data.files.source import listed, warn
from qabot.errors import QabotError

CUT_NUMBER = re.compile(r"[^\d.:/-]\d{1,3}\n\d{2,3}( |\.$)")  # "It is 1" and "200 euros."


def check_slid(grid: Grid, text: str, separator: str, path: Path, top: int | None) -> None:
    """Warn of rows that seem cut in mid-sentence, and stop if their last cell is also unlike its column."""
    if max(map(len, grid.values())) < 3:
        return
    cut = {
        number: max(index for index, cell in enumerate(grid[number]) if cell)
        for number in _cut_rows(text, separator)
        if number in grid and number > (top or 0)
    }
    if not cut:
        return
    body = {number: cells for number, cells in grid.items() if number > (top or 0)}
    whole = [cells for number, cells in body.items() if number not in cut]
    columns = {last: Counter(cells[last] for cells in whole if any(cells[last : last + 1])) for last in {*cut.values()}}
    texts = {last: sum(map(_is_text, column)) for last, column in columns.items()}
    repeats = Counter(body[number][last] for number, last in cut.items())

    doubtful = {n: last for n, last in cut.items() if body[n][last] not in columns[last] and repeats[body[n][last]] < 3}
    if slid := [number for number, last in doubtful.items() if _is_text(body[number][last]) and not texts[last]]:
        raise QabotError(
            f"{path}, row{'s' * (len(slid) > 1)} {listed(slid)}: the cells do not fit the columns, as a {separator!r} "
            "seems to cut a text in two. Put double quotes around each text."
        )
    if len(cut) <= max(len(body) / 2, 3):
        warn(path, f"whose cells may not fit the columns; quote each text with a {separator!r}", list(doubtful))


def _cut_rows(text: str, separator: str) -> Iterator[int]:
    """The numbers of the rows in which two unquoted cells read as one text."""
    quoted = rf'"(?:(?<![^{separator}\n]")|(?<={separator} "))[^"]*(?:""[^"]*)*"'
    rows = re.sub(quoted, '"', text)  # now a line each
    suspect = re.compile(rf"{separator}(?: |(?<=\d,)\d\d\d?[ .])")
    for number, row in enumerate(rows.split("\n") if suspect.search(rows) else (), 1):
        if suspect.search(row):
            joins = [(left, right) for left, right in pairwise(row.split(separator)) if right.strip()]
            spaces_throughout = all(right[0] == " " for _, right in joins)
            if len(joins) > 1 and not spaces_throughout and any(_runs_on(*join) for join in joins):
                yield number


def _runs_on(left: str, right: str) -> bool:
    if '"' in (left.strip(), right.strip()) or not any(map(str.isalpha, left)):
        return False
    return (right[0] == " " and not is_sentence(left.strip())) or bool(CUT_NUMBER.search(f"{left[-4:]}\n{right[:4]}"))


def _is_text(cell: str) -> bool:
    return is_sentence(cell) or bool(PROSE.search(cell[:1000]))
