"""CSV and TSV."""

import csv
import io
import re
from pathlib import Path

from qabot.data.files.columns import header_score
from qabot.data.files.source import MAX_BYTES, check_count
from qabot.data.files.table import Grid, Table, find_header, from_grid, warn
from qabot.data.rows import Layout
from qabot.errors import QabotError

NO_SEPARATOR = "\0"  # for a file of one column, whose commas are text
SEPARATORS = [NO_SEPARATOR, "\t", ",", ";", "|"]
SAMPLE = 100_000  # characters in which to look for the header


def read_delimited(text: str, path: Path, layout: Layout) -> Table:
    csv.field_size_limit(MAX_BYTES)  # long cells are refused later, by row number
    if declared := re.match(r'"?sep=([^"\n])"?[,;\t]*\n', text, re.IGNORECASE):
        separator, text = declared[1], "\n" + text[declared.end() :]
    else:
        separator = max(SEPARATORS, key=lambda separator: _fit(text[:SAMPLE], separator, layout))
    return from_grid(_split(text, separator, path, layout), str(path), layout)


def _fit(sample: str, separator: str, layout: Layout) -> tuple[int, int, int]:
    """The right separator gives the likeliest header, then the earliest, then the widest."""
    grid = [[cell.strip() for cell in cells] for cells in csv.reader(io.StringIO(sample), delimiter=separator)]
    top = find_header(grid, layout)
    return header_score(grid[top], layout), -top, len(grid[top])


def _split(text: str, separator: str, path: Path, layout: Layout) -> Grid:
    """Read quotes as CSV does, unless the file is of a kind often written without quoting and they look like text."""
    may_be_unquoted = separator in {"\t", NO_SEPARATOR}
    grid: Grid = []
    try:
        for cells in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
            grid.append([cell.strip() for cell in cells])
            check_count(len(grid), path)
    except csv.Error as error:
        if may_be_unquoted and (lines := _line_by_line(text, separator, layout)):
            return lines
        raise QabotError(
            f"{path}, row {len(grid) + 1}: a cell opens with a double quote that does not close at the cell's end. "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from error

    # Two stray quotes can pair up, and make one valid cell of all the rows between them.
    joined = [n for n, cells in enumerate(grid, 1) if any("\n" in cell and separator in cell for cell in cells)]
    lines = _line_by_line(text, separator, layout) if joined else None
    if lines and may_be_unquoted:
        warn(path, "with a stray quote, which is read as text", joined)
        return lines
    if lines or may_be_unquoted:
        warn(path, "with a quoted cell that seems to hold other rows; check its quotes", joined)
    return grid


def _line_by_line(text: str, separator: str, layout: Layout) -> Grid | None:
    """The file with its quotes as plain text, if that makes a whole row of every line."""
    lines = text.split("\n")
    top = find_header([line.split(separator) for line in lines[:1000]], layout)
    if len({line.count(separator) for line in lines[top:] if line.strip()}) > 1:
        return None
    return [[cell.strip() for cell in line.split(separator)] for line in lines]
