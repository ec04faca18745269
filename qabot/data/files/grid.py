"""From rows of cells to a table."""

import re
from collections import Counter
from collections.abc import Sequence

from qabot.data.files.columns import Record
from qabot.data.files.header import Grid, Likeness, find_header, is_pair, width
from qabot.data.files.qnamaker import from_export
from qabot.data.files.source import log, warn
from qabot.data.files.table import Table
from qabot.data.rows import Layout
from qabot.errors import QabotError

UNNAMED = re.compile(r"(Unnamed: \d+)?")  # blank, or what pandas writes for blank


def from_grid(grid: Grid, source: str, layout: Layout, positions: Sequence[int] = ()) -> Table:
    """`positions` says which of a sheet's columns the grid has, where it leaves some out."""
    top, likeness = find_header(grid, layout)
    doubt = ""
    if top is not None and likeness == Likeness.UNSURE and width(grid[top]) > 1:
        if layout.by_position:
            log.warning("%s: row %d is read as data. If it is the header, give the columns by name.", source, top)
            top = None
        else:
            doubt = f"Row {top} could also be data: then give both columns by position instead, such as 1 and 2."
    header, body = _without_header(grid, layout) if top is None else (grid[top], _under_header(grid, top, source))
    _check_widths(body, len(header), source, top is not None)

    places = dict(enumerate(positions or range(1, len(header) + 1)))
    if top is None:
        names = [f"column {place}" for place in places.values()]
    else:
        names = _distinct([_name(index, place, header, body, source) for index, place in places.items()])
    records: dict[int | str, Record] = {}
    for number, cells in body.items():
        record: Record = dict(zip(names, cells))  # noqa: B905 (a row may be short, and the keyword is slow)
        if "" in record or "" in cells:
            record = {name: cell for name, cell in record.items() if name and cell}
        if record:
            records[number] = record
    columns = {place: name for place, name in zip(places.values(), names, strict=True) if name}
    return from_export(Table(source, columns, records, headed=top is not None, doubt=doubt))


def _under_header(grid: Grid, top: int, source: str) -> Grid:
    """The rows of data. Joined files repeat their header, and sorting a sheet may put pairs above it."""
    header = grid[top]
    above = {number: cells for number, cells in grid.items() if number < top and width(cells) > 1}
    pairs = [number for number, cells in above.items() if is_pair(cells) and not any(cells[len(header) :])]
    warn(source, "read from above the header", pairs)
    warn(source, "skipped above the header", [number for number in above if number not in pairs])
    return {number: cells for number, cells in grid.items() if (number > top or number in pairs) and cells != header}


def _without_header(grid: Grid, layout: Layout) -> tuple[list[str], Grid]:
    """A blank header that is as wide as most rows, and the rows. A title is one that has no answer."""
    lengths = Counter(len(cells) for cells in grid.values() if width(cells) > 1)
    usual = max(sorted(lengths), key=lambda length: lengths[length], default=max(map(len, grid.values())))
    return [""] * (max(map(len, grid.values())) if layout.by_position else usual), grid


def _check_widths(body: Grid, columns: int, source: str, headed: bool) -> None:
    for number, cells in body.items():
        if len(cells) > columns and any(cells[columns:]):
            raise QabotError(
                f"{source}, row {number}: {len(cells)} cells {'under a header' if headed else 'among rows'} of "
                f"{columns}. Put double quotes around a cell that holds the separator, or name the extra column."
            )


def _name(index: int, place: int, header: list[str], body: Grid, source: str) -> str:
    """A column's name, made up if it has none, or "" for an unnamed column that is empty or only numbers the rows."""
    if not UNNAMED.fullmatch(header[index]):
        return header[index]
    filled = {number: cells[index] for number, cells in body.items() if index < len(cells) and cells[index]}
    leads = all(map(UNNAMED.fullmatch, header[:index]))
    if not filled or (leads and all(map(str.isdigit, filled.values()))):
        return ""
    warn(source, f"with text in column {place}, which has no name", list(filled))
    return f"column {place}"


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 or not name else f"{name} ({seen[name]})")
    return distinct
