"""A sheet of any kind of workbook, and the table that it shows."""

import datetime
import re

import xlfmt
from msgspec import Struct

from qabot.data.files.grid import from_grid
from qabot.data.files.source import check_count, plain_breaks, warn
from qabot.data.files.table import Table
from qabot.data.rows import Layout

Place = tuple[int, int]  # a row and a column, from 1

# What the formats that follow the computer's regional settings are read as, since the file does not say.
REGIONAL = {14: "yyyy-mm-dd", 22: "yyyy-mm-dd hh:mm"}
CHANGES_TEXT = re.compile(r'@["\\]|"@|;;;$')
DOT_IN_DATE = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.|(?<=[dmyh])(\.)', re.IGNORECASE)


class Sheet(Struct):
    name: str
    hidden: bool = False
    cells: dict[Place, str] = {}  # only those that show something, so that one far from the others costs nothing
    links: dict[Place, str] = {}
    merged: list[tuple[Place, int]] = []  # the first cell and the last row of each merged range
    hidden_rows: set[int] = set()  # other than by a filter
    hidden_columns: set[int] = set()

    def table(self, source: str, layout: Layout) -> Table | None:
        self._fill_merged()
        rows, columns = {row for row, _ in self.cells}, {column for _, column in self.cells}
        check_count(len(rows), source)
        warn(source, "left out for being hidden", sorted(rows & self.hidden_rows))
        warn(source, "left out for being hidden", sorted(columns & self.hidden_columns), "column")
        shown = sorted(columns - self.hidden_columns)
        grid = {row: [self.cells.get((row, column), "") for column in shown] for row in sorted(rows - self.hidden_rows)}
        grid = {row: cells for row, cells in grid.items() if any(cells)}
        if not grid:
            return None
        table = from_grid(grid, source, layout, shown)
        table.name = self.name
        table.links = {(row, table.columns[at]): link for (row, at), link in self.links.items() if at in table.columns}
        return table

    def _fill_merged(self) -> None:
        """A cell merged over several rows belongs to each."""
        end = max((row for row, _ in self.cells), default=0)
        for (top, column), bottom in self.merged:
            for values in (self.cells, self.links):
                if value := values.get((top, column)):
                    values.update({(row, column): value for row in range(top + 1, min(bottom, end) + 1)})


def shown(value: object, number_format: str, date1904: bool) -> str:
    """A value as its cell shows it."""
    match value:
        case bool():
            return str(value).upper()
        case str() if not CHANGES_TEXT.search(number_format):
            return plain_breaks(value).strip()
        case int() | float() if number_format.lower() in {"general", "@", ""}:
            return f"{value:.15g}"  # the precision of a spreadsheet: 7, and 0.3 for 0.1 + 0.2
        case datetime.timedelta():
            value = value / datetime.timedelta(days=1)
    # xlfmt would take the dots of dd.mm.yyyy for decimal points, and drop them.
    number_format = DOT_IN_DATE.sub(lambda match: r"\." if match[1] else match[0], number_format)
    return plain_breaks(str(xlfmt.format_value(value, number_format, date1904=date1904))).strip()
