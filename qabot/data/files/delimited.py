"""CSV and TSV."""

import csv
import re
from collections import Counter
from itertools import dropwhile, islice
from pathlib import Path

from qabot.data.files.grid import from_grid
from qabot.data.files.header import HEADER_WITHIN, QUESTION_MARKS, ROLES, Grid, Likeness, find_header, width
from qabot.data.files.names import QUESTIONS, key
from qabot.data.files.slid import check_slid
from qabot.data.files.source import MAX_BYTES, check_count, unsupported, warn
from qabot.data.files.table import Table
from qabot.data.rows import Layout
from qabot.errors import QabotError

NO_SEPARATOR = "\0"  # for a file of one column, whose commas are text
SEPARATORS = ["\t", ",", ";", "|"]
TABLES = {".csv", ".tsv", ".tab"}  # suffixes that promise a table
RULE = re.compile(r"(:?-{3,}:?)?")
SAMPLE = 5000  # lines in which to look for the header


def read_delimited(lines: list[str], path: Path, layout: Layout) -> Table:
    csv.field_size_limit(MAX_BYTES)  # long cells are refused later, by row number
    if declared := re.match(r'"?sep=([^"\n])"?[,;\t]*\n', lines[0], re.IGNORECASE):
        separator, lines = declared[1], ["\n", *lines[1:]]
    else:
        separator = _separator(lines[:SAMPLE], path, layout)
    grid = _split(lines, separator, path, layout)
    if separator == "|":  # less the rule under the header of a table in Markdown's style
        grid = {number: cells for number, cells in grid.items() if not all(map(RULE.fullmatch, cells))}
    if not grid:
        raise QabotError(f"{path} holds no answers.")
    if separator in ",;":
        check_slid(grid, lines, separator, path, find_header(grid, layout)[0])
    return from_grid(grid, str(path), layout)


def _separator(lines: list[str], path: Path, layout: Layout) -> str:
    """The separator that gives the likeliest header, or failing that the most regular rows."""
    fits = {separator: _fit(lines, separator, path, layout) for separator in SEPARATORS}
    best = max(SEPARATORS, key=lambda separator: fits[separator])
    if fits[best][0] <= Likeness.UNSURE and _is_one_column(lines, path, layout, any(fits[best])):
        return NO_SEPARATOR
    if not any(fits[best]):
        raise unsupported(path, 'it is text, but not a table (a list of answers needs "answer" as its first line)')
    return best


def _fit(lines: list[str], separator: str, path: Path, layout: Layout) -> tuple[float, ...]:
    """How good a table a separator makes. All zeros if it makes none."""
    grid = _sample(lines, separator)
    top, likeness = find_header(grid, layout)
    suffix = path.suffix.lower()
    sure = likeness == Likeness.NAMES or (likeness > Likeness.UNSURE and suffix in TABLES)
    if top is not None and sure:
        return likeness, -top, len(grid[top])

    rows = list(dropwhile(lambda cells: width(cells) < 2, grid.values()))  # less the title
    split = [cells for cells in rows if len(cells) > 1]
    if not split or len(split) < 0.7 * len(rows) or len(grid) - len(rows) > min(len(rows), 3):
        return (0,)
    if likeness <= Likeness.UNSURE and (suffix not in {*TABLES, ".txt", ""} or _is_prose(lines, separator)):
        return (0,)
    if sum(key(cells[0][:50]) in ROLES for cells in split) > max(len(split) / 2, 1):  # lines labelled Q and A
        return (0,)
    return max(likeness, Likeness.UNSURE), max(Counter(map(len, split)).values()) / len(rows)


def _is_prose(lines: list[str], separator: str) -> bool:
    """Whether the first separator of most lines is punctuation: a space follows it, and no question ends at it."""
    halves = [line.split(separator, 1) for line in lines[:HEADER_WITHIN] if separator in line and line[0] != '"']
    marks = sum(rest[:1].isspace() and not first.rstrip().endswith(QUESTION_MARKS) for first, rest in halves)
    return separator in ",;" and marks > len(halves) / 2


def _is_one_column(lines: list[str], path: Path, layout: Layout, splits: bool) -> bool:
    """Whether the lines are a list under a name such as "answer", and not a text in which that word stands alone."""
    if layout.columns == ["1"]:
        return not splits
    grid = _sample(lines, NO_SEPARATOR)
    top, _ = find_header(grid, layout)
    if top is None or any(key(cells[0].split(":")[0][:50]) in QUESTIONS for n, cells in grid.items() if n != top):
        return False
    if splits and any(sum(f"{mark}{each}" in line for line in lines) > 1 for mark in "?？" for each in SEPARATORS):
        return False
    plain = re.fullmatch(r"[\w ]+", grid[top][0]) and top == min(grid)
    return bool(plain) or (path.suffix.lower() in TABLES and not grid[top][0].startswith("#"))


def _sample(lines: list[str], separator: str) -> Grid:
    rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1)
    trimmed = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
    return dict(islice(((number, cells) for number, cells in trimmed if any(cells)), HEADER_WITHIN))


def _split(lines: list[str], separator: str, path: Path, layout: Layout) -> Grid:
    """Read quotes as CSV does, unless the file is of a kind often written without quoting and they look like text."""
    may_be_unquoted = separator in {"\t", NO_SEPARATOR}
    grid: Grid = {}
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1):
            if any(cells := [*map(str.strip, cells)]):
                grid[number] = cells
            if not number % 100_000:
                check_count(len(grid), path)
    except csv.Error as error:
        if may_be_unquoted and (unquoted := _line_by_line(lines, separator, layout)):
            return unquoted
        raise QabotError(
            f"{path}, row {number + 1}: a cell opens with a double quote that does not close at the cell's end. "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from error
    if number == len(lines):
        return grid

    # Two stray quotes can pair up, and make one valid cell of all the rows between them.
    joined = [n for n, cells in grid.items() if any("\n" in cell and separator in cell for cell in cells)]
    unquoted = _line_by_line(lines, separator, layout) if joined else None
    if unquoted and may_be_unquoted:
        warn(path, "with a stray quote, which is read as text", joined)
        return unquoted
    if unquoted or may_be_unquoted:
        warn(path, "with a quoted cell that seems to hold other rows; check its quotes", joined)
    return grid


def _line_by_line(lines: list[str], separator: str, layout: Layout) -> Grid | None:
    """The file with its quotes as plain text, if that makes a whole row of every line."""

    def split(lines: list[str]) -> Grid:
        rows = enumerate(([cell.strip() for cell in line.split(separator)] for line in lines), 1)
        return {number: cells for number, cells in rows if any(cells)}

    top = find_header(split(lines[:SAMPLE]), layout)[0] or 1
    if len({line.count(separator) for line in lines[top - 1 :] if not line.isspace()}) > 1:
        return None
    return split(lines)
