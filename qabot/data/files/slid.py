"""Rows that an unquoted comma cut in the wrong place, with no cell too many because their last was empty."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from qabot.data.files.columns import PROSE
from qabot.data.files.header import Grid, is_sentence
from qabot.data.files.source import listed, warn
from qabot.errors import QabotError

CUT_NUMBER = re.compile(r"[^\d.:/-]\d{1,3}\n\d{2,3}( |\.$)")  # "It is 1" and "200 euros."


def check_slid(grid: Grid, lines: list[str], separator: str, path: Path, top: int | None) -> None:
    """Stop at a row that seems cut in mid-sentence, if that puts text in a column that has none. Else warn of it."""
    if max(map(len, grid.values())) < 3:
        return
    cuts = {n: cut for n, cut in _cuts("".join(lines), separator) if n in grid and n > (top or 0)}
    whole = [cells for number, cells in grid.items() if number > (top or 0) and number not in cuts] if cuts else []
    pieces = Counter(piece for number, (index, _) in cuts.items() for piece in grid[number][index : index + 1])

    @cache
    def column(index: int) -> set[str]:
        return {cell for cells in whole for cell in cells[index : index + 1] if cell}

    @cache
    def has_text(index: int) -> bool:
        return any(map(_is_text, column(index)))

    slid, doubtful = [], []
    for number, (start, plain) in cuts.items():
        moved = dict(list(enumerate(grid[number]))[start:])
        if not moved or moved[start] in column(start) or pieces[moved[start]] > 2:  # a usual value of its column
            continue
        # Where most rows have the space, a capital shows that it only pads a column.
        sure = plain and (len(cuts) <= len(whole) or not moved[start][:1].isupper())
        if any(_is_text(cell) and not has_text(index) and (sure or column(index)) for index, cell in moved.items()):
            slid.append(number)
        elif plain:
            doubtful.append(number)
    if slid:
        raise QabotError(
            f"{path}, row{'s' * (len(slid) > 1)} {listed(slid)}: the cells do not fit the columns, as a {separator!r} "
            "seems to cut a text in two. Put double quotes around each text."
        )
    if len(doubtful) <= max(len(whole), 3):  # more would be the file's style
        warn(path, f"whose cells may not fit the columns; quote each text with a {separator!r}", doubtful)


def _cuts(text: str, separator: str) -> Iterator[tuple[int, tuple[int, bool]]]:
    """Each row in which two unquoted cells read as one text, the second's index, and whether they plainly do."""
    quoted = rf'"(?:(?<![^{separator}\n]")|(?<={separator} "))[^"]*(?:""[^"]*)*"'
    rows = re.sub(quoted, '"', text)  # now a line each
    suspect = re.compile(rf"{separator}(?: |(?<=\d,)\d\d\d?[ .]|[a-z]++ [^{separator}\n]*+(?<=[.!])$)", re.MULTILINE)
    for number, row in enumerate(rows.split("\n") if suspect.search(rows) else (), 1):
        if not suspect.search(row):
            continue
        cells = row.split(separator)
        rights = {index: cell for index, cell in enumerate(cells) if index and cell.strip()}
        if len(rights) < 2 or all(cell[0] == " " for cell in rights.values()):  # a space after every separator
            continue
        for index, right in rights.items():
            left = cells[index - 1].strip()
            if right.strip() == '"' or not any(map(str.isalpha, left)) or is_sentence(left):
                continue
            plain = right[0] == " " or bool(CUT_NUMBER.search(f"{left[-4:]}\n{right[:4]}"))
            if plain or (index == len(cells) - 1 and right[0].islower() and is_sentence(right)):
                yield number, (index, plain)
                break


def _is_text(cell: str) -> bool:
    return is_sentence(cell) or bool(PROSE.search(cell[:1000]))
